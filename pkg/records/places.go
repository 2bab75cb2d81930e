package records

import (
	"cmp"
	"slices"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/internal/dnsname"
	"feddns.io/feddns/pkg/internal/naming"
)

// hasName reports whether services have a name at the place.
func (r *rules) hasName(place endpoints.Place) bool {
	if place.Zone == "" {
		return !r.SkipRegions
	}
	return !r.SkipZones
}

func (r *rules) topology(fleet *endpoints.Fleet) dnsprovider.Topology {
	topology := dnsprovider.Topology{Federation: r.Federation, Suffix: r.Suffix}
	for _, place := range fleet.Places {
		if r.hasName(place) {
			topology.Places = append(topology.Places, dnsprovider.Place(place))
		}
	}
	return topology
}

// fitsEverywhere reports whether a global name leaves room for any zone and region.
func fitsEverywhere(global string) bool {
	return len(global)-1+2*(dnsname.MaxLabelLength+1) <= dnsname.MaxLength
}

// addPlaces gives the service its region and zone names. Its work does not grow with the fleet.
func (b *builder) addPlaces(global string, serving []*candidate) {
	names := &dnsprovider.PlaceNames{TTL: b.ttl(), Local: slices.Grow([]dnsprovider.LocalAddresses(nil), len(serving))}
	groups := slices.DeleteFunc(groupByPlace(make([]placeGroup, 0, 16), serving), func(g placeGroup) bool { return !b.rules.hasName(g.place) })
	places := make([]dnsprovider.Place, len(groups))
	for start, i := 0, 0; i < len(groups); i++ {
		clusters := groups[i].clusters
		if places[i] = dnsprovider.Place(groups[i].place); i+1 < len(groups) && slices.Equal(groups[i+1].clusters, clusters) {
			continue
		}
		if addresses := append(slices.Clip(gather(dnsprovider.A, clusters...)), gather(dnsprovider.AAAA, clusters...)...); len(addresses) > 0 {
			names.Local = append(names.Local, dnsprovider.LocalAddresses{Places: places[start : i+1 : i+1], Addresses: addresses})
		}
		start = i + 1
	}
	b.plan.places = names

	if b.plan.followsPlaces = !fitsEverywhere(global); b.plan.followsPlaces {
		for _, place := range b.fleet.Places {
			if b.rules.hasName(place) {
				b.fits(b.rules.name(Name{Service: b.service.Key, Place: place}))
			}
		}
	}
}

type placeGroup struct {
	place    endpoints.Place
	clusters []*candidate
}

// groupByPlace returns the places of some clusters, sorted, each with those that are there. It
// builds them in all, which is empty.
func groupByPlace(all []placeGroup, serving []*candidate) []placeGroup {
	for i, c := range serving {
		for _, place := range c.cluster.Places {
			all = append(all, placeGroup{place, serving[i : i+1 : i+1]})
		}
	}
	slices.SortStableFunc(all, func(a, b placeGroup) int { return a.place.Compare(b.place) })
	groups := all[:0]
	for _, group := range all {
		if last := len(groups) - 1; last >= 0 && groups[last].place == group.place {
			groups[last].clusters = append(groups[last].clusters, group.clusters...)
		} else {
			groups = append(groups, group)
		}
	}
	return groups
}

// spellOut returns the plan with a set, or a pending name, for each place of the topology.
func (p *Plan) spellOut(service endpoints.Key, topology dnsprovider.Topology) *Plan {
	if p.places == nil {
		return p
	}
	whole := new(*p)
	whole.spellOutInto(nil, service, topology)
	return whole
}

// spellOutInto is spellOut in place, for a plan that has places. It uses the memory of spare.
func (p *Plan) spellOutInto(spare []dnsprovider.RecordSet, service endpoints.Key, topology dnsprovider.Topology) {
	names := p.places
	sets := naming.AppendPlaceSets(slices.Grow(spare[:0], len(topology.Places)+len(p.Sets)), topology, dnsprovider.Key(service), names)
	if p.places = nil; !names.Pending {
		p.Sets = sortSets(append(sets, p.Sets...))
		return
	}
	p.Pending = slices.Clone(p.Pending)
	for _, set := range sortSets(sets) {
		p.Pending = append(p.Pending, set.Name)
	}
}

func sortSets(sets []dnsprovider.RecordSet) []dnsprovider.RecordSet {
	slices.SortFunc(sets, func(x, y dnsprovider.RecordSet) int {
		return cmp.Or(cmp.Compare(x.Level, y.Level), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Type, y.Type))
	})
	return sets
}

package naming

import (
	"cmp"
	"net/netip"
	"slices"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/internal/dnsname"
)

// AppendPlaceSets spells out what names stands for, in the order of the topology's places. Of pending
// names, only Name and Level mean anything.
func AppendPlaceSets(sets []dnsprovider.RecordSet, topology dnsprovider.Topology, service dnsprovider.Key, names *dnsprovider.PlaceNames) []dnsprovider.RecordSet {
	pattern := Pattern{Federation: topology.Federation, Suffix: topology.Suffix}
	// A map would not fit on the stack.
	local := make([]placeAddresses, 0, 16)
	for _, l := range names.Local {
		for _, place := range l.Places {
			local = append(local, placeAddresses{place, l.Addresses})
		}
	}
	slices.SortFunc(local, func(a, b placeAddresses) int { return a.compare(b.place) })
	sets = slices.Grow(sets, len(topology.Places))
	global := pattern.Format(Name{Service: service.Name, Namespace: service.Namespace})
	var region, regionName string
	for _, place := range topology.Places {
		name := Name{Service: service.Name, Namespace: service.Namespace, Region: place.Region, Zone: place.Zone}
		set := dnsprovider.RecordSet{Name: pattern.Format(name), Level: name.Level(), TTL: names.TTL}
		if dnsname.CheckLength(set.Name) != nil {
			continue
		}
		up := global
		if place.Zone == "" {
			region, regionName = place.Region, set.Name
		} else if place.Region == region {
			up = regionName
		}
		var v4, v6 []netip.Addr
		if i, found := slices.BinarySearchFunc(local, place, placeAddresses.compare); found {
			v4, v6 = SplitFamilies(local[i].addresses)
		}
		if len(v4) > 0 {
			set.Type, set.Addresses = dnsprovider.A, v4
			sets = append(sets, set)
		}
		if len(v6) > 0 {
			set.Type, set.Addresses = dnsprovider.AAAA, v6
			sets = append(sets, set)
		}
		if len(v4)+len(v6) == 0 {
			set.Type, set.Target = dnsprovider.CNAME, up
			sets = append(sets, set)
		}
	}
	return sets
}

type placeAddresses struct {
	place     dnsprovider.Place
	addresses []netip.Addr
}

func (p placeAddresses) compare(other dnsprovider.Place) int {
	return cmp.Or(cmp.Compare(p.place.Region, other.Region), cmp.Compare(p.place.Zone, other.Zone))
}

// SplitFamilies splits sorted addresses, of which IPv4 sorts first.
func SplitFamilies(addresses []netip.Addr) (v4, v6 []netip.Addr) {
	split := slices.IndexFunc(addresses, netip.Addr.Is6)
	if split < 0 {
		split = len(addresses)
	}
	return addresses[:split:split], addresses[split:]
}

package history

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

// Answer is what a service or host answered from At on, and why. Its JSON is the stored format.
type Answer struct {
	// At must stay first: see timeOf.
	At time.Time `json:"at"`
	// Gap, if set, says that nothing is known from At until the next answer.
	Gap     Cause  `json:"gap,omitempty"`
	Service string `json:"service,omitempty"`
	Name    string `json:"name,omitempty"`
	// Decided is when the records last changed. It is before At if only verdicts have since.
	Decided time.Time `json:"decided,omitzero"`
	// Found says that it was there when the history began, or that what came before it is in another file.
	Found     bool          `json:"found,omitempty"`
	State     records.State `json:"state,omitempty"`
	TTL       uint32        `json:"ttl,omitempty"`
	Fallback  bool          `json:"fallback,omitempty"`
	Verdicts  []Verdict     `json:"verdicts,omitempty"`
	Sets      []Set         `json:"sets,omitempty"`
	Published []Publication `json:"published,omitempty"`
	// Names seldom change, so they have a line of their own.
	Names Names `json:"-"`
}

// Verdict is records.Verdict as it is stored, with the reason and author of a cluster's drain.
type Verdict struct {
	Cluster     string         `json:"cluster"`
	Reason      records.Reason `json:"reason"`
	Detail      string         `json:"detail,omitempty"`
	Serving     bool           `json:"serving,omitempty"`
	Addresses   []netip.Addr   `json:"addresses,omitempty"`
	Priority    int32          `json:"priority"`
	Weight      uint8          `json:"weight"`
	Share       float64        `json:"share,omitempty"`
	Ready       int32          `json:"ready,omitempty"`
	Total       int32          `json:"total,omitempty"`
	DrainReason string         `json:"drainReason,omitempty"`
	DrainedBy   string         `json:"drainedBy,omitempty"`
}

// Set is a record set that holds addresses.
type Set struct {
	Name      string             `json:"name"`
	Addresses []netip.Addr       `json:"addresses"`
	Policy    dnsprovider.Policy `json:"policy,omitempty"`
	Choices   []Choice           `json:"choices,omitempty"`
}

// Choice is one answer of a routed set.
type Choice struct {
	ID        string       `json:"id"`
	Weight    uint8        `json:"weight,omitempty"`
	Addresses []netip.Addr `json:"addresses"`
}

// Names are a service's further names. One that has no Set points to the next name up. Of regions and
// zones, only those with a Set are stored.
type Names struct {
	Aliases []string          `json:"aliases,omitempty"`
	Regions []string          `json:"regions,omitempty"`
	Zones   []string          `json:"zones,omitempty"`
	Ports   map[string]uint16 `json:"ports,omitempty"`
}

func (n Names) equal(m Names) bool {
	return slices.Equal(n.Aliases, m.Aliases) && slices.Equal(n.Regions, m.Regions) && slices.Equal(n.Zones, m.Zones) && maps.Equal(n.Ports, m.Ports)
}

// Publication is a provider's word on an answer.
type Publication struct {
	Provider string            `json:"provider"`
	At       time.Time         `json:"at"`
	State    dnsprovider.State `json:"state"`
	Detail   string            `json:"detail,omitempty"`
}

// answerOf takes over the memory of a discarded answer.
func answerOf(key endpoints.Key, plan *records.Plan, name string, fleet *endpoints.Fleet, discarded *Answer) Answer {
	a := Answer{
		Service: key.String(), Name: name, State: plan.State, Fallback: plan.Fallback != nil,
		Verdicts: discarded.Verdicts[:0], Sets: discarded.Sets[:0],
		Names: Names{Regions: discarded.Names.Regions[:0], Zones: discarded.Names.Zones[:0]},
	}
	*discarded = Answer{}
	for _, v := range plan.Verdicts {
		stored := Verdict{
			Cluster: v.Cluster, Reason: v.Reason, Detail: v.Detail, Serving: v.Serving, Addresses: v.Addresses,
			Priority: v.Priority, Weight: v.Weight, Share: v.Share, Ready: v.Endpoints.Ready, Total: v.Endpoints.Total,
		}
		if c := fleet.Cluster(v.Cluster); c != nil && v.Reason == records.Drained && !c.DrainedSince.IsZero() {
			stored.DrainReason, stored.DrainedBy = c.Drain.Reason, c.Drain.By
		}
		a.Verdicts = append(a.Verdicts, stored)
	}
	for _, set := range plan.Sets {
		a.add(set)
	}
	a.Names.Aliases, a.Names.Regions, a.Names.Zones = slices.Compact(a.Names.Aliases), slices.Compact(a.Names.Regions), slices.Compact(a.Names.Zones)
	return a
}

func (a *Answer) add(set dnsprovider.RecordSet) {
	a.TTL = set.TTL
	switch set.Level {
	case dnsprovider.LevelGlobal:
	case dnsprovider.LevelAlias:
		a.Names.Aliases = append(a.Names.Aliases, set.Name)
	case dnsprovider.LevelClusterSet:
		if !isExportedName(set.Name) {
			return
		}
		a.Names.Aliases = append(a.Names.Aliases, set.Name)
	case dnsprovider.LevelRegion:
		a.Names.Regions = append(a.Names.Regions, set.Name)
	case dnsprovider.LevelZone:
		a.Names.Zones = append(a.Names.Zones, set.Name)
	case dnsprovider.LevelPort:
		if a.Names.Ports == nil {
			a.Names.Ports = map[string]uint16{}
		}
		a.Names.Ports[set.Name] = set.Port
	}
	if len(set.Addresses) == 0 {
		return
	}
	stored := Set{Name: set.Name, Addresses: set.Addresses}
	if set.Routing != nil {
		stored.Policy = set.Routing.Policy
		for _, c := range set.Routing.Choices {
			stored.Choices = append(stored.Choices, Choice{ID: c.ID, Weight: c.Weight, Addresses: c.Addresses})
		}
	}
	a.Sets = append(a.Sets, stored)
}

// RecordSets returns the records as providers were given them. regionOf gives a zone name's region name.
func (a *Answer) RecordSets(regionOf func(zone string) string) []dnsprovider.RecordSet {
	var sets []dnsprovider.RecordSet
	add := func(level dnsprovider.Level, name, target string) {
		before := len(sets)
		for _, stored := range a.Sets {
			if stored.Name == name && len(stored.Addresses) > 0 {
				sets = append(sets, stored.recordSet(level, a.TTL))
			}
		}
		if len(sets) == before && target != "" {
			sets = append(sets, dnsprovider.RecordSet{Name: name, Type: dnsprovider.CNAME, Level: level, TTL: a.TTL, Target: target})
		}
	}
	add(dnsprovider.LevelGlobal, a.Name, "")
	for _, name := range a.Names.Aliases {
		add(dnsprovider.LevelAlias, name, a.Name)
	}
	for _, name := range a.Names.Regions {
		add(dnsprovider.LevelRegion, name, a.Name)
	}
	for _, name := range a.Names.Zones {
		if region := regionOf(name); slices.Contains(a.Names.Regions, region) {
			add(dnsprovider.LevelZone, name, region)
		} else {
			add(dnsprovider.LevelZone, name, a.Name)
		}
	}
	for name, port := range a.Names.Ports {
		sets = append(sets, dnsprovider.RecordSet{Name: name, Type: dnsprovider.SRV, Level: dnsprovider.LevelPort, TTL: a.TTL, Target: a.Name, Port: port})
	}
	slices.SortStableFunc(sets, func(x, y dnsprovider.RecordSet) int {
		return cmp.Or(cmp.Compare(x.Level, y.Level), cmp.Compare(x.Name, y.Name))
	})
	return sets
}

func (s Set) recordSet(level dnsprovider.Level, ttl uint32) dnsprovider.RecordSet {
	set := dnsprovider.RecordSet{Name: s.Name, Type: dnsprovider.A, Level: level, TTL: ttl, Addresses: s.Addresses}
	if s.Addresses[0].Is6() {
		set.Type = dnsprovider.AAAA
	}
	if s.Policy != "" {
		set.Routing = &dnsprovider.Routing{Policy: s.Policy}
		for _, c := range s.Choices {
			set.Routing.Choices = append(set.Routing.Choices, dnsprovider.Choice{ID: c.ID, Weight: c.Weight, Addresses: c.Addresses})
		}
	}
	return set
}

// Serving returns the clusters whose addresses were published.
func (a *Answer) Serving() []string {
	var clusters []string
	for _, v := range a.Verdicts {
		if v.Serving {
			clusters = append(clusters, v.Cluster)
		}
	}
	return clusters
}

// claims returns the names that do not tell whose they are: a host's, or a service's aliases.
func (a *Answer) claims() []string {
	if _, name, _ := strings.Cut(a.Service, "/"); name+"." == a.Name && a.Exists() {
		return []string{a.Name}
	}
	return a.Names.Aliases
}

// Exists reports whether the service had names.
func (a *Answer) Exists() bool { return a.State != "" && a.State != records.Unpublished }

// LeadsAlike reports whether clients get the same from both, and from the same clusters. The names
// of places that only point upward come and go with the fleet, and do not count.
func (a *Answer) LeadsAlike(b *Answer) bool {
	return (a.State == records.AllDown) == (b.State == records.AllDown) && slices.Equal(a.Serving(), b.Serving()) && a.sameRecords(b)
}

func (a *Answer) sameRecords(b *Answer) bool {
	return a.Name == b.Name && a.TTL == b.TTL && slices.Equal(a.Names.Aliases, b.Names.Aliases) &&
		maps.Equal(a.Names.Ports, b.Names.Ports) && slices.EqualFunc(a.Sets, b.Sets, Set.equal)
}

func (s Set) equal(t Set) bool {
	return s.Name == t.Name && s.Policy == t.Policy && slices.Equal(s.Addresses, t.Addresses) &&
		slices.EqualFunc(s.Choices, t.Choices, func(x, y Choice) bool {
			return x.ID == y.ID && x.Weight == y.Weight && slices.Equal(x.Addresses, y.Addresses)
		})
}

func (a *Answer) judgedAlike(b *Answer) bool {
	return slices.EqualFunc(a.Verdicts, b.Verdicts, func(x, y Verdict) bool { return x.Cluster == y.Cluster && x.Reason == y.Reason })
}

// isNews reports whether a provider has got further with the answer. So a restart, or a provider
// that fails on and off, adds nothing.
func (a *Answer) isNews(p Publication) bool {
	progress := []dnsprovider.State{dnsprovider.Failed, dnsprovider.Degraded, dnsprovider.Published}
	return !slices.ContainsFunc(a.Published, func(known Publication) bool {
		return known.Provider == p.Provider && slices.Index(progress, known.State) >= slices.Index(progress, p.State)
	})
}

// Package explain puts the results of the planner and the providers into words. It decides nothing.
package explain

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/miekg/dns"

	"feddns.io/feddns/internal/config"
	"feddns.io/feddns/internal/state/history"
	"feddns.io/feddns/internal/status/api"
	"feddns.io/feddns/internal/version"
	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/dnsprovider/inprocess"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/problem"
	"feddns.io/feddns/pkg/records"
)

// Source is what there is to explain.
type Source struct {
	Settings   *config.Config
	Map        *endpoints.Map
	Planner    *records.Planner
	Reconciler *records.Reconciler
	History    *history.Store // nil unless one is kept
	Ready      func() bool
	Replica    func() Replica
	// Fixed, if set, returns the zone files' records at exactly that name.
	Fixed func(name string) []dns.RR
	// FixedWithin, if set, returns a name of theirs at or below a domain, or "".
	FixedWithin func(domain string) string
	// ZoneFiles, if set, returns what is wrong with the zone files.
	ZoneFiles func() []problem.Problem
	// Nearest, if set, says which of some regions the in-process server picks for a client.
	Nearest func(client netip.Prefix, regions []string) inprocess.Placement
}

// Replica is the state of this process, apart from its clusters and providers.
type Replica struct {
	HubUnreachable, NoLeader, ConfigRefused bool
	// Ignored are the clusters and settings of clusters that have no effect.
	Ignored []problem.Problem
}

// Snapshot is what one request reads.
type Snapshot struct {
	Source
	now          time.Time
	fleet        *endpoints.Fleet
	summary      records.Summary
	completeness dnsprovider.Completeness
	// outlines are read when they are first needed.
	outlines func() []*records.ServiceStatus
	cohorts  func() cohorts
	// pastPlaces are the places that had names at the time that a request asks about.
	pastPlaces []endpoints.Place
}

// Snapshot reads the present state.
func (source Source) Snapshot() *Snapshot {
	s := &Snapshot{
		Source: source, completeness: source.Reconciler.Completeness(),
		fleet: source.Map.Fleet(), summary: source.Reconciler.Summary(), now: time.Now(),
		outlines: sync.OnceValue(source.Reconciler.Outlines),
	}
	s.cohorts = sync.OnceValue(s.sortIntoCohorts)
	return s
}

// services yields every service in outline, sorted by key.
func (s *Snapshot) services(yield func(records.ServiceStatus) bool) {
	for _, service := range s.outlines() {
		if !yield(*service) {
			return
		}
	}
}

// Summary returns the reconciler's counts.
func (s *Snapshot) Summary() records.Summary { return s.summary }

func (s *Snapshot) Status() api.Status {
	status := api.Status{
		Now: stamp(s.now), Version: version.String(), Zone: s.Settings.Zone, Zones: list(s.Settings.Zones), Ready: s.Ready(),
		Counts: s.count(), Clusters: s.clusters(), UnknownDrains: list(s.fleet.UnknownDrains),
		Findings:  rarestFirst(s.Replica().Ignored),
		Providers: each(s.summary.Providers, s.provider), Failovers: each(s.Reconciler.Failovers(), failover),
	}
	status.Notices = s.statusNotices(status)
	return status
}

func (s *Snapshot) Clusters() api.ClusterList {
	return api.ClusterList{Now: stamp(s.now), Clusters: s.clusters()}
}

func (s *Snapshot) count() api.Counts {
	counts := api.Counts{Total: len(s.outlines()), Conditions: map[api.Condition]int{}}
	for _, condition := range api.Conditions() {
		counts.Conditions[condition] = 0
	}
	byState := map[api.ServiceState]*int{
		api.ServiceHealthy: &counts.Healthy, api.ServiceDegraded: &counts.Degraded, api.ServiceAllDown: &counts.AllDown,
		api.ServiceUnpublished: &counts.Unpublished, api.ServiceDeleted: &counts.Deleted,
	}
	for _, g := range s.cohorts().all {
		*byState[stateOf(g.ServiceStatus)] += g.size
		if g.worst != untroubled {
			counts.InTrouble += g.size
		}
		if !g.HeldUntil.IsZero() {
			counts.HeldDeletions += g.size
		}
		if g.Key.IsHost() {
			counts.Hosts += g.size
		}
		for _, condition := range g.conditions {
			counts.Conditions[condition] += g.size
		}
	}
	return counts
}

func (s *Snapshot) clusters() []api.Cluster {
	has, serves, weak, shares := map[string]int{}, map[string]int{}, map[string]int{}, map[string]float64{}
	answering := 0
	for _, g := range s.cohorts().all {
		if g.Plan.State != records.Unpublished && len(g.Plan.Withheld) == 0 {
			answering += g.size
		}
		for _, v := range g.Plan.Verdicts {
			has[v.Cluster] += g.size
			if v.Serving {
				serves[v.Cluster] += g.size
				shares[v.Cluster] += v.Share * float64(g.size)
			}
			if v.Reason == records.Weak {
				weak[v.Cluster] += g.size
			}
		}
	}
	return each(s.fleet.Clusters, func(c endpoints.Cluster) api.Cluster {
		cluster := api.Cluster{
			Name: c.Name, State: clusterState(&c), Since: stamp(cmp.Or(c.LostSince, c.Since)),
			Summary: s.contactWords(&c), Detail: c.Detail,
			Drained: !c.DrainedSince.IsZero(), DrainedSince: stamp(c.DrainedSince),
			Regions: []string{}, Zones: []string{}, Labels: map[string]string{}, Source: c.Registry,
			Services: has[c.Name], Serving: serves[c.Name], Problems: list(c.Problems), Findings: rarestFirst(c.Findings),
			Drain: s.drainOf(&c), Weak: weak[c.Name], Share: shares[c.Name] / float64(max(1, answering)),
		}
		maps.Copy(cluster.Labels, c.Labels)
		for _, place := range c.Places {
			if place.Zone == "" {
				cluster.Regions = append(cluster.Regions, place.Region)
			} else {
				cluster.Zones = append(cluster.Zones, place.Zone)
			}
		}
		return cluster
	})
}

func clusterState(c *endpoints.Cluster) api.ClusterState {
	if c.Lost() {
		return api.ClusterLost
	}
	return api.ClusterState(c.Contact)
}

func (s *Snapshot) provider(p records.ProviderStatus) api.Provider {
	provider := api.Provider{Name: p.Name, State: api.ProviderCurrent, Pending: p.Pending, Failed: p.Failed, Degraded: p.Degraded}
	if !p.Waiting.IsZero() {
		provider.LagSeconds = float64(s.now.Sub(p.Waiting).Milliseconds()) / 1000
	}
	var blocked []string
	for service := range s.services {
		for _, d := range service.Deliveries {
			if d.Provider == p.Name {
				blocked = append(blocked, notesOf(d).Blocked...)
			}
		}
	}
	provider.Blocked = len(blocked)
	switch {
	case !p.Active:
		provider.State, provider.Detail = api.ProviderStandby, standbyWords
	case p.Fault != "":
		provider.State, provider.Detail, provider.FailingSince = api.ProviderFailing, p.Fault, stamp(p.Since)
	case len(blocked) > 0:
		provider.State, provider.Detail = api.ProviderFailing, "it cannot update "+few(each(blocked, bare))
	case p.Failed > 0:
		provider.State, provider.Detail = api.ProviderFailing, "some services cannot be published; each gives its cause"
	case p.Pending > 0:
		provider.State = api.ProviderPublishing
	}
	return provider
}

// stamp gives a time in UTC and whole seconds, as Kubernetes does and jq's fromdate needs.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

// list and each never return nil, which JSON would spell as null.
func list[T any](items []T) []T { return append([]T{}, items...) }

func each[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// only returns a copy with the items that match.
func only[T any](items []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !match(item) })
}

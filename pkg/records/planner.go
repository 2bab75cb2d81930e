// Package records decides which DNS records a service has, and keeps providers up to date with
// them. Planner is the pure decision, and Reconciler runs it whenever the endpoint map changes.
package records

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/internal/dnsname"
	"feddns.io/feddns/pkg/problem"
)

// Rules configure a Planner. In names, letter case and the trailing dot do not matter.
type Rules struct {
	// Zone is the first zone, and MoreZones are any others. A name goes to the longest that contains it.
	Zone      string
	MoreZones []string
	// Suffix lies inside a zone, and defaults to the first.
	Suffix     string
	Federation string
	// TTL applies to services that set none.
	TTL time.Duration
	// MaxTTL, unless zero, is the longest TTL that a service may set.
	MaxTTL time.Duration
	// SkipRegions, SkipZones and SkipPorts leave out a level of names.
	SkipRegions, SkipZones, SkipPorts bool
	// WithdrawWhenAllDown removes the global name when no cluster is eligible, instead of serving
	// the least bad ones.
	WithdrawWhenAllDown bool
	// RestoreDelay is how long a cluster must be healthy again before it returns.
	RestoreDelay time.Duration
	// AliasDomains are where any namespace may claim hosts and aliases, and ReservedNames where none may.
	AliasDomains  []string
	ReservedNames []string
	// NamespaceDomains keeps each domain for its namespaces. Of all domains, the longest match decides.
	NamespaceDomains map[string][]string
	// ClusterSet gives exported services their names in ClusterSetZone, and keeps hosts and aliases out of it.
	ClusterSet bool
}

// Planner turns facts into records. It does no I/O, keeps no state and is safe for concurrent use.
type Planner struct {
	rules     rules
	unpackers *sync.Pool
}

// rules are Rules in canonical form, with their domains indexed.
type rules struct {
	Rules
	zones map[string]bool
	// domains gives the namespaces that a domain is kept for, or nil for all.
	domains map[string][]string
}

// NewPlanner checks the rules.
func NewPlanner(given Rules) (*Planner, error) {
	rules := rules{Rules: given}
	if rules.Suffix == "" {
		rules.Suffix = rules.Zone
	}
	rules.Zone, rules.Suffix = dnsname.Canonical(rules.Zone), dnsname.Canonical(rules.Suffix)
	rules.AliasDomains, rules.ReservedNames = canonicalAll(rules.AliasDomains), canonicalAll(rules.ReservedNames)
	rules.zones = map[string]bool{}
	for _, zone := range append(canonicalAll(rules.MoreZones), rules.Zone) {
		if rules.zones[zone] = true; !dnsname.IsDomain(zone) {
			return nil, fmt.Errorf("the zone %q is not a DNS name", zone)
		}
	}
	switch {
	case !dnsname.IsDomain(rules.Suffix) || longestMatch(rules.zones, rules.Suffix) == "":
		return nil, fmt.Errorf("the suffix %q is not a name inside the zone %q", rules.Suffix, rules.Zone)
	case !dnsname.IsLabel(rules.Federation):
		return nil, fmt.Errorf("the federation name %q is not one DNS label: use letters, digits and hyphens", rules.Federation)
	case rules.TTL < 0:
		return nil, errors.New("the TTL is negative")
	}
	if err := cmp.Or(rules.indexDomains(), rules.checkClusterSet()); err != nil {
		return nil, err
	}
	return &Planner{rules: rules, unpackers: &sync.Pool{New: func() any { return new(endpoints.Unpacker) }}}, nil
}

// Plan is the decision on one service. Nobody changes it once it is made.
type Plan struct {
	State State
	// Sets, Ineligible, Partial, Pending and Withheld are as in dnsprovider.Publication.
	Sets       []dnsprovider.RecordSet
	Ineligible []netip.Addr
	Partial    bool
	Pending    []string
	Withheld   []string
	// Fallback holds the addresses that are published in place of any cluster's, if there are any.
	Fallback []netip.Addr
	// OnlyDrained says that all is down only because a cluster that works is drained.
	OnlyDrained bool
	// Ramping says that the shares are on their way to what the weights ask for.
	Ramping bool
	Routing endpoints.Routing
	// TTL is that of every set.
	TTL time.Duration
	// Verdicts are sorted by cluster.
	Verdicts []Verdict
	// Findings say what is wrong with the service, and Problems are their texts.
	Findings []problem.Problem
	Problems []string
	// Skipped lists the names that the service would have but cannot.
	Skipped []SkippedName
	// Recheck is when the same facts give another plan, or zero.
	Recheck time.Time

	// followsEndpoints says that some weight is a number of ready endpoints.
	followsEndpoints bool
	election         election
	// places stands for the region and zone names until they are spelled out. followsPlaces says that
	// some may be too long, so that Findings depend on which places the fleet has.
	places        *dnsprovider.PlaceNames
	followsPlaces bool
}

// Publication returns what a provider is to be given of the service's plan, with no revision.
func (p *Plan) Publication(service endpoints.Key) dnsprovider.Publication {
	publication := p.publication(service)
	publication.Origins = p.origins()
	return publication
}

func (p *Plan) publication(service endpoints.Key) dnsprovider.Publication {
	return dnsprovider.Publication{
		Service: dnsprovider.Key(service), Sets: p.Sets, Ineligible: p.Ineligible, Partial: p.Partial, Pending: p.Pending, Withheld: p.Withheld,
		Places: p.places,
	}
}

// SkippedName is a name that is left out of a plan, and why.
type SkippedName struct {
	Name  string
	Cause string
}

// State sums up a plan.
type State string

// The states of a service.
const (
	// Healthy: it is served, and no cluster that has it is at fault.
	Healthy State = "healthy"
	// Degraded: it is served, though some cluster is at fault.
	Degraded State = "degraded"
	// AllDown: it has addresses, but no cluster is eligible.
	AllDown State = "all-down"
	// Unpublished: it has no address anywhere, so it has no names.
	Unpublished State = "unpublished"
)

// Plan decides a service's records, and gives each cluster's verdict with its reason.
func (p *Planner) Plan(service endpoints.Service, fleet *endpoints.Fleet, now time.Time) *Plan {
	return p.plan(service, fleet, now).spellOut(service.Key, p.rules.topology(fleet))
}

// plan is Plan with the region and zone names left implied.
func (p *Planner) plan(service endpoints.Service, fleet *endpoints.Fleet, now time.Time) *Plan {
	plan := &Plan{}
	candidates := judge(service, fleet)
	for i := range candidates {
		plan.Findings = append(plan.Findings, candidates[i].problems()...)
	}
	voters := oldestFirst(candidates)
	b := builder{rules: &p.rules, plan: plan, service: service, fleet: fleet}
	agreed := p.agree(plan, voters)
	plan.election = election{candidates, agreed.minClusters}
	var eligible []*candidate
	if b.mayPublish() {
		eligible = p.elect(plan, candidates, agreed, now)
	} else {
		plan.State = Unpublished
	}
	if !p.rules.SkipPorts && !service.Key.IsHost() {
		b.ports = agreePorts(plan, voters)
	}
	plan.Verdicts = make([]Verdict, len(candidates))
	for i := range candidates {
		c := &candidates[i]
		plan.Verdicts[i] = c.Verdict
		plan.Ineligible = c.appendUnfit(plan.Ineligible)
	}
	// The fallback is a last resort, which a remote zone must not take for an unseen cluster's address.
	plan.Ineligible = append(plan.Ineligible, agreed.fallback...)
	// An address that two clusters share is fit while either is eligible.
	if plan.State != AllDown && len(plan.Ineligible) > 0 {
		fit := map[netip.Addr]bool{}
		for _, c := range eligible {
			for _, a := range c.Addresses {
				fit[a] = true
			}
		}
		plan.Ineligible = slices.DeleteFunc(plan.Ineligible, func(a netip.Addr) bool { return fit[a] })
	}
	plan.Ineligible = sorted(plan.Ineligible)

	switch {
	case plan.State != Unpublished:
		b.build(eligible)
	case plan.Partial && slices.ContainsFunc(candidates, candidate.unanswered):
		b.buildPending()
	}
	plan.Problems = problem.Texts(plan.Findings)
	return plan
}

// Serving returns the clusters whose addresses are published.
func (p *Plan) Serving() []string {
	var clusters []string
	for _, v := range p.Verdicts {
		if v.Serving {
			clusters = append(clusters, v.Cluster)
		}
	}
	return clusters
}

func sorted(addresses []netip.Addr) []netip.Addr {
	if len(addresses) == 0 {
		return nil
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses)
}

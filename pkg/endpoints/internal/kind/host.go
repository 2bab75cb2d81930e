package kind

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/endpoints/internal/annotation"
	"feddns.io/feddns/pkg/problem"
)

// hostBuilder makes the presences of hosts, while the index stands still.
type hostBuilder struct {
	x       *index
	cluster string
	// backends lets the thousands of hosts of one claim share a list.
	backends map[*claim][]endpoints.Backend
}

// presence joins all claims to a host. It returns nil if there is none.
func (b *hostBuilder) presence(key endpoints.Key) *endpoints.Presence {
	claims := slices.Clone(b.x.hosts[key])
	if len(claims) == 0 {
		return nil
	}
	slices.SortStableFunc(claims, func(a, b *claim) int {
		return cmp.Or(a.created().Compare(b.created()), a.owner.Compare(b.owner.Key), cmp.Compare(a.owner.kind, b.owner.kind))
	})
	claims = unlessAll(claims, func(c *claim) bool { return c.from.deleting })
	claims = unlessAll(claims, func(c *claim) bool { return c.typo != nil })

	p := &endpoints.Presence{Created: claims[0].created(), Deleting: claims[0].from.deleting, Health: endpoints.Ready}
	var joined *reach
	for _, c := range claims {
		joined = joined.join(c.reach)
	}
	p.Targets, p.Ports = joined.targets, joined.ports
	p.Settings, p.Findings = b.settings(claims)
	p.Findings = union(p.Findings, joined.notes, problem.Compare)
	if c := claims[0]; c.typo != nil && c.saved == nil {
		name := strings.TrimSuffix(key.Name, ".")
		p.Findings = append(p.Findings, problem.New(problem.NameKept, key.Name,
			"%s no longer lists %s, but the edit added %q, which is refused and may be a typo: the host stays until that is fixed or removed",
			c.owner.ref, name, strings.TrimSuffix(c.typo.Refused[0], ".")))
	}
	p.Problems = problem.Texts(p.Findings)

	// A route that gets no requests must not take out one that does.
	for _, c := range unlessAll(claims, func(c *claim) bool { return c.unattached }) {
		route := endpoints.Route{Kind: c.owner.kind, Name: c.owner.Name, Gateways: c.gateways, Backends: b.backendsOf(c)}
		if c.typo != nil {
			route.KeptFor = c.typo.Refused
		}
		if last := len(p.Routes) - 1; last >= 0 && p.Routes[last].Kind == route.Kind && p.Routes[last].Name == route.Name {
			p.Routes[last].Gateways = union(p.Routes[last].Gateways, route.Gateways, endpoints.Key.Compare)
			continue
		}
		p.Routes = append(p.Routes, route)
		for _, backend := range route.Backends {
			p.Health = min(p.Health, backend.Health)
		}
	}
	p.FrontDoors = b.x.frontDoors(claims, joined)
	return p
}

// unlessAll leaves out the claims that are inferior, unless all are.
func unlessAll(claims []*claim, inferior func(*claim) bool) []*claim {
	if len(claims) > 1 {
		if rest := slices.DeleteFunc(slices.Clone(claims), inferior); len(rest) > 0 {
			return rest
		}
	}
	return claims
}

func (b *hostBuilder) backendsOf(c *claim) []endpoints.Backend {
	if known, found := b.backends[c]; found {
		return known
	}
	backends := slices.Clone(c.backends)
	for i := range backends {
		switch backend := &backends[i]; {
		case backend.NotPermitted:
		case backend.Kind != "":
			backend.Health = endpoints.Ready
		case b.x.entries.get(backend.Key).service == nil:
			backend.Missing = true
		default:
			state := b.x.stateOf(backend.Key)
			backend.Health, backend.Endpoints = state.health, state.count
		}
	}
	if len(c.hosts) > 1 {
		b.backends[c] = backends
	}
	return backends
}

// settings takes each annotation from the oldest object that states it.
func (b *hostBuilder) settings(claims []*claim) (*endpoints.Settings, []problem.Problem) {
	if c := claims[0]; !slices.ContainsFunc(claims, func(c *claim) bool { return c.saved == nil }) {
		return c.saved.Settings, c.saved.Findings
	} else if len(claims) == 1 {
		return c.from.settings, c.from.findings
	}
	var findings []problem.Problem
	given, stater := annotation.Given{}, map[string]*claim{}
	for _, c := range claims {
		findings = append(findings, c.from.findings...)
		for key, value := range c.from.given {
			if first := stater[key]; first == nil {
				given[key], stater[key] = value, c
			} else if !b.same(given.Only(key), c.from.given.Only(key)) {
				// A probe's URL may hold a token, so no value is quoted.
				findings = append(findings, c.owner.owns(problem.New(problem.ObjectsDisagree, value.Key,
					"annotation %s is ignored, because the older %s has this host too and gives another value: make them agree",
					value.Key, first.owner.ref)))
			}
		}
	}
	settings, _ := given.Read(b.cluster)
	if slices.ContainsFunc(claims, func(c *claim) bool { return c.saved != nil }) {
		// The object that cannot be read may state the rest, which the map then keeps.
		settings = cmp.Or(settings, &endpoints.Settings{})
		settings.Unreadable |= ^given.Stated()
	}
	return settings, findings
}

func (b *hostBuilder) same(one, other annotation.Given) bool {
	if reflect.DeepEqual(one, other) {
		return true
	}
	first, _ := one.Read(b.cluster)
	second, _ := other.Read(b.cluster)
	return reflect.DeepEqual(first, second)
}

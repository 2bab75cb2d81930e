package explain

import (
	"net/netip"
	"slices"
	"strings"

	"feddns.io/feddns/internal/status/api"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

// Query picks one page of services.
type Query struct {
	// Words must all match.
	Words                     []string
	State                     api.ServiceState
	Kind                      api.Kind
	Condition                 api.Condition
	Cluster                   string
	TroubleOnly, TroubleFirst bool
	Offset, Limit             int
}

// hit is a service that passes a query, with what the search found that its key does not show.
type hit struct {
	service *records.ServiceStatus
	match   string
}

// Services puts only the page that was asked for into words, so a page stays cheap in a large fleet.
func (s *Snapshot) Services(query Query) api.ServiceList {
	terms := each(query.Words, newTerm)
	var bySeverity [untroubled + 1][]hit
	services, cohortOf := s.outlines(), s.cohorts().of
	matched := 0
	for i := range services {
		service, level := *services[i], cohortOf[i].worst
		if query.TroubleOnly && level == untroubled || query.State != "" && stateOf(service) != query.State ||
			query.Kind != "" && service.Key.IsHost() != (query.Kind == api.KindHost) || query.Condition != "" && !s.is(service, query.Condition) ||
			query.Cluster != "" && !runsIn(service, query.Cluster) {
			continue
		}
		if !query.TroubleFirst {
			level = 0
		}
		match, ok := s.searchAll(service, terms)
		if !ok {
			continue
		}
		if matched++; len(bySeverity[level])-query.Offset < query.Limit {
			bySeverity[level] = append(bySeverity[level], hit{services[i], match})
		}
	}
	hits := slices.Concat(bySeverity[:]...)
	page := hits[min(query.Offset, len(hits)):]
	return api.ServiceList{
		Now: stamp(s.now), Matched: matched,
		Services: each(page[:min(query.Limit, len(page))], func(h hit) api.Service {
			service := s.service(*h.service)
			service.Match = h.match
			return service
		}),
	}
}

func runsIn(service records.ServiceStatus, cluster string) bool {
	return slices.ContainsFunc(service.Plan.Verdicts, func(v records.Verdict) bool { return v.Cluster == cluster })
}

// term is one word of a search. Its address is set if the word is a whole one.
type term struct {
	text         string
	address      netip.Addr
	mayBeAddress bool
}

func newTerm(word string) term {
	t := term{text: unwrap(word)}
	t.address, _ = netip.ParseAddr(strings.Trim(t.text, "[]"))
	if withPort, err := netip.ParseAddrPort(t.text); err == nil {
		t.address = withPort.Addr()
	}
	t.mayBeAddress = t.address.IsValid() || strings.ContainsAny(t.text, ".:") && strings.Trim(t.text, ".:0123456789abcdef") == ""
	return t
}

func (t term) isAddress(a netip.Addr) bool {
	if t.address.IsValid() {
		return a == t.address
	}
	return t.mayBeAddress && strings.HasPrefix(a.String(), t.text)
}

func (s *Snapshot) searchAll(service records.ServiceStatus, terms []term) (match string, ok bool) {
	var matches []string
	for _, t := range terms {
		if match, ok = s.search(service, t); !ok {
			return "", false
		}
		if match != "" {
			matches = append(matches, match)
		}
	}
	return strings.Join(matches, "; "), true
}

// searchPaths finds a host by the name of a route, Gateway, backend or front door, with or without its namespace.
func (s *Snapshot) searchPaths(key endpoints.Key, t term) (found []string) {
	if !key.IsHost() {
		return nil
	}
	try := func(role string, object endpoints.Key) {
		if t.text == object.Name || strings.HasSuffix(t.text, object.Name) && t.text == object.String() {
			found = append(found, role+" "+object.String())
		}
	}
	facts, _ := s.Map.Service(key)
	for _, site := range facts.Sites {
		for _, door := range site.FrontDoors {
			try("front door", door.Key)
		}
		for _, route := range site.Routes {
			try(route.Kind, endpoints.Key{Namespace: key.Namespace, Name: route.Name})
			for _, gateway := range route.Gateways {
				try("Gateway", gateway)
			}
			for _, backend := range route.Backends {
				try("backend", backend.Key)
			}
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// search looks for a term in a service's key, clusters, addresses, aliases and other names.
func (s *Snapshot) search(service records.ServiceStatus, t term) (match string, ok bool) {
	if strings.Contains(service.Key.String(), t.text) || runsIn(service, t.text) {
		return "", true
	}
	var found []string
	if t.mayBeAddress {
		service = service.Whole()
	}
	for _, v := range service.Plan.Verdicts {
		if i := slices.IndexFunc(v.Addresses, t.isAddress); i >= 0 {
			found = append(found, v.Addresses[i].String()+" in "+v.Cluster)
		}
	}
	if i := slices.IndexFunc(service.Plan.Ineligible, t.isAddress); i >= 0 && len(found) == 0 {
		found = append(found, service.Plan.Ineligible[i].String()+", which is not served")
	}
	if i := slices.IndexFunc(service.Plan.Fallback, t.isAddress); i >= 0 {
		found = []string{service.Plan.Fallback[i].String() + ", the fallback"}
	}
	for _, alias := range s.aliasesOf(service) {
		if under, wild := strings.CutPrefix(alias, "*"); strings.Contains(alias, t.text) || wild && strings.HasSuffix(bare(t.text), bare(under)) {
			found = append(found, bare(alias))
		}
	}
	found = append(found, s.searchPaths(service.Key, t)...)
	if len(found) > 0 {
		return few(found), true
	}
	// All services' names share their tails, so only a start counts. Listing them plans the service anew.
	first, _, _ := strings.Cut(t.text, ".")
	starts := func(name string) bool { return strings.HasPrefix(name, t.text) }
	return "", (first == service.Key.Name || t.text[0] == '_') &&
		(starts(s.Planner.GlobalName(service.Key)) || slices.ContainsFunc(namesOf(service, isDerived), starts))
}

package explain

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/problem"
	"feddns.io/feddns/pkg/records"
)

const (
	// maxQueryLength leaves room to ask about names that are too long for DNS.
	maxQueryLength = 1024
	maxSuggestions = 3
)

// pasted finds the host in a URL, or in a dotted name with a path, and drops a port from any name.
var pasted = regexp.MustCompile(`^(?:[a-z][a-z0-9+.-]*://+(?:[^/@]*@)?([^/?#:]+)|([^/?#:]*\.[^/?#:]*))(?::\d+)?(?:[/?#].*)?$|^([^:]+):\d+$`)

// unwrap returns the name in what people paste: in quotes, with a port, or as a URL.
func unwrap(text string) string {
	text = strings.Trim(strings.ToLower(text), " \t\r\n\u00a0\"'`“”‘’,")
	return pasted.ReplaceAllString(text, "$1$2$3")
}

// nameOf turns a DNS name, its short form or namespace/service into a fully qualified name.
func (s *Snapshot) nameOf(query string) (string, error) {
	query = bare(unwrap(query))
	namespace, name, isKey := strings.Cut(query, "/")
	switch {
	case query == "":
		return "", errors.New("the name is empty: give a DNS name, or namespace/service")
	case len(query) > maxQueryLength:
		return "", fmt.Errorf("the name has %d bytes: give a DNS name, or namespace/service", len(query))
	case !isKey && !slices.Contains(strings.Split(query, "."), ""):
		return s.complete(query + "."), nil
	case isKey && namespace != "" && !strings.Contains(namespace, ".") && !strings.Contains(name, "/") && !slices.Contains(strings.Split(name, "."), ""):
		return s.Planner.GlobalName(keyOf(namespace, name)), nil
	}
	return "", fmt.Errorf("%q is neither a DNS name nor namespace/service", query)
}

// keyOf is the reverse of Key.String. No Service has a dot in its name.
func keyOf(namespace, name string) endpoints.Key {
	if strings.Contains(name, ".") {
		return endpoints.HostKey(namespace, name)
	}
	return endpoints.Key{Namespace: namespace, Name: name}
}

// subjectOf is ownerOf, except that namespace/host picks that namespace's claim, held or not.
func (s *Snapshot) subjectOf(query, name string) (records.ServiceStatus, bool) {
	if namespace, host, isKey := strings.Cut(unwrap(query), "/"); isKey {
		if service, found := s.Reconciler.Service(keyOf(namespace, host)); found && service.Key.IsHost() && len(service.Plan.Verdicts) > 0 {
			return service, true
		}
	}
	return s.ownerOf(name)
}

// complete returns the name that a short form stands for. Any other name stays as it is.
func (s *Snapshot) complete(name string) string {
	claimed := func(name string) bool {
		_, found := s.ownerOf(name)
		return found
	}
	if s.Planner.ZoneOf(name) != "" || claimed(name) {
		return name
	}
	// Another domain would pass for a zone and a region, so the place must exist.
	if parts, ok := s.Planner.ParseName(name + s.Settings.Suffix); ok {
		if parts.Place == (endpoints.Place{}) || slices.Contains(s.fleet.Places, parts.Place) {
			return name + s.Settings.Suffix
		}
		return name
	}
	for _, zone := range s.Settings.Zones {
		if _, held := s.Map.Holder(name + zone); held || zone == s.Settings.Zone && claimed(name+zone) {
			return name + zone
		}
	}
	// What is left is the start of one global name, or service.namespace.svc as in a cluster.
	var globals []string
	for service := range s.services {
		if global := s.Planner.GlobalName(service.Key); !service.Key.IsHost() && strings.HasPrefix(global, strings.TrimSuffix(name, "svc.")) {
			globals = append(globals, global)
		}
	}
	if len(globals) == 1 && name != "svc." {
		return globals[0]
	}
	return name
}

// ownerOf finds the service that has the name or, failing that, one that wants it.
func (s *Snapshot) ownerOf(name string) (owner records.ServiceStatus, found bool) {
	if key, ok := s.Planner.ServiceOf(name); ok {
		if service, found := s.Reconciler.Service(key); found {
			return service, true
		}
	}
	if holder, held := s.Map.Holder(name); held {
		if service, found := s.Reconciler.Service(holder); found && slices.Contains(s.aliasesOf(service), name) {
			return service, true
		}
	}
	for service := range s.services {
		if !service.HeldUntil.IsZero() && slices.Contains(s.aliasesOf(service), name) {
			return service, true
		}
	}
	if claimants := s.claimants(name); len(claimants) > 0 {
		return claimants[0], true
	}
	return owner, false
}

// aliasesOf returns the aliases that a service holds, or a host's name if it holds that, without planning it anew where that can be.
func (s *Snapshot) aliasesOf(service records.ServiceStatus) []string {
	// A service whose deletion is held has left the map, but keeps its aliases.
	switch held := !service.HeldUntil.IsZero(); {
	case held && service.Key.IsHost():
		return []string{service.Key.Name}
	case held:
		return namesOf(service, isAlias)
	}
	var names []string
	facts, _ := s.Map.Snapshot(service.Key)
	for _, alias := range facts.Aliases() {
		if alias.Holder == service.Key {
			names = append(names, alias.Name)
		}
	}
	return names
}

// similar returns the services or names that may have been meant, the nearest first.
func (s *Snapshot) similar(name string) []string {
	// Most near misses, cluster.local names among them, begin with service.namespace.
	labels := strings.Split(withoutPort(name), ".")
	guess := endpoints.Key{Name: labels[0], Namespace: labels[1]}
	var keys, namesakes, names []string
	for service := range s.services {
		key := service.Key
		if key.IsHost() {
			if _, refused := refusal(service); !refused {
				names = append(names, key.Name)
			}
			continue
		}
		keys = append(keys, key.String())
		names = append(append(names, s.Planner.GlobalName(key)), s.aliasesOf(service)...)
		if key.Name == guess.Name || key == (endpoints.Key{Namespace: guess.Name, Name: guess.Namespace}) {
			namesakes = append(namesakes, key.String())
		}
	}
	if keys = nearest(guess.String(), keys); len(keys) == 0 {
		keys = namesakes[:min(maxSuggestions, len(namesakes))]
	}
	if name == s.Planner.GlobalName(guess) && len(keys) > 0 {
		return keys
	}
	for service := range s.services {
		if slices.Contains(keys, service.Key.String()) {
			names = append(names, namesOf(service, isDerived)...)
		}
	}
	if near := nearest(name, names); len(near) > 0 {
		return near
	}
	// A name under a wildcard is near to it, if its domain is.
	if near := nearest("*."+parent(name), slices.DeleteFunc(names, func(other string) bool { return other[0] != '*' })); len(near) > 0 &&
		!slices.Contains(near, "*."+parent(name)) {
		return near
	}
	return keys
}

// nearest returns the candidates that are a slip of the hand away from word. An exact one stands alone.
func nearest(word string, candidates []string) []string {
	if slices.Contains(candidates, word) {
		return []string{word}
	}
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool {
		if len(word) > 2*len(candidate) {
			return true
		}
		_, near := problem.Closest(word, []string{candidate})
		return !near
	})
	var found []string
	for len(candidates) > 0 && len(found) < maxSuggestions {
		closest, _ := problem.Closest(word, candidates)
		found = append(found, closest)
		candidates = slices.DeleteFunc(candidates, func(candidate string) bool { return candidate == closest })
	}
	return found
}

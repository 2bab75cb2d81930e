package explain

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"

	"feddns.io/feddns/internal/config"
	"feddns.io/feddns/internal/status/api"
	"feddns.io/feddns/pkg/records"
)

const challengeLabel = "_acme-challenge."

// cover explains a name that has no records of a service's, and that something else answers: a
// delegation, a zone file, the ACME CNAME or a wildcard.
func (s *Snapshot) cover(name string) (e api.Explanation, covered bool) {
	zone := s.Planner.ZoneOf(name)
	if zone == "" {
		return e, false
	}
	for cut := name; cut != zone; cut = parent(cut) {
		if sets := s.fixedSets(cut); slices.ContainsFunc(sets, func(set api.RecordSet) bool { return set.Type == "NS" }) {
			e = s.fixedAnswer(name, api.Delegated, sets, "The zone file delegates "+bare(cut)+", so other name servers answer it.")
			e.Exists = false
			return e, true
		}
	}
	if text := s.Settings.Texts()[name]; text != "" {
		return s.versionAnswer(name, text), true
	}
	if sets := s.fixedSets(name); len(sets) > 0 {
		return s.fixedAnswer(name, api.FixedRecord, sets, "It is answered from --zone-file, and does not fail over."), true
	}
	names := s.publishedNames()
	if of, is := strings.CutPrefix(name, challengeLabel); is && s.servedHere(name) && s.Settings.ACMEChallengeDomain != "" && (names[of] || names["*."+of]) {
		target := of + s.Settings.ACMEChallengeDomain
		return s.fixedAnswer(name, api.ACMEChallenge, []api.RecordSet{{
			Name: name, Level: "fixed", Type: "CNAME", TTL: uint32(s.Settings.TTL.Seconds()), Values: []string{target},
			Summary: "from --acme-challenge-domain", Routing: "all", Choices: []api.Choice{},
		}}, fmt.Sprintf("It is the ACME challenge name of %s, and leads to %s, where the certificate's issuer writes.", bare(of), bare(target))), true
	}

	wildcard, blocker := s.wildcardOver(name, zone, names)
	switch {
	case wildcard == "":
		return e, false
	case blocker != "":
		e.Summary = fmt.Sprintf("The wildcard %s does not answer it, because %s exists, and DNS lets no wildcard reach past that.", bare(wildcard), bare(blocker))
		return e, false
	case names[wildcard]:
		service, found := s.ownerOf(wildcard)
		e = s.explain(wildcard, service, found)
	default:
		e = s.fixedAnswer(wildcard, api.FixedRecord, s.fixedSets(wildcard), "It is answered from --zone-file, and does not fail over.")
	}
	e.Name, e.Wildcard, e.Summary = name, wildcard, "The wildcard "+bare(wildcard)+" covers it. "+e.Summary
	return e, true
}

// wildcardOver returns the nearest wildcard above a name. By RFC 4592 it does not apply if any name
// exists in the branch that leads from there to the name; blocker is then such a name.
func (s *Snapshot) wildcardOver(name, zone string, names map[string]bool) (wildcard, blocker string) {
	for branch := name; branch != zone; branch = parent(branch) {
		if wildcard = "*." + parent(branch); !names[wildcard] && len(s.fixedSets(wildcard)) == 0 {
			continue
		}
		if s.FixedWithin != nil {
			blocker = s.FixedWithin(branch)
		}
		for other := range names {
			if dns.IsSubDomain(branch, other) && (blocker == "" || other < blocker) {
				blocker = other
			}
		}
		return wildcard, blocker
	}
	return "", ""
}

// publishedNames returns the global names, hosts and aliases that exist, also while they are all down.
func (s *Snapshot) publishedNames() map[string]bool {
	names := map[string]bool{}
	for service := range s.services {
		if service.Plan.State == records.Unpublished && service.HeldUntil.IsZero() {
			continue
		}
		if names[s.Planner.GlobalName(service.Key)] = true; !service.Key.IsHost() {
			for _, alias := range s.aliasesOf(service) {
				names[alias] = true
			}
		}
	}
	return names
}

func parent(name string) string {
	next, _ := dns.NextLabel(name, 0)
	return name[next:]
}

func (s *Snapshot) servedHere(name string) bool {
	return slices.Contains(s.Settings.ProvidersOf(s.Planner.ZoneOf(name)), config.InProcess)
}

// fixedSets returns what the zone files have at a name.
func (s *Snapshot) fixedSets(name string) []api.RecordSet {
	sets := []api.RecordSet{}
	if s.Fixed == nil {
		return sets
	}
	for _, record := range s.Fixed(name) {
		header := record.Header()
		kind := dns.Type(header.Rrtype).String()
		i := slices.IndexFunc(sets, func(set api.RecordSet) bool { return set.Type == kind })
		if i < 0 {
			i, sets = len(sets), append(sets, api.RecordSet{
				Name: name, Level: "fixed", Type: kind, TTL: header.Ttl, Summary: "from --zone-file", Routing: "all", Choices: []api.Choice{},
			})
		}
		sets[i].Values = append(sets[i].Values, strings.TrimPrefix(record.String(), header.String()))
	}
	return sets
}

func (s *Snapshot) fixedAnswer(name string, outcome api.Outcome, sets []api.RecordSet, summary string) api.Explanation {
	e := s.blank(name)
	e.Exists, e.Outcome, e.Summary, e.Chain = true, outcome, summary, sets
	for _, set := range sets {
		for _, value := range set.Values {
			if address, err := netip.ParseAddr(value); err == nil && outcome != api.Delegated {
				e.Addresses = append(e.Addresses, address)
			}
		}
	}
	if others := slices.DeleteFunc(s.Settings.ProvidersOf(s.Planner.ZoneOf(name)), func(p string) bool { return p == config.InProcess }); len(others) > 0 {
		e.Summary += " Only the in-process server has this, not " + few(others) + "."
	}
	return e
}

package explain

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"feddns.io/feddns/internal/config"
	"feddns.io/feddns/internal/status/api"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/problem"
	"feddns.io/feddns/pkg/records"
)

// claimants returns the services and hosts that want a name, its holder among them.
func (s *Snapshot) claimants(name string) (found []records.ServiceStatus) {
	for service := range s.services {
		wants := service.Key.Name == name && len(service.Plan.Verdicts) > 0
		if !service.Key.IsHost() {
			facts, _ := s.Map.Snapshot(service.Key)
			wants = slices.ContainsFunc(facts.Aliases(), func(a endpoints.Alias) bool { return a.Name == name })
		}
		if wants {
			found = append(found, service)
		}
	}
	return found
}

// rivals returns those that want a name besides one.
func (s *Snapshot) rivals(name string, besides endpoints.Key) []string {
	rivals := []string{}
	for _, claimant := range s.claimants(name) {
		if claimant.Key != besides {
			rivals = append(rivals, claimant.Key.String())
		}
	}
	return rivals
}

// refusal returns why a host's namespace does not have its name.
func refusal(service records.ServiceStatus) (problem.Problem, bool) {
	i := slices.IndexFunc(service.Plan.Findings, func(p problem.Problem) bool {
		return (p.Code == problem.NameRefused || p.Code == problem.NameTaken) && bare(p.Subject) == bare(service.Key.Name)
	})
	if i < 0 || !service.Key.IsHost() {
		return problem.Problem{}, false
	}
	return service.Plan.Findings[i], true
}

func nameHeld(plan *records.Plan) bool {
	return slices.ContainsFunc(plan.Findings, func(p problem.Problem) bool { return p.Code == problem.NameHeld })
}

// whyNotGiven explains a claim that did not get its name.
func (s *Snapshot) whyNotGiven(name string, key endpoints.Key, p problem.Problem) diagnosis {
	f := diagnosis{outcome: api.AliasRefused, summary: fmt.Sprintf("%s claims it as an alias. %s.", key, p)}
	if key.IsHost() {
		f.outcome, f.summary = api.HostRefused, fmt.Sprintf("The namespace %s claims it as a host. %s.", key.Namespace, p)
	}
	keepers := s.keepers(name)
	switch {
	case p.Code == problem.NameTaken:
		f.fix = "Use another name, or move the claim to the holder's namespace. A name passes on once its holder has let it go, and any reservation has ended."
		if key.IsHost() {
			f.outcome = api.HostTaken
		}
	case p.Code != problem.NameRefused:
	case s.Planner.ZoneOf(name) == "":
		f.fix, f.mistyped = "Correct the name, or add its zone to --zone-name and cover it with --allowed-domains.", true
	case len(keepers) > 0:
		f.fix = fmt.Sprintf("Claim it from the namespace %s, or add an entry for %s to --allowed-domains.", few(keepers), key.Namespace)
	default:
		f.fix = "Use a name that --allowed-domains covers, or add its domain there."
	}
	return f
}

// keepers returns the only namespaces that may claim a name, or none if all or none may.
func (s *Snapshot) keepers(name string) []string {
	if s.Planner.MayClaim("", name) {
		return nil
	}
	namespaces := slices.Concat(slices.Collect(maps.Values(s.Settings.NamespaceDomains))...)
	slices.Sort(namespaces)
	return slices.DeleteFunc(slices.Compact(namespaces), func(namespace string) bool { return !s.Planner.MayClaim(namespace, name) })
}

// howToClaim lists what it takes to publish a name that nothing claims.
func (s *Snapshot) howToClaim(name string) string {
	var steps []string
	where := ""
	if keepers := s.keepers(name); len(keepers) > 0 {
		where = " in the namespace " + few(keepers)
	} else if !s.Planner.MayClaim("", name) {
		steps = append(steps, "Cover it with --allowed-domains.")
	}
	ingress, gateway := slices.Contains(s.Settings.Sources, config.SourceIngress), slices.Contains(s.Settings.Sources, config.SourceGateway)
	switch {
	case !ingress && !gateway:
		steps = append(steps, "For a host, add ingress or gateway to --sources.")
	case !ingress:
		steps = append(steps, "If an Ingress has it, add ingress to --sources.")
	case !gateway:
		steps = append(steps, "If a Gateway API route has it, add gateway to --sources.")
	}
	return strings.Join(append(steps, fmt.Sprintf(
		"Give its Ingress or route%s the label %s, or list the name in a Service's annotation feddns.io/aliases.", where, s.labelWords())), " ")
}

// idleObjects tells of labelled objects that claim less than they list. The name may be one of theirs.
func (s *Snapshot) idleObjects() string {
	var objects []string
	for _, c := range s.fleet.Clusters {
		for _, p := range c.Findings {
			if p.Code == problem.UnknownParent || p.Code == problem.NotAttached || p.Code == problem.BadHostname || p.Code == problem.TooManyHosts {
				objects = append(objects, p.Subject+" in "+c.Name)
			}
		}
	}
	if len(objects) == 0 {
		return ""
	}
	return " It may be a host that could not be taken from " + few(slices.Compact(objects)) + ": feddns status gives the cause."
}

func reserved(holder endpoints.Key, until time.Time) diagnosis {
	return diagnosis{
		outcome: api.Reserved,
		summary: fmt.Sprintf("%s held it and is deleted, so its records are gone. It stays reserved for the namespace %s until %s.",
			holder, holder.Namespace, moment(stamp(until))),
		fix: "If that was a mistake, restore the object, or its label. Another namespace must wait.",
	}
}

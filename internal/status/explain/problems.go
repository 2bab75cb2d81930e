package explain

import (
	"cmp"
	"fmt"
	"slices"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/problem"
	"feddns.io/feddns/pkg/records"
)

// problemsShown is how many problems from one source a service's troubles spell out.
const problemsShown = 10

// CountProblems counts by code the problems of clusters, services and providers.
func (s *Snapshot) CountProblems() map[problem.Code]int {
	counts := map[problem.Code]int{problem.Other: 0}
	addCodes(counts, s.Replica().Ignored)
	addCodes(counts, s.zoneFileProblems())
	for _, cluster := range s.fleet.Clusters {
		addCodes(counts, cluster.Findings)
	}
	for service := range s.services {
		addCodes(counts, service.Plan.Findings)
		for _, d := range service.Deliveries {
			addCodes(counts, providerProblems(d))
		}
	}
	return counts
}

func (s *Snapshot) zoneFileProblems() []problem.Problem {
	if s.ZoneFiles == nil {
		return nil
	}
	return s.ZoneFiles()
}

func addCodes(counts map[problem.Code]int, problems []problem.Problem) {
	for _, p := range problems {
		counts[p.Code]++
	}
}

// rarestFirst orders problems so that thousands of one code hide no other when the list is cut.
func rarestFirst(problems []problem.Problem) []problem.Problem {
	counts := map[problem.Code]int{}
	addCodes(counts, problems)
	sorted := list(problems)
	slices.SortStableFunc(sorted, func(a, b problem.Problem) int { return cmp.Compare(counts[a.Code], counts[b.Code]) })
	return sorted
}

// problemWords gives a line for each of the first problems, and one that counts the rest.
func problemWords(prefix string, problems []problem.Problem) []string {
	problems = slices.CompactFunc(rarestFirst(problems), func(a, b problem.Problem) bool { return a.String() == b.String() })
	shown := problems[:min(problemsShown, len(problems))]
	lines := each(shown, func(p problem.Problem) string { return prefix + p.String() })
	if rest := len(problems) - len(shown); rest > 0 {
		lines = append(lines, fmt.Sprintf("%s... and %d more problems", prefix, rest))
	}
	return lines
}

// about returns the first problem that has a name as its subject.
func about(name string, problems []problem.Problem) (problem.Problem, bool) {
	if i := slices.IndexFunc(problems, func(p problem.Problem) bool { return bare(p.Subject) == bare(name) }); i >= 0 {
		return problems[i], true
	}
	return problem.Problem{}, false
}

// notesOf returns a provider's particulars. Until it answers again, its last ones still hold.
func notesOf(d records.Delivery) dnsprovider.Notes {
	if d.Notes == nil {
		return dnsprovider.Notes{}
	}
	return *d.Notes
}

// unwritten reports whether a provider's problem leaves a name out of its zone, or out of date.
func unwritten(p problem.Problem) bool {
	return slices.Contains([]problem.Code{problem.ZoneFull, problem.ChangeRejected, problem.NameHidden, problem.NotServed}, p.Code)
}

func cannotUpdate(d records.Delivery) bool {
	return len(notesOf(d).Blocked) > 0 || slices.ContainsFunc(notesOf(d).Problems, unwritten)
}

// providerProblems also covers a provider that gives a text alone.
func providerProblems(d records.Delivery) []problem.Problem {
	if d.State == dnsprovider.Failed || d.State == dnsprovider.Degraded {
		return problem.OrTexts(notesOf(d).Problems, []string{d.Detail})
	}
	return notesOf(d).Problems
}

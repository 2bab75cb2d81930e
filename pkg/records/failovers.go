package records

import (
	"slices"
	"strings"
	"time"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/problem"
)

const (
	failoversKept     = 100
	failoverTimesKept = 32
	problemsLogged    = 10
)

// Failover is a change in which clusters serve a service, or in whether they are fit to.
type Failover struct {
	At       time.Time
	Service  endpoints.Key
	From, To []string
	// AllDown says that To are merely the least bad.
	AllDown bool
	// Left are in From alone, and Returned in To alone.
	Left, Returned []string
	// Changes give the new reason of each cluster whose verdict changed, and Cause is their text.
	Changes []Change
	Cause   string
}

// Change is a cluster's new reason.
type Change struct {
	Cluster string
	Reason  Reason
}

// Failovers returns the latest failovers, newest first.
func (r *Reconciler) Failovers() []Failover {
	r.mu.Lock()
	defer r.mu.Unlock()
	latest := slices.Clone(r.failovers)
	slices.Reverse(latest)
	return latest
}

// noteFailover records and returns the failover between two plans, if there is one. A service
// that comes to a further cluster has not failed over.
func (r *Reconciler) noteFailover(key endpoints.Key, e *entry, before *decision, now time.Time) *Failover {
	after := e.plan
	if before == nil || before.State == Unpublished || after.State == Unpublished {
		return nil
	}
	from, to := before.Serving(), after.Serving()
	if slices.Equal(from, to) && (before.State == AllDown) == (after.State == AllDown) {
		return nil
	}
	var changes []Change
	verdicts := before.Verdicts
	if !before.allAddressed {
		verdicts = before.whole().Verdicts
	}
	for _, old := range verdicts {
		switch i := slices.IndexFunc(after.Verdicts, func(v Verdict) bool { return v.Cluster == old.Cluster }); {
		case i < 0:
			changes = append(changes, Change{old.Cluster, Removed})
		case after.Verdicts[i].Reason != old.Reason && (before.allAddressed || len(old.Addresses) > 0):
			changes = append(changes, Change{old.Cluster, after.Verdicts[i].Reason})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	causes := make([]string, len(changes))
	for i, change := range changes {
		causes[i] = change.Cluster + ": " + string(change.Reason)
	}
	failover := Failover{
		At: now, Service: key, From: from, To: to, AllDown: after.State == AllDown,
		Left: without(from, to), Returned: without(to, from), Changes: changes, Cause: strings.Join(causes, ", "),
	}
	r.failedOver++
	e.failoverTimes = append(slices.Clip(e.failoverTimes[max(0, len(e.failoverTimes)+1-failoverTimesKept):]), now)
	r.failovers = append(r.failovers[max(0, len(r.failovers)+1-failoversKept):], failover)
	return &failover
}

func without(clusters, others []string) []string {
	return slices.DeleteFunc(slices.Clone(clusters), func(name string) bool { return slices.Contains(others, name) })
}

// logProblems logs the problems that are new, and counts those past the first few. A cluster's
// failing lookups are one problem, since they come in one by one.
func (r *Reconciler) logProblems(key endpoints.Key, before, after *decision) {
	if len(after.Findings) == 0 {
		return
	}
	identity := func(p problem.Problem) problem.Problem {
		p.Object, p.Written = "", "" // A checkpoint does not keep them.
		if p.Code == problem.LookupFailing {
			p.Cause, p.Subject = "", ""
		}
		return p
	}
	known := map[problem.Problem]bool{}
	if before != nil {
		if slices.Equal(before.Findings, after.Findings) {
			return
		}
		for _, p := range before.Findings {
			known[identity(p)] = true
		}
	}
	fresh := slices.DeleteFunc(slices.Clone(after.Findings), func(p problem.Problem) bool { return known[identity(p)] })
	for _, p := range fresh[:min(len(fresh), problemsLogged)] {
		r.log.Warn("service has a problem", "service", key.String(), "problem", p.String(), "code", p.Code)
	}
	if more := len(fresh) - problemsLogged; more > 0 {
		r.log.Warn("service has more problems: see feddns explain", "service", key.String(), "count", more)
	}
}

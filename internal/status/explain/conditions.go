package explain

import (
	"slices"
	"time"

	"feddns.io/feddns/internal/status/api"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

// A name flaps once it has left and come back three times within the window.
const (
	flapWindow    = 10 * time.Minute
	flapFailovers = 6
)

// is reports whether a condition holds for a service.
func (s *Snapshot) is(service records.ServiceStatus, condition api.Condition) bool {
	plan := service.Plan
	switch condition {
	case api.Down:
		return plan.State == records.AllDown && !onlyDrained(plan)
	case api.OnlyDrained:
		return onlyDrained(plan)
	case api.Degraded:
		return plan.State == records.Degraded
	case api.Weak:
		return hasReason(plan, records.Weak)
	case api.Fallback:
		return len(plan.Fallback) > 0
	case api.Ramping:
		return plan.Ramping
	case api.Drained:
		return hasReason(plan, records.Drained)
	case api.ForgottenDrain:
		return slices.ContainsFunc(plan.Verdicts, s.forgotten)
	case api.Flapping:
		return s.recentFailovers(service) >= flapFailovers
	case api.Problems:
		return len(plan.Findings) > 0
	case api.Undelivered:
		return slices.ContainsFunc(service.Deliveries, func(d records.Delivery) bool { return s.behind(d) || cannotUpdate(d) })
	case api.Held:
		return !service.HeldUntil.IsZero() || nameHeld(plan)
	}
	return false
}

func (s *Snapshot) conditions(service records.ServiceStatus) []api.Condition {
	return slices.DeleteFunc(api.Conditions(), func(c api.Condition) bool { return !s.is(service, c) })
}

// onlyDrained is stricter than the plan's word: a drain does not excuse another cluster's fault.
func onlyDrained(plan *records.Plan) bool {
	return plan.OnlyDrained && !slices.ContainsFunc(plan.Verdicts, func(v records.Verdict) bool { return v.Reason.Fault() })
}

func hasReason(plan *records.Plan, reason records.Reason) bool {
	return slices.ContainsFunc(plan.Verdicts, func(v records.Verdict) bool { return v.Reason == reason })
}

func (s *Snapshot) recentFailovers(service records.ServiceStatus) int {
	old, _ := slices.BinarySearchFunc(service.FailoverTimes, s.now.Add(-flapWindow), time.Time.Compare)
	return len(service.FailoverTimes) - old
}

// Affected returns the services for which each condition holds, the worst first. The order does not
// change while their troubles stay the same.
func (s *Snapshot) Affected() map[api.Condition][]endpoints.Key {
	var bySeverity [untroubled + 1][]int
	for i, g := range s.cohorts().of {
		if len(g.conditions) > 0 {
			bySeverity[g.worst] = append(bySeverity[g.worst], i)
		}
	}
	affected := map[api.Condition][]endpoints.Key{}
	for _, i := range slices.Concat(bySeverity[:]...) {
		for _, condition := range s.cohorts().of[i].conditions {
			affected[condition] = append(affected[condition], s.outlines()[i].Key)
		}
	}
	return affected
}

// HostsByState counts the hosts that some cluster has.
func (s *Snapshot) HostsByState() map[records.State]int {
	counts := map[records.State]int{records.Healthy: 0, records.Degraded: 0, records.AllDown: 0, records.Unpublished: 0}
	for _, g := range s.cohorts().all {
		if g.Key.IsHost() && len(g.Plan.Verdicts) > 0 {
			counts[g.Plan.State] += g.size
		}
	}
	return counts
}

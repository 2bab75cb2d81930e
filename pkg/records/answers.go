package records

import (
	"slices"
	"time"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
)

// Recorder is told what providers are given and what they make of it, in the order in which it
// happens. Its methods hold up the reconciler, so they must return at once.
type Recorder interface {
	// Planned is called when a service's records or a cluster's reason may have changed. plan works
	// that plan out anew, on any goroutine, and may overwrite spare with its Sets. starting says that it
	// is one of those of start-up.
	Planned(service endpoints.Snapshot, plan func(spare []dnsprovider.RecordSet) *Plan, at time.Time, starting bool)
	// Placed is called when the places that have names change. The Sets of Planned's plan leave out
	// those names that only point upward.
	Placed(places []dnsprovider.Place, at time.Time)
	// Delivered gives a provider's word on the service's latest plan.
	Delivered(key endpoints.Key, delivery Delivery)
}

// recordPlan tells the Recorder of a plan that has taken the place of before at the providers.
func (r *Reconciler) recordPlan(before, after *decision, found bool) {
	if r.options.Recorder == nil || after == before {
		return
	}
	alike := func(x, y Verdict) bool {
		return x.Cluster == y.Cluster && x.Reason == y.Reason && x.Serving == y.Serving
	}
	if before == nil || before.digest != after.digest || !slices.EqualFunc(before.Verdicts, after.Verdicts, alike) {
		r.options.Recorder.Planned(after.service, after.withLocalNames, after.at, found || r.completeness == dnsprovider.Starting)
	}
}

// RecordAgain tells the Recorder once more of what providers have of a service, as of now.
func (r *Reconciler) RecordAgain(key endpoints.Key) {
	gone := &decision{planner: r.options.Planner}
	gone.service, gone.fleet = r.options.Map.Snapshot(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := r.entries[key]; {
	case r.options.Recorder == nil:
	case e != nil && e.sent != nil:
		r.options.Recorder.Planned(e.sent.service, e.sent.withLocalNames, time.Now(), false)
	case gone.service.Empty():
		r.options.Recorder.Planned(gone.service, gone.withLocalNames, time.Now(), false)
	}
}

func (r *Reconciler) recordDelivery(key endpoints.Key, e *entry, o *providerState, result dnsprovider.Result) {
	if r.options.Recorder == nil {
		return
	}
	d := Delivery{Provider: o.name, State: result.State, Detail: result.Detail}
	if o.paced && e.paced != nil && d.State == dnsprovider.Published && slices.ContainsFunc(e.paced.verdicts, func(paced Verdict) bool {
		return !slices.ContainsFunc(e.plan.Verdicts, func(v Verdict) bool { return v.Cluster == paced.Cluster && v.Weight == paced.Weight })
	}) {
		d.State, d.Detail = dnsprovider.Degraded, "it keeps earlier weights, to save writes"
	}
	r.options.Recorder.Delivered(key, d)
}

// answerChanged reports whether clients get something else. What start-up finds is no change.
func (r *Reconciler) answerChanged(before, after *decision, found bool) bool {
	if before == nil {
		return after != nil && after.State != Unpublished && r.completeness != dnsprovider.Starting && !found
	}
	return before.answer != after.answer && !found
}

// isFound reports whether a service has merely come to light in a further cluster, late in start-up.
func (r *Reconciler) isFound(before *decision, service endpoints.Service, fleet *endpoints.Fleet) bool {
	return r.completeness != dnsprovider.Complete && (before == nil || len(service.Sites) > len(before.Verdicts)) && justListed(service, fleet)
}

// justListed reports whether a service's latest change may have come with a cluster's listing.
func justListed(service endpoints.Service, fleet *endpoints.Fleet) bool {
	return slices.ContainsFunc(service.Sites, func(site *endpoints.Site) bool {
		c := fleet.Cluster(site.Cluster)
		return c != nil && (c.Contact == endpoints.Unseen && !c.Known || c.Contact == endpoints.Live && !service.Changed.After(c.Since))
	})
}

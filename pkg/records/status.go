package records

import (
	"runtime"
	"slices"
	"sync"
	"time"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
)

// ServiceStatus is the last plan for a service, and how far it has got.
type ServiceStatus struct {
	Key endpoints.Key
	// Plan lacks its Sets: see the method of that name.
	Plan *Plan
	// HeldUntil is when the brake releases the service's deletion, or zero.
	HeldUntil time.Time
	// Deliveries has an element for each running provider, once there is something to publish.
	Deliveries []Delivery
	// Delivered says that every running provider has published this plan.
	Delivered bool
	// FailoverTimes are those of its latest 32 failovers, oldest first.
	FailoverTimes []time.Time

	plan, sent *decision
	topology   *dnsprovider.Topology
}

// Whole returns the status with what an outline lacks. It may plan the service anew.
func (s ServiceStatus) Whole() ServiceStatus {
	if s.plan != nil {
		s.Plan = s.plan.whole()
	}
	return s
}

// Sets returns what providers were given: the plan's sets, except while a deletion is held. Each
// call plans them anew.
func (s ServiceStatus) Sets() []dnsprovider.RecordSet {
	if s.sent == nil {
		return nil
	}
	return s.sent.replan().spellOut(s.Key, *s.topology).Sets
}

// Delivery is one provider's word on a service.
type Delivery struct {
	Provider string
	// State is empty while the provider has not answered for the newest revision.
	State  dnsprovider.State
	Detail string
	// Notes may be nil.
	Notes *dnsprovider.Notes
	// Waiting is when the oldest change that is not out yet was seen, or zero.
	Waiting time.Time
}

// ProviderStatus sums up one provider.
type ProviderStatus struct {
	Name string
	// Active says that it runs on this replica.
	Active bool
	// Confirmed says that it has reported good health since it became active, as a remote provider
	// does once it has read its zone.
	Confirmed bool
	// Fault says why it cannot work at all, or is empty. Since is when that or Active changed.
	Fault string
	Since time.Time
	// Pending counts the services that are not out yet, the Failed ones included.
	Pending, Failed, Degraded int
	// Waiting is when the oldest pending change was seen, or zero.
	Waiting time.Time
}

// Summary counts what the reconciler holds.
type Summary struct {
	Services      map[State]int
	WithProblems  int
	HeldDeletions int
	// Failovers counts all since start-up.
	Failovers uint64
	Providers []ProviderStatus
}

// Completeness returns what the providers were last told. From Partial on, they can answer.
func (r *Reconciler) Completeness() dnsprovider.Completeness {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.completeness
}

// Subscribe has changed called, from any goroutine, when a service's status may have changed.
// It must not block.
func (r *Reconciler) Subscribe(changed func(endpoints.Key)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.subscribers = append(r.subscribers, changed)
}

func (r *Reconciler) notify(key endpoints.Key) {
	r.mu.Lock()
	subscribers := r.subscribers
	r.mu.Unlock()
	for _, changed := range subscribers {
		changed(key)
	}
}

// Service returns a service's status. It is not found before its first plan, nor once it is gone
// from every cluster and running provider.
func (r *Reconciler) Service(key endpoints.Key) (ServiceStatus, bool) {
	var status ServiceStatus
	r.mu.Lock()
	if e := r.entries[key]; e != nil && e.plan != nil {
		status = r.status(key, e, nil)
	}
	r.mu.Unlock()
	return status.Whole(), status.Plan != nil
}

// Services returns the status of every service, sorted by key.
func (r *Reconciler) Services() []ServiceStatus {
	outlines := r.Outlines()
	all := make([]ServiceStatus, len(outlines))
	for i, outline := range outlines {
		all[i] = outline.Whole()
		all[i].Deliveries = slices.Clone(all[i].Deliveries)
	}
	return all
}

// Outlines is Services for a large fleet. Statuses share memory, and their plans may lack Ineligible,
// and each verdict's Addresses, Endpoints and, unless it is Drained, Since.
func (r *Reconciler) Outlines() []*ServiceStatus {
	entries := r.inOrder()
	all := make([]*ServiceStatus, 0, len(entries))
	var last []Delivery
	for step := range slices.Chunk(entries, walkStep) {
		// One block for all would not fit into the heap's gaps.
		block := make([]ServiceStatus, len(step))
		r.mu.Lock()
		for i, e := range step {
			block[i] = r.status(e.plan.service.Key(), e, last)
			all, last = append(all, &block[i]), block[i].Deliveries
		}
		r.mu.Unlock()
		runtime.Gosched()
	}
	return all
}

// inOrder returns the entries that have a plan. Sorting them is most of the work of a status, so the
// list is kept until one comes or goes.
func (r *Reconciler) inOrder() []*entry {
	r.mu.Lock()
	if r.sorted == nil {
		r.sorted = sync.OnceValue(r.sortEntries)
	}
	sorted := r.sorted
	r.mu.Unlock()
	return sorted()
}

func (r *Reconciler) sortEntries() []*entry {
	type keyed struct {
		key   endpoints.Key
		entry *entry
	}
	r.mu.Lock()
	all := make([]keyed, 0, len(r.entries))
	r.mu.Unlock()
	r.walk(func(key endpoints.Key, e *entry) {
		if e.plan != nil {
			all = append(all, keyed{key, e})
		}
	})
	slices.SortFunc(all, func(a, b keyed) int { return a.key.Compare(b.key) })
	entries := make([]*entry, 0, len(all))
	for _, k := range slices.CompactFunc(all, func(a, b keyed) bool { return a.key == b.key }) {
		entries = append(entries, k.entry)
	}
	return entries
}

// walkStep is how many entries a walk visits before it lets a failover have the lock.
const walkStep = 64

// walk visits every entry under the lock. One that goes and returns meanwhile may be visited twice.
func (r *Reconciler) walk(visit func(endpoints.Key, *entry)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	visited := 0
	for key, e := range r.entries {
		visit(key, e)
		if visited++; visited%walkStep == 0 {
			r.mu.Unlock()
			runtime.Gosched()
			r.mu.Lock()
		}
	}
}

// Held returns the facts behind the records of each service whose deletion is held. A checkpoint
// keeps them, so that a restart does not let the deletions through.
func (r *Reconciler) Held() []endpoints.Service {
	r.mu.Lock()
	defer r.mu.Unlock()
	var held []endpoints.Service
	for _, e := range r.held {
		if e.sent != nil {
			held = append(held, e.sent.service.Service())
		}
	}
	return held
}

// status uses like as its Deliveries if they are the same.
func (r *Reconciler) status(key endpoints.Key, e *entry, like []Delivery) ServiceStatus {
	undeleted := e.named && e.plan.State == Unpublished && !e.plan.Partial
	s := ServiceStatus{
		Key: key, Plan: e.plan.Plan, HeldUntil: e.heldUntil, Delivered: !undeleted && r.delivered(e), FailoverTimes: e.failoverTimes,
		plan: e.plan, sent: e.sent, topology: r.topology.Load(),
	}
	deliveries := make([]Delivery, 0, 4)
	for i, o := range r.providers {
		if d := e.deliveries[i]; o.active && e.sent != nil {
			deliveries = append(deliveries, Delivery{Provider: o.name, State: d.state, Detail: d.detail, Notes: d.notes, Waiting: d.waiting})
		}
	}
	if s.Deliveries = like; !slices.Equal(like, deliveries) {
		s.Deliveries = append([]Delivery(nil), deliveries...)
	}
	return s
}

// Summary counts services by state, and each provider's backlog.
func (r *Reconciler) Summary() Summary {
	r.mu.Lock()
	s := Summary{
		Services:      map[State]int{Healthy: 0, Degraded: 0, AllDown: 0, Unpublished: 0},
		HeldDeletions: len(r.held),
		Failovers:     r.failedOver,
	}
	for _, o := range r.providers {
		s.Providers = append(s.Providers, ProviderStatus{Name: o.name, Active: o.active, Confirmed: o.confirmed, Fault: o.fault, Since: o.since})
	}
	r.mu.Unlock()
	r.walk(func(_ endpoints.Key, e *entry) {
		if e.plan != nil && len(e.plan.Verdicts) > 0 {
			s.Services[e.plan.State]++
			s.WithProblems += count(len(e.plan.Problems) > 0)
		}
		for i, d := range e.deliveries {
			p := &s.Providers[i]
			p.Failed += count(d.state == dnsprovider.Failed)
			p.Degraded += count(d.state == dnsprovider.Degraded)
			if !d.waiting.IsZero() {
				p.Pending++
				if p.Waiting.IsZero() || d.waiting.Before(p.Waiting) {
					p.Waiting = d.waiting
				}
			}
		}
	})
	return s
}

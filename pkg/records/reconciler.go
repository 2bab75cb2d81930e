package records

import (
	"cmp"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/internal/wake"
)

// Options configure a Reconciler.
type Options struct {
	Map     *endpoints.Map
	Planner *Planner
	// Providers are keyed by the name that status and RunProvider use.
	Providers map[string]dnsprovider.Provider
	// MassDeleteHold is how long a mass deletion waits. Zero turns the brake off.
	MassDeleteHold time.Duration
	// NameHold is how long a host or an alias keeps its answer once nothing claims it. The map needs
	// the same, for aliases whose service stays.
	NameHold time.Duration
	// Paced names the providers whose writes cost something. They get weights that follow the number
	// of ready endpoints at most once a minute, and only when a share has moved by 5 points.
	Paced []string
	// ImplyPlaces has each dnsprovider.TopologyProvider derive region and zone names by itself. With no
	// other provider, a new place then has no service planned again.
	ImplyPlaces bool
	// DeferRestore lets NewReconciler leave a large checkpoint to Run, so that providers can serve the
	// first services while the rest are planned. No source may feed the map before AfterReplan is done.
	DeferRestore bool
	// OnPublished, if set, is told how long a change took from being seen to being published.
	OnPublished func(provider string, took time.Duration)
	// OnHold, if set, is called when the result of Held may have changed. It must not block.
	OnHold func()
	// Recorder, if set, is told of every change, for a history.
	Recorder Recorder
	Logger   *slog.Logger
}

// Reconciler keeps providers in step with the endpoint map. An event only marks a service dirty;
// its records are then planned afresh, so missed and repeated events need no code of their own.
type Reconciler struct {
	options Options
	log     *slog.Logger
	// providers are sorted by name.
	providers []*providerState
	queue     *queue
	// spellsOut says that some provider needs a set for each place.
	spellsOut bool
	topology  atomic.Pointer[dnsprovider.Topology]
	worker

	mu           sync.Mutex
	entries      map[endpoints.Key]*entry
	held         map[endpoints.Key]*entry
	named        int
	revision     uint64
	completeness dnsprovider.Completeness
	brake        brake
	failovers    []Failover
	failedOver   uint64
	subscribers  []func(endpoints.Key)
	// heldHosts are the hosts whose deletion is held, by name.
	heldHosts map[string]endpoints.Key
	// sorted is for inOrder, and may be nil.
	sorted func() []*entry
	// awaited are the calls of AfterReplan that the worker has yet to see.
	awaited []func()
}

// entry is what the reconciler remembers of a service.
type entry struct {
	plan *decision
	// sent is the plan that providers have, as revision. It lags only while a deletion is held.
	sent     *decision
	revision uint64
	// named says that some provider may hold names of the service.
	named bool
	// heldUntil is when its deletion may pass, and nameHeldUntil when NameHold alone would let it.
	heldUntil, nameHeldUntil time.Time
	// paced is nil unless the weights follow the number of ready endpoints.
	paced *pacedWeights
	// timer is set while the passing of time alone will change the plan.
	timer *time.Timer
	// deliveries are in the order of the providers.
	deliveries []delivery
	// failoverTimes is replaced, never changed, since statuses share it.
	failoverTimes []time.Time
}

// NewReconciler returns a reconciler that observes the map from now on, and has planned what a
// checkpoint put there. Run must follow.
func NewReconciler(options Options) *Reconciler {
	r := &Reconciler{
		options: options,
		log:     cmp.Or(options.Logger, slog.Default()),
		queue:   newQueue(),
		worker:  newWorker(),
		entries: map[endpoints.Key]*entry{},
		brake:   brake{hold: options.MassDeleteHold},

		held:      map[endpoints.Key]*entry{},
		heldHosts: map[string]endpoints.Key{},
	}
	for _, name := range slices.Sorted(maps.Keys(options.Providers)) {
		o := &providerState{name: name, provider: options.Providers[name], paced: slices.Contains(options.Paced, name)}
		if options.ImplyPlaces {
			o.implying, _ = o.provider.(dnsprovider.TopologyProvider)
		}
		r.providers, r.spellsOut = append(r.providers, o), r.spellsOut || o.implying == nil
	}
	options.Map.Observe(endpoints.Observer{
		Service: func(key endpoints.Key) { r.queue.add(single, key) },
		Bulk:    func(key endpoints.Key) { r.queue.add(bulk, key) },
		Joining: func(key endpoints.Key) { r.queue.add(joining, key) },
		Fleet:   r.queue.wake.Raise,
	})
	// What a checkpoint holds counts as published, so that losing it passes the brake.
	restoring := options.Map.Fleet().Restored && r.sweepOne() && !r.mayDeferRestore()
	for restoring {
		restoring = r.sweepOne()
	}
	return r
}

// deferFrom is how many services it takes for a restart to be worth a few seconds of SERVFAIL for some.
const deferFrom = 10_000

// mayDeferRestore is false with any wildcard, which would answer for the names that are not in yet.
func (r *Reconciler) mayDeferRestore() bool {
	return r.options.DeferRestore && r.sweep != nil && len(r.sweep.keys) >= deferFrom &&
		!slices.ContainsFunc(r.sweep.keys, func(key endpoints.Key) bool {
			service, _ := r.options.Map.Snapshot(key)
			return slices.ContainsFunc(service.Aliases(), func(a endpoints.Alias) bool { return strings.HasPrefix(a.Name, "*.") })
		})
}

// ensureDnsRecords brings every provider's publication of one service in line with the map.
func (r *Reconciler) ensureDnsRecords(key endpoints.Key) {
	snapshot, fleet := r.options.Map.Snapshot(key)
	if !mayPlan(fleet) {
		return
	}
	service, now := r.unpacker.Unpack(snapshot), time.Now()
	plan, whole := r.decide(snapshot, service, r.follow(fleet), now)
	if delete(r.longNamed, key); plan.followsPlaces {
		r.longNamed[key] = true
	}
	seen := service.Changed
	if fleet.Changed.After(seen) {
		seen = fleet.Changed
	}

	var holder endpoints.Key
	if key.IsHost() && plan.State == Unpublished {
		holder, _ = r.options.Map.Holder(key.Name)
	}

	r.mu.Lock()
	e := r.entry(key)
	before, sentBefore, wasHeld := e.plan, e.sent, !e.heldUntil.IsZero()
	if len(service.Sites) == 0 || wasHeld || before != nil && !before.Recheck.IsZero() {
		seen = now
	}
	if e.plan = plan; before == nil {
		r.sorted = nil
	}
	repaced, paceAgain := e.pace(now)
	send := r.mustSend(e, fleet.Knowledge, r.replaced(key, holder), now) || repaced && plan.State != Unpublished
	if send {
		r.markSent(e, seen)
		r.wakeHeldHosts(e)
	}
	r.planAgainAt(key, e, wake.Earliest(plan.Recheck, paceAgain, e.heldUntil))
	e.reportNameHold(now)
	revision, heldUntil, held, paced := e.revision, e.heldUntil, len(r.held), e.paced
	braked := !wasHeld && heldUntil.After(now) && heldUntil.After(e.nameHeldUntil)
	failover := r.noteFailover(key, e, before, now)
	found := failover == nil && r.isFound(sentBefore, service, fleet)
	changed := r.answerChanged(sentBefore, e.sent, found)
	r.recordPlan(sentBefore, e.sent, found)
	r.forgetIfDone(key, e)
	r.mu.Unlock()

	if send {
		r.send(key, revision, whole, paced)
	}
	if braked {
		r.log.Warn("mass deletion: this service keeps its names for now; restore it, or wait for --mass-delete-hold",
			"service", key.String(), "until", heldUntil, "held", held)
	}
	if wasHeld == heldUntil.IsZero() && r.options.OnHold != nil {
		r.options.OnHold()
	}
	r.logProblems(key, before, plan)
	if changed || failover != nil {
		r.logAnswer(plan, whole, failover)
	}
	r.notify(key)
}

func (r *Reconciler) planAgainAt(key endpoints.Key, e *entry, at time.Time) {
	if e.timer != nil {
		e.timer.Stop()
	}
	if e.timer = nil; !at.IsZero() {
		e.timer = time.AfterFunc(time.Until(at), func() { r.queue.add(bulk, key) })
	}
}

func (r *Reconciler) entry(key endpoints.Key) *entry {
	e := r.entries[key]
	if e == nil {
		e = &entry{deliveries: make([]delivery, len(r.providers))}
		r.entries[key] = e
	}
	return e
}

// mustSend decides whether providers get the entry's plan now. All deletions pass the brake here.
func (r *Reconciler) mustSend(e *entry, knowledge endpoints.Knowledge, replaced bool, now time.Time) bool {
	if plan := e.plan; plan.State != Unpublished || plan.Partial {
		r.setHold(e, time.Time{})
		// A partial plan keeps whatever a remote zone holds, so its end is a deletion too.
		r.setNamed(e, true)
		// Ineligible matters only while something is unknown. Otherwise churn among unready pods
		// would reach the providers.
		whole := knowledge == endpoints.Complete && !plan.Partial
		if e.sent != nil && e.sent.digest == plan.digest && (whole || e.sent.unfit == plan.unfit) {
			e.sent = plan
			return false
		}
		return true
	}
	if !e.named {
		// Leftovers wait until every cluster is seen, but addresses known to be dead must not.
		return e.sent == nil && knowledge != endpoints.Complete && len(e.plan.Ineligible) > 0
	}
	if e.sent == nil && knowledge != endpoints.Complete {
		// A leftover may belong to a cluster that is unseen.
		return false
	}
	if e.heldUntil.IsZero() && !replaced {
		until := r.brake.request(r.named, now)
		if isDeleted(e.plan.service.Service()) && len(e.heldNames()) > 0 && r.options.NameHold > 0 {
			e.nameHeldUntil = now.Add(r.options.NameHold)
			until = slices.MaxFunc([]time.Time{until, e.nameHeldUntil}, time.Time.Compare)
		}
		r.setHold(e, until)
	}
	if now.Before(e.heldUntil) && !replaced {
		return false
	}
	r.setHold(e, time.Time{})
	r.setNamed(e, false)
	return true
}

func (r *Reconciler) setHold(e *entry, until time.Time) {
	key := e.plan.service.Key()
	if delete(r.held, key); !until.IsZero() {
		r.held[key] = e
	}
	switch {
	case key.IsHost() && !until.IsZero():
		r.heldHosts[key.Name] = key
	case r.heldHosts[key.Name] == key:
		delete(r.heldHosts, key.Name)
	}
	if e.heldUntil = until; until.IsZero() {
		e.nameHeldUntil = until
	}
}

func (r *Reconciler) setNamed(e *entry, named bool) {
	r.named += count(named) - count(e.named)
	e.named = named
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}

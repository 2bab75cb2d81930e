package records

import (
	"context"
	"hash/maphash"
	"slices"
	"time"
	"weak"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/endpoints"
)

// worker is the state of the one goroutine that plans. No lock guards it.
type worker struct {
	// fleet gives the same plans as seen, the map's latest. Plans share it, so that old fleets do
	// not pile up.
	fleet, seen *endpoints.Fleet
	// due counts the changes that concern every service, and swept those that all have been planned for.
	due, swept int
	// sweep is nil unless one is in progress.
	sweep    *sweep
	barriers []*barrier
	// topologies counts the changes of the fleet's places, and longNamed are the services whose plans depend on them.
	topologies  int
	longNamed   map[endpoints.Key]bool
	outlines    outlines
	unpacker    endpoints.Unpacker
	unlogged    logQueue
	joined      int
	pausedUntil time.Time
}

func newWorker() worker {
	return worker{longNamed: map[endpoints.Key]bool{}, outlines: outlines{seed: maphash.MakeSeed(), known: map[uint64]weak.Pointer[Plan]{}}}
}

// sweep is a pass over every service.
type sweep struct {
	keys      []endpoints.Key
	done      int
	due       int
	knowledge endpoints.Knowledge
}

// barrier is a call of AfterReplan that waits.
type barrier struct {
	keys map[endpoints.Key][laneCount]bool
	due  int
	done func()
}

// Run plans dirty services until ctx ends. Planning does no I/O, so one worker is enough, and
// it keeps each service's revisions in order.
func (r *Reconciler) Run(ctx context.Context) {
	defer r.unlogged.writeAll(r.log)
	for ctx.Err() == nil {
		r.raiseBarriers()
		busy, pause := false, r.joinPause()
		for l := range laneCount {
			if l == joining && pause > 0 {
				continue
			}
			if key, found := r.queue.take(l); found {
				r.ensureDnsRecords(key)
				r.countJoined(l)
				for _, b := range r.barriers {
					delete(b.keys, key)
				}
				busy = true
			}
		}
		busy = r.sweepOne() || busy
		r.lowerBarriers()
		if left := r.unlogged.writeDue(r.log, busy || pause > 0); !busy && (!left || pause > 0) {
			var resume <-chan time.Time
			if pause > 0 {
				resume = time.After(pause)
			}
			select {
			case <-resume:
			case <-ctx.Done():
			case <-r.queue.wake:
			}
		}
	}
}

// A cluster that joins has joinStep services planned between pauses: at most 8,000 a second.
const (
	joinStep  = 8
	joinDelay = time.Millisecond
)

func (w *worker) countJoined(l lane) {
	if l != joining {
		return
	}
	if w.joined++; w.joined%joinStep == 0 {
		w.pausedUntil = time.Now().Add(joinDelay)
	}
}

// joinPause returns how much longer the joining lane rests. It does not while somebody waits for it.
func (w *worker) joinPause() time.Duration {
	if len(w.barriers) > 0 {
		return 0
	}
	return max(0, time.Until(w.pausedUntil))
}

// AfterReplan calls done once the providers have been given all that the map knew at this call.
// done must not block.
func (r *Reconciler) AfterReplan(done func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.awaited = append(r.awaited, done)
	r.queue.wake.Raise()
}

func (r *Reconciler) raiseBarriers() {
	r.mu.Lock()
	awaited := r.awaited
	r.awaited = nil
	r.mu.Unlock()
	for _, done := range awaited {
		r.follow(r.options.Map.Fleet())
		r.barriers = append(r.barriers, &barrier{keys: r.queue.waiting(), due: r.due, done: done})
	}
}

func (r *Reconciler) lowerBarriers() {
	for len(r.barriers) > 0 && len(r.barriers[0].keys) == 0 && r.barriers[0].due <= r.swept {
		r.barriers[0].done()
		r.barriers = r.barriers[1:]
	}
}

// follow takes note of the map's fleet, and returns the one to plan with. What concerns only the
// services of one cluster, such as its drain, the map reports for each of them.
func (r *Reconciler) follow(fleet *endpoints.Fleet) *endpoints.Fleet {
	if fleet == r.seen {
		return r.fleet
	}
	moved := r.fleet == nil || !slices.Equal(fleet.Places, r.fleet.Places)
	if moved {
		r.setTopology(r.options.Planner.rules.topology(fleet))
	}
	switch {
	case r.fleet == nil || fleet.Knowledge != r.fleet.Knowledge || fleet.Restored != r.fleet.Restored || moved && r.spellsOut:
		r.fleet = fleet
		r.due++
	case moved || !slices.EqualFunc(fleet.Clusters, r.fleet.Clusters, planAlike):
		r.fleet = fleet
	}
	r.seen = fleet
	return r.fleet
}

func (r *Reconciler) setTopology(topology dnsprovider.Topology) {
	if known := r.topology.Load(); known == nil || !slices.Equal(known.Places, topology.Places) {
		r.topologies++
		r.topology.Store(&topology)
		for _, o := range r.providers {
			if o.implying != nil {
				o.implying.SetTopology(topology)
			}
		}
		if r.options.Recorder != nil {
			r.options.Recorder.Placed(topology.Places, time.Now())
		}
		for key := range r.longNamed {
			r.queue.add(bulk, key)
		}
	}
}

func planAlike(x, y endpoints.Cluster) bool {
	return x.Name == y.Name && x.DrainedSince.Equal(y.DrainedSince) && x.UndrainedAt.Equal(y.UndrainedAt) &&
		x.LostSince.Equal(y.LostSince) && slices.Equal(x.Places, y.Places)
}

// sweepOne plans the next service of a sweep, and reports whether there was work. Providers hear
// that more is known only at the end, so that none takes a service that waits for one that is absent.
func (r *Reconciler) sweepOne() bool {
	if r.sweep == nil {
		fleet := r.follow(r.options.Map.Fleet())
		if r.swept == r.due {
			return false
		}
		r.sweep = &sweep{due: r.due, knowledge: fleet.Knowledge}
		if mayPlan(fleet) {
			r.sweep.keys = r.allKeys()
		}
	}
	if s := r.sweep; s.done < len(s.keys) {
		if key := s.keys[s.done]; !r.isCurrent(key) {
			r.ensureDnsRecords(key)
		}
		s.done++
	} else {
		r.swept, r.sweep = s.due, nil
		r.setCompleteness(completenessOf(s.knowledge), len(s.keys))
	}
	return true
}

// mayPlan is false at start-up, since an answer from half of the clusters would be cached as if it were whole.
func mayPlan(fleet *endpoints.Fleet) bool {
	return fleet.Knowledge != endpoints.Starting || fleet.Restored
}

// isCurrent reports whether a sweep may pass a service by.
func (r *Reconciler) isCurrent(key endpoints.Key) bool {
	service, fleet := r.options.Map.Snapshot(key)
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[key]
	return e != nil && e.plan.holds(service, fleet) && (!r.spellsOut || slices.Equal(e.plan.fleet.Places, fleet.Places))
}

// allKeys returns the services that some cluster or some provider has.
func (r *Reconciler) allKeys() []endpoints.Key {
	keys := r.options.Map.Keys()
	r.walk(func(key endpoints.Key, e *entry) {
		if e.plan == nil || len(e.plan.Verdicts) == 0 {
			keys = append(keys, key)
		}
	})
	return keys
}

func (r *Reconciler) setCompleteness(completeness dnsprovider.Completeness, services int) {
	if completeness == r.Completeness() {
		return
	}
	for _, p := range r.providers {
		p.provider.SetCompleteness(completeness)
	}
	r.mu.Lock()
	r.completeness = completeness
	r.mu.Unlock()
	r.log.Info("records are planned", "fleet", completeness.String(), "services", services)
}

func completenessOf(knowledge endpoints.Knowledge) dnsprovider.Completeness {
	switch knowledge {
	case endpoints.Starting:
		return dnsprovider.Starting
	case endpoints.Waiting:
		return dnsprovider.Partial
	case endpoints.Lapsed:
		return dnsprovider.Lapsed
	default:
		return dnsprovider.Complete
	}
}

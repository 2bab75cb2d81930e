package records

import (
	"maps"
	"sync"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/internal/wake"
)

// lane says how a service came to need planning. The worker serves the lanes in turn, so a single
// failover passes any number of changes that came in bulk.
type lane uint8

const (
	single lane = iota
	bulk
	// joining is planned with pauses, since nothing is wrong until it is, and leaves the CPU to failovers.
	joining
	laneCount
)

// queue holds the services that need planning, each once in a lane. It never blocks.
type queue struct {
	wake wake.Signal

	mu     sync.Mutex
	lanes  [laneCount]fairList
	queued map[endpoints.Key][laneCount]bool
}

func newQueue() *queue {
	return &queue{wake: wake.NewSignal(), queued: map[endpoints.Key][laneCount]bool{}}
}

func (q *queue) add(l lane, key endpoints.Key) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if in := q.queued[key]; !in[l] {
		in[l] = true
		q.queued[key] = in
		q.lanes[l].push(key)
		q.wake.Raise()
	}
}

// take returns a lane's next service. That settles its place in the other lanes too.
func (q *queue) take(l lane) (endpoints.Key, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for {
		key, found := q.lanes[l].pop()
		if !found {
			return key, false
		}
		if q.queued[key][l] {
			if delete(q.queued, key); len(q.queued) == 0 {
				// A map never shrinks, and a listing makes this one large.
				q.queued = map[endpoints.Key][laneCount]bool{}
			}
			return key, true
		}
	}
}

func (q *queue) waiting() map[endpoints.Key][laneCount]bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return maps.Clone(q.queued)
}

// fairList gives the namespaces one turn each, so that none delays another by having many services.
type fairList struct {
	turns []string
	names map[string][]string
}

func (f *fairList) push(key endpoints.Key) {
	if f.names == nil {
		f.names = map[string][]string{}
	}
	if len(f.names[key.Namespace]) == 0 {
		f.turns = append(f.turns, key.Namespace)
	}
	f.names[key.Namespace] = append(f.names[key.Namespace], key.Name)
}

func (f *fairList) pop() (endpoints.Key, bool) {
	if len(f.turns) == 0 {
		return endpoints.Key{}, false
	}
	namespace := f.turns[0]
	names := f.names[namespace]
	if f.turns = f.turns[1:]; len(names) > 1 {
		f.turns, f.names[namespace] = append(f.turns, namespace), names[1:]
	} else {
		delete(f.names, namespace)
	}
	return endpoints.Key{Namespace: namespace, Name: names[0]}, true
}

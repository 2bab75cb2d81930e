package endpoints

import (
	"context"
	"maps"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"time"

	"feddns.io/feddns/pkg/internal/wake"
)

// Options configure a Map.
type Options struct {
	// GracePeriod is how long a silent cluster's state is held before the cluster is lost.
	GracePeriod time.Duration
	// AddressCIDRs, where set, hold all addresses that may be published.
	AddressCIDRs []netip.Prefix
	// ProbeSilentClusters gives services without a probe a TCP one while their cluster is silent.
	ProbeSilentClusters bool
	// Reservation is how long a deleted service's aliases are kept from other namespaces.
	Reservation time.Duration
	// NameHold is how long a service keeps an alias that it no longer lists, unless another wants it.
	NameHold time.Duration
	// Names, if set, lets the map tell typos in aliases, and targets that lead back to their service.
	Names Names
}

// Map is the endpoint map. It is safe for concurrent use, and does no I/O under its lock. Facts
// about a cluster that is not registered are dropped.
type Map struct {
	options Options
	wake    wake.Signal

	// largeListing is held for the whole of one, and is taken before mu. Fifty at once would end no
	// sooner, take fifty times the memory, and make a failover wait for each.
	largeListing sync.Mutex

	mu        sync.Mutex
	observers []Observer
	startup   startup
	clusters  map[string]*cluster
	drains    map[string]ClusterDrain
	departed  map[Place]time.Time
	fleet     *Fleet
	services  map[Key]*record
	withdrawn map[Key][]string
	hosts     demand[string, hostFacts]
	probes    demand[ProbeTarget, probeFacts]
	claims    map[string]*claimedName
	// outdated are the services whose Aliases lag behind claims.
	outdated map[Key]bool
	// expiries are in the order of their times.
	expiries []expiry
	// clusterNames are in lower case, and namingClusters are the sites whose settings list any.
	clusterNames   map[string]bool
	namingClusters map[siteKey]struct{}
	// updating counts the updates that have begun and not ended.
	updating int
}

// Observer is told of changes. Any field may be nil. The functions run under the map's lock, so
// they must not block or call the map.
type Observer struct {
	Service func(Key)
	// Bulk, if set, is called in place of Service for a change that comes with many others, such as
	// a cluster's listing, loss or drain.
	Bulk func(Key)
	// Joining, if set, is called in place of Bulk for the services of a large cluster that joins a
	// fleet which is known in whole. None of those changes is a failure.
	Joining func(Key)
	Fleet   func()
	// Hostname and Probe say that a lookup or a probe has become wanted, or no longer is.
	Hostname func(name string, wanted bool)
	Probe    func(target ProbeTarget, wanted bool)
}

// New returns an empty map, whose start-up period begins now.
func New(options Options) *Map {
	now := time.Now()
	m := &Map{
		options:        options,
		wake:           wake.NewSignal(),
		startup:        startup{began: now},
		clusters:       map[string]*cluster{},
		departed:       map[Place]time.Time{},
		fleet:          &Fleet{Changed: now},
		services:       map[Key]*record{},
		withdrawn:      map[Key][]string{},
		claims:         map[string]*claimedName{},
		outdated:       map[Key]bool{},
		namingClusters: map[siteKey]struct{}{},
	}
	m.hosts = newDemand[string, hostFacts](func(name string, wanted bool) {
		for _, o := range m.observers {
			if o.Hostname != nil {
				o.Hostname(name, wanted)
			}
		}
	})
	m.probes = newDemand[ProbeTarget, probeFacts](func(target ProbeTarget, wanted bool) {
		for _, o := range m.observers {
			if o.Probe != nil {
				o.Probe(target, wanted)
			}
		}
	})
	return m
}

// Observe adds an observer, and tells it of the lookups and probes that are wanted already.
func (m *Map) Observe(o Observer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observers = append(m.observers, o)
	if o.Hostname != nil {
		for name := range m.hosts.wanted {
			o.Hostname(name, true)
		}
	}
	if o.Probe != nil {
		for target := range m.probes.wanted {
			o.Probe(target, true)
		}
	}
}

// Run ends start-up, grace periods, reservations and timed drains, and forgets departed places, each at
// its time, until ctx ends. Start-up lasts at most 5 seconds from this call, but see NoteProgress.
func (m *Map) Run(ctx context.Context) {
	for {
		var next time.Time
		m.update(func(u *update) {
			if m.startup.limit.IsZero() {
				m.startup.limit, m.startup.longest = u.now.Add(startupLimit), u.now.Add(startupLimit)
			}
			u.expireNames()
			u.settle()
			next = m.nextDeadline(u.now)
		})
		select {
		case <-ctx.Done():
			return
		case <-m.wake:
		case <-time.After(time.Until(next)):
		}
	}
}

// Fleet returns the current fleet.
func (m *Map) Fleet() *Fleet {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fleet
}

// Service returns a service and the fleet as they stand at one moment.
func (m *Map) Service(key Key) (Service, *Fleet) {
	snapshot, fleet := m.Snapshot(key)
	return snapshot.Service(), fleet
}

// Keys returns the services that some cluster has, sorted. One that comes or goes during the call
// may be among them or not.
func (m *Map) Keys() []Key {
	m.mu.Lock()
	keys := make([]Key, 0, len(m.services))
	walk(m, m.services, func(key Key, _ *record) { keys = append(keys, key) })
	m.mu.Unlock()
	slices.SortFunc(keys, Key.Compare)
	return slices.Compact(keys)
}

// KeysIn returns the services that one cluster has, in no order.
func (m *Map) KeysIn(clusterName string) []Key {
	m.mu.Lock()
	defer m.mu.Unlock()
	if c := m.clusters[clusterName]; c != nil {
		return c.appendKeys(nil)
	}
	return nil
}

// walk visits one of the map's tables. The caller holds the lock, and walk gives way. A key that
// is deleted and added again meanwhile may be visited twice.
func walk[K comparable, V any](m *Map, table map[K]V, visit func(K, V)) {
	step := 0
	for key, value := range table {
		visit(key, value)
		m.giveWay(step)
		step++
	}
}

// giveWay lets others have the lock at some of the steps of a long task.
func (m *Map) giveWay(step int) {
	const stride = 512
	if step%stride == stride-1 {
		m.mu.Unlock()
		runtime.Gosched()
		m.mu.Lock()
	}
}

// Awaiting reports whether a wanted lookup or probe has yet to give its first result.
func (m *Map) Awaiting() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hosts.unheard+m.probes.unheard+m.updating > 0
}

// SetPresence records what a cluster says about a service. Nil says that it has no such service.
func (m *Map) SetPresence(clusterName string, key Key, presence *Presence) {
	m.update(func(u *update) {
		if c := m.clusters[clusterName]; c != nil {
			u.setPresence(c, key, presence)
		}
	})
}

// SetWithdrawn replaces the list of clusters in which a service is about to be deleted. Its
// addresses there are never served, not even when all else is down.
func (m *Map) SetWithdrawn(key Key, clusters []string) {
	m.update(func(u *update) {
		if len(clusters) == 0 {
			delete(m.withdrawn, key)
		} else {
			m.withdrawn[key] = slices.Sorted(slices.Values(clusters))
		}
		u.markService(key)
	})
}

// Withdrawals returns every list that SetWithdrawn or a checkpoint has left.
func (m *Map) Withdrawals() map[Key][]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.withdrawn)
}

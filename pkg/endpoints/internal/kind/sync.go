package kind

import (
	"cmp"
	"slices"
	"time"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/problem"
)

// Disconnect makes the next Sync a whole listing, which makes the cluster live again.
func (m *Mirror) Disconnect() { m.listed = false }

// Sync tells the map what has changed, and reports whether there is more. Until it is called with
// complete, the map takes the cluster to be partly unseen.
func (m *Mirror) Sync(complete bool) (more bool) {
	completed := complete && !m.complete
	if completed {
		m.complete = true
		m.dropAssumptions()
	}
	whole := !m.listed || completed
	m.listed = true

	var places []endpoints.Place
	var findings []problem.Problem
	m.mu.Lock()
	x := &m.index
	if completed {
		for kind := range x.unread {
			x.markRead(kind)
		}
	}
	x.resolveClaims()
	placesChanged, findingsChanged := whole || x.placesChanged, whole || x.findingsChanged
	if placesChanged {
		places = x.places()
	}
	if findingsChanged {
		findings = m.allFindings()
	}
	var services []endpoints.Key
	if whole {
		services, x.synced = slices.AppendSeq(make([]endpoints.Key, 0, len(x.entries.stored)), x.entries.keys("", publishedBit)), true
	}
	batch, nodesUnseen := m.takeEntries(whole), x.nodesUnseen
	x.placesChanged, x.findingsChanged, more = false, false, len(x.changed) > 0
	m.mu.Unlock()

	// Whoever sees a partial listing must also see its cause.
	if findingsChanged {
		m.target.SetFindings(m.cluster, findings)
	}
	if whole {
		m.list(batch, services, endpoints.Listing{Nodes: places, NodesUnseen: nodesUnseen})
		return more
	}
	if placesChanged {
		m.target.SetNodes(m.cluster, places)
	}
	// A free name goes to the first claim that the map hears of, which must be the oldest.
	slices.SortFunc(batch, func(a, b keyedEntry) int {
		return cmp.Or(a.created().Compare(b.created()), cmp.Compare(a.work, b.work), a.key.Compare(b.key))
	})
	for _, e := range batch {
		m.target.SetPresence(m.cluster, e.key, e.presence())
	}
	if more {
		m.wake.Raise()
	}
	return more
}

type keyedEntry struct {
	key endpoints.Key
	entry
	// host is a host's presence. It follows from many objects, so it is made under the lock.
	host   *endpoints.Presence
	export *endpoints.Export
	work   int
}

func (e keyedEntry) presence() *endpoints.Presence {
	if e.key.IsHost() {
		return e.host
	}
	p := e.entry.presence()
	if p != nil {
		p.Export = e.export
	}
	return p
}

func (e keyedEntry) created() time.Time {
	switch {
	case e.host != nil:
		return e.host.Created
	case e.published():
		return e.service.published.created()
	}
	return time.Time{}
}

const (
	// workPerTurn is how much of a turn's work one Sync takes, so that the others never wait for more.
	workPerTurn = 5000
	largeWork   = 500
)

// turn groups changes. A namespace's small ones pass its own large ones too.
type turn struct {
	namespace string
	large     bool
}

// takeEntries returns all hosts, or else one turn each of the changed entries.
func (m *Mirror) takeEntries(all bool) (batch []keyedEntry) {
	x := &m.index
	builder := hostBuilder{x, m.cluster, map[*claim][]endpoints.Backend{}}
	hostsTaken := map[string]bool{}
	take := func(key endpoints.Key) {
		if delete(x.changed, key); key.IsHost() {
			batch, hostsTaken[key.Name] = append(batch, keyedEntry{key: key, host: builder.presence(key)}), true
		} else {
			batch = append(batch, m.takeService(key))
		}
	}
	if all {
		clear(x.changed)
		clear(m.aliases)
		for key := range x.hosts {
			take(key)
		}
	}
	spent := map[turn]int{}
	for key := range x.changed {
		work := x.entries.find(key).work(m.aliases[key])
		if t := (turn{key.Namespace, work > largeWork}); spent[t] < workPerTurn {
			spent[t] += work
			take(key)
		}
	}
	// The claims of one host go together, so that the oldest can come first.
	for key := range x.changed {
		if hostsTaken[key.Name] {
			take(key)
		}
	}
	if len(x.changed) == 0 {
		// A map never shrinks, and a listing makes this one large.
		x.changed = map[endpoints.Key]bool{}
	}
	return batch
}

func (m *Mirror) takeService(key endpoints.Key) keyedEntry {
	e := m.index.snapshot(key)
	work := m.index.entries.find(key).work(m.aliases[key])
	if m.aliases[key] = e.aliases(); e.aliases() == 0 {
		delete(m.aliases, key)
	}
	return keyedEntry{key: key, entry: e, export: m.index.exportOf(key), work: work}
}

func (m *Mirror) list(hosts []keyedEntry, services []endpoints.Key, listing endpoints.Listing) {
	// The mirror holds whatever may still exist, so here a partial listing deletes too.
	if !m.complete {
		listed := make(map[endpoints.Key]bool, len(hosts)+len(services))
		for _, e := range hosts {
			listed[e.key] = e.host != nil
		}
		for _, key := range services {
			listed[key] = true
		}
		for _, key := range m.target.KeysIn(m.cluster) {
			if !listed[key] {
				m.target.SetPresence(m.cluster, key, nil)
			}
		}
	}
	listing.Partial = !m.complete
	// Services are unpacked only once the map is ready for them. One that changes meanwhile is marked again.
	listing.Services = func(yield func(endpoints.Key, *endpoints.Presence) bool) {
		for _, e := range hosts {
			if !yield(e.key, e.host) {
				return
			}
		}
		for _, key := range services {
			m.mu.Lock()
			e := m.takeService(key)
			m.mu.Unlock()
			if !yield(key, e.presence()) {
				return
			}
		}
	}
	m.target.SetListing(m.cluster, listing)
}

func (m *Mirror) allFindings() (all []problem.Problem) {
	for _, findings := range m.findings {
		all = append(all, findings...)
	}
	byCode := map[problem.Code][]problem.Problem{}
	for f := range m.index.facts {
		if f.finding != (problem.Problem{}) {
			byCode[f.finding.Code] = append(byCode[f.finding.Code], f.finding)
		}
	}
	// A deleted Gateway gives thousands of routes the same problem, which would bury any other.
	const mostOfOneCode = 100
	for code, findings := range byCode {
		slices.SortFunc(findings, problem.Compare)
		all = append(all, findings[:min(len(findings), mostOfOneCode)]...)
		if more := len(findings) - mostOfOneCode; more > 0 {
			all = append(all, problem.New(code, "", "there are %d more problems of the kind %s: fix those listed to see them", more, code))
		}
	}
	slices.SortFunc(all, problem.Compare)
	return slices.Compact(all)
}

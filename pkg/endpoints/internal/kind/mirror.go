package kind

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/internal/wake"
	"feddns.io/feddns/pkg/problem"
)

// Mirror holds the digests of one cluster's objects, and keeps the endpoint map in step with them.
// The map hears of changes only in Sync, so a burst of changes to one entry costs one update.
//
// Each resource may have one goroutine that calls Apply and Replace, and one more may call Sync.
type Mirror struct {
	cluster string
	target  *endpoints.Map
	wake    wake.Signal
	// digests lacks those that the index can find by itself. Only a resource's own goroutine uses its map.
	digests map[*Resource]map[endpoints.Key]Digest
	// listed and complete say what Sync has told the map.
	listed, complete bool
	// assumed are the objects that AssumeUnchanged took from the map, and no file has shown since.
	assumed map[ID]bool
	// aliases counts those that each service had when the map was last told of it.
	aliases map[endpoints.Key]int

	mu       sync.Mutex
	index    index
	findings map[string][]problem.Problem
}

// Change gives an object's new digest. Nil deletes the object.
type Change struct {
	ID
	Digest Digest
}

// NewMirror returns an empty mirror of the named cluster.
func NewMirror(cluster string, target *endpoints.Map, table []*Resource) *Mirror {
	m := &Mirror{
		cluster: cluster, target: target, wake: wake.NewSignal(),
		digests: map[*Resource]map[endpoints.Key]Digest{},
		aliases: map[endpoints.Key]int{},
		index:   newIndex(), findings: map[string][]problem.Problem{},
	}
	for _, resource := range table {
		m.digests[resource] = map[endpoints.Key]Digest{}
		m.index.unread[resource.Kind] = true
	}
	return m
}

// held returns an object's digest or nil. The caller has the lock.
func (m *Mirror) held(id ID) Digest {
	if digest := m.digests[id.Resource][id.Key]; digest != nil {
		return digest
	}
	return m.index.find(id)
}

// Changed has a value whenever Sync may have work to do.
func (m *Mirror) Changed() <-chan struct{} { return m.wake }

// Apply takes changes to distinct objects. No entry is ever seen with only some of them.
func (m *Mirror) Apply(changes ...Change) {
	changes = slices.DeleteFunc(changes, func(c Change) bool {
		delete(m.assumed, c.ID)
		m.mu.Lock()
		old := m.held(c.ID)
		m.mu.Unlock()
		return old == c.Digest || reflect.DeepEqual(old, c.Digest)
	})
	if len(changes) == 0 {
		return
	}
	for i, c := range changes {
		if next, ok := c.Digest.(successor); ok && m.digests[c.Resource][c.Key] != nil {
			changes[i].Digest = next.after(m.digests[c.Resource][c.Key], c.Key, m.target)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		if old := m.held(c.ID); old != nil {
			old.removeFrom(&m.index, c.Key)
			delete(m.digests[c.Resource], c.Key)
		}
		if c.Digest == nil {
			continue
		}
		c.Digest.addTo(&m.index, c.Key)
		// The entry that was edited last is still unpacked, so this very digest is found if any can be.
		if m.index.find(c.ID) != c.Digest {
			m.digests[c.Resource][c.Key] = c.Digest
		}
	}
	m.wake.Raise()
}

// Replace is Apply for a whole listing of a resource: it also deletes what the listing lacks.
func (m *Mirror) Replace(resource *Resource, listing []Change) { m.ReplaceIn(resource, "", listing) }

// ReplaceIn is Replace for one namespace of a confined mirror, or with "" for all.
func (m *Mirror) ReplaceIn(resource *Resource, namespace string, listing []Change) {
	if held := m.keysOf(resource, namespace); len(held) > 0 {
		listed := make(map[endpoints.Key]bool, len(listing))
		for _, c := range listing {
			listed[c.Key] = true
		}
		for _, key := range held {
			if id := (ID{resource, key}); (namespace == "" || id.namespace() == namespace) && !listed[key] {
				listing = append(listing, Change{ID: id})
			}
		}
	}
	m.Apply(listing...)
	m.MarkListed(resource, namespace)
}

// MarkListed ends a listing that Apply has been given in parts.
func (m *Mirror) MarkListed(resource *Resource, namespace string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.index.markListed(resource.Kind, namespace)
	m.wake.Raise()
}

// keysOf may also return keys of other namespaces.
func (m *Mirror) keysOf(resource *Resource, namespace string) []endpoints.Key {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys := slices.DeleteFunc(slices.Collect(m.index.findable(resource, namespace)), func(key endpoints.Key) bool { return m.digests[resource][key] != nil })
	return slices.AppendSeq(keys, maps.Keys(m.digests[resource]))
}

// IsEmpty reports whether the mirror has no object of a resource, so that a listing has nothing to replace.
func (m *Mirror) IsEmpty(resource *Resource) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	for range m.index.findable(resource, "") {
		return false
	}
	return len(m.digests[resource]) == 0
}

// AllListed reports whether every resource has been listed.
func (m *Mirror) AllListed() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.index.unread) == 0
}

// Report replaces what one part of the cluster's source has found wrong, such as broken files.
func (m *Mirror) Report(part string, findings ...problem.Problem) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Equal(m.findings[part], findings) {
		m.findings[part], m.index.findingsChanged = findings, true
		m.wake.Raise()
	}
}

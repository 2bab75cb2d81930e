package endpoints

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"
)

// Snapshot is a Service in the form in which the map keeps it, for those who must remember many.
// It is never changed, and takes no memory of its own until the service changes.
type Snapshot struct{ record *record }

// record is one version of a service.
type record struct {
	// key is the same pointer in every version, so it can stand for the service in a set.
	key     *Key
	sites   []storedSite
	aliases []Alias
	changed time.Time
}

// Key returns the service's key.
func (s Snapshot) Key() Key { return *s.record.key }

// Aliases returns those of Service.
func (s Snapshot) Aliases() []Alias { return s.record.aliases }

// Empty reports whether no cluster has the service.
func (s Snapshot) Empty() bool { return len(s.record.sites) == 0 }

// Service unpacks the snapshot.
func (s Snapshot) Service() Service { return new(Unpacker).Unpack(s) }

// Unpacker unpacks one snapshot after another into the same memory. The zero value is ready for use.
type Unpacker struct {
	buffers []siteBuffer
	sites   []*Site
}

// Unpack is Snapshot.Service, but the sites last only until its next call.
func (u *Unpacker) Unpack(s Snapshot) Service {
	r := s.record
	if len(u.sites) < len(r.sites) {
		u.buffers, u.sites = nil, make([]*Site, len(r.sites))
	}
	for i := range r.sites {
		if u.sites[i] = r.sites[i].whole(); u.sites[i] != nil {
			continue
		}
		if u.buffers == nil {
			u.buffers = make([]siteBuffer, len(u.sites))
		}
		u.sites[i] = r.sites[i].unpack(&u.buffers[i])
	}
	return Service{Key: *r.key, Aliases: r.aliases, Changed: r.changed, Sites: slices.Clip(u.sites[:len(r.sites)])}
}

// Snapshot is Service, without the work of unpacking.
func (m *Map) Snapshot(key Key) (Snapshot, *Fleet) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.outdated[key] {
		m.updateLocked(func(u *update) { u.refreshAliases(m.services[key]) })
	}
	return Snapshot{m.recordOf(key)}, m.fleet
}

// recordOf returns a service's present version, which has no sites if no cluster has the service.
func (m *Map) recordOf(key Key) *record {
	if r := m.services[key]; r != nil {
		return r
	}
	// A source's key may be a part of a larger string.
	return &record{key: &Key{unique.Make(key.Namespace).Value(), strings.Clone(key.Name)}}
}

// site returns the service's site in a cluster or nil, and where it stands or would.
func (r *record) site(cluster string) (*storedSite, int) {
	i, found := slices.BinarySearchFunc(r.sites, cluster, func(site storedSite, name string) int {
		return cmp.Compare(site.clusterName(), name)
	})
	if !found {
		return nil, i
	}
	return &r.sites[i], i
}

package endpoints

import (
	"runtime"
	"time"
)

// bulkSize is the most sites that one fact may touch before observers hear of them as Bulk.
const bulkSize = 32

// update is one call's change to the map. It holds the lock for one site at a time, so a fact that
// touches thousands of them delays no other fact.
type update struct {
	*Map
	now time.Time
	// stale are the sites that must be derived anew, and moved the services whose cluster, or a name
	// that they claim, has changed.
	stale []siteKey
	moved []Key
	bulk  bool
	// joining is as in Observer.
	joining bool
	yields  int
	// reopen lets an older claim take a name from its holder, unless a checkpoint vouches for that.
	reopen bool
}

// update applies a change, and all that follows from it.
func (m *Map) update(apply func(*update)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.updateLocked(apply)
}

func (m *Map) updateLocked(apply func(*update)) {
	u := &update{Map: m, now: time.Now(), reopen: m.fleet.Knowledge == Starting}
	m.updating++
	apply(u)
	u.catchUp()
	m.updating--
	// Start-up ends only between updates, when every site shows what has been heard.
	if m.fleet.Knowledge == Starting && m.allHeard() {
		u.settle()
		u.catchUp()
	}
}

// updateCluster is update for a change to one cluster, if that is registered.
func (m *Map) updateCluster(name string, apply func(*update, *cluster)) {
	m.update(func(u *update) {
		if c := m.clusters[name]; c != nil {
			apply(u, c)
			u.settle()
		}
	})
}

func (u *update) catchUp() {
	u.bulk = u.bulk || len(u.stale)+len(u.moved) > bulkSize
	for len(u.stale) > 0 {
		site := u.stale[0]
		u.stale = u.stale[1:]
		u.refresh(site)
		u.yield()
	}
	for _, key := range u.moved {
		u.notify(key)
		u.yield()
	}
	u.moved = nil
}

// yield lets other callers in. They may change anything.
func (u *update) yield() {
	u.mu.Unlock()
	if u.yields++; u.bulk && u.yields%8 == 0 {
		// Taking the lock again at once would keep one who sleeps on it out for a millisecond.
		runtime.Gosched()
	}
	u.mu.Lock()
	u.now = time.Now()
}

func (u *update) notify(key Key) {
	for _, o := range u.observers {
		switch {
		case u.joining && o.Joining != nil:
			o.Joining(key)
		case u.bulk && o.Bulk != nil:
			o.Bulk(key)
		case o.Service != nil:
			o.Service(key)
		}
	}
}

func (u *update) markCluster(c *cluster) {
	for key := range c.services {
		u.stale = append(u.stale, siteKey{*key, c.Name})
	}
}

func (u *update) markService(key Key) {
	if service := u.services[key]; service != nil {
		for _, site := range service.sites {
			u.stale = append(u.stale, siteKey{key, site.clusterName()})
		}
	}
}

func (u *update) markSites(sites map[siteKey]struct{}) {
	for site := range sites {
		u.stale = append(u.stale, site)
	}
}

package endpoints

import (
	"cmp"
	"iter"
	"slices"
	"time"
)

// Listing is the whole state of a cluster.
type Listing struct {
	// Services is read once, before anything changes.
	Services iter.Seq2[Key, *Presence]
	// Nodes are the places of its nodes. One may have a zone and no region.
	Nodes []Place
	// NodesUnseen says that the nodes may not be read. Without Nodes, their places stay as last seen.
	NodesUnseen bool
	// Partial says that some of the cluster could not be read, so what is missing may still exist.
	Partial bool
}

// largeListingSize is how many services make a listing wait for other large ones.
const largeListingSize = 250

type listedService struct {
	key      Key
	presence *Presence
}

// SetListing replaces all that is known of a cluster, and then makes it Live. Each service goes
// from its old state to its new one in one step.
func (m *Map) SetListing(name string, listing Listing) {
	var services []listedService
	if listing.Services != nil {
		for key, presence := range listing.Services {
			if presence == nil {
				continue
			}
			if services = append(services, listedService{key, presence}); len(services) == largeListingSize {
				m.largeListing.Lock()
				defer m.largeListing.Unlock()
			}
		}
	}
	listing.Services = nil
	// This order gives a free name to its oldest claim.
	slices.SortFunc(services, func(a, b listedService) int {
		return cmp.Or(a.presence.Created.Compare(b.presence.Created), a.key.Compare(b.key))
	})
	listed := make(map[Key]struct{}, len(services))
	for _, s := range services {
		listed[s.key] = struct{}{}
	}
	m.updateCluster(name, func(u *update, c *cluster) {
		// A cluster that is seen late may hold the claims that had the aliases before the restart.
		u.reopen = u.reopen || !c.Known && m.fleet.Knowledge != Complete
		m.startup.noteProgress(0, u.now)
		u.bulk = len(services)+len(c.services) > bulkSize
		if !listing.Partial && !listing.NodesUnseen || len(listing.Nodes) > 0 {
			c.nodes = listing.Nodes
			u.settle()
		}
		c.listing, c.fellSilent = true, false
		u.joining = len(services) >= largeListingSize && len(c.services) == 0 && m.fleet.Knowledge == Complete
		for i, s := range services {
			if m.clusters[name] != c {
				u.joining = false
				return
			}
			u.setPresence(c, s.key, s.presence)
			services[i].presence = nil // The map may keep a smaller form.
			u.yield()
		}
		u.joining = false
		for key := range c.services {
			if _, found := listed[*key]; !found {
				u.stale = append(u.stale, siteKey{*key, name})
				if !listing.Partial {
					delete(c.services, key)
				}
			}
		}
		u.catchUp()
		if c.Contact != Live {
			c.Contact, c.Since, c.Detail, c.LostSince = Live, u.now, "", time.Time{}
		}
		c.listing, c.listed, c.Known = false, true, c.Known || !listing.Partial
	})
}

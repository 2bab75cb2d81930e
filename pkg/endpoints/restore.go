package endpoints

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"net/netip"
	"slices"
	"time"
)

// RestoreCheckpoint fills a new map from what WriteCheckpoint and AppendCheckpoint wrote. It must come
// before SetClusters. After an error the map is as it was.
func (m *Map) RestoreCheckpoint(r io.Reader) error {
	header, services, err := readCheckpoint(r)
	if err != nil {
		return err
	}
	m.update(func(u *update) {
		if m.startup.rosterSet || m.startup.restored {
			err = errors.New("the map is in use already")
			return
		}
		// Reading a large checkpoint must not use up the time that clusters have to answer.
		m.startup = startup{began: u.now, restored: true, rosterRestored: header.RosterKnown}
		u.reopen = false
		u.services = make(map[Key]*record, len(services))
		u.restoreHeader(header)
		for _, s := range services {
			u.restoreService(s)
		}
		m.hosts.dropUnwanted()
		m.probes.dropUnwanted()
		u.restoreHolders(header)
		u.settle()
	})
	return err
}

func (u *update) restoreHeader(h checkpointHeader) {
	u.drains = plainDrains(h.Drains)
	maps.Copy(u.drains, h.DrainDetails)
	for _, saved := range h.Clusters {
		c := newCluster(u.now)
		c.Registration, c.Known, c.LostSince, c.DrainedSince = saved.Registration, saved.Known, saved.LostSince, saved.DrainedSince
		c.nodes, c.fellSilent, c.UndrainedAt = saved.Nodes, saved.Silent, saved.UndrainedAt
		c.Drain = u.drains[c.Name]
		u.clusters[c.Name] = c
	}
	u.indexClusterNames()
	for _, place := range h.Departed {
		u.departed[place.Place] = place.Since
	}
	for name, facts := range h.Hostnames {
		u.hosts.restore(name, facts)
	}
	for _, probe := range h.Probes {
		u.probes.restore(probe.ProbeTarget, probe.probeFacts)
	}
}

func (u *update) restoreService(r *record) {
	key, plain := *r.key, !r.key.IsHost()
	for _, site := range r.sites {
		c := u.clusters[site.clusterName()]
		c.services[r.key] = struct{}{}
		plain = plain && u.isPlain(c, key, site)
	}
	if !plain {
		u.deriveRestored(r)
	}
	r.changed, u.services[key] = u.now, r
	u.notify(key)
}

// isPlain reports whether a saved site is healthy, and such that derive would add nothing to it. Most are.
func (u *update) isPlain(c *cluster, key Key, p storedSite) bool {
	extra := cmp.Or(p.extra, &extraFields{})
	return extra.whole == nil && p.settings == nil && p.has(flagVerbatim) && extra.hostnames == nil && p.health == Ready && !p.has(flagLost|flagFailed) &&
		(p.has(flagIPv4) || len(extra.ips) > 0 && slices.Equal(extra.ips, asSet(extra.ips, netip.Addr.Compare))) &&
		!c.Lost() && !c.silent() && !c.forbids(key.Namespace) && len(u.options.AddressCIDRs)+len(u.withdrawn[key]) == 0
}

func (u *update) deriveRestored(r *record) {
	service := Snapshot{r}.Service()
	key := service.Key
	for i, saved := range service.Sites {
		c := u.clusters[saved.Cluster]
		if saved.Withdrawn {
			u.withdrawn[key] = append(u.withdrawn[key], c.Name)
		}
		service.Sites[i] = u.derive(c, key, saved.Presence, saved)
		r.sites[i] = pack(service.Sites[i])
	}
	u.reclaim(&service, false)
	u.checkLoops(&service)
	r.aliases = service.Aliases
}

// restoreHolders gives each name back to the service that held it, whatever the claims' ages.
func (u *update) restoreHolders(h checkpointHeader) {
	claimants := map[Key]struct{}{}
	for text, holder := range h.Aliases {
		name := cmp.Or(u.claims[text], &claimedName{})
		u.claims[text], name.holder, name.restored = name, holder, true
		// The flags may have been shortened since.
		within := func(until time.Time, longest time.Duration) time.Time {
			return u.expireAt(text, u.now.Add(min(until.Sub(u.now), longest)))
		}
		if until, reserved := h.Reserved[text]; reserved && u.mayClaim(holder, text) {
			name.reservedUntil = within(until, u.options.Reservation)
		}
		if until, held := h.Held[text]; held && u.services[holder] != nil {
			name.heldUntil = within(until, u.options.NameHold)
			u.putClaim(namedClaim{text, claim{service: holder, kept: true}})
			u.services[holder].aliases = append(u.services[holder].aliases, Alias{Name: text})
		}
		name.addClaimants(claimants)
		u.elect(text, claimants)
	}
	u.markClaimants(claimants)
}

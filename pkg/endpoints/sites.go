package endpoints

import (
	"slices"

	"feddns.io/feddns/pkg/problem"
)

// setPresence changes one site. A nil presence deletes it.
func (u *update) setPresence(c *cluster, key Key, presence *Presence) {
	service := u.recordOf(key)
	if presence == nil {
		delete(c.services, service.key)
		u.refresh(siteKey{key, c.Name})
		return
	}
	c.services[service.key] = struct{}{}
	if stored, _ := service.site(c.Name); stored != nil {
		before := stored.unpack(nil)
		u.store(service, c.Name, before, u.derive(c, key, presence, before))
	} else {
		u.store(service, c.Name, nil, u.derive(c, key, presence, &Site{Presence: &Presence{}, Since: u.now}))
	}
}

// refresh derives a site anew after a change in the facts around it, or deletes one that its
// cluster no longer has.
func (u *update) refresh(id siteKey) {
	service := u.recordOf(id.service)
	stored, _ := service.site(id.cluster)
	if stored == nil {
		return
	}
	before := stored.unpack(nil)
	if c := u.clusters[id.cluster]; c.has(service) {
		u.store(service, id.cluster, before, u.derive(c, id.service, before.given, before))
		return
	}
	u.hosts.set(id, 0, nil)
	u.probes.set(id, 0, nil)
	delete(u.namingClusters, id)
	u.store(service, id.cluster, before, nil)
}

// store replaces a service's site in one cluster, if it differs. Nil stands for none.
func (u *update) store(service *record, cluster string, before, site *Site) {
	key, next := *service.key, &record{key: service.key, aliases: service.aliases, changed: u.now}
	switch stored, i := service.site(cluster); {
	case site == nil:
		next.sites = slices.Concat(service.sites[:i], service.sites[i+1:])
	case before == nil:
		next.sites = slices.Concat(service.sites[:i], []storedSite{pack(site)}, service.sites[i:])
	default:
		packed := pack(site)
		if stored.equal(packed) {
			return
		}
		next.sites = slices.Clone(service.sites)
		next.sites[i] = packed
	}
	// A name that is merely held belongs to no site, and goes with the last.
	if len(next.sites) == 0 || !sameClaims(key, before, site) {
		unpacked := Snapshot{next}.Service()
		u.reclaim(&unpacked, site == nil)
		u.checkLoops(&unpacked)
		next.aliases = unpacked.Aliases
	}
	if len(next.sites) == 0 {
		delete(u.services, key)
	} else {
		u.services[key] = next
	}
	u.notify(key)
}

// derive builds a site from a presence and its predecessor.
func (u *update) derive(c *cluster, key Key, given *Presence, before *Site) *Site {
	id, presence := siteKey{key, c.Name}, given
	settings, warnings := u.withLastGood(c.Name, given.Settings, before.Options())
	if settings != given.Settings {
		presence = new(*given)
		presence.Settings = settings
	}
	if given.Settings.namesClusters() {
		u.namingClusters[id] = struct{}{}
	} else {
		delete(u.namingClusters, id)
	}
	site := &Site{
		given:     given,
		Cluster:   c.Name,
		Presence:  presence,
		Forbidden: c.forbids(key.Namespace),
		Withdrawn: slices.Contains(u.withdrawn[key], c.Name),
		Lost:      c.Lost() && !c.listing,
		Since:     before.Since,
		Recovered: before.Recovered,
		Typos:     u.typosAfter(key, before, presence.Options()),
		Warnings:  warnings,
	}
	u.probeAddresses(id, u.probeFor(c, site), site, before, u.resolve(id, site, before))
	u.closeFrontDoors(site)
	site.Notes = problem.Texts(site.Warnings)

	// A site that is only waiting for its first address or probe has not failed.
	healthy := site.fit()
	site.Failed = !healthy && (before.Failed || before.fit() ||
		slices.ContainsFunc(site.Addresses, func(a Address) bool { return a.Probe != ProbePending }))
	if healthy && before.Failed {
		site.Recovered = u.now
	}
	site.Past = u.pastOf(site, before)
	if site.standing() != before.standing() {
		site.Since = u.now
	}
	// Sharing equal addresses spares the deep comparison a walk through them.
	if slices.Equal(site.Addresses, before.Addresses) {
		site.Addresses = before.Addresses
	}
	return site
}

// standing holds the facts whose change restarts a site's Since.
func (s *Site) standing() [6]bool {
	return [...]bool{len(s.Addresses) > 0, s.Ready(), s.Healthy(), s.Weak(), s.Drained(), s.Withdrawn}
}

func (s *Site) warn(code problem.Code, subject, format string, args ...any) {
	s.Warnings = append(s.Warnings, problem.New(code, subject, format, args...))
}

package endpoints

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sort"
	"time"
)

// checkpointVersion rises when a reader of the older format would misread the newer.
const checkpointVersion = 1

// A checkpoint is JSON lines: this header, then one savedService for each service that it counts,
// then one for each host. The first release stops reading before the hosts. Any number of
// sections of changes may follow in the same form, each with a header that replaces the last.
type checkpointHeader struct {
	Format      string               `json:"format"`
	Version     int                  `json:"version"`
	Changes     bool                 `json:"changes,omitempty"`
	RosterKnown bool                 `json:"rosterKnown"`
	Clusters    []savedCluster       `json:"clusters,omitempty"`
	Drains      map[string]time.Time `json:"drains,omitempty"`
	Departed    []savedPlace         `json:"departed,omitempty"`
	Hostnames   map[string]hostFacts `json:"hostnames,omitempty"`
	Probes      []savedProbe         `json:"probes,omitempty"`
	Aliases     map[string]Key       `json:"aliases,omitempty"`
	// Reserved and Held give the end of each reservation and hold among the aliases.
	Held     map[string]time.Time `json:"held,omitempty"`
	Reserved map[string]time.Time `json:"reserved,omitempty"`
	Services int                  `json:"services"`
	Hosts    int                  `json:"hosts,omitempty"`
	// DrainDetails repeats those of Drains that have more than a time.
	DrainDetails map[string]ClusterDrain `json:"drainDetails,omitempty"`
}

const checkpointFormat = "feddns-checkpoint"

func (h *checkpointHeader) registered() map[string]bool {
	names := make(map[string]bool, len(h.Clusters))
	for _, c := range h.Clusters {
		names[c.Name] = true
	}
	return names
}

type savedCluster struct {
	Registration
	Nodes        []Place   `json:"nodes,omitempty"`
	Known        bool      `json:"known,omitempty"`
	Silent       bool      `json:"silent,omitempty"`
	LostSince    time.Time `json:"lostSince,omitzero"`
	DrainedSince time.Time `json:"drainedSince,omitzero"`
	UndrainedAt  time.Time `json:"undrainedAt,omitzero"`
}

type savedPlace struct {
	Place
	Since time.Time `json:"since"`
}

type savedProbe struct {
	ProbeTarget
	probeFacts
}

type savedService struct {
	Key
	// Sites are empty for a service that a section of changes deletes.
	Sites []*Site `json:"sites"`
}

// savedOrder puts hosts after services.
func savedOrder(a, b *record) int {
	switch {
	case a.key.IsHost() == b.key.IsHost():
		return a.key.Compare(*b.key)
	case a.key.IsHost():
		return 1
	}
	return -1
}

// WriteCheckpoint writes the whole map, which may go on changing: no service is written in an older
// state than it had at the call. Each of held is an earlier snapshot that is still being served, and
// is written in place of the present one.
func (m *Map) WriteCheckpoint(w io.Writer, held ...Service) error {
	return m.writeSection(w, nil, held)
}

// AppendCheckpoint writes what must follow an earlier checkpoint to bring it up to date. Changed
// returns the services that observers have heard of since the last write began, and those that were
// held then. It runs under the map's lock. RestoreCheckpoint ignores an addition that is cut short.
func (m *Map) AppendCheckpoint(w io.Writer, changed func() []Key, held ...Service) error {
	return m.writeSection(w, changed, held)
}

// writeSection writes all services if changed is nil.
func (m *Map) writeSection(w io.Writer, changed func() []Key, held []Service) error {
	header, services := m.collect(changed)
	registered := header.registered()
	isRegistered := func(site storedSite) bool { return registered[site.clusterName()] }
	replaced := map[Key]*record{}
	for _, s := range held {
		r := &record{key: &s.Key}
		for _, site := range s.Sites {
			r.sites = append(r.sites, keepWhole(site))
		}
		if slices.ContainsFunc(r.sites, isRegistered) {
			replaced[s.Key] = r
		}
	}
	services = slices.DeleteFunc(services, func(r *record) bool {
		return replaced[*r.key] != nil || !header.Changes && !slices.ContainsFunc(r.sites, isRegistered)
	})
	services = slices.AppendSeq(services, maps.Values(replaced))
	slices.SortFunc(services, savedOrder)
	services = slices.CompactFunc(services, func(a, b *record) bool { return *a.key == *b.key })
	header.Services = sort.Search(len(services), func(i int) bool { return services[i].key.IsHost() })
	header.Hosts = len(services) - header.Services
	slices.SortFunc(header.Departed, func(a, b savedPlace) int { return a.Compare(b.Place) })
	slices.SortFunc(header.Probes, func(a, b savedProbe) int {
		return cmp.Or(a.Address.Compare(b.Address), cmp.Compare(a.Probe.Port, b.Probe.Port))
	})

	buffered := bufio.NewWriterSize(w, 64<<10)
	encoder := json.NewEncoder(buffered)
	if err := encoder.Encode(header); err != nil {
		return err
	}
	line, buffers := &savedService{Sites: []*Site{}}, make([]siteBuffer, len(registered))
	for _, r := range services {
		line.Key, line.Sites = *r.key, line.Sites[:0]
		for _, site := range r.sites {
			if isRegistered(site) {
				line.Sites = append(line.Sites, site.unpack(&buffers[len(line.Sites)]))
			}
		}
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// collect reads the clusters first, so that none counts as known unless all of its listing is read.
// Lookups, probes and names come last, so that they cover the services.
func (m *Map) collect(changed func() []Key) (checkpointHeader, []*record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	h := checkpointHeader{
		Format: checkpointFormat, Version: checkpointVersion, Changes: changed != nil,
		RosterKnown: m.rosterKnown(), Drains: map[string]time.Time{}, DrainDetails: map[string]ClusterDrain{},
		Hostnames: map[string]hostFacts{}, Aliases: map[string]Key{}, Reserved: map[string]time.Time{}, Held: map[string]time.Time{},
	}
	for _, name := range slices.Sorted(maps.Keys(m.clusters)) {
		c := m.clusters[name]
		h.Clusters = append(h.Clusters, savedCluster{
			Registration: c.Registration, Nodes: c.nodes, Known: c.Known, Silent: c.silent(),
			LostSince: c.LostSince, DrainedSince: c.DrainedSince, UndrainedAt: c.UndrainedAt,
		})
	}
	for name, drain := range m.drains {
		if h.Drains[name] = drain.Since; drain != (ClusterDrain{Since: drain.Since}) {
			h.DrainDetails[name] = drain
		}
	}
	for place, since := range m.departed {
		h.Departed = append(h.Departed, savedPlace{place, since})
	}
	var services []*record
	if h.Changes {
		for i, key := range changed() {
			services = append(services, m.recordOf(key))
			m.giveWay(i)
		}
	} else {
		services = make([]*record, 0, len(m.services))
		walk(m, m.services, func(_ Key, r *record) { services = append(services, r) })
	}
	walk(m, m.hosts.wanted, func(name string, host *wanted[string, hostFacts]) {
		if host.heard {
			h.Hostnames[name] = host.facts
		}
	})
	walk(m, m.probes.wanted, func(target ProbeTarget, probe *wanted[ProbeTarget, probeFacts]) {
		if probe.heard {
			h.Probes = append(h.Probes, savedProbe{target, probe.facts})
		}
	})
	walk(m, m.claims, func(text string, name *claimedName) {
		h.Aliases[text] = name.holder
		if !name.reservedUntil.IsZero() {
			h.Reserved[text] = name.reservedUntil
		}
		if !name.heldUntil.IsZero() {
			h.Held[text] = name.heldUntil
		}
	})
	return h, services
}

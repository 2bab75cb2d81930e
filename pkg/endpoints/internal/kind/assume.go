package kind

import (
	"iter"
	"slices"
	"strings"
	"time"

	"feddns.io/feddns/pkg/endpoints"
)

// AssumeUnchanged fills an empty mirror with what the map has of the cluster, as from a checkpoint.
// It is for a source of files, some of which may be unreadable. An object, and apart from a Service its
// endpoints, are assumed until Apply shows the real ones or the cluster is complete.
//
// After it, one goroutine must make all calls.
func (m *Mirror) AssumeUnchanged() {
	services, pods := map[endpoints.Key]*service{}, map[endpoints.Key]*slice{}
	assume := func(key endpoints.Key, s state) *service {
		if services[key] == nil {
			services[key], pods[key] = &service{}, &slice{assumed: &s}
		}
		return services[key]
	}
	for key, site := range m.sites(m.target.KeysIn(m.cluster)) {
		if !key.IsHost() {
			assume(key, state{}).published = declare(*site.Presence)
			pods[key] = assumedSlice(site.Presence)
		}
		for _, backend := range site.Backends() {
			if backend.Kind == "" && !backend.Missing && !backend.NotPermitted {
				assume(backend.Key, state{backend.Health, backend.Endpoints})
			}
		}
		for _, front := range site.FrontDoors {
			health := endpoints.Ready
			if front.Down {
				health = endpoints.NotReady
			}
			svc := assume(front.Key, state{health: health})
			if svc.door == nil {
				svc.door = &door{}
			}
			svc.door.addresses = joinTargets(svc.door.addresses, front.Targets)
		}
	}
	changes := append(m.assumedHosts(), m.assumedExports()...)
	for key, svc := range services {
		changes = append(changes, Change{ID{m.resource(serviceKind), key}, svc})
	}
	assumed := map[ID]bool{}
	for _, change := range changes {
		assumed[change.ID] = true
	}
	m.Apply(changes...)
	m.assumed, m.index.assumedSlices = assumed, pods
}

func assumedSlice(p *endpoints.Presence) *slice {
	pods := &slice{assumed: &state{p.Health, p.Endpoints}}
	if p.Direct {
		var list []endpoint
		for _, address := range p.Targets.IPs {
			list = append(list, endpoint{address: address, health: p.Health})
		}
		for _, address := range p.Idle {
			list = append(list, endpoint{address: address})
		}
		pods.endpoints, pods.ports = packEndpoints(list), packPorts(p.Ports)
	}
	return pods
}

// AssumeHostsUnchanged fills an empty mirror with the objects behind the hosts and exports that the map
// has of the cluster. Each stays until its kind is listed, and meanwhile follows its Services.
func (m *Mirror) AssumeHostsUnchanged() { m.Apply(append(m.assumedHosts(), m.assumedExports()...)...) }

func (m *Mirror) assumedHosts() (changes []Change) {
	objects := map[ID]*assumedObject{}
	hosts := slices.DeleteFunc(m.target.KeysIn(m.cluster), func(key endpoints.Key) bool { return !key.IsHost() })
	for key, site := range m.sites(hosts) {
		for _, route := range site.Routes {
			id := ID{m.resource(route.Kind), endpoints.Key{Namespace: key.Namespace, Name: route.Name}}
			if id.Resource == nil {
				continue
			}
			if objects[id] == nil {
				objects[id] = &assumedObject{kind: route.Kind, published: published{deleting: site.Deleting}}
				changes = append(changes, Change{id, objects[id]})
			}
			c := claim{
				hosts: []string{key.Name}, saved: site.Presence,
				reach: &reach{addresses: site.Targets, targets: site.Targets, ports: site.Ports, gateways: route.Gateways},
			}
			if route.KeptFor != nil {
				c.typo = &endpoints.Typo{Refused: route.KeptFor}
			}
			for _, b := range route.Backends {
				c.backends = append(c.backends, endpoints.Backend{Key: b.Key, Kind: b.Kind, NotPermitted: b.NotPermitted})
			}
			objects[id].claims = append(objects[id].claims, c)
		}
	}
	return changes
}

// assumedObject stands in for an object that claimed hosts, until it can be read.
type assumedObject struct {
	published
	kind   string
	claims []claim
}

func (a *assumedObject) resolve(r *resolution) claim {
	r.claims = append(r.claims, a.claims...)
	return claim{}
}

// lastVersion returns what the hosts show of the object's annotations. Which hosts were aliases is
// not known, so all count as such only if the real list cannot be read.
func (a *assumedObject) lastVersion(allAliases bool) *published {
	last := &published{aliases: &endpoints.Settings{}, targets: a.claims[0].saved.Options().Targets}
	for _, c := range a.claims {
		if c.typo == nil {
			if allAliases {
				last.aliases.Aliases = append(last.aliases.Aliases, c.hosts...)
			}
			continue
		}
		i := slices.IndexFunc(last.typos, func(t endpoints.Typo) bool { return slices.Equal(t.Refused, c.typo.Refused) })
		if i < 0 {
			i, last.typos = len(last.typos), append(last.typos, *c.typo)
			last.aliases.BadAliases = union(last.aliases.BadAliases, c.typo.Refused, strings.Compare)
		}
		last.typos[i].Dropped = append(last.typos[i].Dropped, c.hosts...)
	}
	return last
}

func (a *assumedObject) addTo(x *index, key endpoints.Key) {
	x.setClaimer(ref{a.kind, key}, a).assumed = a
}

func (a *assumedObject) removeFrom(x *index, key endpoints.Key) { x.setClaimer(ref{a.kind, key}, nil) }

func (c *claim) created() time.Time {
	if c.saved != nil {
		return c.saved.Created
	}
	return c.from.created
}

func (m *Mirror) dropAssumptions() {
	if m.assumed == nil {
		return
	}
	var changes []Change
	for id := range m.assumed {
		changes = append(changes, Change{ID: id})
	}
	for key := range m.index.assumedSlices {
		m.index.touch(key)
	}
	m.assumed, m.index.assumedSlices = nil, nil
	m.Apply(changes...)
}

// resource returns the resource of a kind, or nil if the mirror has none.
func (m *Mirror) resource(kind string) *Resource {
	for resource := range m.digests {
		if resource.Kind == kind {
			return resource
		}
	}
	return nil
}

// sites yields what the map has of those keys in the cluster, in order.
func (m *Mirror) sites(keys []endpoints.Key) iter.Seq2[endpoints.Key, *endpoints.Site] {
	slices.SortFunc(keys, endpoints.Key.Compare)
	return func(yield func(endpoints.Key, *endpoints.Site) bool) {
		for _, key := range keys {
			service, _ := m.target.Service(key)
			for _, site := range service.Sites {
				if site.Cluster == m.cluster && !yield(key, site) {
					return
				}
			}
		}
	}
}

package kind

import (
	"net/netip"

	"feddns.io/feddns/pkg/endpoints"
)

// state is what a Service's endpoints come to.
type state struct {
	health endpoints.Health
	count  endpoints.Count
}

func (e entry) measure() state {
	if e.service.external {
		return state{health: endpoints.Ready}
	}
	if len(e.slices) == 1 && e.slices[0].assumed != nil {
		return *e.slices[0].assumed
	}
	return measureEndpoints(e.slices)
}

// measureEndpoints counts each pod once. A pod may be in several slices of one address family, and
// with dual stack is in both families, so the count is that of the family with more.
func measureEndpoints(owned []filedSlice) state {
	var best endpoints.Health
	ready := map[netip.Addr]bool{}
	for _, slice := range owned {
		for e := range slice.endpoints.all {
			if best = max(best, e.health); !e.terminating {
				ready[e.address] = ready[e.address] || e.health == endpoints.Ready
			}
		}
	}
	var v4, v6 endpoints.Count
	for address, isReady := range ready {
		family := &v6
		if address.Is4() {
			family = &v4
		}
		if family.Total++; isReady {
			family.Ready++
		}
	}
	return state{best, endpoints.Count{Ready: max(v4.Ready, v6.Ready), Total: max(v4.Total, v6.Total)}}
}

// stateOf returns the state of a Service that exists, for a host. From then on hosts hear of its changes.
func (x *index) stateOf(key endpoints.Key) state {
	s, known := x.states[key]
	if !known {
		s = x.snapshot(key).measure()
		x.states[key] = s
	}
	return s
}

// followServices marks the hosts whose backends' or doors' endpoints have changed. A controller that
// only gains or loses a pod touches none.
func (x *index) followServices() {
	for key := range x.restated {
		before := x.states[key]
		delete(x.states, key)
		svc := x.entries.get(key).service
		if svc == nil {
			continue
		}
		after := x.stateOf(key)
		if after != before {
			x.touchHosts(x.byBackend[key])
		}
		if after.health != before.health {
			x.touchDoor(svc.door)
		}
	}
	x.restated = emptied(x.restated)
}

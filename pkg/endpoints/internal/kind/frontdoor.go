package kind

import (
	"iter"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/endpoints/internal/annotation"
	"feddns.io/feddns/pkg/endpoints/internal/target"
)

// door is what makes a load balancer Service the front door of the hosts at its addresses.
type door struct {
	addresses endpoints.Targets
	ports     []endpoints.Port
	// alwaysUp is for a data plane that has no pods behind its Service.
	alwaysUp bool
}

func digestDoor(svc *corev1.Service, cluster string) *door {
	var d door
	// Whoever publishes such an address reports a bad one.
	for _, ingress := range svc.Status.LoadBalancer.Ingress {
		_, _ = target.Add(&d.addresses, ingress.IP), target.Add(&d.addresses, ingress.Hostname)
	}
	if svc.Spec.Type == corev1.ServiceTypeLoadBalancer {
		for _, ip := range svc.Spec.ExternalIPs {
			_ = target.Add(&d.addresses, ip)
		}
	}
	if d.addresses.Empty() {
		return nil
	}
	for _, port := range svc.Spec.Ports {
		if converted, ok := newPort("", port.Protocol, port.Port); ok {
			d.ports = append(d.ports, converted)
		}
	}
	if settings, _ := annotation.Pick(svc.Annotations, false).Only(annotation.IgnoreEndpoints).Read(cluster); settings != nil {
		d.alwaysUp = settings.IgnoreEndpoints != nil && *settings.IgnoreEndpoints
	}
	return &d
}

// address is an IP address or a hostname.
type address struct {
	ip       netip.Addr
	hostname string
}

func addressesOf(targets endpoints.Targets) iter.Seq[address] {
	return func(yield func(address) bool) {
		for _, ip := range targets.IPs {
			if !yield(address{ip: ip}) {
				return
			}
		}
		for _, hostname := range targets.Hostnames {
			if !yield(address{hostname: hostname}) {
				return
			}
		}
	}
}

func (a address) addTo(targets *endpoints.Targets) {
	if a.hostname != "" {
		targets.Hostnames = append(targets.Hostnames, a.hostname)
	} else {
		targets.IPs = append(targets.IPs, a.ip)
	}
}

// frontDoors returns the doors of the addresses that a host publishes.
func (x *index) frontDoors(claims []*claim, joined *reach) (doors []endpoints.FrontDoor) {
	enter := func(targets endpoints.Targets, status endpoints.Targets) {
		for a := range addressesOf(targets) {
			keys := x.doorsAt(a, joined.ports)
			if len(keys) == 0 && !slices.Contains(status.IPs, a.ip) && !slices.Contains(status.Hostnames, a.hostname) {
				keys = x.doorsBehind(status, joined.ports)
			}
			// An address works while any of its doors does.
			if up := slices.DeleteFunc(slices.Clone(keys), x.isDown); len(up) > 0 {
				keys = up
			}
			for _, key := range keys {
				i := slices.IndexFunc(doors, func(d endpoints.FrontDoor) bool { return d.Key == key })
				if i < 0 {
					i, doors = len(doors), append(doors, endpoints.FrontDoor{Key: key, Down: x.isDown(key)})
				}
				a.addTo(&doors[i].Targets)
			}
		}
	}
	if i := slices.IndexFunc(claims, func(c *claim) bool { return !c.override().Empty() }); i >= 0 {
		enter(claims[i].override(), joined.addresses)
	} else {
		for _, c := range claims {
			enter(c.targets, c.addresses)
		}
	}
	for i := range doors {
		target.Sort(&doors[i].Targets)
	}
	slices.SortFunc(doors, func(a, b endpoints.FrontDoor) int { return a.Compare(b.Key) })
	return doors
}

// doorsAt returns the Services at an address. Of several that share it, only those with one of
// the host's ports count, if any has.
func (x *index) doorsAt(a address, ports []endpoints.Port) []endpoints.Key {
	var all, matching []endpoints.Key
	for key, d := range x.doors[a] {
		if all = append(all, key); slices.ContainsFunc(d.ports, func(p endpoints.Port) bool { return slices.Contains(ports, p) }) {
			matching = append(matching, key)
		}
	}
	if len(matching) > 0 {
		return matching
	}
	return all
}

// doorsBehind returns the doors of a target that stands in for the addresses in the status, as a
// NAT's does. There are none if some address has none, since that one may work.
func (x *index) doorsBehind(status endpoints.Targets, ports []endpoints.Port) (all []endpoints.Key) {
	for a := range addressesOf(status) {
		keys := x.doorsAt(a, ports)
		if len(keys) == 0 {
			return nil
		}
		all = append(all, keys...)
	}
	return all
}

func (x *index) isDown(key endpoints.Key) bool {
	return x.stateOf(key).health != endpoints.Ready && !x.entries.get(key).service.door.alwaysUp
}

// touchDoor marks the hosts behind a door, which may be nil.
func (x *index) touchDoor(d *door) {
	if d != nil {
		for a := range addressesOf(d.addresses) {
			x.touchHosts(x.byAddress[a])
		}
	}
}

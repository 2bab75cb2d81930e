package kind

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/endpoints/internal/target"
)

const sliceKind = "EndpointSlice"

// Slices are not selected, because hand-made ones lack their Service's labels.
func endpointSlices() *Resource {
	return &Resource{
		GroupVersionKind: discoveryv1.SchemeGroupVersion.WithKind(sliceKind), Plural: "endpointslices",
		Required: true,
		Object:   &discoveryv1.EndpointSlice{}, List: &discoveryv1.EndpointSliceList{},
		Digest: digestSlice, Validate: validateSlice,
	}
}

type slice struct {
	service   string
	endpoints endpointList
	ports     portList // in no order
	assumed   *state   // of a slice that stands in for those that cannot be read
}

func digestSlice(object metav1.Object, _ string) Digest {
	source := object.(*discoveryv1.EndpointSlice)
	s := &slice{service: source.Labels[discoveryv1.LabelServiceName]}
	if s.service == "" || source.AddressType == discoveryv1.AddressTypeFQDN {
		return nil
	}
	// The two can share their memory.
	if strings.HasPrefix(source.Name, s.service) {
		s.service = source.Name[:len(s.service)]
	}
	list := make([]endpoint, 0, len(source.Endpoints))
	for _, e := range source.Endpoints {
		// Kubernetes gives no meaning to addresses after the first.
		if len(e.Addresses) > 0 {
			list = appendEndpoint(list, e.Addresses[0], healthOf(e.Conditions), ptr.Deref(e.Conditions.Terminating, false))
		}
	}
	s.endpoints = packEndpoints(list)
	ports := make([]endpoints.Port, 0, 4)
	for _, port := range source.Ports {
		if converted, valid := newPort(ptr.Deref(port.Name, ""), ptr.Deref(port.Protocol, ""), ptr.Deref(port.Port, 0)); valid {
			ports = append(ports, converted)
		}
	}
	s.ports = packPorts(ports)
	return s
}

func healthOf(c discoveryv1.EndpointConditions) endpoints.Health {
	switch {
	case ptr.Deref(c.Ready, true):
		return endpoints.Ready
	case ptr.Deref(c.Terminating, false) && ptr.Deref(c.Serving, true):
		return endpoints.Terminating
	default:
		return endpoints.NotReady
	}
}

func validateSlice(object metav1.Object) error {
	source := object.(*discoveryv1.EndpointSlice)
	for _, e := range source.Endpoints {
		if len(e.Addresses) == 0 {
			return errors.New("an endpoint has no addresses")
		}
		if source.AddressType != discoveryv1.AddressTypeFQDN {
			if err := validateIP("an endpoint's address", e.Addresses[0]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *slice) addTo(x *index, key endpoints.Key) {
	owner := endpoints.Key{Namespace: key.Namespace, Name: s.service}
	delete(x.assumedSlices, owner)
	x.edit(owner, func(e *entry) { e.slices = append(e.slices, filedSlice{key.Name, s}) })
}

func (s *slice) removeFrom(x *index, key endpoints.Key) {
	x.edit(endpoints.Key{Namespace: key.Namespace, Name: s.service}, func(e *entry) {
		e.slices = slices.DeleteFunc(e.slices, func(other filedSlice) bool { return other.name == key.Name })
	})
}

// likelyOwner returns the Service that a slice's name was made from, if Kubernetes made it.
func likelyOwner(key endpoints.Key) endpoints.Key {
	key.Name = key.Name[:max(0, strings.LastIndexByte(key.Name, '-'))]
	return key
}

// addresses offers only the healthiest endpoints. If they are not ready, neither is the service,
// so they serve only when all is down.
func addresses(owned []filedSlice, best endpoints.Health) (offered, idle []netip.Addr) {
	for _, slice := range owned {
		for e := range slice.endpoints.all {
			if e.health == best {
				offered = append(offered, e.address)
			} else {
				idle = append(idle, e.address)
			}
		}
	}
	offered = target.Sorted(offered)
	return offered, slices.DeleteFunc(target.Sorted(idle), func(a netip.Addr) bool {
		_, found := slices.BinarySearchFunc(offered, a, netip.Addr.Compare)
		return found
	})
}

// endpointPorts returns the ports that the endpoints listen on, since no proxy maps the
// Service's ports to them. Where slices differ, the lowest wins, whatever their order.
func endpointPorts(declared []endpoints.Port, owned []filedSlice) []endpoints.Port {
	lowest := map[endpoints.Port]uint16{}
	for _, slice := range owned {
		for port := range slice.ports.all {
			name := endpoints.Port{Name: port.Name, Protocol: port.Protocol}
			if number, found := lowest[name]; !found || port.Number < number {
				lowest[name] = port.Number
			}
		}
	}
	ports := slices.Clone(declared)
	for i, port := range ports {
		if number, found := lowest[endpoints.Port{Name: port.Name, Protocol: port.Protocol}]; found {
			ports[i].Number = number
		}
	}
	return ports
}

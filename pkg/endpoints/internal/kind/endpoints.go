//nolint:staticcheck // Endpoints are deprecated, and people still write them by hand.
package kind

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"feddns.io/feddns/pkg/endpoints"
)

// In a cluster, a controller mirrors Endpoints into slices. In a folder nothing does.
func legacyEndpoints() *Resource {
	return &Resource{
		GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Endpoints"), Plural: "endpoints",
		FilesOnly: true,
		Object:    &corev1.Endpoints{}, List: &corev1.EndpointsList{},
		Digest: digestEndpoints, Validate: validateEndpoints,
	}
}

// subsets is all the subsets of an Endpoints object, as one slice.
type subsets slice

func digestEndpoints(object metav1.Object, _ string) Digest {
	s := &slice{}
	var list []endpoint
	var ports []endpoints.Port
	for _, subset := range object.(*corev1.Endpoints).Subsets {
		for _, address := range subset.Addresses {
			list = appendEndpoint(list, address.IP, endpoints.Ready, false)
		}
		for _, address := range subset.NotReadyAddresses {
			list = appendEndpoint(list, address.IP, endpoints.NotReady, false)
		}
		for _, port := range subset.Ports {
			if converted, valid := newPort(port.Name, port.Protocol, port.Port); valid {
				ports = append(ports, converted)
			}
		}
	}
	s.endpoints, s.ports = packEndpoints(list), packPorts(ports)
	return (*subsets)(s)
}

func validateEndpoints(object metav1.Object) (first error) {
	for _, subset := range object.(*corev1.Endpoints).Subsets {
		for _, address := range slices.Concat(subset.Addresses, subset.NotReadyAddresses) {
			first = cmp.Or(first, validateIP("an endpoint's address", address.IP))
		}
	}
	return first
}

func (s *subsets) addTo(x *index, key endpoints.Key) {
	delete(x.assumedSlices, key)
	x.subsets[key] = (*slice)(s)
	x.touch(key)
}

func (*subsets) removeFrom(x *index, key endpoints.Key) {
	delete(x.subsets, key)
	x.touch(key)
}

package kind

import (
	"cmp"
	"slices"
	"strings"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/endpoints/internal/annotation"
	"feddns.io/feddns/pkg/endpoints/internal/target"
	"feddns.io/feddns/pkg/internal/dnsname"
	"feddns.io/feddns/pkg/problem"
)

const serviceKind = "Service"

func (o Options) services() *Resource {
	return &Resource{
		GroupVersionKind: corev1.SchemeGroupVersion.WithKind(serviceKind), Plural: "services",
		Selected: true, Referenced: o.readsHosts(), Required: true,
		Object: &corev1.Service{}, List: &corev1.ServiceList{},
		Digest: o.digestService, Validate: validateService,
	}
}

// service is a Service: a name of its own, a backend of hosts, their front door, or all three.
type service struct {
	// published is nil without the label.
	published *declared
	door      *door
	// external says that it is an ExternalName, which needs no endpoints.
	external bool
}

func (o Options) digestService(object metav1.Object, cluster string) Digest {
	svc := object.(*corev1.Service)
	s := &service{external: svc.Spec.Type == corev1.ServiceTypeExternalName}
	// The status of a hub's template with this class holds other clusters' addresses.
	if ptr.Deref(svc.Spec.LoadBalancerClass, "") == "feddns.io/federated" {
		if o.readsHosts() {
			return s
		}
		return nil
	}
	if o.readsHosts() {
		s.door = digestDoor(svc, cluster)
	}
	if !o.reads("service") || !o.selects(svc) {
		return s
	}
	if key := KeyOf(svc); !dnsname.IsHostLabel(key.Namespace) || !dnsname.IsHostLabel(key.Name) {
		return clusterFact{finding: problem.New(problem.BadObjectName, key.String(),
			"Service %q is skipped: its namespace and name must be DNS labels", key)}
	}
	s.published = declare(o.servicePresence(svc, cluster))
	return s
}

func (o Options) servicePresence(svc *corev1.Service, cluster string) endpoints.Presence {
	s := endpoints.Presence{
		Created:  svc.CreationTimestamp.UTC(),
		Origin:   svc.Annotations[annotation.Origin],
		Deleting: svc.DeletionTimestamp != nil,
	}
	s.Settings, s.Findings = annotation.Pick(svc.Annotations, o.ExternalDNS).Read(cluster)

	add := func(field, value string) {
		if err := target.Add(&s.Targets, value); err != nil {
			s.Findings = append(s.Findings, problem.New(problem.BadField, field, "%s: %v", field, err).At(value))
		}
	}
	if svc.Spec.Type == corev1.ServiceTypeExternalName {
		add("spec.externalName", svc.Spec.ExternalName)
	}
	for _, ingress := range svc.Status.LoadBalancer.Ingress {
		if value := cmp.Or(ingress.IP, ingress.Hostname); value != "" {
			add("status.loadBalancer.ingress", value)
		}
	}
	if s.Targets.Empty() {
		for _, ip := range svc.Spec.ExternalIPs {
			add("spec.externalIPs", ip)
		}
	}
	target.Sort(&s.Targets)
	s.Direct = s.Targets.Empty() &&
		(strings.EqualFold(svc.Spec.ClusterIP, corev1.ClusterIPNone) || slices.Contains(svc.Spec.ClusterIPs, corev1.ClusterIPNone))

	for _, port := range svc.Spec.Ports {
		if converted, ok := newPort(port.Name, port.Protocol, port.Port); ok {
			s.Ports = append(s.Ports, converted)
		} else {
			s.Findings = append(s.Findings, problem.New(problem.BadField, "spec.ports", "spec.ports: %q (%d) is not a valid port", port.Name, port.Port).At(port.Name))
		}
	}
	s.Problems = problem.Texts(s.Findings)
	return s
}

func validateService(object metav1.Object) (first error) {
	svc := object.(*corev1.Service)
	for _, ip := range svc.Spec.ExternalIPs {
		first = cmp.Or(first, validateIP("an external IP", ip))
	}
	for _, ingress := range svc.Status.LoadBalancer.Ingress {
		if ingress.IP != "" {
			first = cmp.Or(first, validateIP("an ingress ip", ingress.IP))
		}
	}
	return first
}

func (s *service) addTo(x *index, key endpoints.Key) {
	x.edit(key, func(e *entry) { e.service = s })
	s.link(x, key, true)
}

func (s *service) removeFrom(x *index, key endpoints.Key) {
	x.edit(key, func(e *entry) { e.service = nil })
	s.link(x, key, false)
}

// link files the Service as a door, or takes it out, and marks the hosts that it bears on.
func (s *service) link(x *index, key endpoints.Key, linked bool) {
	x.touchHosts(x.byBackend[key])
	if x.touchDoor(s.door); s.door != nil {
		for a := range addressesOf(s.door.addresses) {
			x.doors.set(a, key, s.door, linked)
		}
	}
}

// presence adds what the Service's slices say: its health and, if it is headless, its addresses.
func (e entry) presence() *endpoints.Presence {
	if !e.published() {
		return nil
	}
	p, state := e.service.published.presence(), e.measure()
	p.Health, p.Endpoints = state.health, state.count
	if p.Direct {
		p.Targets.IPs, p.Idle = addresses(e.slices, p.Health)
		if p.Options().Targets == nil {
			p.Ports = endpointPorts(p.Ports, e.slices)
		}
	}
	return &p
}

func newPort(name string, protocol corev1.Protocol, number int32) (endpoints.Port, bool) {
	lower := strings.ToLower(string(cmp.Or(protocol, corev1.ProtocolTCP)))
	if number < 1 || number > 65535 || !dnsname.IsHostLabel(lower) || name != "" && !dnsname.IsHostLabel(name) {
		return endpoints.Port{}, false
	}
	return endpoints.Port{Name: name, Protocol: lower, Number: uint16(number)}, true
}

// shared returns one copy of a string that thousands of objects repeat.
func shared(s string) string { return unique.Make(s).Value() }

package kind

import (
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/endpoints/internal/annotation"
	"feddns.io/feddns/pkg/endpoints/internal/target"
	"feddns.io/feddns/pkg/internal/dnsname"
	"feddns.io/feddns/pkg/problem"
)

const (
	exportKind = "ServiceExport"
	// hostnamesOf files a Service's slices that name their endpoints.
	hostnamesOf = "hostnames of"
)

// withExports adds ServiceExports to a table, and has Services and slices keep what those need.
// Without the source, none of this takes any memory.
func (o Options) withExports(table []*Resource) []*Resource {
	for _, r := range table {
		switch r.Kind {
		case serviceKind:
			r.Referenced, r.Digest = true, o.digestExportable
		case sliceKind:
			r.Digest = digestNamedSlice
		}
	}
	return append(table, &Resource{
		GroupVersionKind: schema.GroupVersionKind{Group: "multicluster.x-k8s.io", Version: "v1beta1", Kind: exportKind},
		OlderVersions:    []string{"v1alpha1"}, Plural: "serviceexports", Exports: true,
		Object: &metav1.PartialObjectMetadata{}, List: &metav1.PartialObjectMetadataList{},
		Digest: func(object metav1.Object, _ string) Digest {
			if object.GetDeletionTimestamp() != nil {
				return nil
			}
			return &export{serviceUnseen: o.Unapplied}
		},
	})
}

// export is a ServiceExport, which publishes the Service of its own name.
type export struct {
	// serviceUnseen says that its Service may exist where feddns cannot see it.
	serviceUnseen bool
}

// exportable is a Service as it is without a ServiceExport, and as it is with one.
type exportable struct {
	alone, exported Digest
	// internal says that it has no address but its cluster IP, and will get none.
	internal bool
}

func (o Options) digestExportable(object metav1.Object, cluster string) Digest {
	svc := object.(*corev1.Service)
	e := &exportable{alone: o.digestService(svc, cluster)}
	if e.exported = e.alone; !o.reads("service") || !o.selects(svc) {
		o.Sources, o.Selector = append(slices.Clip(o.Sources), "service"), nil
		e.exported = o.digestService(svc, cluster)
	}
	if s, ok := e.exported.(*service); ok && s.published != nil && svc.Spec.Type != corev1.ServiceTypeLoadBalancer {
		p := s.published.presence()
		e.internal = !p.Direct && p.Targets.Empty() && p.Options().Targets == nil
	}
	return e
}

// pairing is a Service and the ServiceExport of its name. Either may be nil.
type pairing struct {
	service *exportable
	export  *export
}

// digests returns what the two come to.
func (p pairing) digests(key endpoints.Key) []Digest {
	fault := func(code problem.Code, format string, args ...any) Digest {
		return clusterFact{finding: ref{exportKind, key}.problem(code, format, args...)}
	}
	switch {
	case p.service == nil && (p.export == nil || p.export.serviceUnseen):
		return nil
	case p.service == nil:
		return []Digest{fault(problem.NothingExported, "there is no Service of that name in its namespace: create it, or fix the name")}
	case p.export == nil:
		return []Digest{p.service.alone}
	case p.service.internal:
		return []Digest{p.service.exported, fault(problem.NothingExported,
			"its Service has only a cluster IP, and feddns allocates no cluster-set IP: make it a LoadBalancer or headless, or give it the annotation %s",
			annotation.Targets)}
	}
	return []Digest{p.service.exported}
}

func (x *index) editPairing(key endpoints.Key, change func(*pairing)) {
	p := x.pairings[key]
	for _, digest := range p.digests(key) {
		if digest != nil {
			digest.removeFrom(x, key)
		}
	}
	if change(&p); p == (pairing{}) {
		delete(x.pairings, key)
	} else {
		x.pairings[key] = p
	}
	for _, digest := range p.digests(key) {
		if digest != nil {
			digest.addTo(x, key)
		}
	}
	x.touch(key)
}

func (e *export) addTo(x *index, key endpoints.Key) {
	x.editPairing(key, func(p *pairing) { p.export = e })
}

func (*export) removeFrom(x *index, key endpoints.Key) {
	x.editPairing(key, func(p *pairing) { p.export = nil })
}

func (e *exportable) addTo(x *index, key endpoints.Key) {
	x.editPairing(key, func(p *pairing) { p.service = e })
}

func (*exportable) removeFrom(x *index, key endpoints.Key) {
	x.editPairing(key, func(p *pairing) { p.service = nil })
}

// namedSlice is a slice whose endpoints have hostnames, as those of a StatefulSet do.
type namedSlice struct {
	Digest
	service   string
	hostnames map[netip.Addr]string
}

func digestNamedSlice(object metav1.Object, cluster string) Digest {
	plain, hostnames := digestSlice(object, cluster), map[netip.Addr]string{}
	for _, e := range object.(*discoveryv1.EndpointSlice).Endpoints {
		if e.Hostname != nil && dnsname.IsHostLabel(*e.Hostname) && len(e.Addresses) > 0 {
			if address, err := target.ParseAddress(e.Addresses[0]); err == nil {
				hostnames[address] = *e.Hostname
			}
		}
	}
	if plain == nil || len(hostnames) == 0 {
		return plain
	}
	return &namedSlice{plain, object.GetLabels()[discoveryv1.LabelServiceName], hostnames}
}

func (s *namedSlice) group(key endpoints.Key) ref {
	return ref{hostnamesOf, endpoints.Key{Namespace: key.Namespace, Name: s.service}}
}

func (s *namedSlice) addTo(x *index, key endpoints.Key) {
	x.file(s.group(key), key, s)
	s.Digest.addTo(x, key)
}

func (s *namedSlice) removeFrom(x *index, key endpoints.Key) {
	x.file(s.group(key), key, nil)
	s.Digest.removeFrom(x, key)
}

// exportOf returns what a ServiceExport adds to a Service's presence, or nil.
func (x *index) exportOf(key endpoints.Key) *endpoints.Export {
	if x.pairings[key].export == nil {
		return nil
	}
	if x.assumedSlices[key] != nil && x.entries.get(key).published() {
		if saved := x.entries.get(key).service.published.presence().Export; saved != nil {
			return saved
		}
	}
	named, result := x.filed[ref{hostnamesOf, key}], &endpoints.Export{}
	if len(named) > 0 {
		result.Hostnames = map[netip.Addr]string{}
	}
	// An address may be in two slices for a moment, and the result must not depend on chance.
	for _, name := range slices.SortedFunc(maps.Keys(named), endpoints.Key.Compare) {
		maps.Copy(result.Hostnames, named[name].(*namedSlice).hostnames)
	}
	return result
}

// assumedExports stand in for the cluster's ServiceExports until those are listed.
func (m *Mirror) assumedExports() (changes []Change) {
	if resource := m.resource(exportKind); resource != nil {
		for key, site := range m.sites(m.target.KeysIn(m.cluster)) {
			if site.Export != nil {
				changes = append(changes, Change{ID{resource, key}, &export{serviceUnseen: true}})
			}
		}
	}
	return changes
}

package kind_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/endpoints/internal/kind"
)

// The objects take an entry between its packed and whole forms. Some slices are named after their
// Service, some after another, and some after none.
func TestAnyHistoryOfObjectsEndsAsTheLastOnesAlone(t *testing.T) {
	services := []string{"web", "web-1", "db"}
	specs := []string{
		"spec: {clusterIP: None, ports: [{name: http, port: 80}]}",
		"status: {loadBalancer: {ingress: [{ip: 192.0.2.1}, {ip: '2001:db8::1'}, {hostname: lb.example.net}]}}",
		"{metadata: {annotations: {feddns.io/ttl: '7'}}, spec: {clusterIP: None}}",
		"spec: {type: ExternalName, externalName: db.example.net}",
	}
	sliceNames := []string{"web", "web-1", "web-2", "web-3", "web-4", "web-1-1", "db-1", "made"}
	rapid.Check(t, func(r *rapid.T) {
		c, last := newCluster(), map[kind.ID]func(cluster) kind.Change{}
		for range rapid.IntRange(1, 30).Draw(r, "steps") {
			service, pod := rapid.SampledFrom(services).Draw(r, "service"), rapid.IntRange(1, 9).Draw(r, "pod")
			spec, name := rapid.SampledFrom(specs).Draw(r, "spec"), rapid.SampledFrom(sliceNames).Draw(r, "slice")
			object := func(c cluster) kind.Change {
				return c.slice(t, name, service, fmt.Sprintf("ports: [{name: http, port: %d}], endpoints: [{addresses: [10.0.0.%d]}]", 8000+pod, pod))
			}
			if rapid.IntRange(0, 3).Draw(r, "kind") == 0 {
				object = func(c cluster) kind.Change { return c.change("Service", service, decode[corev1.Service](t, spec)) }
			}
			switch change := object(c); rapid.IntRange(0, 7).Draw(r, "action") {
			case 0:
				delete(last, change.ID)
				c.Apply(kind.Change{ID: change.ID})
			case 1:
				delete(last, change.ID)
				var listing []kind.Change
				for id, other := range last {
					if id.Resource == change.Resource {
						listing = append(listing, other(c))
					}
				}
				c.Replace(change.Resource, listing)
			case 2:
				c.Sync(true)
			default:
				last[change.ID] = object
				c.Apply(change)
			}
		}
		fresh := newCluster()
		for _, object := range last {
			fresh.Apply(object(fresh))
		}
		c.Sync(true)
		fresh.Sync(true)
		if !slices.Equal(c.m.Keys(), fresh.m.Keys()) {
			r.Fatalf("the services are %v, want %v", c.m.Keys(), fresh.m.Keys())
		}
		for _, key := range c.m.Keys() {
			if got, want := c.site(key.Name).Presence, fresh.site(key.Name).Presence; !reflect.DeepEqual(got, want) {
				r.Fatalf("%s is %+v, want %+v", key, got, want)
			}
		}
	})
}

func TestAPackedServiceKeepsItsFields(t *testing.T) {
	c := newCluster()
	svc := decode[corev1.Service](t, `{metadata: {creationTimestamp: "2020-01-02T03:04:05Z"}, spec: {ports: [{name: dns, protocol: UDP, port: 5353}, {port: 1}]},
 status: {loadBalancer: {ingress: [{ip: '2001:db8::1'}, {hostname: b.example.net}, {ip: 192.0.2.1}, {hostname: a.example.net}]}}}`)
	// The mirror remembers the last entry unpacked.
	c.Apply(c.change("Service", "web", svc), c.slice(t, "web-x", "web", oneReady), c.change("Service", "last", &corev1.Service{}), c.slice(t, "y", "z", oneReady))
	c.Sync(true)
	want := &endpoints.Presence{
		Created: svc.CreationTimestamp.UTC(), Health: endpoints.Ready, Endpoints: endpoints.Count{Ready: 1, Total: 1},
		Ports: []endpoints.Port{{Name: "dns", Protocol: "udp", Number: 5353}, {Protocol: "tcp", Number: 1}},
		Targets: endpoints.Targets{
			IPs: []netip.Addr{netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("2001:db8::1")}, Hostnames: []string{"a.example.net", "b.example.net"},
		},
	}
	if got := c.site("web").Presence; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

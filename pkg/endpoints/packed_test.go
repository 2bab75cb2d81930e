package endpoints

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"
)

// Every field is tried, so that one that is added later cannot be lost.
func TestPackingKeepsEveryField(t *testing.T) {
	plain := func() *Site {
		ip := netip.MustParseAddr("192.0.2.1")
		p := &Presence{Created: time.Unix(1e9, 0).UTC(), Targets: Targets{IPs: []netip.Addr{ip}}, Ports: []Port{{Number: 1}, {Number: 3}, {Number: 2}}}
		return &Site{Cluster: "a", Presence: p, given: p, Addresses: []Address{{IP: ip}}, Since: time.Now()}
	}
	if pack(plain()).extra != nil {
		t.Error("a plain site is kept whole")
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Site]()) {
		if field.IsExported() && !field.Anonymous {
			site := plain()
			fill(reflect.ValueOf(site).Elem().FieldByIndex(field.Index))
			if got := new(pack(site)).unpack(nil); !reflect.DeepEqual(got, site) {
				t.Errorf("with %s: got %+v, want %+v", field.Name, got, site)
			}
		}
	}
}

func fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Now()))
	case v.CanInt():
		v.SetInt(1)
	case v.CanUint():
		v.SetUint(1)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString("x")
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value)
			}
		}
	}
}

func TestASnapshotOutlastsChanges(t *testing.T) {
	m, web := New(Options{}), Key{"shop", "web"}
	m.SetClusters([]Registration{{Name: "a"}, {Name: "b"}}, true)
	m.SetPresence("a", web, &Presence{Health: Ready})
	first, _ := m.Snapshot(web)
	if a, b := m.KeysIn("a"), m.KeysIn("b"); !slices.Equal(a, []Key{web}) || len(b) > 0 {
		t.Errorf("a has %v, and b has %v", a, b)
	}
	m.SetPresence("a", web, nil)
	if last, _ := m.Snapshot(web); !last.Empty() || last.Key() != web || len(m.KeysIn("a")) > 0 {
		t.Errorf("after its deletion it is %+v", last.Service())
	}
	if got := first.Service(); first.Empty() || got.Key != web || !got.Sites[0].Ready() {
		t.Errorf("the earlier snapshot is now %+v", got)
	}
}

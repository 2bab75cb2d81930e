package inprocess

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/miekg/dns"
	"pgregory.net/rapid"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/dnsprovider/inprocess/internal/zone"
	"feddns.io/feddns/pkg/internal/dnsname"
	"feddns.io/feddns/pkg/internal/naming"
)

func topologyOf(places ...dnsprovider.Place) dnsprovider.Topology {
	return dnsprovider.Topology{Federation: "global", Suffix: testZone, Places: places}
}

func nameAt(key dnsprovider.Key, at dnsprovider.Place) string {
	pattern := naming.Pattern{Federation: "global", Suffix: testZone}
	return pattern.Format(naming.Name{Service: key.Name, Namespace: key.Namespace, Region: at.Region, Zone: at.Zone})
}

// spelledOut returns a publication in the form that every provider takes.
func spelledOut(topology dnsprovider.Topology, p dnsprovider.Publication) dnsprovider.Publication {
	if p.Places == nil {
		return p
	}
	p.Sets, p.Pending = slices.Clone(p.Sets), slices.Clone(p.Pending)
	for _, set := range naming.AppendPlaceSets(nil, topology, p.Service, p.Places) {
		if p.Places.Pending {
			p.Pending = append(p.Pending, set.Name)
		} else {
			p.Sets = append(p.Sets, set)
		}
	}
	slices.SortStableFunc(p.Sets, func(a, b dnsprovider.RecordSet) int { return int(a.Level) - int(b.Level) })
	p.Places = nil
	return p
}

// twins are two servers that are given the same publications, one in each form.
type twins struct {
	implied, spelled *Server
	topology         dnsprovider.Topology
	oldestFirst      []dnsprovider.Publication

	// What steps draw from.
	keys   []dnsprovider.Key
	places []dnsprovider.Place
	hosts  []string
}

func newTwins(t *rapid.T) *twins {
	long := strings.Repeat("x", 63)
	w := &twins{
		keys: []dnsprovider.Key{{Namespace: "ns", Name: "web"}, {Namespace: "ns", Name: "db"}, {Namespace: long, Name: "a"}, {Namespace: long, Name: long}},
		places: []dnsprovider.Place{
			{Region: "eu"}, {Region: "eu", Zone: "a"}, {Region: "eu", Zone: "b"}, {Region: "svc", Zone: "global"},
			{Region: "us"}, {Region: "us", Zone: "a"}, {Region: long}, {Region: long, Zone: long},
		},
		hosts: []string{
			"*", "*.eu", "*.svc.eu", "*.global.svc.a.eu", "*.ns.global.svc.us", "*.ns.global.svc", "*.web.ns.global.svc.eu", "a.*.us", "eu", "a.eu", "ns.global.svc.eu",
			"web.ns.global.svc", "web.ns.global.svc.eu", "web.ns.global.svc.a.eu", "x.db.ns.global.svc.us", "www",
		},
		topology: topologyOf(),
	}
	o := Options{TransferAllow: allowLoopback()}
	nested := []string{"eu", "a.eu", "svc.us", "ns.global.svc.eu", "web.ns.global.svc.us", "svc"}
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom(nested), 0, 2, rapid.ID).Draw(t, "zones") {
		if rapid.Bool().Draw(t, "ours") {
			o.MoreZones = append(o.MoreZones, full(name))
		} else {
			o.OtherZones = append(o.OtherZones, full(name))
		}
	}
	if rapid.Bool().Draw(t, "challenges") {
		o.ACMEChallengeDomain = "acme.example.org"
	}
	if rapid.IntRange(0, 9).Draw(t, "glue") == 9 && o.OtherZones == nil {
		o.Nameservers = []Nameserver{{Name: full("db.ns.global.svc.eu"), Addresses: addrs("192.0.2.53")}}
	}
	if rapid.Bool().Draw(t, "file") {
		o.ZoneFiles = map[string]string{testZone: "/missing"}
	}
	var err error
	for _, s := range []**Server{&w.implied, &w.spelled} {
		if *s, err = newUnbound(withDefaults(o)); err != nil {
			t.Fatal(err)
		}
	}
	w.implied.SetTopology(w.topology)
	return w
}

func (w *twins) set(p dnsprovider.Publication) {
	w.oldestFirst = append(slices.DeleteFunc(w.oldestFirst, func(old dnsprovider.Publication) bool { return old.Service == p.Service }), p)
	w.implied.Set(p)
	w.spelled.Set(spelledOut(w.topology, p))
}

// settle repeats the Sets in their order. Neither form says who owns a contested name after a rebuild.
func (w *twins) settle() {
	claims, contested := map[string]dnsprovider.Key{}, false
	for _, p := range w.oldestFirst {
		p = spelledOut(w.topology, p)
		w.spelled.Set(p)
		names := slices.Concat(p.Pending, p.Withheld)
		for _, set := range p.Sets {
			names = append(names, set.Name)
		}
		for _, name := range names {
			name = strings.TrimPrefix(name, "*.") // They share a challenge.
			owner, taken := claims[name]
			claims[name], contested = p.Service, contested || taken && owner != p.Service
		}
	}
	for _, p := range w.oldestFirst {
		if contested {
			w.implied.Set(p)
		}
	}
}

func someOf[T any](t *rapid.T, label string, from []T) []T {
	return slices.DeleteFunc(slices.Clone(from), func(T) bool { return !rapid.Bool().Draw(t, label) })
}

func (w *twins) drawName(t *rapid.T, p *dnsprovider.Publication, name string) {
	switch rapid.IntRange(0, 5).Draw(t, "state") {
	case 3:
		p.Pending = append(p.Pending, name)
	case 4:
		p.Withheld = append(p.Withheld, name)
	case 5:
	default:
		p.Sets = append(p.Sets, manyAddresses(name, "10.0.0.%d", rapid.IntRange(1, 3).Draw(t, "addresses")))
	}
}

func (w *twins) drawService(t *rapid.T) dnsprovider.Publication {
	p := dnsprovider.Publication{Service: rapid.SampledFrom(w.keys).Draw(t, "service")}
	if rapid.IntRange(0, 5).Draw(t, "withdrawn") == 5 {
		return p
	}
	global := nameAt(p.Service, dnsprovider.Place{})
	w.drawName(t, &p, global)
	// A publication lists no name twice.
	if alias := full(rapid.SampledFrom(w.hosts).Draw(t, "alias")); !strings.HasPrefix(alias, p.Service.Name+".") && rapid.IntRange(0, 2).Draw(t, "aliased") == 2 {
		p.Sets = append(p.Sets, dnsprovider.RecordSet{Name: alias, Level: dnsprovider.LevelAlias, Type: dnsprovider.CNAME, Target: global})
	}
	p.Places = &dnsprovider.PlaceNames{TTL: rapid.SampledFrom([]uint32{30, 30, 60}).Draw(t, "TTL"), Pending: rapid.IntRange(0, 6).Draw(t, "pending") == 6}
	answers := [][]netip.Addr{addrs("10.1.0.1"), addrs("10.1.0.1", "10.2.0.1", "2001:db8::1"), addrs("2001:db8::2")}
	for _, addresses := range answers {
		p.Places.Local = append(p.Places.Local, dnsprovider.LocalAddresses{Addresses: addresses})
	}
	for _, at := range someOf(t, "local", w.places) {
		local := &p.Places.Local[rapid.IntRange(0, 2).Draw(t, "answer")]
		local.Places = append(local.Places, at)
	}
	return p
}

func (w *twins) step(t *rapid.T) {
	switch rapid.IntRange(0, 9).Draw(t, "step") {
	case 1, 2:
		w.topology = topologyOf(someOf(t, "place", w.places)...)
		w.implied.SetTopology(w.topology)
		w.settle()
	case 3, 4:
		p := dnsprovider.Publication{Service: dnsprovider.Key{Name: full(rapid.SampledFrom(w.hosts).Draw(t, "host"))}}
		w.drawName(t, &p, p.Service.Name)
		w.set(p)
	case 5:
		known := dnsprovider.Completeness(rapid.IntRange(0, 3).Draw(t, "completeness"))
		w.implied.SetCompleteness(known)
		w.spelled.SetCompleteness(known)
	case 6:
		w.editFile(t)
	default:
		w.set(w.drawService(t))
	}
}

func (w *twins) editFile(t *rapid.T) {
	lines := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{
		"@ MX 10 mail.example.org.", "@ 99 TXT hello", "eu NS ns.example.org.", "a.eu NS ns.example.org.", "svc.eu NS ns.example.org.", "svc NS ns.example.org.",
		"ns.global.svc.us NS ns.example.org.", "web.ns.global.svc.eu NS ns.example.org.", "web.ns.global.svc.eu TXT hello", "web.ns.global.svc.a.us A 10.9.9.9",
		"us TXT hello", "ns.global.svc.eu TXT hello", "x.web.ns.global.svc.us TXT hello", "*.us A 10.9.9.9", "to CNAME web.ns.global.svc.a.eu",
		"*.global.svc CNAME web.ns.global.svc.a.us", "www TXT hello",
	}), 0, 3, rapid.ID).Draw(t, "lines")
	for _, s := range []*Server{w.implied, w.spelled} {
		for _, watcher := range s.files {
			if file, err := watcher.Parse(strings.Join(lines, "\n") + "\n"); err == nil {
				watcher.Apply(file)
			}
		}
	}
	w.settle()
}

// names returns every name that a step may use, with its ancestors, and a name below each.
func (w *twins) names() []string {
	all := map[string]bool{}
	add := func(name string) {
		for ; len(name) >= len(testZone); name = dnsname.Parent(name) {
			all[name], all["x."+name] = true, true
		}
	}
	for _, key := range w.keys {
		for _, at := range append(slices.Clone(w.places), dnsprovider.Place{}) {
			add(nameAt(key, at))
		}
	}
	for _, name := range append(slices.Clone(w.hosts), "to") {
		add(full(name))
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool { return dnsname.CheckLength(name) != nil })
}

// answerOf describes all that a server says of a name, through both encoders.
func answerOf(s *Server, name string, qtype uint16) string {
	packed := make([]byte, zone.MaxNameSize)
	end, _ := dns.PackDomainName(name, packed, 0, nil, false)
	q, reply := zone.Query{Name: packed[:end], Type: qtype, Now: time.Now()}, question(name, qtype)
	answer := s.responder.Zones.Fill(reply, &q)
	for _, record := range slices.Concat(reply.Answer, reply.Ns) {
		if soa, ok := record.(*dns.SOA); ok {
			soa.Serial = 0
		}
	}
	var fast []byte
	if answer.Packable() && !answer.Negative {
		fast, _ = answer.Pack(make([]byte, headerSize+end+4), &q, dns.MaxMsgSize)
	}
	return fmt.Sprint(reply.MsgHdr.Rcode, reply.Authoritative, reply.Answer, reply.Ns, reply.Extra, answer.Wildcard, string(fast))
}

func TestImpliedPlacesAnswerAsSpelledOutOnes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			w := newTwins(t)
			for _, s := range []*Server{w.implied, w.spelled} {
				s.SetCompleteness(dnsprovider.Complete)
			}
			for range 2 {
				for range rapid.IntRange(5, 14).Draw(t, "steps") {
					w.step(t)
				}
				other := rapid.SampledFrom([]uint16{dns.TypeAAAA, dns.TypeCNAME, dns.TypeANY, dns.TypeTXT, dns.TypeDS}).Draw(t, "type")
				for _, name := range w.names() {
					for _, qtype := range []uint16{dns.TypeA, other} {
						if got, want := answerOf(w.implied, name, qtype), answerOf(w.spelled, name, qtype); got != want {
							t.Fatalf("%s %s:\n got %q\nwant %q", name, dns.Type(qtype), got, want)
						}
					}
				}
				time.Sleep(pendingHold)
				for i, z := range w.implied.responder.Zones.Zones {
					got, want := copyOf(t, z), copyOf(t, w.spelled.responder.Zones.Zones[i])
					if diff := cmp.Diff(want.records, got.records); diff != "" {
						t.Fatalf("AXFR of %s:\n%s", z.Name(), diff)
					}
				}
			}
		})
	})
}

func wideTopology(clusters int) dnsprovider.Topology {
	topology := topologyOf()
	for i := range clusters {
		region := fmt.Sprintf("region-%02d", i)
		for _, zone := range []string{"", region + "a", region + "b", region + "c"} {
			topology.Places = append(topology.Places, dnsprovider.Place{Region: region, Zone: zone})
		}
	}
	return topology
}

// wideService runs in three clusters, and has one port.
func wideService(topology dnsprovider.Topology, i int, generation byte) dnsprovider.Publication {
	p := dnsprovider.Publication{Service: dnsprovider.Key{Namespace: fmt.Sprint("team-", i/100), Name: fmt.Sprint("service-", i)}, Places: &dnsprovider.PlaceNames{TTL: 30}}
	global := dnsprovider.RecordSet{Name: nameAt(p.Service, dnsprovider.Place{}), Type: dnsprovider.A, TTL: 30}
	for j := range 3 {
		address, first := netip.AddrFrom4([4]byte{10 + generation, byte(j), byte(i >> 8), byte(i)}), (i+j)*4%len(topology.Places)
		global.Addresses = append(global.Addresses, address)
		p.Places.Local = append(p.Places.Local, dnsprovider.LocalAddresses{Places: topology.Places[first : first+4], Addresses: []netip.Addr{address}})
	}
	port := srvSet("_http._tcp."+global.Name, global.Name)
	port.Level = dnsprovider.LevelPort
	p.Sets = []dnsprovider.RecordSet{global, port}
	return p
}

func wideServer(t testing.TB, services int) (*Server, dnsprovider.Topology) {
	s, topology := offline(t, Options{TransferAllow: allowLoopback()}), wideTopology(50)
	s.SetTopology(topology)
	s.SetCompleteness(dnsprovider.Complete)
	for i := range services {
		s.Set(wideService(topology, i, 0))
	}
	return s, topology
}

func TestPlacesCostNothingForEachService(t *testing.T) {
	const services = 12_500 // Go's maps are then as full as with 100,000.
	empty := liveHeap()
	s, topology := wideServer(t, services)
	perService := (liveHeap() - empty) / services
	if t.Logf("%d bytes per service", perService); perService > 660 {
		t.Error("that is too much")
	}

	alone, _ := wideServer(t, 1)
	join := func(s *Server) float64 {
		return testing.AllocsPerRun(1, func() { s.SetTopology(wideTopology(51)); s.SetTopology(topology) })
	}
	if few, many := join(alone), join(s); many > 1.1*few {
		t.Errorf("a new topology takes %v allocations with one service, and %v with %d", few, many, services)
	}

	before, names := liveHeap(), 0
	transfer, _ := s.responder.Zones.Zones[0].Transfer(loopback(), nil)
	for records := range transfer.Records {
		if names += len(records); names > 4*services {
			if grown := liveHeap() - before; grown > 20*services {
				t.Errorf("a transfer holds %d bytes", grown)
			}
			break
		}
	}

	path, out := newFast(s, from(loopback())), make([]byte, 0, maxUDPSize)
	for name, want := range map[string]string{
		"service-40.team-0.global.svc.region-41b.region-41": "NOERROR aa 10.1.0.40",
		"service-40.team-0.global.svc.region-01b.region-01": "NOERROR aa service-40.team-0.global.svc.region-01 service-40.team-0.global.svc 10.0.0.40 10.1.0.40 10.2.0.40",
		"team-0.global.svc.region-01":                       noData,
		"region-01b.region-01":                              noData,
		"nope.team-0.global.svc.region-01":                  nxDomain,
	} {
		check(t, s, answerCase{name, dns.TypeA, want})
		packet := pack(t, question(name, dns.TypeA))
		if allocations := testing.AllocsPerRun(10, func() { path.Respond(packet, out) }); allocations > 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

func TestADelegatedPlaceIsReported(t *testing.T) {
	s, edit := withFile(t, Options{}, "; empty")
	topology, results := wideTopology(3), resultsOf(s)
	s.SetTopology(topology)
	s.Set(wideService(topology, 0, 0))
	edit("region-01a.region-01 NS ns.example.org.")
	if r := results["service-0"]; r.State != dnsprovider.Degraded || !slices.Equal(r.Notes.Blocked, []string{full("service-0.team-0.global.svc.region-01a.region-01")}) {
		t.Errorf("got %+v", r)
	}
	if s.SetTopology(wideTopology(1)); results["service-0"].State != dnsprovider.Published {
		t.Errorf("without that place: %+v", results["service-0"])
	}
}

// The service moves between two regions, and between the two forms. Asked for the first region,
// only the revision that runs there may give its address, and only the other one a CNAME.
func TestAChainAtAPlaceKeepsToOneRevision(t *testing.T) {
	s, topology := wideServer(t, 0)
	s.Set(host("*", "192.0.2.99"))
	here, away := wideService(topology, 0, 0), wideService(topology, 0, 1)
	away.Places.Local = away.Places.Local[1:]
	s.Set(here)
	var done atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer done.Store(true)
	writer.Go(func() {
		small := topologyOf(topology.Places[:4]...)
		for random := rand.New(rand.NewPCG(1, 1)); !done.Load(); runtime.Gosched() {
			s.Set(pick(random, here, away, spelledOut(small, here), spelledOut(small, away)))
		}
	})
	path, out := newFast(s, from(loopback())), make([]byte, 0, maxUDPSize)
	packet := pack(t, question("service-0.team-0.global.svc.region-00a.region-00", dns.TypeA))
	for range 20_000 {
		if got := brief(unpack(t, path.Respond(packet, out))); got != "NOERROR aa 10.0.0.0" &&
			got != "NOERROR aa service-0.team-0.global.svc.region-00 service-0.team-0.global.svc 11.0.0.0 11.1.0.0 11.2.0.0" {
			t.Fatal(got)
		}
	}
}

func BenchmarkAnswerAtAPlace(b *testing.B) {
	const services = 2000
	implied, topology := wideServer(b, services)
	spelled := offline(b, Options{})
	packets, random := map[string][][]byte{}, rand.New(rand.NewPCG(1, 1))
	for i := range services {
		spelled.Set(spelledOut(topology, wideService(topology, i, 0)))
	}
	for range 50_000 {
		p := wideService(topology, random.IntN(services), 0)
		for kind, at := range map[string]dnsprovider.Place{"global": {}, "local": pick(random, pick(random, p.Places.Local...).Places...), "any": pick(random, topology.Places...)} {
			packets[kind] = append(packets[kind], slices.Clone(pack(b, question(nameAt(p.Service, at), dns.TypeA))))
		}
	}
	for _, kind := range []string{"global", "local", "any"} {
		for form, s := range map[string]*Server{"implied": implied, "spelled": spelled} {
			b.Run(kind+"/"+form, func(b *testing.B) {
				path, out, packets := newFast(s, from(loopback())), make([]byte, 0, maxUDPSize), packets[kind]
				for i := 0; b.Loop(); i++ {
					path.Respond(packets[i%len(packets)], out)
				}
			})
		}
	}
}

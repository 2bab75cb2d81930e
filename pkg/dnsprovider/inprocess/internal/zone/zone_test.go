package zone

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/miekg/dns"
	"pgregory.net/rapid"

	"feddns.io/feddns/pkg/dnsprovider"
	"feddns.io/feddns/pkg/internal/dnsname"
	"feddns.io/feddns/pkg/problem"
)

const apexName = "example.com."

func newTestZone(t testing.TB) *Store {
	z, err := New(Options{Zones: []string{apexName}, Nameservers: []Nameserver{{Name: "ns.example.net"}}})
	if err != nil {
		t.Fatal(err)
	}
	z.SetCompleteness(dnsprovider.Complete)
	z.ReportTo(func(dnsprovider.Result) {})
	return z
}

// address returns what a name leads to: an address, NODATA or NXDOMAIN.
func address(z *Store, name string) string {
	packed, _ := wireName(name)
	reply := new(dns.Msg).SetQuestion(name, dns.TypeA)
	z.Fill(reply, &Query{Name: []byte(packed), Type: dns.TypeA})
	for _, rr := range reply.Answer {
		if a, ok := rr.(*dns.A); ok {
			return a.A.String()
		}
	}
	return map[int]string{dns.RcodeSuccess: "NODATA", dns.RcodeNameError: "NXDOMAIN"}[reply.Rcode]
}

func addressSet(name string, level dnsprovider.Level, last int) dnsprovider.RecordSet {
	return dnsprovider.RecordSet{Name: name, Level: level, Type: dnsprovider.A, Addresses: []netip.Addr{netip.AddrFrom4([4]byte{10, 0, 0, byte(last)})}}
}

// withAliases gives a service a global name with one address, and CNAMEs to it.
func withAliases(service string, last int, names []string) dnsprovider.Publication {
	global := service + "." + apexName
	p := dnsprovider.Publication{Service: dnsprovider.Key{Name: service}, Sets: []dnsprovider.RecordSet{addressSet(global, dnsprovider.LevelGlobal, last)}}
	for _, name := range names {
		p.Sets = append(p.Sets, dnsprovider.RecordSet{Name: name, Level: dnsprovider.LevelAlias, Type: dnsprovider.CNAME, Target: global})
	}
	return p
}

// Services fight over a few nested names. Each name must answer for the latest Set that still lists
// it, and exist only while it or a name below it is listed.
func TestZoneFollowsAnyOrderOfSets(t *testing.T) {
	names := []string{apexName}
	for _, name := range []string{"a", "b.a", "c.b.a", "d.b.a", "e.a", "f", "g.f"} {
		names = append(names, name+"."+apexName)
	}
	rapid.Check(t, func(rt *rapid.T) {
		z, aliases := newTestZone(t), map[string][]string{}
		var oldestFirst []dnsprovider.Publication
		for step := range rapid.IntRange(1, 25).Draw(rt, "steps") {
			service := rapid.SampledFrom([]string{"x", "y", "z"}).Draw(rt, "service")
			listed := rapid.SliceOfNDistinct(rapid.SampledFrom(names), 0, 4, rapid.ID).Draw(rt, "names")
			if rapid.Bool().Draw(rt, "new aliases") {
				aliases[service] = slices.DeleteFunc(slices.Clone(listed[len(listed)/2:]), func(name string) bool { return name == apexName })
			}
			p := withAliases(service, step, aliases[service])
			for _, name := range listed {
				if !slices.Contains(aliases[service], name) {
					p.Sets = append(p.Sets, addressSet(name, dnsprovider.LevelRegion, step))
				}
			}
			z.Set(p)
			oldestFirst = append(slices.DeleteFunc(oldestFirst, func(old dnsprovider.Publication) bool { return old.Service == p.Service }), p)

			want := map[string]string{apexName: "NODATA"}
			for _, p := range oldestFirst {
				for _, set := range p.Sets {
					want[set.Name] = p.Sets[0].Addresses[0].String()
					for name := set.Name; name != apexName; name = dnsname.Parent(name) {
						want[name] = cmp.Or(want[name], "NODATA")
					}
				}
			}
			for _, name := range names {
				if got := address(z, name); got != cmp.Or(want[name], "NXDOMAIN") || len(z.names.all()) != len(want) {
					rt.Fatalf("%s is %s among %d nodes, want %v", name, got, len(z.names.all()), want)
				}
			}
		}
		for _, p := range oldestFirst {
			z.Set(dnsprovider.Publication{Service: p.Service})
		}
		if len(z.displaced)+len(z.services) > 0 || len(z.names.all()) != 1 {
			rt.Fatalf("left behind: %v, %v, %v", z.displaced, z.services, z.names.all())
		}
	})
}

func manyNames(n int, domain string) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("tenant-%05d.%s", i, domain))
	}
	return names
}

func TestAFailoverRebuildsNoAlias(t *testing.T) {
	allocations := func(n int) float64 {
		z, names, turn := newTestZone(t), manyNames(n, apexName), 0
		revisions := []dnsprovider.Publication{withAliases("web", 1, names), withAliases("web", 2, names)}
		count := testing.AllocsPerRun(9, func() { z.Set(revisions[turn%2]); turn++ })
		if got := address(z, names[n-1]); got != "10.0.0.2" {
			t.Errorf("the alias leads to %s", got)
		}
		down := revisions[0]
		down.Sets = down.Sets[1:]
		if z.Set(down); address(z, names[0]) != "NXDOMAIN" {
			t.Errorf("the alias of a withdrawn name leads to %s", address(z, names[0]))
		}
		return count
	}
	if one, many := allocations(1), allocations(5000); many > one {
		t.Errorf("%v allocations with one alias, and %v with 5,000", one, many)
	}
}

func TestQueriesGoOnDuringASet(t *testing.T) {
	z, names := newTestZone(t), manyNames(5000, apexName)
	// A Set reports while it holds the zone's lock.
	z.ReportTo(func(dnsprovider.Result) {
		if got := address(z, names[0]); got != "10.0.0.1" {
			t.Errorf("got %s", got)
		}
	})
	z.Set(withAliases("web", 1, names))
}

func TestManyBadAliasesGetAShortReportEachTime(t *testing.T) {
	z, p := newTestZone(t), withAliases("web", 1, manyNames(5000, "example.org."))
	var result dnsprovider.Result
	z.ReportTo(func(r dnsprovider.Result) { result = r })
	for range 2 {
		if z.Set(p); !strings.HasSuffix(result.Detail, "and 4996 more") || result.Notes.Problems[4999].Code != problem.NotServed {
			t.Errorf("got %q", result.Detail)
		}
	}
}

func BenchmarkSetWithAliases(b *testing.B) {
	for _, n := range []int{500, 5000} {
		names := manyNames(n, apexName)
		for change, next := range map[string]dnsprovider.Publication{"addresses": withAliases("web", 2, names), "aliases": withAliases("web", 1, names[1:])} {
			b.Run(fmt.Sprint(change, "/", n), func(b *testing.B) {
				z, revisions := newTestZone(b), []dnsprovider.Publication{withAliases("web", 1, names), next}
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					z.Set(revisions[i%2])
				}
			})
		}
	}
}

func (t *table) all() []*node {
	var nodes []*node
	for shard := range 1 << shardBits {
		nodes = slices.AppendSeq(nodes, t.inShard(shard))
	}
	return nodes
}

package records_test

import (
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"feddns.io/feddns/pkg/endpoints"
)

// placeOfFailover stops the worker, lets noise queue its work, fails web over, and returns how
// many plans came before web's.
func (w *world) placeOfFailover(noise func()) int {
	synctest.Wait()
	var mu sync.Mutex
	var planned []endpoints.Key
	resume := make(chan struct{})
	w.provider.stalled = true
	w.reconciler.Subscribe(func(key endpoints.Key) {
		<-resume
		mu.Lock()
		defer mu.Unlock()
		planned = append(planned, key)
	})
	w.SetPresence("a", sibling, up("127.0.0.9"))
	synctest.Wait()
	noise()
	w.SetPresence("a", web, down("127.0.0.1"))
	close(resume)
	synctest.Wait()
	return slices.Index(planned, web)
}

func TestAFailoverPassesOtherWork(t *testing.T) {
	many := func(namespace func(int) string, p *endpoints.Presence) map[endpoints.Key]*endpoints.Presence {
		services := map[endpoints.Key]*endpoints.Presence{}
		for i := range 500 {
			services[endpoints.Key{Namespace: namespace(i), Name: fmt.Sprint("s", i)}] = p
		}
		return services
	}
	own := func(i int) string { return fmt.Sprint("a", i) }
	for name, noise := range map[string]func(*world){
		"another namespace's changes": func(w *world) {
			for key, p := range many(func(int) string { return "noisy" }, up("127.0.0.5")) {
				w.SetPresence("c", key, p)
			}
		},
		"a cluster that joins": func(w *world) {
			w.SetClusters(append(registrations(), endpoints.Registration{Name: "d", Region: "new"}), true)
			w.SetListing("d", listing(many(own, up("127.0.0.4"))))
		},
		"a drain": func(w *world) { w.SetDrains(map[string]time.Time{"c": time.Now()}) },
	} {
		inWorld(t, setup{}, func(t *testing.T, w *world) {
			w.SetListing("c", listing(many(own, up("127.0.0.3"))))
			w.SetPresence("a", web, up("127.0.0.1"))
			w.SetPresence("b", web, up("127.0.0.2"))
			if place := w.placeOfFailover(func() { noise(w) }); place < 0 || place > 4 {
				t.Errorf("behind %s, the failover is plan number %d", name, place)
			}
		})
	}
}

func TestAfterReplanWaitsForADrain(t *testing.T) {
	inWorld(t, globalOnly(), func(t *testing.T, w *world) {
		w.setMany(0, 100, up("127.0.0.1"))
		for i := range 100 {
			w.SetPresence("b", numbered(i), up("127.0.0.2"))
		}
		for _, want := range []int{100, 0} {
			before, got := w.provider.settled().sets, make(chan int, 1)
			w.SetDrains(map[string]time.Time{"a": time.Now()})
			w.reconciler.AfterReplan(func() { got <- w.provider.sets })
			if sets := <-got - before; sets != want {
				t.Errorf("it returned after %d publications, want %d", sets, want)
			}
		}
	})
}

func TestOnlyTheFirstAddressesAreProbed(t *testing.T) {
	inWorld(t, globalOnly(), func(t *testing.T, w *world) {
		p := with(up(), endpoints.Settings{Probe: &tcp443})
		for _, first := range []string{"127.1.0.0", "::1:0"} {
			for ip, i := netip.MustParseAddr(first), 0; i < 2500; ip, i = ip.Next(), i+1 {
				p.Targets.IPs = append(p.Targets.IPs, ip)
			}
		}
		var wanted []netip.Addr
		w.Observe(endpoints.Observer{Probe: func(target endpoints.ProbeTarget, _ bool) { wanted = append(wanted, target.Address) }})
		w.SetPresence("a", web, p)
		if want := slices.Concat(p.Targets.IPs[:150], p.Targets.IPs[2500:2650]); !slices.Equal(wanted, want) {
			t.Fatalf("%d addresses are probed, want the lowest 150 of each family", len(wanted))
		}
		for i, ip := range wanted {
			w.probe(ip.String(), i == 7)
		}
		w.wantGlobal(t, "127.1.0.7")
		w.wantProblem(t, web, "only the lowest 300 of its addresses are probed")
	})
}

func TestALargeClusterJoinsWithPausesThatNothingElseWaitsFor(t *testing.T) {
	inWorld(t, setup{implied: true}, func(t *testing.T, w *world) {
		w.SetPresence("a", web, up("192.0.2.1"))
		w.SetListing("c", endpoints.Listing{Services: func(yield func(endpoints.Key, *endpoints.Presence) bool) {
			for i := 0; i < 1000 && yield(endpoints.Key{Namespace: "ns", Name: fmt.Sprint("new-", i)}, up("192.0.2.3")); i++ {
			}
		}})
		w.SetPresence("a", web, up("192.0.2.2"))
		if got := w.provider.settled().publications; len(got) > 20 || got[web].Sets[0].Addresses[0].String() != "192.0.2.2" {
			t.Fatalf("before any time passes there are %d services, and web has %v", len(got), got[web].Sets)
		}
		time.Sleep(50 * time.Millisecond)
		if got := len(w.provider.settled().publications); got < 300 || got > 500 {
			t.Fatalf("after 50 ms there are %d services, want about 400", got)
		}
		w.reconciler.AfterReplan(func() {})
		if got := len(w.provider.settled().publications); got != 1001 {
			t.Errorf("once somebody waits there are %d services, want all", got)
		}
	})
}

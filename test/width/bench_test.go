//go:build bench && linux

package width_test

import (
	"context"
	"flag"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"

	"feddns.io/feddns/test/rig"
)

var (
	width = flag.Int("clusters", 50, "clusters in the wide fleet")
	size  = flag.Int("services", 100_000, "services in the wide fleet, at least 1,000")
	flags = flag.String("flags", "", "more flags for feddns, such as --history-retention=0s or an empty --state-dir=")
)

// The rows share one fleet, which is slow to start, and the peak of memory covers them all. Pick
// some with -run, as in TestBenchWidth/drain.
func TestBenchWidth(t *testing.T) {
	rig.Binary(t)
	wide, small := newFleet(t, *width, *size), newFleet(t, 3, 100)
	wide.flags, small.flags = strings.Fields(*flags), strings.Fields(*flags)
	began := time.Now()
	wide.start(t)
	took := time.Since(began)
	wide.awaitIdle(t)
	t.Logf("%d clusters, %d services: start-up %.1f s, peak %.0f MiB", *width, *size, took.Seconds(), wide.PeakMiB(t))
	wide.checkAll(t)
	small.start(t)

	t.Run("failover", func(t *testing.T) {
		var samples failovers
		for range 2000 {
			samples.add(t, wide, small)
		}
		samples.report(t)
	})
	t.Run("failover while a cluster joins", func(t *testing.T) { benchFailoverInJoin(t, wide, small) })
	t.Run("failover while slices change", func(t *testing.T) { benchFailoverInChurn(t, wide, small) })
	t.Run("drain", func(t *testing.T) { benchDrain(t, wide) })
	t.Run("empty cluster", func(t *testing.T) { benchEmptyCluster(t, wide) })
	t.Run("status", func(t *testing.T) { benchStatus(t, wide) })
	report(t, "peak MiB", wide.PeakMiB(t), 500)
	if !slices.Contains(wide.flags, "--state-dir=") {
		t.Run("restart", func(t *testing.T) { benchRestart(t, wide) })
	}
}

// The sizes take turns, since a shared machine's speed drifts. A start-up counts until feddns is at
// rest, so with the first checkpoint and history.
func TestBenchStartUp(t *testing.T) {
	rig.Binary(t)
	wide, tenth := newFleet(t, *width, *size), newFleet(t, *width, *size/10)
	measure := func(f *fleet) float64 {
		f.flags = strings.Fields(*flags)
		f.start(t)
		defer f.Stop(t)
		whole := f.CPUTime(t)
		f.awaitIdle(t)
		used := f.CPUTime(t)
		t.Logf("%d services: %.2f CPU s until the zone is whole, %.2f until rest", f.size, whole.Seconds(), used.Seconds())
		return used.Seconds()
	}
	var wides, tenths []float64
	for range 3 {
		tenths = append(tenths, measure(tenth))
		wides = append(wides, measure(wide))
		tenths = append(tenths, measure(tenth), measure(tenth))
	}
	report(t, "CPU for start-up, over that with a tenth of the services", percentile(wides, 50)/percentile(tenths, 50), 10)
}

// failingServices is how many, from the first, are kept for failovers.
const failingServices = 100

// failovers are microseconds from the write of a slice to the changed answer. The two fleets take
// turns, so that both meet the same machine.
type failovers struct{ wide, small []float64 }

func (s *failovers) add(t *testing.T, wide, small *fleet) {
	t.Helper()
	i := len(s.wide) % failingServices
	measure := func(f *fleet) float64 {
		// Working out the right answer takes the test longer in a wide fleet.
		f.down[i] = true
		want := f.want(i)
		time.Sleep(time.Millisecond)
		began := time.Now()
		f.setDown(t, i, true)
		f.awaitAddresses(t, i, want, 0)
		took := time.Since(began)
		f.setDown(t, i, false)
		f.await(t, i, 0)
		return float64(took.Microseconds())
	}
	s.wide, s.small = append(s.wide, measure(wide)), append(s.small, measure(small))
}

func (s *failovers) report(t *testing.T) {
	t.Helper()
	if len(s.wide) == 0 {
		t.Fatal("nothing was measured: raise -services")
	}
	t.Logf("%d failovers: median %.0f µs against %.0f, p95 %.0f against %.0f",
		len(s.wide), percentile(s.wide, 50), percentile(s.small, 50), percentile(s.wide, 95), percentile(s.small, 95))
	report(t, "one failover, over that with 3 clusters and 100 services", percentile(s.wide, 50)/percentile(s.small, 50), 1.2)
}

// newcomer returns a cluster with further copies of the last n services.
func (f *fleet) newcomer(t *testing.T, n int) *cluster {
	t.Helper()
	return newCluster(t, len(f.clusters), f.all()[max(f.size-n, failingServices):])
}

func (f *fleet) join(t *testing.T, c *cluster) {
	t.Helper()
	f.clusters = append(f.clusters, c)
	f.writeConfig(t)
}

// shrink removes the clusters that have joined.
func (f *fleet) shrink(t *testing.T) {
	t.Helper()
	left := slices.Clone(f.clusters[f.width:])
	f.clusters = f.clusters[:f.width]
	f.writeConfig(t)
	for _, c := range left {
		f.awaitAll(t, c.has)
	}
	f.awaitIdle(t)
}

func benchFailoverInJoin(t *testing.T, wide, small *fleet) {
	c := wide.newcomer(t, len(wide.clusters[0].has))
	// Namespaces are planned in turn, and each one's oldest service first.
	last := c.has[len(c.has)-1]
	var samples failovers
	for range 4 {
		wide.awaitIdle(t)
		listings := c.Listings()
		wide.join(t, c)
		for deadline := time.Now().Add(rig.Patience); c.Listings() == listings && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		for deadline := time.Now().Add(rig.Patience); len(wide.ask(nameOf(service(last), ""))) == copies && time.Now().Before(deadline); {
			samples.add(t, wide, small)
		}
		wide.awaitAll(t, c.has)
		wide.shrink(t)
	}
	samples.report(t)
}

func benchFailoverInChurn(t *testing.T, wide, small *fleet) {
	const perSecond, length = 2000, 15 * time.Second
	ctx, cancel := context.WithTimeout(t.Context(), length)
	var churn sync.WaitGroup
	defer churn.Wait()
	defer cancel()
	began, before := time.Now(), wide.CPUTime(t)
	churn.Go(func() {
		// One pod of three stops or starts being ready, as in a rollout.
		others := wide.size - failingServices
		for n := 0; ctx.Err() == nil; n++ {
			time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / perSecond)))
			i := failingServices + n%others
			c := wide.clusters[i%wide.width]
			s := c.service(i)
			s.Unready = 1 - n/others%2
			c.SetEndpoints(t, s)
		}
	})
	var samples failovers
	for ctx.Err() == nil {
		samples.add(t, wide, small)
		time.Sleep(10 * time.Millisecond)
	}
	t.Logf("%d slices a second, with the checkpoint and the failovers, take %.2f cores", perSecond, (wide.CPUTime(t)-before).Seconds()/length.Seconds())
	samples.report(t)
}

// A drain's time includes the wait for feddns to read its config file, and a query for each service.
func benchDrain(t *testing.T, f *fleet) {
	large := f.clusters[0]
	tenth := f.newcomer(t, len(large.has)/10)
	f.join(t, tenth)
	f.awaitAll(t, tenth.has)
	drain := func(c *cluster) (seconds, cpu float64) {
		var times []float64
		cpu = medianOf(3, func() float64 {
			f.awaitIdle(t)
			began, before := time.Now(), f.CPUTime(t)
			f.drained = c
			f.writeConfig(t)
			f.awaitAll(t, c.has)
			times = append(times, time.Since(began).Seconds())
			used := f.CPUTime(t) - before
			f.awaitIdle(t)
			f.drained = nil
			f.writeConfig(t)
			f.awaitAll(t, c.has)
			return used.Seconds()
		})
		t.Logf("%d services: %.2f s, %.3f CPU s", len(c.has), percentile(times, 50), cpu)
		return percentile(times, 50), cpu
	}
	seconds, cpu := drain(large)
	_, tenthCPU := drain(tenth)
	report(t, "seconds until every answer is right", seconds, 1)
	// The goal is a tenth. The margin is for reading the config file, and far below the 1 of a sweep.
	report(t, "CPU until then for a cluster with a tenth of the services, over that of a whole one", tenthCPU/cpu, 0.3)
	f.shrink(t)
}

func benchEmptyCluster(t *testing.T, f *fleet) {
	used := medianOf(3, func() float64 {
		c := f.newcomer(t, 0)
		c.Nodes(t, "new"+c.region(), "a", "b", "c")
		return f.cpuFor(t, func() {
			f.join(t, c)
			rig.Eventually(t, "its names", func() error {
				return rig.Resolves(f.DNS, nameOf(service(0), "c.new"+c.region()+"."), dns.TypeA, f.want(0)...)
			})
			// The checkpoint follows within this time.
			time.Sleep(2 * time.Second)
		})
	})
	report(t, "CPU seconds for an empty cluster to join", used, 0.1)
	f.shrink(t)
}

func benchStatus(t *testing.T, f *fleet) {
	measure := func(what string, ask func()) {
		report(t, "seconds for "+what, medianOf(3, func() float64 {
			began := time.Now()
			ask()
			return time.Since(began).Seconds()
		}), 1)
	}
	for _, command := range [][]string{{"status"}, {"explain", nameOf(service(f.size/2), "")}} {
		measure(command[0], func() {
			if result := rig.Run(t, append(command, "--server", f.URL(""))...); result.Code != 0 {
				t.Errorf("%s: %+v", command[0], result)
			}
		})
	}
	measure("/metrics", func() { must(t, rig.HasStatus(f.URL("/metrics"), http.StatusOK)) })
	measure("the page and its data", func() {
		for _, path := range []string{"/", "/api/v1/status", "/api/v1/services?limit=100"} {
			must(t, rig.HasStatus(f.URL(path), http.StatusOK))
		}
	})
}

func benchRestart(t *testing.T, f *fleet) {
	f.setDown(t, 0, true)
	f.await(t, 0, time.Millisecond)
	f.Stop(t)
	began := time.Now()
	f.Start(t)
	t.Logf("it listens after %.1f s and %.1f CPU s", time.Since(began).Seconds(), f.CPUTime(t).Seconds())
	for i := 0; !f.isRestored(t, i) && time.Since(began) < rig.Patience; i = (i + 7919) % f.size {
		time.Sleep(time.Millisecond)
	}
	report(t, "seconds to the first right answer", time.Since(began).Seconds(), 3)
	f.awaitRestored(t, slices.DeleteFunc(f.all(), func(i int) bool { return i%97 != 0 }))
	t.Logf("every service of a sample is answered after %.1f s", time.Since(began).Seconds())
	f.awaitLive(t)
	f.awaitIdle(t)
	f.checkAll(t)
	report(t, "peak MiB", f.PeakMiB(t), 500)
}

// awaitIdle waits until feddns does little but check its clusters.
func (f *fleet) awaitIdle(t *testing.T) {
	t.Helper()
	const window = 500 * time.Millisecond
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		before := f.CPUTime(t)
		time.Sleep(window)
		if f.CPUTime(t)-before < window/20 {
			return
		}
	}
	t.Fatal("feddns does not come to rest")
}

// cpuFor returns the CPU seconds that feddns spends on an event and all that follows, beyond what it
// spends in the same time at rest on checking its clusters.
func (f *fleet) cpuFor(t *testing.T, event func()) float64 {
	t.Helper()
	f.awaitIdle(t)
	used := func(do func()) (cpu, wall float64) {
		began, before := time.Now(), f.CPUTime(t)
		do()
		return (f.CPUTime(t) - before).Seconds(), time.Since(began).Seconds()
	}
	// Each cluster is checked once in this time.
	resting, period := used(func() { time.Sleep(2 * time.Second) })
	cpu, wall := used(func() { event(); f.awaitIdle(t) })
	return cpu - resting*wall/period
}

func percentile(values []float64, p int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*p/100]
}

func medianOf(n int, measure func() float64) float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = measure()
	}
	return percentile(values, 50)
}

func report(t *testing.T, what string, got, goal float64) {
	t.Helper()
	t.Logf("%s: %.3f (goal %.3g)", what, got, goal)
	if got > goal {
		t.Errorf("%s misses its goal", what)
	}
}

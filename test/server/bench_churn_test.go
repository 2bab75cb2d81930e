//go:build bench && linux

package server_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sys/unix"

	"feddns.io/feddns/test/rig"
)

// churner fails services over and back in one cluster, each in its turn.
type churner struct {
	cluster  *rig.Simulated
	services []rig.Service
	changes  int
}

// during makes 1,000 changes a second, evenly, while measure runs. It returns the last to go down.
func (c *churner) during(t *testing.T, measure func()) (last rig.Service) {
	ctx, cancel := context.WithCancel(t.Context())
	var changing sync.WaitGroup
	changing.Go(func() {
		for due := time.Now(); ctx.Err() == nil; due = due.Add(time.Millisecond) {
			time.Sleep(time.Until(due))
			// Every other change brings back a service that went down a second earlier.
			turn, down := c.changes/2, c.changes%2 == 0
			if down {
				turn += 500
			}
			service := c.services[turn%len(c.services)]
			if service.Down = down; down {
				last = service
			}
			c.cluster.SetEndpoints(t, service)
			c.changes++
		}
	})
	defer changing.Wait()
	defer cancel()
	measure()
	return
}

// giveWayToDnsperf puts this process on dnsperf's core, where its other threads run only while that is idle.
// Else the API servers and their garbage collector would count as feddns's latency. This cannot be undone.
func giveWayToDnsperf(t *testing.T) {
	t.Helper()
	runtime.LockOSThread() // dnsperf takes its priority from this thread.
	debug.SetGCPercent(-1)
	if out, err := exec.Command("taskset", "-acp", allowedCores(t)[1], strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	threads, _ := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		if id, _ := strconv.Atoi(thread.Name()); id != unix.Gettid() {
			if err := unix.SchedSetAttr(id, &unix.SchedAttr{Policy: unix.SCHED_IDLE}, 0); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// ranInOwnProcess runs the test again in a process of its own, unless this is that process.
func ranInOwnProcess(t *testing.T) bool {
	t.Helper()
	if os.Getenv("BENCH_OWN_PROCESS") != "" {
		return false
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "BENCH_OWN_PROCESS=1", "RIG_BINARY="+rig.Binary(t)), t.Output(), t.Output()
	if err := cmd.Run(); err != nil {
		t.Error(err)
	}
	return true
}

func TestBenchQueriesDuringChanges(t *testing.T) {
	if ranInOwnProcess(t) {
		return
	}
	var churn churner
	var contexts []rig.Context
	config := "clusters:\n"
	for i, name := range []string{"eu-b", "eu-a", "us-b", "us-a"} {
		churn = churner{cluster: rig.Simulate(t, name), services: rig.ManyServices(benchServices, 4-i)}
		churn.cluster.Nodes(t, name[:2], name)
		churn.cluster.Apply(t, churn.services...)
		contexts = append(contexts, churn.cluster.Context())
		config += fmt.Sprintf("  - {name: %s, context: %[1]s}\n", name)
	}
	for _, service := range churn.services[:500] {
		service.Down = true
		churn.cluster.SetEndpoints(t, service)
	}
	feddns := startFeddns(t, "feddns", []string{"--zone-name", zone, "--lame-duck=0s", "--kubeconfig", rig.Kubeconfig(t, contexts...),
		"--config", rig.WriteFile(t, filepath.Join(t.TempDir(), "feddns.yaml"), config)})
	steady := load{queries: fleet{services: churn.services}.mixedQueries(t), rate: 10_000}

	giveWayToDnsperf(t)

	count, length := rounds()
	var resting, changing []outcome
	var behind []time.Duration
	for range count {
		// A round is long enough for feddns to collect garbage in it.
		last := churn.during(t, func() { changing = append(changing, steady.run(t, feddns, 4*length)) })
		stopped := time.Now()
		rig.WaitAnswer(t, feddns.addr, nameOf(last, "us-a.us."), dns.TypeA, "CNAME "+strings.TrimSuffix(nameOf(last, "us."), "."))
		behind = append(behind, time.Since(stopped))
		resting = append(resting, steady.run(t, feddns, 2*length))
		t.Logf("changing %v\nat rest  %v", changing[len(changing)-1], resting[len(resting)-1])
	}
	atRest, during := summarize(resting), summarize(changing)
	t.Logf("Medians, over %d changes:\nchanging %v\nat rest  %v", churn.changes, during, atRest)
	report(t, "p99 while 1,000 services change each second, over p99 at rest", during.p99/atRest.p99, 3)
	report(t, "1,000 changes a second, over those made", 1000*4*length.Seconds()*float64(count)/float64(churn.changes), 1)
	report(t, "Queries lost meanwhile", during.lost, 0)
	report(t, "Seconds until the last change shows", slices.Max(behind).Seconds(), 1)
}

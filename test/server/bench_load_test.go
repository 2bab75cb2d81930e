//go:build bench && linux

package server_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"feddns.io/feddns/test/rig"
)

// servicesPerFile keeps a change of one service from costing the parsing of thousands.
const servicesPerFile = 100

// rounds returns how often to measure, and for how long. BENCH_SHORT is for trying things out.
func rounds() (int, time.Duration) {
	if os.Getenv("BENCH_SHORT") != "" {
		return 2, time.Second
	}
	return 5, 2 * time.Second
}

// fleet is four clusters, one in each zone of two regions, which all run the same services.
type fleet struct {
	rig.Manifests
	services []rig.Service
}

func newFleet(t *testing.T, size int, annotations map[string]string) fleet {
	t.Helper()
	f := fleet{Manifests: rig.NewManifests(t)}
	for i, cluster := range []string{"eu-b", "eu-a", "us-b", "us-a"} {
		f.Cluster(t, cluster, cluster[:2], cluster)
		f.services = rig.ManyServices(size, 4-i)
		for j := range f.services {
			f.services[j].Annotations = annotations
		}
		for file := range size / servicesPerFile {
			f.writeFile(t, cluster, file)
		}
	}
	return f
}

func (f fleet) writeFile(t *testing.T, cluster string, file int) {
	t.Helper()
	f.WriteFile(t, cluster, fmt.Sprint(file, ".yaml"), f.services[file*servicesPerFile:][:servicesPerFile]...)
}

func (f fleet) flags(more ...string) []string {
	return site{f.Manifests}.flags(append(more, "--lame-duck=0s")...)
}

func nameOf(service rig.Service, level string) string {
	return service.Name + "." + service.Namespace + ".global.svc." + level + zone
}

// queryFile asks for random services at the given levels, and for missing ones in that share.
func (f fleet) queryFile(t *testing.T, missing float64, levels ...string) string {
	t.Helper()
	var text strings.Builder
	random := rand.New(rand.NewPCG(1, 1))
	for range 200_000 {
		service := pick(random, f.services...)
		if random.Float64() < missing {
			service.Name += "-nope"
		}
		fmt.Fprintln(&text, nameOf(service, pick(random, levels...)), "A")
	}
	return rig.WriteFile(t, filepath.Join(t.TempDir(), "queries"), text.String())
}

// mixedQueries asks at every level, and a tenth of the time for a missing service.
func (f fleet) mixedQueries(t *testing.T) string {
	t.Helper()
	return f.queryFile(t, 0.1, "", "us.", "eu.", "us-a.us.", "us-b.us.", "eu-a.eu.", "eu-b.eu.")
}

// allowedCores returns the two or more cores that the benchmarks were started on.
func allowedCores(t *testing.T) (cores []string) {
	t.Helper()
	var allowed unix.CPUSet
	_ = unix.SchedGetaffinity(os.Getppid(), &allowed)
	for cpu := range 1024 {
		if allowed.IsSet(cpu) {
			cores = append(cores, strconv.Itoa(cpu))
		}
	}
	if len(cores) < 2 {
		t.Fatal("this benchmark needs two cores")
	}
	return cores
}

// pinned returns a command that runs on the first or the second core that we may use.
func pinned(t *testing.T, core int, path string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command("taskset", append([]string{"-c", allowedCores(t)[core], path}, args...)...)
	cmd.Env = rig.Env(t)
	return cmd
}

// cpuTime returns the user and system time of a process and its descendants.
func cpuTime(t *testing.T, pid int) time.Duration {
	t.Helper()
	var used unix.Timespec
	// This is what clock_getcpuclockid(3) returns.
	if err := unix.ClockGettime(int32(^pid<<3|2), &used); err != nil {
		t.Fatal(err)
	}
	total := time.Duration(used.Nano())
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, path := range stats {
		stat, _ := os.ReadFile(path)
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > 1 && fields[1] == strconv.Itoa(pid) {
			child, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			total += cpuTime(t, child)
		}
	}
	return total
}

// contender is a DNS server on the first core.
type contender struct {
	name string
	addr string
	// http is set for feddns only.
	http string
	*rig.Process
}

func startFeddns(t *testing.T, name string, flags []string) contender {
	t.Helper()
	addr, http := rig.Addr(t), rig.Addr(t)
	process := rig.StartCommand(t, pinned(t, 0, rig.Binary(t), append([]string{"run", "--dns-listen", addr, "--http-listen", http}, flags...)...))
	process.Await(t, "a complete zone", func() error { return rig.Answers(addr, "nope."+zone, 1, "NXDOMAIN") })
	return contender{name, addr, http, process}
}

// load is one run of dnsperf, on the second core.
type load struct {
	queries string
	// packed says that the file holds whole messages, as a TCP stream does.
	packed bool
	// rate is in queries a second. Zero is as fast as it goes, and records no latencies.
	rate  int
	flags []string
	// brief makes five rounds of each, for a ratio that is finer than the machine's drift.
	brief bool
}

// outcome's times are in microseconds.
type outcome struct{ cpu, p99, p999, rate, lost, missing float64 }

func (l load) run(t *testing.T, c contender, length time.Duration) outcome {
	t.Helper()
	form := "-e"
	if l.packed {
		form = "-B"
	}
	args := append([]string{"-s", "127.0.0.1", "-p", port(c.addr), "-d", l.queries, form, "-c", "4", "-t", "1", "-l", fmt.Sprint(length.Seconds())}, l.flags...)
	if l.rate > 0 {
		// Enough may be outstanding that a stall shows in the latencies, not in a lower rate.
		args = append(args, "-Q", strconv.Itoa(l.rate), "-q", "5000", "-b", "4096", "-v")
	}
	// A pipe would wake this process for every line.
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := pinned(t, 1, rig.Tool(t, "dnsperf"), args...)
	cmd.Stdout, cmd.Stderr = log, log
	before := cpuTime(t, c.Pid())
	err = cmd.Run()
	used := cpuTime(t, c.Pid()) - before
	out, _ := os.ReadFile(log.Name())
	lines, summary, _ := strings.Cut(string(out), "Statistics:")
	number := func(label string) (value float64) {
		if match := regexp.MustCompile(label + `:?\s+([\d.]+)`).FindStringSubmatch(summary); match != nil {
			value, _ = strconv.ParseFloat(match[1], 64)
		}
		return value
	}
	answered := number("Queries completed")
	if err != nil || answered == 0 || number("NOERROR")+number("NXDOMAIN") != answered {
		t.Fatalf("dnsperf against %s: %v\n%.500s\n%s", c.name, err, lines, summary)
	}
	result := outcome{
		cpu: float64(used.Nanoseconds()) / 1e3 / answered, rate: number("Queries per second"),
		lost: number("Queries lost"), missing: number("NXDOMAIN") / answered,
	}
	var latencies []float64
	for line := range strings.Lines(lines) {
		if fields := strings.Fields(line); len(fields) == 5 && fields[0] == ">" {
			seconds, _ := strconv.ParseFloat(fields[4], 64)
			latencies = append(latencies, seconds*1e6)
		}
	}
	if slices.Sort(latencies); l.rate > 0 {
		result.p99, result.p999 = latencies[len(latencies)*99/100], latencies[len(latencies)*999/1000]
	}
	return result
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// summarize takes the median of each figure, but the sum of the lost queries.
func summarize(outcomes []outcome) (summary outcome) {
	var cpu, p99, p999, rate []float64
	for _, o := range outcomes {
		cpu, p99, p999, rate = append(cpu, o.cpu), append(p99, o.p99), append(p999, o.p999), append(rate, o.rate)
		summary.lost, summary.missing = summary.lost+o.lost, o.missing
	}
	summary.cpu, summary.p99, summary.p999, summary.rate = median(cpu), median(p99), median(p999), median(rate)
	return summary
}

// race runs a load against each contender in turn, round after round, and prints the medians.
func (l load) race(t *testing.T, title string, contenders ...contender) map[string]outcome {
	t.Helper()
	count, length := rounds()
	if l.brief {
		count, length = 5*count, length/5
	}
	outcomes := map[string][]outcome{}
	for range count {
		for _, c := range contenders {
			outcomes[c.name] = append(outcomes[c.name], l.run(t, c, length))
		}
	}
	medians := map[string]outcome{}
	t.Log(title)
	for _, c := range contenders {
		medians[c.name] = summarize(outcomes[c.name])
		t.Logf("  %-9s %v", c.name, medians[c.name])
	}
	return medians
}

func (o outcome) String() string {
	text := fmt.Sprintf("%6.2f µs CPU/query %7.0f queries/s  %2.0f%% NXDOMAIN  %.0f lost", o.cpu, o.rate, 100*o.missing, o.lost)
	if o.p99 > 0 {
		text += fmt.Sprintf("  p99 %.0f µs  p99.9 %.0f µs", o.p99, o.p999)
	}
	return text
}

func report(t *testing.T, what string, got, target float64) {
	t.Helper()
	t.Logf("%s: %.3f (goal %.3g)", what, got, target)
	if got > target {
		t.Errorf("%s misses its goal", what)
	}
}

package width_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"

	"feddns.io/feddns/test/rig"
)

const (
	zone = "example.com."
	// copies is how many clusters have each service.
	copies = 3
	// patience only ends a failing run.
	patience = 10 * time.Minute
)

// fleet is feddns and its clusters. Each is a region with three zones. Services go by their numbers.
type fleet struct {
	*rig.Server
	size int
	// flags come last, and so override the others.
	flags []string
	// clusters are registered, and those after the first width of them have joined since.
	clusters []*cluster
	width    int
	drained  *cluster
	// down are the services that have no ready endpoint in their first cluster.
	down               map[int]bool
	config, kubeconfig string
	conn               *dns.Conn
}

type cluster struct {
	*rig.Simulated
	number int
	// has is sorted.
	has []int
}

func newFleet(t *testing.T, width, size int) *fleet {
	t.Helper()
	dir := t.TempDir()
	f := &fleet{size: size, width: width, down: map[int]bool{}, config: filepath.Join(dir, "feddns.yaml"), kubeconfig: filepath.Join(dir, "kubeconfig")}
	for number := range width {
		f.clusters = append(f.clusters, newCluster(t, number, slices.DeleteFunc(f.all(), func(i int) bool {
			return (number+width-i%width)%width >= copies
		})))
	}
	f.writeConfig(t)
	return f
}

func newCluster(t *testing.T, number int, services []int) *cluster {
	t.Helper()
	c := &cluster{Simulated: rig.Simulate(t, fmt.Sprint("c", number)), number: number, has: slices.Clone(services)}
	c.Nodes(t, c.region(), c.region()+"-a", c.region()+"-b", c.region()+"-c")
	for _, i := range services {
		c.Apply(t, c.service(i))
	}
	return c
}

func (c *cluster) region() string { return fmt.Sprint("r", c.number) }

func (c *cluster) address(i int) string {
	return fmt.Sprintf("%d.%d.%d.%d", 11+c.number, i>>16, i>>8&255, i&255)
}

func (c *cluster) service(i int) rig.Service {
	s := service(i)
	s.Ingress = []string{c.address(i)}
	for pod := range 3 {
		s.Endpoints = append(s.Endpoints, fmt.Sprintf("10.%d.%d.%d", i>>16<<2|pod, i>>8&255, i&255))
	}
	return s
}

func service(i int) rig.Service {
	return rig.Service{Namespace: fmt.Sprint("ns-", i/100), Name: fmt.Sprint("svc-", i)}
}

func nameOf(s rig.Service, level string) string {
	return s.Name + "." + s.Namespace + ".global.svc." + level + zone
}

func (f *fleet) all() []int {
	all := make([]int, f.size)
	for i := range all {
		all[i] = i
	}
	return all
}

func (f *fleet) writeConfig(t *testing.T) {
	t.Helper()
	var contexts []rig.Context
	var text strings.Builder
	text.WriteString("clusters:\n")
	for _, c := range f.clusters {
		contexts = append(contexts, c.Context())
		fmt.Fprintf(&text, "- {name: %s, context: %[1]s, drained: %t}\n", c.Context().Name, c == f.drained)
	}
	rig.WriteFile(t, f.kubeconfig, rig.KubeconfigText(t, contexts...))
	rig.WriteFile(t, f.config, text.String())
}

// start runs a new feddns, with no checkpoint, until it has seen the whole fleet.
func (f *fleet) start(t *testing.T) {
	t.Helper()
	f.Server = rig.NewServer(t, "--zone-name", zone, "--config", f.config, "--kubeconfig", f.kubeconfig, "--state-dir", t.TempDir(), "--lame-duck=0s")
	f.Args = append(f.Args, f.flags...)
	f.Start(t)
	conn, err := dns.Dial("udp", f.DNS)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	f.conn = conn
	f.awaitLive(t)
	rig.Within(t, patience, "a whole zone", func() error { return rig.Answers(f.DNS, "nope."+zone, dns.TypeA, "NXDOMAIN") })
}

// awaitLive waits until this run of feddns has listed the first clusters.
func (f *fleet) awaitLive(t *testing.T) {
	t.Helper()
	for _, c := range f.clusters[:f.width] {
		rig.Within(t, patience, "a listing of "+c.Context().Name, func() error {
			if !rig.HasLine(f.Log(), "cluster is watched", "cluster="+c.Context().Name+"\n") {
				return fmt.Errorf("the log ends with %q", f.Log()[max(0, len(f.Log())-500):])
			}
			return nil
		})
	}
}

func (f *fleet) setDown(t *testing.T, i int, down bool) {
	c := f.clusters[i%f.width]
	s := c.service(i)
	s.Down, f.down[i] = down, down
	c.SetEndpoints(t, s)
}

// want returns the addresses that a service's global name should have, sorted.
func (f *fleet) want(i int) (addresses []string) {
	for _, c := range f.clusters {
		if _, has := slices.BinarySearch(c.has, i); has && c != f.drained && (!f.down[i] || c.number != i%f.width) {
			addresses = append(addresses, c.address(i))
		}
	}
	slices.Sort(addresses)
	return addresses
}

// ask returns the addresses at the end of a name's chain, or else the reply's code. It is "" while
// nothing listens.
func (f *fleet) ask(name string) []string {
	question := new(dns.Msg).SetQuestion(name, dns.TypeA)
	_ = f.conn.SetDeadline(time.Now().Add(5 * time.Second))
	for err := f.conn.WriteMsg(question); err == nil; {
		var reply *dns.Msg
		if reply, err = f.conn.ReadMsg(); err == nil && reply.Id == question.Id {
			if reply.Rcode != dns.RcodeSuccess {
				return []string{dns.RcodeToString[reply.Rcode]}
			}
			return rig.Addresses(reply)
		}
	}
	return []string{""}
}

// await asks, with that pause, until a service's answer is right.
func (f *fleet) await(t *testing.T, i int, pause time.Duration) {
	t.Helper()
	f.awaitAddresses(t, i, f.want(i), pause)
}

func (f *fleet) awaitAddresses(t *testing.T, i int, want []string, pause time.Duration) {
	t.Helper()
	name := nameOf(service(i), "")
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(pause) {
		if got := f.ask(name); slices.Equal(got, want) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("%s is %q, want %q", name, got, want)
		}
	}
}

// awaitAll asks for many services at once, so that asking is a small part of the wait.
func (f *fleet) awaitAll(t *testing.T, services []int) {
	t.Helper()
	for some := range slices.Chunk(services, 32) {
		for _, i := range f.wrongAmong(some) {
			f.await(t, i, 5*time.Millisecond)
		}
	}
}

// wrongAmong returns the services that have a wrong answer, or none.
func (f *fleet) wrongAmong(services []int) []int {
	_ = f.conn.SetDeadline(time.Now().Add(5 * time.Second))
	asked := map[string]int{}
	for _, i := range services {
		question := new(dns.Msg).SetQuestion(nameOf(service(i), ""), dns.TypeA)
		asked[question.Question[0].Name] = i
		_ = f.conn.WriteMsg(question)
	}
	for range services {
		reply, err := f.conn.ReadMsg()
		if err != nil {
			break
		}
		if i, found := asked[reply.Question[0].Name]; found && reply.Rcode == dns.RcodeSuccess && slices.Equal(rig.Addresses(reply), f.want(i)) {
			delete(asked, reply.Question[0].Name)
		}
	}
	return slices.Collect(maps.Values(asked))
}

// awaitRestored waits until each service has an answer, and fails if that is not the right one.
func (f *fleet) awaitRestored(t *testing.T, services []int) {
	t.Helper()
	for _, i := range services {
		rig.Eventually(t, "an answer", func() error {
			if !f.isRestored(t, i) {
				return fmt.Errorf("service %d has none", i)
			}
			return nil
		})
	}
}

func (f *fleet) isRestored(t *testing.T, i int) bool {
	t.Helper()
	got := f.ask(nameOf(service(i), ""))
	if slices.Equal(got, []string{""}) || slices.Equal(got, []string{"SERVFAIL"}) {
		return false
	}
	if want := f.want(i); !slices.Equal(got, want) {
		t.Fatalf("after a restart, service %d is %q, want %q", i, got, want)
	}
	return true
}

// checkAll asks for each service's global name, and for its name in one zone of the fleet, where it
// may run or not.
func (f *fleet) checkAll(t *testing.T) {
	t.Helper()
	f.awaitAll(t, f.all())
	for i := range f.size {
		c, want := f.clusters[i/7%len(f.clusters)], f.want(i)
		if slices.Contains(want, c.address(i)) {
			want = []string{c.address(i)}
		}
		name := nameOf(service(i), fmt.Sprintf("%s-%c.%[1]s.", c.region(), 'a'+i%3))
		if got := f.ask(name); !slices.Equal(got, want) {
			t.Fatalf("%s is %q, want %q", name, got, want)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

//go:build bench && linux

package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/miekg/dns"

	"feddns.io/feddns/test/rig"
)

const benchServices = 10_000

// knotOnOneCore returns a configuration that ends with the zone's entry.
func knotOnOneCore(addr, dir, file string) string {
	return fmt.Sprintf(`server:
  listen: 127.0.0.1@%s
  rundir: %[2]q
  udp-workers: 1
  tcp-workers: 1
  background-workers: 1
database:
  storage: %[2]q
zone:
  - domain: example.com
    file: %q
`, port(addr), dir, file)
}

func startPeer(t *testing.T, name, addr, tool string, args ...string) contender {
	t.Helper()
	c := contender{name: name, addr: addr, Process: rig.StartCommand(t, pinned(t, 0, rig.Tool(t, tool), args...))}
	rig.WaitAnswer(t, addr, "nope."+zone, dns.TypeA, "NXDOMAIN")
	return c
}

func startPeers(t *testing.T, records string) []contender {
	t.Helper()
	dir, err := os.MkdirTemp("", "peers") // t.TempDir can be too long for Knot's control socket.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	file := rig.WriteFile(t, filepath.Join(dir, "zone"), records)
	knot, nsd, core := rig.Addr(t), rig.Addr(t), rig.Addr(t)
	knotConfig := rig.WriteFile(t, filepath.Join(dir, "knot.conf"), knotOnOneCore(knot, dir, file))
	corefile := rig.WriteFile(t, filepath.Join(dir, "Corefile"), fmt.Sprintf(
		"example.com:%s {\nbind 127.0.0.1\nfile %s {\nreload 0\n}\nprometheus %s\n}\n", port(core), file, rig.Addr(t)))
	return []contender{
		startPeer(t, "Knot", knot, "knotd", "-c", knotConfig),
		startPeer(t, "NSD", nsd, "nsd", "-d", "-c", nsdConfig(t, dir, nsd, fmt.Sprintf("zone:\n name: example.com\n zonefile: %q\n", file))),
		startPeer(t, "CoreDNS", core, "coredns", "-conf", corefile),
	}
}

func TestBenchQueries(t *testing.T) {
	fleet := newFleet(t, benchServices, nil)
	feddns := startFeddns(t, "feddns", fleet.flags())
	all := append([]contender{feddns}, startPeers(t, zoneFile(t, feddns.addr, fleet.flags()))...)
	queries := fleet.mixedQueries(t)

	flatOut := load{queries: queries, brief: true}.race(t, "As fast as dnsperf goes:", all...)
	report(t, "CPU per query, over the better of Knot and NSD", flatOut["feddns"].cpu/min(flatOut["Knot"].cpu, flatOut["NSD"].cpu), 0.9)
	report(t, "CPU per query, over CoreDNS", flatOut["feddns"].cpu/flatOut["CoreDNS"].cpu, 1.0/6)

	paced := load{queries: queries, rate: 10_000, brief: true}.race(t, "At 10,000 queries a second:", all...)
	report(t, "CPU per query at that rate, over the better of Knot and NSD", paced["feddns"].cpu/min(paced["Knot"].cpu, paced["NSD"].cpu), 1)
}

// Each service has an exact alias and a wildcard beside it, so the two loads get answers of one size.
func TestBenchQueriesForWildcards(t *testing.T) {
	site := newSite(t)
	var services []rig.Service
	var exact, wildcard strings.Builder
	for i := range benchServices {
		domain := fmt.Sprintf("tenant-%d.%s", i, zone)
		services = append(services, rig.Service{Namespace: "apps", Name: fmt.Sprint("tenant-", i), Ingress: []string{usAddress},
			Annotations: map[string]string{"feddns.io/aliases": "www." + domain + ",*." + domain}})
		fmt.Fprintln(&exact, "www."+domain, "A")
		fmt.Fprintln(&wildcard, "any."+domain, "A")
	}
	site.WriteFile(t, "us-1", "tenants.yaml", services...)
	feddns := startFeddns(t, "feddns", site.flags("--allowed-domains", zone, "--name-levels=global", "--lame-duck=0s"))
	count, length := rounds()
	var outcomes [2][]outcome
	for range count {
		for i, queries := range []string{exact.String(), wildcard.String()} {
			file := rig.WriteFile(t, filepath.Join(t.TempDir(), "queries"), queries)
			outcomes[i] = append(outcomes[i], load{queries: file}.run(t, feddns, length))
		}
	}
	byName, byWildcard := summarize(outcomes[0]), summarize(outcomes[1])
	if t.Logf("exact    %v\nwildcard %v", byName, byWildcard); byName.missing+byWildcard.missing > 0 {
		t.Error("some names got no answer")
	}
	report(t, "CPU per query, a wildcard over an exact name", byWildcard.cpu/byName.cpu, 1.1)
}

// Every query is for a global name and carries a client subnet, whatever the policy.
func TestBenchRouting(t *testing.T) {
	config := "clusters:\n"
	for i, cluster := range []string{"us-a", "us-b", "eu-a", "eu-b"} {
		config += fmt.Sprintf("  - name: %s\n    client-cidrs:\n", cluster)
		for network := range 250 {
			config += fmt.Sprintf("      - 100.64.%d.%d/26\n", network, 64*i)
		}
	}
	config = rig.WriteFile(t, filepath.Join(t.TempDir(), "feddns.yaml"), config)
	var contenders []contender
	var queries string
	for _, policy := range []string{"all", "weighted", "nearest"} {
		fleet := newFleet(t, benchServices, map[string]string{"feddns.io/routing": policy})
		contenders = append(contenders, startFeddns(t, policy, fleet.flags("--config", config)))
		queries = fleet.queryFile(t, 0, "")
	}
	const subnet = "8:00011a0064406480" // 100.64.100.128/26
	cost := load{queries: queries, flags: []string{"-E", subnet}}.race(t, "By policy, with 1,000 client CIDRs:", contenders...)
	for _, policy := range []string{"weighted", "nearest"} {
		report(t, "CPU per query, "+policy+" over all", cost[policy].cpu/cost["all"].cpu, 1.2)
	}
}

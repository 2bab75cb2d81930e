// Package drain says what a cluster's drain does to the names, and waits until no provider leads
// to the cluster. Checker is the side of a running feddns, and Waiter that of the command.
package drain

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"feddns.io/feddns/internal/config"
	"feddns.io/feddns/internal/status/api"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

// Options are what a Checker reads.
type Options struct {
	Settings   *config.Config
	Map        *endpoints.Map
	Planner    *records.Planner
	Reconciler *records.Reconciler
	// LeaseUID is nil without a hub.
	LeaseUID func() string
}

// Checker reports on drains. It plans on its caller's goroutine, from snapshots, so no failover
// waits for it.
type Checker struct {
	Options
	readers map[string]*zoneReader
	// turn lets one report be made at a time, so that many callers cannot take every core.
	turn chan struct{}
}

// NewChecker reads no zone before a report asks for progress.
func NewChecker(options Options) *Checker {
	c := &Checker{Options: options, readers: map[string]*zoneReader{}, turn: make(chan struct{}, 1)}
	for _, provider := range options.Settings.RemoteProviders() {
		c.readers[provider] = newZoneReader(options.Settings, provider)
	}
	return c
}

// Run reads the zones that reports ask for, until ctx ends.
func (c *Checker) Run(ctx context.Context) {
	var reading sync.WaitGroup
	defer reading.Wait()
	for _, reader := range c.readers {
		reading.Go(func() { reader.run(ctx) })
	}
}

// Report says what the cluster's drain does, whether or not it is drained.
func (c *Checker) Report(ctx context.Context, cluster string, withProgress bool) (api.DrainReport, error) {
	select {
	case <-ctx.Done():
		return api.DrainReport{}, ctx.Err()
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	}
	fleet := c.Map.Fleet()
	report := c.identify(fleet, cluster)
	if report.CannotTell != "" {
		return report, nil
	}
	var check *progress
	if withProgress && !report.DrainedSince.IsZero() {
		check = c.newProgress(cluster, report.Now)
	}
	before, after := withDrain(fleet, cluster, time.Time{}), withDrain(fleet, cluster, report.Now)
	for _, service := range c.servicesIn(cluster) {
		if err := ctx.Err(); err != nil {
			return report, err
		}
		e := effect{
			cluster: cluster, service: service,
			before: c.Planner.Plan(service, before, report.Now), after: c.Planner.Plan(service, after, report.Now),
		}
		e.addTo(&report)
		if check != nil && len(report.Stranded) == 0 {
			check.add(e)
		}
	}
	if check != nil && len(report.Stranded) == 0 {
		report.Progress = &check.DrainProgress
	}
	return report, nil
}

// identify begins a report with who answers, and what it knows of the cluster.
func (c *Checker) identify(fleet *endpoints.Fleet, name string) api.DrainReport {
	report := api.DrainReport{
		Now: time.Now(), Cluster: name, Suffix: strings.TrimSuffix(c.Settings.Suffix, "."),
		Moves: []api.DrainEffect{}, Stranded: []api.DrainEffect{},
	}
	if c.LeaseUID != nil {
		report.HubNamespace, report.LeaseUID = c.Settings.HubNamespace, c.LeaseUID()
	}
	cluster := fleet.Cluster(name)
	if cluster != nil && !cluster.Drain.Lifted {
		report.DrainedSince = cluster.Drain.Since
	}
	switch {
	case fleet.Knowledge < endpoints.Lapsed:
		report.CannotTell = "it is still listing its clusters"
	case cluster == nil:
		report.NoSuchCluster, report.CannotTell = true, "it has no cluster of this name; feddns status lists those that it has"
	case !cluster.Known:
		report.CannotTell = "it has never listed this cluster, so it does not know its addresses"
	}
	return report
}

// servicesIn returns the services that the cluster has, and those that it had while their deletion is held.
func (c *Checker) servicesIn(cluster string) []endpoints.Service {
	services := c.Reconciler.Held()
	held := map[endpoints.Key]bool{}
	for _, service := range services {
		held[service.Key] = true
	}
	for _, key := range c.Map.KeysIn(cluster) {
		if !held[key] {
			service, _ := c.Map.Service(key)
			services = append(services, service)
		}
	}
	services = slices.DeleteFunc(services, func(s endpoints.Service) bool {
		return !slices.ContainsFunc(s.Sites, func(site *endpoints.Site) bool { return site.Cluster == cluster })
	})
	slices.SortFunc(services, func(a, b endpoints.Service) int { return a.Key.Compare(b.Key) })
	return services
}

// withDrain returns a copy of the fleet in which the cluster is drained since then, or for zero is not.
func withDrain(fleet *endpoints.Fleet, cluster string, since time.Time) *endpoints.Fleet {
	copied := *fleet
	copied.Clusters = slices.Clone(fleet.Clusters)
	copied.Cluster(cluster).DrainedSince = since
	return &copied
}

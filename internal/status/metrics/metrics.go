// Package metrics exports the state of the endpoint map and the reconciler to Prometheus. It
// reads them at each scrape, so a cluster that leaves takes its series along.
package metrics

import (
	"runtime"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"feddns.io/feddns/internal/status/api"
	"feddns.io/feddns/internal/status/explain"
	"feddns.io/feddns/internal/version"
	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/records"
)

// Collector is a prometheus.Collector.
type Collector struct {
	explain.Source
}

// Describe describes nothing, because series come and go with the clusters.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect reads the current state.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	g := gauges{out}
	g.set("build_info", "The running build.", 1, "version", version.String(), "goversion", runtime.Version())
	g.fleet(c.Map.Fleet())
	snapshot := c.Snapshot()
	g.steering(snapshot.Clusters().Clusters)
	g.conditions(snapshot.Affected())
	for state, n := range snapshot.HostsByState() {
		g.set("hosts", "The hosts among feddns_services, by state.", float64(n), "state", string(state))
	}
	for code, n := range snapshot.CountProblems() {
		g.set("problems", "Problems of clusters, services and providers, by code.", float64(n), "code", string(code))
	}
	g.summary(snapshot.Summary())
}

type gauges struct{ out chan<- prometheus.Metric }

func (g gauges) fleet(fleet *endpoints.Fleet) {
	g.set("clusters_mostly_silent", "1 while more than half of the clusters are silent, and none becomes lost.",
		bit(fleet.MostlySilent))
	for _, c := range fleet.Clusters {
		g.set("cluster_reachable", "1 while the cluster is listed and watched.", bit(c.Contact == endpoints.Live), "cluster", c.Name)
		g.set("cluster_lost", "1 from the end of the cluster's grace period until it is listed again.", bit(c.Lost()), "cluster", c.Name)
		g.set("cluster_drained", "1 while the whole cluster is drained.", bit(!c.DrainedSince.IsZero()), "cluster", c.Name)
		g.set("cluster_problems", "Problems of the cluster itself, such as broken files, forbidden kinds and bad node labels.", float64(len(c.Problems)), "cluster", c.Name)
		for _, state := range []endpoints.Contact{endpoints.Unseen, endpoints.Live, endpoints.Silent, endpoints.Refused} {
			g.set("cluster_state", "1 for the state of contact with the cluster: unseen, live, silent or refused.",
				bit(c.Contact == state), "cluster", c.Name, "state", string(state))
		}
	}
}

func (g gauges) steering(clusters []api.Cluster) {
	for _, c := range clusters {
		g.set("cluster_weak_names", "Services and hosts for which the cluster is below feddns.io/min-ready.", float64(c.Weak), "cluster", c.Name)
		g.set("cluster_share", "The mean of the cluster's shares in all names that answer, from 0 to 1.", c.Share, "cluster", c.Name)
		if !c.Drained {
			continue
		}
		g.set("cluster_drained_timestamp_seconds", "When the cluster was drained.", float64(c.DrainedSince.Unix()), "cluster", c.Name)
		if end := c.Drain.Until; !end.IsZero() {
			g.set("cluster_drain_end_timestamp_seconds", "When the cluster's drain ends by itself.", float64(end.Unix()), "cluster", c.Name)
		}
	}
}

// namesPerCondition bounds the series that carry a name, however many names there are.
const namesPerCondition = 5

func (g gauges) conditions(affected map[api.Condition][]endpoints.Key) {
	for _, condition := range api.Conditions() {
		keys := affected[condition]
		g.set("names", "Services and hosts for which a condition holds.", float64(len(keys)), "condition", string(condition))
		for _, key := range keys[:min(namesPerCondition, len(keys))] {
			g.set("name_condition", "1 for the worst five names of each condition.", 1,
				"condition", string(condition), "name", strings.ToValidUTF8(key.String(), "?"))
		}
	}
}

func (g gauges) summary(s records.Summary) {
	for state, n := range s.Services {
		g.set("services", "Services by state: healthy, degraded, all-down or unpublished.", float64(n), "state", string(state))
	}
	g.set("services_with_problems", "Services with a bad annotation, a conflict, a failing lookup or a skipped name.",
		float64(s.WithProblems))
	g.set("held_deletions", "Services whose deletion the brake holds.", float64(s.HeldDeletions))
	g.out <- prometheus.MustNewConstMetric(
		prometheus.NewDesc("feddns_failovers_total", "Changes in which clusters serve a service.", nil, nil),
		prometheus.CounterValue, float64(s.Failovers))
	for _, p := range s.Providers {
		lag := 0.0
		if !p.Waiting.IsZero() {
			lag = time.Since(p.Waiting).Seconds()
		}
		g.set("provider_healthy", "0 while the provider cannot work at all.", bit(p.Fault == ""), "provider", p.Name)
		g.set("provider_lag_seconds", "Age of the oldest change that the provider has not published.", lag, "provider", p.Name)
		g.set("pending_services", "Services with a change that the provider has not published.", float64(p.Pending), "provider", p.Name)
		g.set("failed_services", "Services that the provider failed to publish, and retries.", float64(p.Failed), "provider", p.Name)
		g.set("degraded_services", "Services that the provider publishes in part, or without their policy.",
			float64(p.Degraded), "provider", p.Name)
	}
}

// set sends one sample. labels alternate between name and value.
func (g gauges) set(name, help string, value float64, labels ...string) {
	constant := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		constant[labels[i]] = labels[i+1]
	}
	g.out <- prometheus.MustNewConstMetric(prometheus.NewDesc("feddns_"+name, help, nil, constant), prometheus.GaugeValue, value)
}

func bit(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// PublishDuration registers the histogram of how long changes take, and returns its observer.
func PublishDuration(registerer prometheus.Registerer, providers []string) func(provider string, took time.Duration) {
	histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "feddns_publish_duration_seconds",
		Help:    "Time from a change being seen to its being published.",
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .1, .25, .5, 1, 2.5, 5, 10, 30, 60, 300},
	}, []string{"provider"})
	registerer.MustRegister(histogram)
	for _, provider := range providers {
		histogram.WithLabelValues(provider)
	}
	return func(provider string, took time.Duration) { histogram.WithLabelValues(provider).Observe(took.Seconds()) }
}

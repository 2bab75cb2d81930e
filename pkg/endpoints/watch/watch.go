// Package watch keeps one Kubernetes cluster's entries in an endpoint map up to date. It only lists
// and watches; Options.Rules names the resources.
package watch

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/endpoints/internal/kind"
)

// Options configure Cluster.
type Options struct {
	// Name is the cluster's name in Map, where it must be registered.
	Name string
	Map  *endpoints.Map
	// Config is called for each new connection, so that renewed credentials take effect.
	Config func() (*rest.Config, error)
	// Selector picks the objects to publish.
	Selector labels.Selector
	// Sources are the kinds to publish: any of service, ingress, gateway and serviceexport. None means service.
	Sources []string
	// ExternalDNSAnnotations has external-dns's hostname, target and ttl count where ours are absent.
	ExternalDNSAnnotations bool
	// Namespaces, if any, are the only ones that are watched, each by itself. One that is forbidden is
	// held as last seen, and the others go on.
	Namespaces []string
	// SkipNodes is for a cluster whose registration gives its region and zones.
	SkipNodes bool
}

// Rules returns the rights that Cluster needs with these options. The zero Options give those of a
// default installation. With Namespaces, a Role in each may grant all but the rule for nodes, which
// then stands alone.
func (o Options) Rules() []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, resource := range o.resources() {
		rule := rbacv1.PolicyRule{APIGroups: []string{resource.Group}, Resources: []string{resource.Plural}, Verbs: []string{"list", "watch"}}
		switch i := slices.IndexFunc(rules, func(other rbacv1.PolicyRule) bool { return other.APIGroups[0] == resource.Group }); {
		case len(o.Namespaces) > 0 && resource.ClusterScoped:
			if resource.PerNamespace() {
				rule.Verbs[0] = "get"
			}
			rules = append(rules, rule)
		case i < 0:
			rules = append(rules, rule)
		default:
			rules[i].Resources = append(rules[i].Resources, resource.Plural)
		}
	}
	return rules
}

// ResourcesOf returns where a cluster may serve one of the kinds that Cluster reads, best first.
func (o Options) ResourcesOf(kind string) (found []schema.GroupVersionResource) {
	for _, r := range o.resources() {
		for _, version := range r.Versions() {
			if r.Kind == kind {
				found = append(found, schema.GroupVersionResource{Group: r.Group, Version: version, Resource: r.Plural})
			}
		}
	}
	return found
}

func (o Options) resources() []*kind.Resource {
	table := kind.Table(kind.Options{Sources: o.Sources, Selector: o.Selector, ExternalDNS: o.ExternalDNSAnnotations})
	return slices.DeleteFunc(table, func(resource *kind.Resource) bool { return resource.FilesOnly || o.SkipNodes && isNodes(resource) })
}

func isNodes(resource *kind.Resource) bool { return resource.Kind == "Node" }

// Cluster watches until ctx ends, and leaves no goroutine or connection behind, except for a
// credential plugin that never ends. After a fault it tells the map, connects afresh and lists
// again; meanwhile the map keeps what it last knew.
func Cluster(ctx context.Context, options Options) {
	options.Namespaces = slices.Compact(slices.Sorted(slices.Values(options.Namespaces)))
	c := &cluster{options: options, resources: options.resources(), storing: map[*kind.Resource]*sync.Mutex{}}
	for _, resource := range c.resources {
		c.storing[resource] = &sync.Mutex{}
	}
	c.mirror = kind.NewMirror(options.Name, options.Map, c.resources)
	if len(options.Namespaces) > 0 {
		c.mirror.Confine(options.Namespaces)
	} else {
		c.mirror.AssumeHostsUnchanged()
	}
	backoff := newBackoff()
	for {
		s := session{cluster: c}
		err := s.run(ctx)
		if ctx.Err() != nil {
			return
		}
		c.report(err)
		// Only a cluster that answers, but cannot be listed, needs to be spared.
		if s.published || !s.answered || errors.Is(err, errNoAnswer) {
			backoff = newBackoff()
		}
		if !sleep(ctx, backoff.Step()) {
			return
		}
	}
}

// cluster is what outlasts a session. The mirror does, so that a resource which the next session
// cannot list is held.
type cluster struct {
	options     Options
	resources   []*kind.Resource
	mirror      *kind.Mirror
	credentials credentials
	// storing lets one of a resource's feeds at a time write to the mirror.
	storing map[*kind.Resource]*sync.Mutex
	// checked is the index of the namespace in which the last check was allowed.
	checked int
}

func (c *cluster) report(err error) {
	if detail, ours := diagnose(err); ours {
		c.options.Map.SetRefused(c.options.Name, detail)
	} else {
		c.options.Map.SetSilent(c.options.Name, detail)
	}
}

func newBackoff() wait.Backoff {
	return wait.Backoff{Duration: time.Second, Factor: 2, Cap: 8 * time.Second, Steps: math.MaxInt}
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

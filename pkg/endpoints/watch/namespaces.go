package watch

import (
	"context"
	"encoding/json"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// newFeeds returns a feed for each resource or, with Options.Namespaces, for each in each namespace.
func (s *session) newFeeds() (feeds []*feed) {
	type place struct{ kind, namespace string }
	byPlace := map[place]*feed{}
	for _, resource := range s.resources {
		namespaces := s.options.Namespaces
		if len(namespaces) == 0 || !resource.PerNamespace() {
			namespaces = []string{metav1.NamespaceAll}
		}
		for _, namespace := range namespaces {
			f := &feed{session: s, resource: resource, namespace: namespace, watching: newMilestone(), tried: newMilestone()}
			feeds, byPlace[place{resource.Kind, namespace}] = append(feeds, f), f
		}
	}
	// A Service without its slices looks down, as does a route without its Services. This order also
	// gives a namespace with no rights one problem, and one request that is repeated.
	for _, f := range feeds {
		switch {
		case f.namespace == "" || f.resource.Kind == "EndpointSlice":
		case f.resource.Kind == "Service":
			f.needs = byPlace[place{"EndpointSlice", f.namespace}]
		default:
			f.needs = byPlace[place{"Service", f.namespace}]
		}
	}
	return feeds
}

// awaitNeeds returns false if ctx ends first. The cluster does not wait for a feed whose needs are refused.
func (f *feed) awaitNeeds(ctx context.Context) bool {
	if f.needs == nil {
		return true
	}
	if !f.needs.tried.wait(ctx) {
		return false
	}
	if !f.needs.watching.isReached() {
		f.report()
		f.tried.reach()
	}
	return f.needs.watching.wait(ctx)
}

func (f *feed) readsOwnNamespace() bool { return f.namespace != "" && f.resource.ClusterScoped }

// getOwnNamespace stands in for a listing, which no Role can grant.
func (f *feed) getOwnNamespace(ctx context.Context) (page, error) {
	body, err := f.session.get("/api/v1/namespaces", f.namespace).SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx).Raw()
	if err != nil {
		return page{}, err
	}
	list := &metav1.PartialObjectMetadataList{Items: make([]metav1.PartialObjectMetadata, 1)}
	if err := json.Unmarshal(body, &list.Items[0]); err != nil {
		return page{}, err
	}
	return f.pageOf(list)
}

// milestone is something that happens once, and that others wait for.
type milestone struct {
	reached chan struct{}
	reach   func()
}

func newMilestone() milestone {
	reached := make(chan struct{})
	return milestone{reached, sync.OnceFunc(func() { close(reached) })}
}

func (m milestone) isReached() bool {
	select {
	case <-m.reached:
		return true
	default:
		return false
	}
}

// wait returns false if ctx ends first.
func (m milestone) wait(ctx context.Context) bool {
	select {
	case <-m.reached:
		return true
	case <-ctx.Done():
		return false
	}
}

package watch

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"feddns.io/feddns/pkg/endpoints/internal/kind"
)

// store is a cache.ReflectorStore that puts a feed's objects into the mirror. The reflector has
// checked their type.
type store struct{ *feed }

// listItem carries a digest through the reflector, which calls none of its methods.
type listItem struct {
	runtime.Object
	change kind.Change
}

func (f *feed) id(object any) kind.ID {
	return kind.ID{Resource: f.resource, Key: kind.KeyOf(object.(metav1.Object))}
}

func (f *feed) digest(object any) kind.Change {
	return kind.Change{ID: f.id(object), Digest: f.resource.Digest(object.(metav1.Object), f.session.options.Name)}
}

// lock returns the function that unlocks.
func (s store) lock() func() {
	storing := s.session.storing[s.resource]
	storing.Lock()
	return storing.Unlock
}

func (s store) Add(object any) error {
	return s.apply(s.digest(object))
}

func (s store) Update(object any) error { return s.Add(object) }

func (s store) Delete(object any) error {
	return s.apply(kind.Change{ID: s.id(object)})
}

func (s store) apply(change kind.Change) error {
	defer s.lock()()
	s.session.mirror.Apply(change)
	return nil
}

// takePage gives the mirror a page of a listing that has nothing to replace, and else returns the page.
func (s store) takePage(ctx context.Context, first bool, changes []kind.Change) ([]kind.Change, error) {
	defer s.lock()()
	// The reflector does not wait for a listing that it gives up, so a later one may have begun.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if first {
		// The map hears of nothing until a required resource is listed, so it cannot see half of this.
		s.byPage = s.resource.Required && s.namespace == "" && !s.tried.isReached() && s.session.mirror.IsEmpty(s.resource)
	}
	if !s.byPage {
		return changes, nil
	}
	s.session.mirror.Apply(changes...)
	return nil, nil
}

// Replace deletes what the listing lacks, which covers deletions that the watch missed.
func (s store) Replace(items []any, _ string) error {
	defer s.lock()()
	if s.byPage {
		s.byPage = false
		s.session.mirror.MarkListed(s.resource, s.namespace)
		return nil
	}
	listing := make([]kind.Change, len(items))
	for i, item := range items {
		listing[i] = item.(*listItem).change
	}
	s.session.mirror.ReplaceIn(s.resource, s.namespace, listing)
	return nil
}

func (store) Resync() error { return nil }

package watch

import (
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

func (s store) Add(object any) error {
	return s.apply(s.digest(object))
}

func (s store) Update(object any) error { return s.Add(object) }

func (s store) Delete(object any) error {
	return s.apply(kind.Change{ID: s.id(object)})
}

func (s store) apply(change kind.Change) error {
	s.storing.Lock()
	defer s.storing.Unlock()
	s.session.mirror.Apply(change)
	return nil
}

// Replace deletes what the listing lacks, which covers deletions that the watch missed.
func (s store) Replace(items []any, _ string) error {
	if s.byPage {
		s.byPage = false
		s.session.mirror.MarkListed(s.resource, s.namespace)
		return nil
	}
	listing := make([]kind.Change, len(items))
	for i, item := range items {
		listing[i] = item.(*listItem).change
	}
	s.storing.Lock()
	defer s.storing.Unlock()
	s.session.mirror.ReplaceIn(s.resource, s.namespace, listing)
	return nil
}

func (store) Resync() error { return nil }

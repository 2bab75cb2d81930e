package watch

import (
	"context"
	"errors"
	"sync"
	"testing"

	"feddns.io/feddns/pkg/endpoints/internal/kind"
)

// Replace reads no items while the mirror takes pages, so a page that it misses must fail the listing.
func TestAPageThatTheMirrorMissesFailsTheListing(t *testing.T) {
	resource := &kind.Resource{}
	s := &session{cluster: &cluster{storing: map[*kind.Resource]*sync.Mutex{resource: {}}}}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := store{&feed{session: s, resource: resource, byPage: true}}.takePage(ctx, false, make([]kind.Change, 1))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
}

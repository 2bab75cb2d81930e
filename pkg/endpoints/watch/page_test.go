package watch_test

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/rest"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/test/rig"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAFirstListingThatBreaksOffLeavesNothingBehind(t *testing.T) {
	for name, spoil := range map[string]func([]byte) []byte{
		"cut short":    func(page []byte) []byte { return page[:len(page)/2] },
		"only a start": func(page []byte) []byte { return page[:4] },
		"another kind": func(page []byte) []byte { return bytes.Replace(page, []byte("ServiceList"), []byte("ServiceLost"), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster, services := rig.Simulate(t, "c1"), rig.ManyServices(600, 1)
			cluster.Apply(t, services...)
			var spoiled atomic.Bool
			context := cluster.Context()
			config := &rest.Config{Host: "https://" + context.Addr, BearerToken: context.Token, TLSClientConfig: rest.TLSClientConfig{CAData: context.CA}}
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return roundTripper(func(r *http.Request) (*http.Response, error) {
					response, err := next.RoundTrip(r)
					if err != nil || !strings.HasSuffix(r.URL.Path, "/services") || r.URL.Query().Get("continue") == "" || spoiled.Swap(true) {
						return response, err
					}
					defer func(body io.Closer) { _ = body.Close() }(response.Body)
					// This one was on the first page.
					cluster.Delete(t, services[0])
					page, err := io.ReadAll(response.Body)
					response.Body = io.NopCloser(bytes.NewReader(spoil(page)))
					return response, err
				})
			})
			m, stop := startWith(config, "feddns.io/publish=true")
			defer stop()
			waitContact(t, m, endpoints.Live, "")
			keys := m.Keys()
			if len(keys) != 599 || slices.Contains(keys, endpoints.Key{Namespace: services[0].Namespace, Name: services[0].Name}) {
				t.Errorf("there are %d services, want all but the first of 600", len(keys))
			}
		})
	}
}

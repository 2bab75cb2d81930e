package watch_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"feddns.io/feddns/pkg/endpoints"
	"feddns.io/feddns/pkg/endpoints/watch"
	"feddns.io/feddns/test/rig"
)

var fleet = &rig.Fleet{Names: []string{"c1"}, Flags: []string{"--enable-priority-and-fairness=true"}}

func TestMain(m *testing.M) {
	defer fleet.Stop()
	m.Run()
}

// start watches a cluster until the function that it returns is called.
func start(config *rest.Config) (*endpoints.Map, func()) { return startWith(config, "") }

func startWith(config *rest.Config, selector string) (*endpoints.Map, func()) {
	selected, _ := labels.Parse(selector)
	m := endpoints.New(endpoints.Options{})
	m.SetClusters([]endpoints.Registration{{Name: "c1"}}, true)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		watch.Cluster(ctx, watch.Options{Name: "c1", Map: m, Selector: selected, Config: func() (*rest.Config, error) { return config, nil }})
	}()
	return m, func() { cancel(); <-done }
}

func waitContact(t *testing.T, m *endpoints.Map, want endpoints.Contact, detail string) {
	t.Helper()
	rig.Eventually(t, "the cluster is "+string(want), func() error {
		if c := m.Fleet().Cluster("c1"); c.Contact != want || !strings.Contains(c.Detail, detail) {
			return fmt.Errorf("it is %s: %s", c.Contact, c.Detail)
		}
		return nil
	})
}

func TestAgainstARealAPIServer(t *testing.T) {
	cluster := fleet.Cluster(t, "c1")

	t.Run("a deletion missed in an outage is caught, and nothing leaks", func(t *testing.T) {
		service := rig.Service{Namespace: "shop", Name: "web", Ingress: []string{"127.0.0.1"}}
		cluster.Apply(t, service)
		proxy := rig.StartProxy(t, cluster.Addr)
		config := rest.CopyConfig(cluster.Config)
		config.Host = "https://" + proxy.Addr
		defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("net.(*TCPListener).Accept"))

		m, stop := start(config)
		defer stop()
		sites := func() int {
			s, _ := m.Service(endpoints.Key{Namespace: "shop", Name: "web"})
			return len(s.Sites)
		}
		waitContact(t, m, endpoints.Live, "")
		proxy.Refuse()
		waitContact(t, m, endpoints.Silent, "")
		cluster.Delete(t, service)
		if sites() != 1 {
			t.Fatal("a silent cluster's service is not held")
		}
		proxy.Resume()
		waitContact(t, m, endpoints.Live, "")
		if sites() != 0 {
			t.Fatal("the service outlives its deletion")
		}
		stop()
		rig.Eventually(t, "every connection is closed", func() error {
			if proxy.Connections() > 0 {
				return errors.New("one is open")
			}
			return nil
		})
	})

	for detail, spoil := range map[string]func(*rest.Config){
		"401":                          func(c *rest.Config) { c.BearerToken, c.CertData, c.KeyData = "wrong", nil, nil },
		"certificate authority":        func(c *rest.Config) { c.ServerName = "other.example" },
		"not allowed to list services": func(c *rest.Config) { c.Impersonate.UserName = "nobody" },
		"kubeconfig cannot be used":    func(c *rest.Config) { c.CAData, c.CAFile = nil, "missing.pem" },
	} {
		t.Run("our fault: "+detail, func(t *testing.T) {
			config := rest.CopyConfig(cluster.Config)
			spoil(config)
			m, stop := start(config)
			defer stop()
			waitContact(t, m, endpoints.Refused, detail)
		})
	}
}

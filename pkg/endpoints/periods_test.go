package endpoints_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"feddns.io/feddns/pkg/endpoints"
)

// fleetWith starts a map with a cluster that is read for each of good, and one that is not for each of bad.
func fleetWith(t *testing.T, registry string, good, bad []string) *endpoints.Map {
	t.Helper()
	m := endpoints.New(endpoints.Options{GracePeriod: time.Minute})
	go m.Run(t.Context())
	var registrations []endpoints.Registration
	for _, name := range slices.Concat(good, bad) {
		registrations = append(registrations, endpoints.Registration{Name: name, Remote: true, Registry: registry})
	}
	m.SetClusters(registrations, true)
	for _, name := range good {
		m.SetListing(name, endpoints.Listing{})
	}
	return m
}

func TestHowLongARefusedClusterDelaysStartUp(t *testing.T) {
	for name, c := range map[string]struct {
		registry string
		bad      []string
		want     endpoints.Knowledge
	}{
		"the operator's own":     {"", []string{"x"}, endpoints.Waiting},
		"one of another tool's":  {"argocd", []string{"x"}, endpoints.Lapsed},
		"most of another tool's": {"argocd", []string{"x", "y"}, endpoints.Waiting},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := fleetWith(t, c.registry, []string{"eu"}, c.bad)
			for _, bad := range c.bad {
				m.SetRefused(bad, "401")
			}
			for _, want := range []endpoints.Knowledge{endpoints.Waiting, c.want} {
				if time.Sleep(40 * time.Second); m.Fleet().Knowledge != want {
					t.Errorf("%s: the knowledge is %d, want %d", name, m.Fleet().Knowledge, want)
				}
			}
		})
	}
}

func TestARegistrationThatNeverWorkedChangesNoFailover(t *testing.T) {
	for name, c := range map[string]struct {
		fail         func(m *endpoints.Map, cluster, detail string)
		good, silent []string
		wantLost     bool
	}{
		"an unreachable one makes no silent majority": {(*endpoints.Map).SetSilent, []string{"eu", "us"}, []string{"eu"}, true},
		"a refused one hides none":                    {(*endpoints.Map).SetRefused, []string{"eu", "us", "asia"}, []string{"eu", "us"}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			m := fleetWith(t, "cluster-api", c.good, []string{"x"})
			c.fail(m, "x", "it never worked")
			time.Sleep(2 * time.Minute)
			for _, cluster := range c.silent {
				m.SetSilent(cluster, "no answer")
			}
			if time.Sleep(2 * time.Minute); m.Fleet().Cluster("eu").Lost() != c.wantLost {
				t.Errorf("%s: %+v", name, m.Fleet())
			}
		})
	}
}

func TestStartUpLastsWhileLargeListingsKeepComing(t *testing.T) {
	for name, c := range map[string]struct {
		// A page comes every half second, until the last.
		page       int
		last, want time.Duration
	}{
		"a wide fleet":              {20_000, 20 * time.Second, 21 * time.Second},
		"a listing with no end":     {20_000, time.Hour, time.Minute},
		"one slow cluster":          {500, time.Minute, 5250 * time.Millisecond},
		"a wide fleet that is done": {20_000, 2 * time.Second, 5 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			began, m := time.Now(), fleetWith(t, "", []string{"eu"}, []string{"unseen"})
			for m.Fleet().Knowledge == endpoints.Starting {
				time.Sleep(time.Millisecond)
				if since := time.Since(began); since%(500*time.Millisecond) == 0 && since <= c.last {
					m.NoteProgress(c.page)
				}
				synctest.Wait()
			}
			if got := time.Since(began); (got - c.want).Abs() > 30*time.Millisecond {
				t.Errorf("%s: start-up lasts %s, want %s", name, got, c.want)
			}
		})
	}
}

package endpoints

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"feddns.io/feddns/pkg/internal/dnsname"
	"feddns.io/feddns/pkg/problem"
)

// Fleet is a snapshot of the clusters and their topology. It is never changed.
type Fleet struct {
	// Clusters are sorted by name.
	Clusters []Cluster
	// Places are all regions and zones, sorted, with those that left less than a day ago.
	Places []Place
	// UnknownDrains are the drained names that match no cluster, sorted.
	UnknownDrains []string
	// MostlySilent says that more than half of the clusters are silent, so no more become lost.
	// Local clusters do not count.
	MostlySilent bool
	Knowledge    Knowledge
	// Restored says that the map began from a checkpoint.
	Restored bool
	Changed  time.Time
}

// Cluster returns the named cluster, or nil.
func (f *Fleet) Cluster(name string) *Cluster {
	i, found := slices.BinarySearchFunc(f.Clusters, name, func(c Cluster, name string) int {
		return cmp.Compare(c.Name, name)
	})
	if !found {
		return nil
	}
	return &f.Clusters[i]
}

// Knowledge says how much of the fleet the map has seen since it started.
type Knowledge uint8

const (
	// Starting lasts until every cluster is listed and first lookups and probes are in, or about 5 s.
	Starting Knowledge = iota
	// Waiting means that a cluster, or the list of clusters, is unseen and its grace period runs.
	Waiting
	// Lapsed means that something is still unseen, and its grace period is over.
	Lapsed
	// Complete means that everything was seen, or a checkpoint stands in for it. It is final.
	Complete
)

// Place is a region, or with Zone a zone in it. Both are DNS labels.
type Place struct {
	Region string `json:"region,omitempty"`
	Zone   string `json:"zone,omitempty"`
}

// PlaceLabel turns a region's or zone's name into its DNS label. An empty name stays empty.
func PlaceLabel(name string) (string, error) {
	label := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(strings.TrimSpace(name)))
	if label != "" && !dnsname.IsHostLabel(label) {
		return "", fmt.Errorf("%q cannot be part of a DNS name: use up to 63 letters, digits and inner hyphens", name)
	}
	return label, nil
}

// Compare orders places by region, then zone.
func (p Place) Compare(other Place) int {
	return cmp.Or(cmp.Compare(p.Region, other.Region), cmp.Compare(p.Zone, other.Zone))
}

// Location is in degrees north and east.
type Location struct {
	Latitude  float64 `json:"latitude"`
	Longitude float64 `json:"longitude"`
}

// Registration is what the operator says about a cluster.
type Registration struct {
	Name string `json:"name"`
	// Region and Zones, where set, override what the cluster's nodes say.
	Region string            `json:"region,omitempty"`
	Zones  []string          `json:"zones,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Namespaces, where set, are the only ones that the cluster may speak for.
	Namespaces  []string       `json:"namespaces,omitempty"`
	ClientCIDRs []netip.Prefix `json:"clientCIDRs,omitempty"`
	// Location, where set, is that of the cluster's region.
	Location *Location `json:"location,omitempty"`
	Drained  bool      `json:"drained,omitempty"`
	// Remote says that the registration comes from a registry that may be out of reach at
	// start-up. A checkpoint's copy of it holds until that registry is read.
	Remote bool `json:"remote,omitempty"`
	// Registry names that registry, where there are several. The first has no name. A cluster of
	// another that refuses us, and has never been read, delays start-up only for its grace period.
	Registry string `json:"registry,omitempty"`
	// Local says that the cluster is read from this machine, as a manifest folder is. Contact with
	// it says nothing about the network.
	Local bool `json:"local,omitempty"`
}

// Contact is the state of our connection to a cluster.
type Contact string

// The states of contact. In all but Live, the cluster's last known services are held.
const (
	Unseen  Contact = "unseen"
	Live    Contact = "live"
	Silent  Contact = "silent"
	Refused Contact = "refused" // it answers, and our credentials are at fault
)

// Cluster is a member of the fleet.
type Cluster struct {
	Registration
	// Places are its regions and zones, sorted.
	Places  []Place
	Contact Contact
	// Known says that a whole listing of it, or a checkpoint of one, is in the map.
	Known bool
	// Since is when Contact last changed, and Detail why it is not Live.
	Since  time.Time
	Detail string
	// LostSince is when its grace period ran out, or zero. Only a new listing clears it.
	LostSince time.Time
	// DrainedSince is when its registration or SetDrains took it out of DNS, or zero.
	DrainedSince time.Time
	// Drain is what ReplaceDrains holds against it, until that ends. Its Until is zero while the
	// registration drains the cluster too.
	Drain ClusterDrain
	// UndrainedAt is when its last drain ended, or zero.
	UndrainedAt time.Time
	// Findings say what is wrong with its own data, as opposed to its services'. Problems are their texts.
	Findings []problem.Problem
	Problems []string
}

// Lost reports whether the cluster stayed silent past its grace period.
func (c *Cluster) Lost() bool { return !c.LostSince.IsZero() }

// placesOf lays a registration over the places of a cluster's nodes.
func placesOf(r Registration, nodes []Place) []Place {
	var places []Place
	add := func(region, zone string) {
		if region = cmp.Or(r.Region, region); region != "" {
			places = append(places, Place{Region: region}, Place{Region: region, Zone: zone})
		}
	}
	for _, node := range append([]Place{{}}, nodes...) {
		if len(r.Zones) == 0 {
			add(node.Region, node.Zone)
		}
		for _, zone := range r.Zones {
			add(node.Region, zone)
		}
	}
	slices.SortFunc(places, Place.Compare)
	return slices.Compact(places)
}

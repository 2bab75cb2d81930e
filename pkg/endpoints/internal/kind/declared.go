package kind

import (
	"reflect"
	"slices"
	"time"

	"feddns.io/feddns/pkg/endpoints"
)

// declared is a Service's presence before its endpoints are added. It lives beside the map's
// copy, for every Service of every cluster, so it leaves out the fields that most do not use.
type declared struct {
	// createdAt is in Unix seconds, which is all that Kubernetes gives.
	createdAt int64
	ips       endpointList
	hostnames hostnameList
	ports     portList
	direct    bool
	settings  *endpoints.Settings
	// rest holds all other fields, and is nil if they are zero.
	rest *endpoints.Presence
}

func declare(p endpoints.Presence) *declared {
	ips := make([]endpoint, 0, 4)
	for _, ip := range p.Targets.IPs {
		ips = append(ips, endpoint{address: ip})
	}
	d := &declared{
		createdAt: p.Created.Unix(), ips: packEndpoints(ips), hostnames: packHostnames(p.Targets.Hostnames),
		ports: packPorts(p.Ports), direct: p.Direct, settings: p.Settings,
	}
	if p.Created.Nanosecond() == 0 {
		p.Created = time.Time{}
	}
	p.Targets, p.Ports, p.Direct, p.Settings = endpoints.Targets{}, nil, false, nil
	if !reflect.ValueOf(&p).Elem().IsZero() {
		d.rest = new(p)
	}
	return d
}

func (d *declared) created() time.Time {
	if d.rest != nil && !d.rest.Created.IsZero() {
		return d.rest.Created
	}
	return time.Unix(d.createdAt, 0).UTC()
}

func (d *declared) presence() (p endpoints.Presence) {
	if d.rest != nil {
		p = *d.rest
	}
	p.Created, p.Ports, p.Direct, p.Settings = d.created(), slices.Collect(d.ports.all), d.direct, d.settings
	p.Targets.Hostnames = d.hostnames.unpack()
	for e := range d.ips.all {
		p.Targets.IPs = append(p.Targets.IPs, e.address)
	}
	return p
}

package endpoints

import (
	"net/netip"
	"reflect"
	"slices"
	"time"
	"unique"

	"feddns.io/feddns/pkg/endpoints/internal/intern"
)

// storedSite is a Site as the map keeps it. Most take an eighth of the memory, and none of their own
// outside the service's list.
type storedSite struct {
	cluster unique.Handle[string]
	// created is in Unix seconds, which is all that Kubernetes gives.
	created  int64
	since    time.Time
	ports    intern.List[Port]
	settings *Settings
	// extra is nil if its fields are zero.
	extra     *extraFields
	endpoints Count
	// ipv4 is the only one of its IPs, if it has flagIPv4.
	ipv4   [4]byte
	health Health
	flags  siteFlags
}

type siteFlags uint8

const (
	flagDirect siteFlags = 1 << iota
	flagLost
	flagFailed
	flagIPv4
	// flagVerbatim says that the site's addresses are its IPs, and that it knows nothing more of them.
	flagVerbatim
)

func flagIf(set bool, flag siteFlags) siteFlags {
	if set {
		return flag
	}
	return 0
}

func (p *storedSite) has(flag siteFlags) bool { return p.flags&flag != 0 }

type extraFields struct {
	// whole, if set, stands for all fields but the cluster.
	whole     *Site
	origin    string
	ips       []netip.Addr
	hostnames []string
	addresses []Address
	recovered time.Time
	past      *Past
}

// siteBuffer lets one allocation hold an unpacked site.
type siteBuffer struct {
	site     Site
	presence Presence
	ports    [1]Port
	ip       [1]netip.Addr
	address  [1]Address
}

func keepWhole(s *Site) storedSite {
	return storedSite{cluster: unique.Make(s.Cluster), extra: &extraFields{whole: s}}
}

// pack returns the smallest form of a site. A field that it does not know of keeps the site whole.
func pack(s *Site) storedSite {
	site, presence := *s, *s.Presence
	created := take(&presence.Created)
	if take(&site.given) != take(&site.Presence) || created.Nanosecond() != 0 || created.Location() != time.UTC {
		return keepWhole(s)
	}
	ports := take(&presence.Ports)
	packed := storedSite{
		cluster: unique.Make(take(&site.Cluster)), created: created.Unix(), since: take(&site.Since),
		settings: take(&presence.Settings), endpoints: take(&presence.Endpoints), health: take(&presence.Health),
		flags: flagIf(take(&presence.Direct), flagDirect) | flagIf(take(&site.Lost), flagLost) | flagIf(take(&site.Failed), flagFailed),
	}
	extra := extraFields{
		origin: take(&presence.Origin), ips: take(&presence.Targets.IPs), hostnames: take(&presence.Targets.Hostnames),
		addresses: take(&site.Addresses), recovered: take(&site.Recovered), past: take(&site.Past),
	}
	if !isZero(&site) || !isZero(&presence) {
		return keepWhole(s)
	}
	packed.ports = intern.ListOf(ports)
	if slices.EqualFunc(extra.addresses, extra.ips, func(a Address, ip netip.Addr) bool { return a == Address{IP: ip} }) {
		packed.flags, extra.addresses = packed.flags|flagVerbatim, nil
	}
	if len(extra.ips) == 1 && extra.ips[0].Is4() {
		packed.flags, packed.ipv4, extra.ips = packed.flags|flagIPv4, extra.ips[0].As4(), nil
	}
	if !isZero(&extra) {
		packed.extra = new(extra)
	}
	return packed
}

// take returns a field's value, and clears the field.
func take[T any](field *T) (value T) {
	value, *field = *field, value
	return value
}

func isZero[T any](value *T) bool { return reflect.ValueOf(value).Elem().IsZero() }

func (p *storedSite) clusterName() string { return p.cluster.Value() }

func (p *storedSite) whole() *Site {
	if p.extra == nil {
		return nil
	}
	return p.extra.whole
}

func (p *storedSite) equal(other storedSite) bool {
	rest := *p
	return reflect.DeepEqual(take(&rest.extra), take(&other.extra)) && reflect.DeepEqual(take(&rest.settings), take(&other.settings)) && rest == other
}

// unpack may overwrite the buffer, and return a part of it. With nil it makes its own.
func (p *storedSite) unpack(b *siteBuffer) *Site {
	if whole := p.whole(); whole != nil {
		return whole
	}
	if b == nil {
		b = new(siteBuffer)
	}
	var extra extraFields
	if p.extra != nil {
		extra = *p.extra
	}
	if p.has(flagIPv4) {
		b.ip[0], extra.ips = netip.AddrFrom4(p.ipv4), b.ip[:]
	}
	if p.has(flagVerbatim) && len(extra.ips) > 0 {
		extra.addresses = slices.Grow(b.address[:0], len(extra.ips))
		for _, ip := range extra.ips {
			extra.addresses = append(extra.addresses, Address{IP: ip})
		}
	}
	b.presence = Presence{
		Created: time.Unix(p.created, 0).UTC(), Origin: extra.origin, Targets: Targets{IPs: extra.ips, Hostnames: extra.hostnames},
		Health: p.health, Direct: p.has(flagDirect), Endpoints: p.endpoints, Settings: p.settings,
	}
	if ports := slices.AppendSeq(b.ports[:0], p.ports.All()); len(ports) > 0 {
		b.presence.Ports = slices.Clip(ports)
	}
	b.site = Site{
		Cluster: p.clusterName(), Presence: &b.presence, given: &b.presence, Addresses: slices.Clip(extra.addresses),
		Lost: p.has(flagLost), Failed: p.has(flagFailed), Recovered: extra.recovered, Since: p.since, Past: extra.past,
	}
	return &b.site
}

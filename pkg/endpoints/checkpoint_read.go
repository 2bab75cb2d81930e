package endpoints

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"runtime"
	"slices"
	"unique"

	jsoniter "github.com/json-iterator/go"
	"golang.org/x/sync/errgroup"
)

// linesPerBatch is how many services one goroutine decodes.
const linesPerBatch = 256

func readCheckpoint(r io.Reader) (checkpointHeader, []*record, error) {
	lines := bufio.NewReaderSize(r, 64<<10)
	// Services are nearly all of the file, and encoding/json takes several times as long over them.
	decoder := jsoniter.Config{CaseSensitive: true, ObjectFieldMustBeSimpleString: true}.Froze()
	header, services, err := readSection(lines, decoder, false)
	if err != nil {
		return header, nil, err
	}
	changed := map[Key]*record{}
	for {
		next, changes, err := readSection(lines, decoder, true)
		// A section that a crash cut short was never saved.
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return header, nil, fmt.Errorf("its later changes: %w", err)
		}
		header = next
		for _, r := range changes {
			changed[*r.key] = r
		}
	}
	services = slices.DeleteFunc(services, func(r *record) bool { return changed[*r.key] != nil })
	services = append(services, slices.SortedFunc(maps.Values(changed), savedOrder)...)
	registered := header.registered()
	return header, slices.DeleteFunc(services, func(r *record) bool {
		r.sites = slices.DeleteFunc(r.sites, func(site storedSite) bool { return !registered[site.clusterName()] })
		return len(r.sites) == 0
	}), nil
}

func readSection(r *bufio.Reader, decoder jsoniter.API, changes bool) (header checkpointHeader, services []*record, err error) {
	line, err := readLine(r, changes)
	if err == nil {
		err = json.Unmarshal(line, &header)
	}
	switch {
	case header.Format == checkpointFormat && header.Version != checkpointVersion:
		err = fmt.Errorf("it has format version %d, and this release reads version %d", header.Version, checkpointVersion)
	case err != nil:
		err = fmt.Errorf("its header: %w", err)
	case header.Format != checkpointFormat || header.Changes != changes:
		err = errors.New("it is not a feddns checkpoint")
	default:
		services, err = readServices(r, decoder, &header)
	}
	return header, services, err
}

// readLine accepts a last line without its end, unless that shows an append that was cut short.
func readLine(r *bufio.Reader, appended bool) ([]byte, error) {
	line, err := r.ReadBytes('\n')
	if len(line) > 0 && errors.Is(err, io.EOF) && !appended {
		return line, nil
	}
	return line, err
}

// readServices decodes on every core, since nothing is answered until it ends.
func readServices(r *bufio.Reader, decoder jsoniter.API, header *checkpointHeader) ([]*record, error) {
	clusters, count := header.registered(), header.Services+header.Hosts
	var batches [][]*record
	var decoders errgroup.Group
	decoders.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for first := 0; first < count; first += linesPerBatch {
		lines := make([][]byte, min(linesPerBatch, count-first))
		for i := range lines {
			var err error
			if lines[i], err = readLine(r, header.Changes); err != nil {
				return nil, cmp.Or(decoders.Wait(), fmt.Errorf("service %d of %d: %w", first+i+1, count, err))
			}
		}
		batch := make([]*record, len(lines))
		batches = append(batches, batch)
		decoders.Go(func() (err error) {
			var spare []*Site
			for i, line := range lines {
				if batch[i], err = decodeService(decoder, line, clusters, &spare); err == nil && len(batch[i].sites) == 0 && !header.Changes {
					err = errors.New("no cluster has it")
				}
				if err != nil {
					return fmt.Errorf("service %d of %d is damaged: %v", first+i+1, count, err) //nolint:errorlint // No cause may pass for the file's end.
				}
			}
			return nil
		})
	}
	if err := decoders.Wait(); err != nil {
		return nil, err
	}
	services := slices.Concat(batches...)
	for i := 1; i < count; i++ {
		if savedOrder(services[i-1], services[i]) >= 0 {
			return nil, fmt.Errorf("service %d of %d is damaged: it is out of order", i+1, count)
		}
	}
	return services, nil
}

// decodeService decodes into the empty sites of spare, and leaves there those that it has packed.
func decodeService(decoder jsoniter.API, line []byte, clusters map[string]bool, spare *[]*Site) (*record, error) {
	s := savedService{Sites: (*spare)[:0]}
	if err := decoder.Unmarshal(line, &s); err != nil {
		return nil, err
	}
	r := &record{key: &Key{unique.Make(s.Namespace).Value(), s.Name}, sites: make([]storedSite, len(s.Sites))}
	for i, site := range s.Sites {
		if site == nil || !clusters[site.Cluster] || i > 0 && r.sites[i-1].clusterName() >= site.Cluster {
			return nil, errors.New("a cluster is unknown or out of order")
		}
		if site.Presence == nil {
			site.Presence = &Presence{}
		}
		for _, ips := range [][]netip.Addr{site.targets().IPs, site.fallback().IPs, site.Carried} {
			if slices.Contains(ips, netip.Addr{}) {
				return nil, errors.New("an address is empty")
			}
		}
		site.given = site.Presence
		if r.sites[i] = pack(site); r.sites[i].whole() != nil {
			s.Sites[i] = nil
		} else {
			*site.Presence, *site = Presence{}, Site{Presence: site.Presence}
		}
	}
	*spare = s.Sites
	return r, nil
}

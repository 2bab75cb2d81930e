package kind

import (
	"encoding/binary"
	"strings"

	"feddns.io/feddns/pkg/endpoints"
)

// fields are strings within a string, each after its length.
type fields string

func appendFields(packed []byte, values ...string) []byte {
	for _, value := range values {
		packed = append(binary.AppendUvarint(packed, uint64(len(value))), value...)
	}
	return packed
}

// next takes the first field off.
func (f *fields) next() string {
	size, n := binary.Uvarint([]byte((*f)[:min(len(*f), binary.MaxVarintLen32)]))
	value := string((*f)[n:][:size])
	*f = (*f)[n+len(value):]
	return value
}

// portList has three fields for each port: its name, protocol and number.
type portList fields

func packPorts(ports []endpoints.Port) portList {
	packed := make([]byte, 0, 128)
	for _, port := range ports {
		packed = appendFields(packed, port.Name, port.Protocol, string([]byte{byte(port.Number >> 8), byte(port.Number)}))
	}
	return portList(packed)
}

func (l portList) all(yield func(endpoints.Port) bool) {
	for rest := fields(l); rest != ""; {
		name, protocol, number := rest.next(), rest.next(), rest.next()
		if !yield(endpoints.Port{Name: name, Protocol: protocol, Number: uint16(number[0])<<8 | uint16(number[1])}) {
			return
		}
	}
}

// hostnameList has spaces between its names.
type hostnameList string

func packHostnames(names []string) hostnameList { return hostnameList(strings.Join(names, " ")) }

func (l hostnameList) unpack() (names []string) {
	for name := range strings.FieldsSeq(string(l)) {
		names = append(names, shared(name))
	}
	return names
}

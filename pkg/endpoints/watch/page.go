package watch

import (
	"bytes"
	"fmt"
	"reflect"

	"google.golang.org/protobuf/encoding/protowire"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"feddns.io/feddns/pkg/endpoints/internal/kind"
)

// page is a part of a listing.
type page struct {
	metav1.ListMeta
	changes []kind.Change
}

type protobufObject interface {
	Reset()
	Unmarshal([]byte) error
}

// readPage decodes protobuf one object at a time. A whole list would take twice the memory, which is
// much of a large fleet's start-up.
func (f *feed) readPage(result rest.Result) (p page, err error) {
	body, _ := result.Raw()
	envelope, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00"))
	object, hasProtobuf := f.resource.Object.DeepCopyObject().(protobufObject)
	if result.Error() != nil || !isProtobuf || !hasProtobuf {
		list := f.resource.List.DeepCopyObject()
		if err := result.Into(list); err != nil {
			return p, err
		}
		return f.pageOf(list)
	}
	// These are the numbers of fields in runtime.Unknown, and in every list.
	const typeField, rawField, metadataField, itemsField = 1, 2, 1, 2
	var sent runtime.TypeMeta
	hasMetadata := false
	err = eachField(envelope, func(number protowire.Number, value []byte) error {
		switch {
		case number == typeField:
			return sent.Unmarshal(value)
		case number != rawField || sent.Kind != f.listKind():
			return nil
		}
		return eachField(value, func(number protowire.Number, value []byte) (err error) {
			switch number {
			case metadataField:
				err, hasMetadata = p.Unmarshal(value), true
			case itemsField:
				reset(object)
				err = object.Unmarshal(value)
				p.changes = append(p.changes, f.digest(object))
			}
			return err
		})
	})
	if err == nil && !hasMetadata {
		err = fmt.Errorf("the reply is a %.40q, and not a whole %s", sent.Kind, f.listKind())
	}
	return p, err
}

// reset keeps the memory of a slice's largest parts for the next, since no digest refers to it.
func reset(object protobufObject) {
	slice, isSlice := object.(*discoveryv1.EndpointSlice)
	if !isSlice {
		object.Reset()
		return
	}
	clear(slice.Labels)
	*slice = discoveryv1.EndpointSlice{ObjectMeta: metav1.ObjectMeta{Labels: slice.Labels}, Endpoints: slice.Endpoints[:0], Ports: slice.Ports[:0]}
}

func (f *feed) listKind() string { return reflect.TypeOf(f.resource.List).Elem().Name() }

func (f *feed) pageOf(list runtime.Object) (p page, err error) {
	position := list.(metav1.ListInterface)
	p.ResourceVersion, p.Continue = position.GetResourceVersion(), position.GetContinue()
	err = meta.EachListItem(list, func(object runtime.Object) error {
		p.changes = append(p.changes, f.digest(object))
		return nil
	})
	return p, err
}

// eachField visits those fields of a message that hold bytes.
func eachField(message []byte, visit func(protowire.Number, []byte) error) error {
	for len(message) > 0 {
		number, wireType, size := protowire.ConsumeField(message)
		if size < 0 {
			return protowire.ParseError(size)
		}
		if wireType == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tagSize:])
			if err := visit(number, value); err != nil {
				return err
			}
		}
		message = message[size:]
	}
	return nil
}

package watch

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubewatch "k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"feddns.io/feddns/pkg/endpoints/internal/kind"
	"feddns.io/feddns/pkg/problem"
)

const (
	// requestTimeout bounds one page of a listing, and the opening of a watch.
	requestTimeout = time.Minute
	// watchSlack is how long past its own timeout a watch may stay open before we end it.
	watchSlack  = 30 * time.Second
	relistDelay = time.Second
	// throttleLimit is how long a feed may be turned away before its staleness is reported.
	throttleLimit = 30 * time.Second
)

// feed runs client-go's reflector, the list-and-watch half of an informer, on one resource. The
// other half is a cache of whole objects, which would take many times the memory of their digests.
type feed struct {
	session  *session
	resource *kind.Resource
	// namespace is empty for the whole cluster.
	namespace string
	// needs, if set, is a feed without whose objects this one's would look dead.
	needs *feed
	// watching happens once the watch is open, and tried also once the resource is known to be unreadable.
	watching, tried milestone

	// version is the one that it asks for now.
	version string
	// fail ends the present run of the reflector.
	fail context.CancelCauseFunc
	// opened says that this run has opened a watch, and throttledSince is the first 429 since the last.
	opened         bool
	throttledSince time.Time
	// byPage says that the mirror gets each page of the present listing as it comes. storing guards it.
	byPage bool
}

// run returns the first failure that concerns the whole cluster. If the server only refuses this
// resource, and the others are of use without it, it reports that and keeps trying.
func (f *feed) run(ctx context.Context) error {
	if !f.awaitNeeds(ctx) {
		return nil
	}
	for backoff := newBackoff(); ; {
		err := f.reflectBestVersion(ctx)
		failed, ok := errors.AsType[requestError](err)
		switch {
		case errors.Is(err, errNotServed):
			_ = store{f}.Replace(nil, "") // It never fails.
			f.report()
		case !ok || ctx.Err() != nil:
			return nil
		case f.resource.Required && (f.namespace == "" || !apierrors.IsForbidden(failed)) || !failed.concernsOneResource():
			return failed
		default:
			f.hold(failed)
		}
		f.tried.reach()
		if f.opened {
			backoff = newBackoff()
		}
		if !sleep(ctx, backoff.Step()) || !sleep(ctx, f.session.retries.Reserve().Delay()) {
			return nil
		}
	}
}

// hold reports a resource that cannot be read, while the others go on.
func (f *feed) hold(failed requestError) {
	detail, _ := diagnose(failed)
	held := fmt.Sprintf("its %s stay as last seen", f.resource.Plural)
	switch {
	case f.namespace != "" && f.resource.Required:
		held = fmt.Sprintf("its namespace %s stays as last seen", f.namespace)
	case f.namespace != "":
		held = fmt.Sprintf("its %s in the namespace %s stay as last seen", f.resource.Plural, f.namespace)
	case isNodes(f.resource) && apierrors.IsForbidden(failed):
		held = "its regions and zones stay as last seen or registered, and without any it joins only the global names"
		detail += ", or give its region and zones in its registration"
		defer f.session.mirror.ForgoNodes()
	}
	f.report(problem.New(problem.UnreadableResource, f.resource.Plural, "%s: %s", held, detail))
}

func (f *feed) report(findings ...problem.Problem) {
	f.session.mirror.Report(f.namespace+"/"+f.resource.Plural, findings...)
}

// reflect lists and watches until ctx ends, or a request fails for another cause than brief
// throttling or an old version.
func (f *feed) reflect(ctx context.Context) error {
	ctx, f.fail = context.WithCancelCause(ctx)
	defer f.fail(nil)
	f.opened = false
	source := pagedLists{&cache.ListWatch{ListWithContextFunc: f.list, WatchFuncWithContext: f.watch}}
	reflector := cache.NewReflectorWithOptions(source, f.resource.Object, store{f}, cache.ReflectorOptions{Name: f.resource.Plural})
	for {
		_ = reflector.ListAndWatchWithContext(ctx) // Its errors have all been through judge.
		if !sleep(ctx, relistDelay) {
			return context.Cause(ctx)
		}
	}
}

// pagedLists turns streamed lists off. They fail on older etcd releases in a way that looks like
// a sick cluster.
type pagedLists struct{ *cache.ListWatch }

func (pagedLists) IsWatchListSemanticsUnSupported() bool { return true }

func (f *feed) request(options metav1.ListOptions) *rest.Request {
	r := f.resource
	if selector := f.session.options.Selector; r.Selected && !r.Referenced && selector != nil {
		options.LabelSelector = selector.String()
	}
	api := path.Join("/apis", r.Group, f.version)
	if r.Group == "" {
		api = path.Join("/api", f.version)
	}
	request := f.session.get(api, r.Plural)
	switch {
	case f.readsOwnNamespace() && options.Watch:
		// A Role grants a watch of its Namespace only at this path. That object's version may be too old to watch from.
		request, options.ResourceVersion = f.session.get(api, "watch", r.Plural, f.namespace), ""
	case f.readsOwnNamespace():
		options.FieldSelector = "metadata.name=" + f.namespace
	case f.namespace != "":
		request = f.session.get(api, "namespaces", f.namespace, r.Plural)
	}
	if _, metadataOnly := r.Object.(*metav1.PartialObjectMetadata); metadataOnly {
		as := ";g=meta.k8s.io;v=v1;as=PartialObjectMetadata"
		if !options.Watch {
			as += "List"
		}
		request.SetHeader("Accept", fmt.Sprintf("%s%s,%s%[2]s,%[3]s", runtime.ContentTypeProtobuf, as, runtime.ContentTypeJSON))
	}
	return request.SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

// list returns what the mirror has not taken of one page, as digests, because the reflector holds all pages at once.
func (f *feed) list(listing context.Context, options metav1.ListOptions) (runtime.Object, error) {
	ctx, cancel := context.WithTimeoutCause(listing, requestTimeout, errQueued)
	defer cancel()
	// Any version but the newest could come from a lagging API server, and undo a failover.
	options.ResourceVersion = ""
	read, err := f.readPage(f.request(options).Do(ctx))
	if f.readsOwnNamespace() && apierrors.IsForbidden(err) {
		read, err = f.getOwnNamespace(ctx)
	}
	if err != nil {
		return nil, f.judge(ctx, "list", err)
	}
	digests := &metainternal.List{ListMeta: read.ListMeta}
	f.session.options.Map.NoteProgress(len(read.changes))
	left, err := store{f}.takePage(listing, options.Continue == "", read.changes)
	for _, change := range left {
		digests.Items = append(digests.Items, &listItem{change: change})
	}
	return digests, err
}

func (f *feed) watch(ctx context.Context, options metav1.ListOptions) (kubewatch.Interface, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	deadline := time.AfterFunc(requestTimeout, func() { cancel(errQueued) })
	stop := func() { deadline.Stop(); cancel(nil) }
	options.Watch = true
	stream, err := f.request(options).Watch(ctx)
	if err != nil {
		defer stop()
		return nil, f.judge(ctx, "watch", err)
	}
	deadline.Reset(time.Duration(*options.TimeoutSeconds)*time.Second + watchSlack)
	f.opened, f.throttledSince = true, time.Time{}
	f.report()
	f.watching.reach()
	f.tried.reach()
	return boundedWatch{stream, stop}, nil
}

func (f *feed) judge(ctx context.Context, verb string, err error) error {
	switch {
	case errors.Is(context.Cause(ctx), errQueued):
		// Had the server gone silent, the check would have ended the session by now.
		err = errQueued
	case ctx.Err() != nil, apierrors.IsResourceExpired(err), apierrors.IsGone(err):
		return err
	case apierrors.IsTooManyRequests(err):
		if f.throttledSince.IsZero() {
			f.throttledSince = time.Now()
		}
		if time.Since(f.throttledSince) < throttleLimit {
			return err
		}
	}
	f.fail(requestError{verb: verb, resource: schema.GroupResource{Group: f.resource.Group, Resource: f.resource.Plural}, namespaces: strings.Fields(f.namespace), err: err})
	return err
}

type boundedWatch struct {
	kubewatch.Interface
	stop func()
}

func (w boundedWatch) Stop() {
	w.Interface.Stop()
	w.stop()
}

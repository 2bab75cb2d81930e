TEST_TOOLS := kube-apiserver etcd kube-controller-manager kubectl helm helm3 kustomize moto_server external-dns \
	knotd knotc keymgr named named-checkzone pdns_server pdnsutil sqlite3 nsd unbound dig coredns prometheus promtool chromium feddns-released
BENCH_TOOLS := kube-apiserver etcd coredns knotd nsd dnsperf

# These narrow a run, as in: make test PACKAGES=./test/e2e TESTFLAGS='-run Drain -v'
PACKAGES := ./...
TESTFLAGS :=

# Property tests repeat exactly. 0 explores with a new seed.
export RAPID_SEED ?= 1

# What `make demo` runs, serves and listens on.
BINARY := bin/feddns
EXAMPLES := examples
DNS_PORT := 1053
HTTP_PORT := 9153

.PHONY: build bin/feddns test lint apidiff released-api demo bench simulate

build: bin/feddns

bin/feddns:
	@echo 'Compiling feddns. The first time, this takes a few minutes on two cores; later, seconds.'
	@go build -o $@ ./cmd/feddns

# -count=1, because the test cache cannot know that end-to-end tests depend on the binary. With -trimpath,
# a build in another folder reuses what is compiled. lint runs all of go vet.
test:
	tools/fetch.sh $(TEST_TOOLS)
	go build -race -trimpath -o bin/race/feddns ./cmd/feddns
	RIG_BINARY="$(CURDIR)/bin/race/feddns" go test -race -trimpath -vet=off -count=1 -timeout 20m $(PACKAGES) $(TESTFLAGS)

lint: apidiff
	tools/fetch.sh golangci-lint
	@unformatted=$$(gofmt -l cmd internal pkg test tools); \
		if [ -n "$$unformatted" ]; then echo "run gofmt -w on:" $$unformatted >&2; exit 1; fi
	go vet ./...
	go vet -tags bench ./...
	.tools/bin/golangci-lint run --allow-serial-runners --build-tags bench ./...

RELEASED_API := $(CURDIR)/test/compat/testdata/api.zip

apidiff:
	@tools/fetch.sh apidiff
	@.tools/bin/apidiff check "$(RELEASED_API)"

# Records the release again, from the history. The files change only if the recording code has.
released-api:
	tools/fetch.sh apidiff feddns-released
	cd .tools/released/src && "$(CURDIR)/.tools/bin/apidiff" write "$(RELEASED_API)"
	go test -count=1 ./test/compat -run Commands -record
	go test -count=1 ./test/compat -skip Upgrade -record

demo: $(BINARY)
	@echo 'Ask for a host that is behind an Ingress in us-1 and an HTTPRoute in eu-1, and for a Service:'
	@echo
	@echo '    dig @127.0.0.1 -p $(DNS_PORT) +short api.example.com'
	@echo '    dig @127.0.0.1 -p $(DNS_PORT) +short web.shop.global.svc.example.com'
	@echo
	@echo "Then fail the host's pod in eu-1, ask again, and ask why:"
	@echo
	@echo '    perl -pi -e "s/ready: true/ready: false/" $(EXAMPLES)/eu-1/api.yaml'
	@echo '    $(BINARY) explain api.example.com --server 127.0.0.1:$(HTTP_PORT)'
	@echo
	@echo 'The status page is at http://127.0.0.1:$(HTTP_PORT)/. Ctrl-C ends the demo.'
	@echo
	@exec "$(BINARY)" run --zone-name example.com --manifests "$(EXAMPLES)" \
		--sources service,ingress,gateway --allowed-domains example.com \
		--dns-listen 127.0.0.1:$(DNS_PORT) --http-listen 127.0.0.1:$(HTTP_PORT)

bench:
	tools/fetch.sh $(BENCH_TOOLS)
	go test -tags bench -count=1 -timeout 60m -p 1 -run '^TestBench' -v ./test/... $(TESTFLAGS)

# Each seed is 2,000 steps on each of five kinds of zone.
SIMULATE_SEED := 1
SIMULATE_SEEDS := 100

simulate:
	GOGC=800 go test -count=1 -timeout 60m -run '^TestSimulation$$' -v ./pkg/dnsprovider/remote \
		-steps 2000 -seed $(SIMULATE_SEED) -seeds $(SIMULATE_SEEDS)

-include deploy/deploy.mk

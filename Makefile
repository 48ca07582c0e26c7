# Tools that the machine lacks go in .tools/bin; the machine's own come first.
export PATH := $(PATH):$(CURDIR)/.tools/bin

FUZZ_TIME ?= 10s

.PHONY: build test test-long soak fuzz lint tools

build:
	CGO_ENABLED=0 go build -o bin/egret ./cmd/egret

# Every test but the long ones, once. With CI=true, a skipped test is a failure.
test: tools
	@bash scripts/test.sh

# The same, and the tests behind the build tag "long", but for the soak. SCENARIOS=DIR adds a folder of scenarios.
test-long: tools
	@EGRET_SCENARIOS="$$(test -z "$$SCENARIOS" || realpath -- "$$SCENARIOS" || echo "$$SCENARIOS")" \
		bash scripts/test.sh -tags long -skip Soak -timeout 2h

soak: tools
	go test -tags long -run Soak -count=1 -timeout 12h -v ./e2e

fuzz:
	@bash scripts/fuzz.sh $(FUZZ_TIME)

lint:
	@bash scripts/lint.sh

# Installs Nomad, ZooKeeper, Prometheus and Alertmanager where it can.
tools:
	@bash scripts/install.sh nomad zookeeper prometheus alertmanager

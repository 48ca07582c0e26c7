# Tools that the machine lacks go in .tools/bin; the machine's own come first.
export PATH := $(PATH):$(CURDIR)/.tools/bin

FUZZ_TIME ?= 10s

.PHONY: build dist promises stored-format test test-long soak fuzz bench bench-growth lint tools

build:
	CGO_ENABLED=0 go build -o bin/egret ./cmd/egret

dist:
	@bash scripts/dist.sh

# Writes down new exported names, flags, routes and stored fields in promises/, and the help in docs/commands.md.
promises:
	EGRET_RECORD_PROMISES=1 CGO_ENABLED=0 go test -count=1 -run 'Kept$$|ReferenceIsTheHelp' ./promises/... ./internal/cli

# Runs a topology, and keeps what it stores as promises/stored/testdata/format-N. It never replaces such a folder.
stored-format:
	EGRET_NEW_FORMAT=$(or $(N),$(error give the format's number, as in N=2)) CGO_ENABLED=0 \
		go test -count=1 -tags long -run WrittenToday ./promises/stored

# Every test but the long ones, once. With CI=true, a skipped test is a failure.
test: tools
	@bash scripts/test.sh

# The same, and the tests behind the build tag "long", but for the soak, and a check of the build for macOS.
# SCENARIOS=DIR adds a folder of scenarios.
test-long: tools
	GOOS=darwin GOARCH=arm64 CGO_ENABLED=0 go vet -tags long ./...
	@EGRET_SCENARIOS="$$(test -z "$$SCENARIOS" || realpath -- "$$SCENARIOS" || echo "$$SCENARIOS")" \
		bash scripts/test.sh -tags long -skip Soak -timeout 2h

soak: tools
	go test -tags long -run Soak -parallel 8 -count=1 -timeout 12h -v ./e2e

# Egret beside Flink, and how Egret's costs grow. BENCH passes flags, as in BENCH="-rounds 1 -only latency".
bench:
	@bash scripts/install.sh cmake
	@test -n "$$FLINK_LIB" || bash scripts/install.sh flink
	FLINK_LIB="$${FLINK_LIB:-$$(find $(CURDIR)/.tools/flink -name 'flink-dist-*.jar' -exec dirname {} +)}" go run ./bench $(BENCH)

bench-growth:
	go run ./bench -growth -rounds 1 -warm 3s -window 6s $(BENCH)

fuzz:
	@bash scripts/fuzz.sh $(FUZZ_TIME)

lint:
	@bash scripts/lint.sh

# Installs Nomad, ZooKeeper, Prometheus, Alertmanager, kcat, SeaweedFS, carbon, CMake and Chromium where it can.
tools:
	@bash scripts/install.sh nomad zookeeper prometheus alertmanager kcat seaweedfs carbon cmake chromium

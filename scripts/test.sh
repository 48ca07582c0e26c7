#!/usr/bin/env bash
# Usage: test.sh [GO_TEST_FLAGS]
# Runs each test once: the core with the race detector, the rest without it, and then, as they are timed, the
# end-to-end tests by themselves.
set -euo pipefail
cd "$(dirname "$0")/.."

report=(env CGO_ENABLED=0 go run ./scripts/testreport)
if [ "${CI:-}" = true ]; then
  export EGRET_REQUIRE_SERVERS=1
  report+=(-forbid-skips)
fi

race=-race
if [ "$(go env CGO_ENABLED)" != 1 ] || ! command -v "$(go env CC | cut -d' ' -f1)" >/dev/null; then
  echo "The race detector needs cgo and a C compiler, so the tests cannot use it."
  [ "${CI:-}" != true ] || exit 1
  race=
fi

# The core is what runs in a topology and has goroutines. Those of its packages that take longest come first.
core=(./engine/... ./internal/scheduler/... ./scheduler/... ./metricsmgr/... ./healthmgr/... ./internal/autopilot/... ./internal/{statemgr,storage,checkpoint,control,schema,metrics,metricscache})
rest=$(comm -23 <(go list -e ./... | sort) <(go list -e "${core[@]}" ./e2e/... | sort))

# The race detector makes these ten times as slow, so it sees a sample, or all of them if the caller gives its own -skip.
sweeps='WhateverHappens|EqualABatchComputation'
flags=(-json -count=1 -vet=off) # make lint vets, and to do so again would analyse every dependency twice more

status=0
bash scripts/cpp.sh test || status=1
bash scripts/python.sh test || status=1

# Many packages mostly wait for servers, so more of them run at once than there may be cores.
go test "${flags[@]}" -p 4 $race -skip "$sweeps" "$@" "${core[@]}" | "${report[@]}" || status=1
go test "${flags[@]}" $race -run "$sweeps" "$@" ./engine -seeds 20 | "${report[@]}" || status=1
CGO_ENABLED=0 go test "${flags[@]}" -run "$sweeps" "$@" ./engine ./engine/streamlet | "${report[@]}" || status=1
CGO_ENABLED=0 go test "${flags[@]}" -p 4 "$@" $rest | "${report[@]}" || status=1
CGO_ENABLED=0 go test "${flags[@]}" -timeout 30m "$@" ./e2e/... | "${report[@]}" || status=1
exit $status

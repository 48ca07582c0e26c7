#!/usr/bin/env bash
# Usage: test.sh [GO_TEST_FLAGS]
# Runs each test once: the core with the race detector, then the end-to-end tests, which are timed, without it.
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

module=$(go list -m)
core=() e2e=()
packages=$(go list -e ./...)
for package in $packages; do
  case $package in
  "$module"/e2e | "$module"/e2e/*) e2e=(./e2e/...) ;;
  *) core+=("$package") ;;
  esac
done

status=0
# Many packages mostly wait for servers, so more of them run at once than there may be cores.
go test -json -count=1 -p 4 $race "$@" "${core[@]}" | "${report[@]}" || status=1
if [ ${#e2e[@]} != 0 ]; then
  CGO_ENABLED=0 go test -json -count=1 -timeout 15m "$@" "${e2e[@]}" | "${report[@]}" || status=1
fi
exit $status

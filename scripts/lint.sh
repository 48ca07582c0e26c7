#!/usr/bin/env bash
# Runs every static check, and fails if any does.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
PATH=$PATH:$PWD/.tools/bin

export CGO_ENABLED=0 # as topologies are built, so that the tests find these builds in the cache
export GOLANGCI_LINT_CACHE=$PWD/.tools/lint-cache # another checkout's findings would name its files
status=0
check() {
  echo "$*"
  "$@" || status=1
}

formatted() {
  local files
  files=$(find . -name '.?*' -prune -o -name '*.go' -exec gofmt -l {} +) || return
  [ -z "$files" ] || { printf 'These need gofmt:\n%s\n' "$files"; return 1; }
}

check formatted
check bash scripts/cpp.sh lint
check bash scripts/python.sh lint
bash scripts/install.sh golangci-lint
# It includes go vet. From an empty cache it analyses every dependency, and would mostly be collecting garbage.
check env GOGC=400 GOMEMLIMIT=4GiB golangci-lint run --allow-parallel-runners ./...
bash scripts/install.sh js-linters
check .tools/js/node_modules/.bin/tsc --project tracker/internal/ui
check env NODE_PATH="$PWD/.tools/js/node_modules" .tools/js/node_modules/.bin/eslint tracker/internal/ui/static
exit $status

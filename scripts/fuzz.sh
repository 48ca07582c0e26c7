#!/usr/bin/env bash
# Usage: fuzz.sh DURATION
# Runs each fuzz target for that long. Go fuzzes only one at a time.
set -euo pipefail
cd "$(dirname "$0")/.."

# go test prints a package's targets, and then a line "ok PACKAGE".
targets=$(go test -list '^Fuzz' ./... | awk '
  /^Fuzz/ { names[n++] = $1; next }
  $1 == "ok" { for (i = 0; i < n; i++) print $2, names[i]; n = 0 }
  $1 == "FAIL" { print >"/dev/stderr" }')

status=0
while read -r package target; do
  [ -n "$target" ] || continue
  echo "$target in $package"
  go test -run '^$' -fuzz "^$target\$" -fuzztime "${1:?usage: fuzz.sh DURATION}" "$package" </dev/null || status=1
done <<<"$targets"
exit $status

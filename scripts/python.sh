#!/usr/bin/env bash
# Usage: python.sh lint|test
# lint runs ruff on all the Python, and mypy on that which is no test. test runs the SDK's tests.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/.tools/bin

case ${1:-} in
lint)
  bash scripts/install.sh ruff mypy
  status=0
  ruff check . || status=1
  ruff format --check . || status=1
  mypy || status=1
  exit $status
  ;;
test)
  if ! command -v python3 >/dev/null; then
    echo "The Python is not tested, as that needs python3."
    [ "${CI:-}" != true ]
    exit
  fi
  PYTHONPATH=sdk/python python3 -W error -m unittest discover --start-directory sdk/python/tests
  ;;
*)
  echo "usage: python.sh lint|test" >&2
  exit 2
  ;;
esac

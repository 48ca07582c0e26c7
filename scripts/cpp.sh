#!/usr/bin/env bash
# Usage: cpp.sh lint|test|build TARGET
# lint runs cppcheck on the C++. test builds all of it in .tools/cpp, with warnings as errors and with the address
# and undefined-behaviour sanitizers, and runs the library's tests. build brings one target there up to date.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$PWD/.tools/bin

build() {
  local flags=(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror -g1 "-fsanitize=address,undefined" -fno-sanitize-recover=all)
  cmake -S sdk/cpp -B .tools/cpp -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS="${flags[*]}" >/dev/null
  cmake --build .tools/cpp --target "$1" --parallel "$(getconf _NPROCESSORS_ONLN)" >/dev/null
}

case ${1:-} in
lint)
  bash scripts/install.sh cppcheck
  cppcheck --quiet --error-exitcode=1 --enable=warning,performance,portability --std=c++17 --language=c++ \
    --inline-suppr -D__BYTE_ORDER__=1 -D__ORDER_LITTLE_ENDIAN__=1 -I sdk/cpp/include sdk/cpp/src examples/cpp/*.cc
  ;;
test)
  if ! command -v cmake >/dev/null; then
    echo "The C++ is not tested, as that needs cmake and a C++17 compiler."
    [ "${CI:-}" != true ]
    exit
  fi
  build all
  .tools/cpp/tests/unit
  .tools/cpp/tests/template
  ;;
build)
  build "$2"
  ;;
*)
  echo "usage: cpp.sh lint|test|build TARGET" >&2
  exit 2
  ;;
esac

#!/usr/bin/env bash
# Usage: install.sh [nomad] [zookeeper] [prometheus] [alertmanager] [kcat] [seaweedfs] [carbon] [cmake] [cppcheck] [chromium] [golangci-lint] [js-linters] [ruff] [mypy] [flink]
# Installs those that are missing. Where it cannot, it says so and goes on: what needs them will skip or fail.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
tools=$PWD/.tools
PATH=$PATH:$tools/bin

nomad_version=1.11.3
seaweedfs_version=4.18
linter_version=2.12.2
ruff_version=0.16.9
mypy_version=2.3.0
flink_version=2.2.0
js_linters=(eslint@10.17.0 @eslint/js@10.0.1 typescript@7.1.2)

have() { command -v "$1" >/dev/null; }

from_conda_forge() { # NAME VERSION [PROGRAM]
  have micromamba || return
  echo "Installing $1 $2 from conda-forge in .tools"
  # One environment each, since creating an environment replaces what is in its folder.
  micromamba create -q -y -p "$tools/$1" --override-channels -c conda-forge "$1=$2" >/dev/null &&
    mkdir -p "$tools/bin" && ln -sf "../$1/bin/${3:-$1}" "$tools/bin/${3:-$1}"
}

from_debian() ( # PACKAGE
  have apt-get || return
  flock 9 # apt-get does not wait for another's update, and would then find no package
  apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
  if [ "$(id -u)" != 0 ]; then
    sudo -n true 2>/dev/null || return
    apt=(sudo -n "${apt[@]}")
  fi
  echo "Installing $1 with apt-get"
  "${apt[@]}" update # one unreachable source fails this, and the package may be in another
  "${apt[@]}" install -y --no-install-recommends "$1" >/dev/null
) 9<scripts/install.sh

# Debian starts a server as it installs it, on every interface, and again at each boot. The tests start their own.
from_debian_without_service() ( # PACKAGE [SERVICE]
  have apt-get || return
  root=(env) veto=/usr/sbin/policy-rc.d
  [ "$(id -u)" = 0 ] || root=(sudo -n)
  "${root[@]}" true 2>/dev/null || return
  if [ ! -e $veto ]; then # one that is there is the administrator's word on what may start
    trap '"${root[@]}" rm -f $veto' EXIT
    printf '#!/bin/sh\nexit 101\n' | "${root[@]}" install -m 755 /dev/stdin $veto || return
  fi
  from_debian "$1" && "${root[@]}" /usr/sbin/update-rc.d "${2:-$1}" disable
)

# The places in which internal/devcluster looks.
have_zookeeper() {
  local place
  for place in /usr/share/java/zookeeper.jar {/opt/homebrew,/usr/local,/home/linuxbrew/.linuxbrew}/opt/zookeeper; do
    [ -e "$place" ] && return
  done
  [ -n "${EGRET_ZOOKEEPER_CLASSPATH:-}" ]
}

for name; do
  case $name in
  nomad)
    have nomad || from_conda_forge nomad $nomad_version ||
      echo "Cannot install Nomad, so its tests cannot run. Put nomad, or micromamba to install it with, on PATH."
    ;;
  zookeeper)
    have_zookeeper || from_debian zookeeper ||
      echo "Cannot install ZooKeeper, so its tests cannot run. Install Debian's or Homebrew's package zookeeper," \
        "or set EGRET_ZOOKEEPER_CLASSPATH."
    ;;
  prometheus)
    have prometheus || from_debian_without_service prometheus ||
      echo "Cannot install Prometheus, so its tests cannot run. Put prometheus on PATH."
    ;;
  alertmanager)
    have alertmanager || have prometheus-alertmanager || from_debian_without_service prometheus-alertmanager ||
      echo "Cannot install Alertmanager, so its tests cannot run. Put alertmanager on PATH."
    ;;
  kcat)
    have kcat || from_debian kcat ||
      echo "Cannot install kcat, so its test cannot run. Put kcat on PATH."
    ;;
  cmake) # and what it builds with
    { have c++ || from_debian g++; } && { have cmake || from_debian cmake; } ||
      echo "Cannot install CMake and a C++17 compiler, so the C++ cannot be tested. Put cmake and c++ on PATH."
    ;;
  cppcheck)
    have cppcheck || from_debian cppcheck ||
      echo "Cannot install cppcheck. Put it on PATH."
    ;;
  chromium)
    have chromium || have google-chrome || from_debian chromium ||
      echo "Cannot install Chromium, so the UI's tests cannot run. Put chromium or google-chrome on PATH."
    ;;
  js-linters)
    [ "$(cat "$tools/js/versions" 2>/dev/null)" = "${js_linters[*]}" ] ||
      { npm install --prefix "$tools/js" --silent --no-audit --no-fund --ignore-scripts --save-exact "${js_linters[@]}" &&
        echo "${js_linters[*]}" >"$tools/js/versions"; } ||
      echo "Cannot install ${js_linters[*]}. Put npm, with Node.js 20.19 or later, on PATH."
    ;;
  ruff)
    have ruff || from_conda_forge ruff $ruff_version ||
      echo "Cannot install ruff. Put version $ruff_version, or micromamba to install it with, on PATH."
    ;;
  mypy)
    have mypy || from_conda_forge mypy $mypy_version ||
      echo "Cannot install mypy. Put version $mypy_version, or micromamba to install it with, on PATH."
    ;;
  seaweedfs)
    have weed || from_conda_forge seaweedfs $seaweedfs_version weed ||
      echo "Cannot install SeaweedFS, so the tests of S3 cannot run. Put weed on PATH."
    ;;
  carbon)
    have carbon-cache || from_debian_without_service graphite-carbon carbon-cache ||
      echo "Cannot install Graphite's carbon, so its test cannot run. Put carbon-cache on PATH."
    ;;
  golangci-lint)
    have golangci-lint || from_conda_forge golangci-lint $linter_version ||
      GOBIN=$tools/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$linter_version ||
      echo "Cannot install golangci-lint. Put version $linter_version on PATH."
    ;;
  flink) # its jars alone, which run on the machine's Java
    [ -d "$tools/flink" ] ||
      micromamba create -q -y -p "$tools/flink" --override-channels -c conda-forge --no-deps "apache-flink-libraries=$flink_version" >/dev/null ||
      echo "Cannot install Flink, so Egret runs alone. Set FLINK_LIB to the lib folder of Flink $flink_version."
    ;;
  *)
    echo "install.sh knows nomad, zookeeper, prometheus, alertmanager, kcat, seaweedfs, carbon, cmake, cppcheck, chromium, golangci-lint, js-linters, ruff, mypy and flink, but not $name" >&2
    exit 2
    ;;
  esac
done

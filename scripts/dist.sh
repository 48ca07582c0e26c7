#!/usr/bin/env bash
# Usage: dist.sh [VERSION]
# Builds a release archive of the egret command for each platform, and their checksums, in dist/.
set -euo pipefail
cd "$(dirname "$0")/.."

version=${1:-$(git describe --tags --always --dirty)}
rm -rf dist
mkdir dist
for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do
  name=egret-$version-${platform/\//-}
  GOOS=${platform%/*} GOARCH=${platform#*/} CGO_ENABLED=0 go build -trimpath -ldflags=-w -o "dist/$name/egret" ./cmd/egret
  cp -R LICENSE README.md docs policies "dist/$name"
  mkdir "dist/$name/deploy"
  cp -R deploy/nomad "dist/$name/deploy"
  find "dist/$name" -name '*.go' -delete
  tar -C dist -czf "dist/$name.tar.gz" "$name"
  rm -r "dist/$name"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi | tee SHA256SUMS

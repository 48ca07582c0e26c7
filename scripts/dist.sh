#!/usr/bin/env bash
# Builds a release archive of the egret command for each platform, and their checksums, in dist/. Go takes the version
# from the commit's tag, and the archives are named for what it has taken.
set -euo pipefail
cd "$(dirname "$0")/.."

git rev-parse --verify --quiet HEAD >/dev/null || { echo "A release takes its version from git, so build it in a clone." >&2; exit 1; }
rm -rf dist
mkdir dist
for platform in linux/amd64 linux/arm64 darwin/amd64 darwin/arm64; do
  GOOS=${platform%/*} GOARCH=${platform#*/} CGO_ENABLED=0 go build -buildvcs=true -trimpath -ldflags=-w -o dist/egret ./cmd/egret
  name=egret-$(go version -m dist/egret | awk '$1 == "mod" {print $3}')-${platform/\//-}
  mkdir "dist/$name"
  mv dist/egret "dist/$name"
  cp -R LICENSE README.md docs policies "dist/$name"
  mkdir "dist/$name/deploy"
  cp -R deploy/nomad "dist/$name/deploy"
  find "dist/$name" -name '*.go' -delete
  tar -C dist -czf "dist/$name.tar.gz" "$name"
  rm -r "dist/$name"
done
cd dist
if command -v sha256sum >/dev/null; then sha256sum -- *.tar.gz; else shasum -a 256 -- *.tar.gz; fi | tee SHA256SUMS

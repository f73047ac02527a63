#!/bin/sh
# Builds release archives and their checksums.
#
#   VERSION       defaults to what git describes
#   DIST_TARGETS  defaults to Linux and macOS on amd64 and arm64, as in "linux/amd64 darwin/arm64"
#   DIST_DIR      defaults to dist
set -eu

cd "$(dirname "$0")/.."
version=${VERSION:-$(git describe --tags --always --dirty)}
targets=${DIST_TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
out=${DIST_DIR:-dist}

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

for target in $targets; do
	os=${target%/*} arch=${target#*/}
	name=aura-web-server_${version}_${os}_${arch}
	# The tag leaves out Gin's MessagePack codec, which is unused and a tenth of the binary.
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -tags nomsgpack \
		-ldflags "-s -w -X github.com/aura-gateway/aura/pkg/aura.version=$version" \
		-o "$stage/$name/aura-web-server" ./cmd/aura-web-server
	find . -maxdepth 1 \( -name README.md -o -name CHANGELOG.md -o -name 'LICENSE*' -o -name api -o -name configs -o -name docs \) \
		-exec cp -R {} "$stage/$name/" \;
	tar -C "$stage" -czf "$stage/$name.tar.gz" "$name"
done

(cd "$stage" && shasum -a 256 -- *.tar.gz >SHA256SUMS)
mkdir -p "$out"
mv "$stage"/*.tar.gz "$stage/SHA256SUMS" "$out/"
cat "$out/SHA256SUMS"

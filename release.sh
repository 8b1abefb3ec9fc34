#!/usr/bin/env bash
# Writes the release archives, and their checksums, to dist/. The version is what Go
# records: the commit's tag, if it has one. Name targets, as linux/arm64, to build only those.
set -euo pipefail
cd "$(dirname "$0")"
export CGO_ENABLED=0
[ $# -gt 0 ] || set -- {linux,darwin,windows}/{amd64,arm64}
build() { go build -buildvcs=true -trimpath -ldflags=-s -o "$1/" ./cmd/sentiglot; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
build "$work"
version=$("$work/sentiglot" --version | awk '{print $NF}')
mkdir -p dist "$work/common/completions"
for shell in bash zsh fish powershell; do
  "$work/sentiglot" completion $shell >"$work/common/completions/sentiglot.${shell/powershell/ps1}"
done
git ls-files -z LICENSE README.md CHANGELOG.md docs samples 'models/*/NOTICE' models/corpora.tsv internal/encoder/laser/{NOTICE,LGPL-2.1} | tar --null -cT - | tar -xC "$work/common"

for target; do
  name=sentiglot-$version-${target/\//-}
  cp -R "$work/common" "$work/$name"
  GOOS=${target%/*} GOARCH=${target#*/} build "$work/$name"
  if [[ $target == windows/* ]]; then
    (cd "$work" && zip -qr - "$name") >"dist/$name.zip"
  else
    tar -czf "dist/$name.tar.gz" -C "$work" "$name"
  fi
done
cd dist
shasum -a 256 "sentiglot-$version"-* | tee "SHA256SUMS-$version"

#!/bin/sh
# Builds a current etcd into $TANDEM_TEST_TOOLS/etcd-current, with the Go of the PATH or of
# conda-forge. Debian and conda-forge have only 3.4, which lets any user compact.
set -eu
prefix=$(realpath -m "${TANDEM_TEST_TOOLS:-$(dirname "$0")/../../target/tools}/etcd-current")
[ -x "$prefix/etcd" ] && exit 0
rm -rf "$prefix"
mkdir -p "$prefix/source"
cd "$prefix/source"
if ! command -v go >/dev/null; then
  micromamba create --quiet --yes --prefix "$prefix/go" --channel conda-forge go-nocgo
  PATH=$prefix/go/bin:$PATH
fi
go mod init etcd 2>/dev/null
go mod edit -require go.etcd.io/etcd/server/v3@v3.6.17
CGO_ENABLED=0 go build -mod=mod -o "$prefix/etcd" go.etcd.io/etcd/server/v3

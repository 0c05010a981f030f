#!/bin/sh
# Installs conda-forge's cargo-nextest, which runs the tests, into $TANDEM_TEST_TOOLS/nextest.
set -eu
tools=${TANDEM_TEST_TOOLS:-$(dirname "$0")/../../target/tools}
[ -x "$tools/nextest/bin/cargo-nextest" ] && exit 0
mkdir -p "$tools"
micromamba create --quiet --yes --prefix "$(cd "$tools" && pwd)/nextest" --channel conda-forge cargo-nextest

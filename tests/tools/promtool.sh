#!/bin/sh
# Unpacks Debian's promtool into $TANDEM_TEST_TOOLS/promtool. Installing it would start Prometheus.
set -eu
tools=${TANDEM_TEST_TOOLS:-$(dirname "$0")/../../target/tools}
[ -x "$tools/promtool" ] && exit 0
mkdir -p "$tools"
work=$(mktemp -d "$tools/promtool.XXXXXX")
trap 'rm -rf "$work"' EXIT
(cd "$work" && apt-get download -qq prometheus && dpkg -x prometheus*.deb root)
mv "$work/root/usr/bin/promtool" "$tools/promtool"

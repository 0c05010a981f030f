#!/usr/bin/env bash
# Runs the study on the APKs in a folder, and writes the report to ./study-report.
# With $TANDEM_COORDINATOR it runs on that farm, and otherwise on JVM devices of its own.
set -euo pipefail
apks=$(realpath "${1:?usage: run.sh FOLDER_OF_APKS [TOOL...]}")
shift
here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# The events name methods of these very builds, so each APK is found by its SHA-256.
mkdir "$work/apks"
find -L "$apks" -iname '*.apk' -exec sha256sum {} + >"$work/found"
while read -r sum name; do
  file=$(sed -n "s/^$sum  //p" "$work/found" | head -n 1)
  ln -s "${file:?$apks lacks $name; see $here/README.md}" "$work/apks/$name"
done <"$here/apks.sha256"

cp -r "$here/bugs" "$work"
more=
for tool in "$@"; do more+=", \"$tool\""; done
sed "/^tools = /s/]/$more]/" "$here/study.toml" >"$work/study.toml"
if [ -n "${TANDEM_COORDINATOR:-}" ]; then
  tandem submit "$work/study.toml" --wait --out study-report
else
  tandem run "$work/study.toml" --tools "$here/tools.toml" --out study-report
fi

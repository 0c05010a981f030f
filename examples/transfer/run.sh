#!/usr/bin/env bash
# Carries each test to each other app of its family on JVM devices, and scores the results.
# It writes a report for each app, and the transferred tests, under ./transfer-reports.
set -euo pipefail
apks=${1:?usage: run.sh FOLDER_OF_APKS [FAMILY...]}
shift
here=$(dirname "$(realpath "$0")")
[ $# -gt 0 ] || set -- "$here"/*/
for family in "$@"; do
  family=$(basename "$family")
  out=transfer-reports/$family
  mkdir -p "$out/scored"
  cp -r "$here/$family/solutions" "$out/scored"

  # Playing a test on its own app fills in its widgets.
  while read -r app apk _; do
    for test in "$here/$family"/tests/*/"$app.json"; do
      feature=$(basename "$(dirname "$test")")
      mkdir -p "$out/scored/$feature"
      tandem transfer check "$test" --apk "$apks/$apk" --jvm-devices 1 --out "$out/scored/$feature/$app.json" </dev/null
    done
  done <"$here/$family/apps.txt"

  while read -r app apk package; do
    tests=()
    for test in "$out"/scored/*/*.json; do
      [ "$(basename "$test")" = "$app.json" ] || tests+=(--test "$test")
    done
    # Exit code 1 means that some transfer is no success.
    tandem run --kind transfer "${tests[@]}" --apk "$apks/$apk" --jvm-devices 1 --out "$out/$app" </dev/null || [ $? = 1 ]
    # Versions of one app have one package, so the results are named after the target itself.
    for result in "$out/$app"/tests/*.json; do
      name=$(basename "$result")
      cp "$result" "$out/scored/${name/-$package-/-$app-}"
    done
  done <"$here/$family/apps.txt"
  tandem transfer evaluate "$out/scored"
done

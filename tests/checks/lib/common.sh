# shellcheck shell=bash
# What every check starts with: the tools on PATH, and a scratch folder to work in.
set -euo pipefail
root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../..")
TANDEM=$(realpath "${TANDEM:-$root/target/debug/tandem}")
TANDEM_TEST_TOOLS=$(realpath -m "${TANDEM_TEST_TOOLS:-$root/target/tools}")
export TANDEM TANDEM_TEST_TOOLS
PATH=$TANDEM_TEST_TOOLS/checkers/bin:$TANDEM_TEST_TOOLS/kubernetes/bin:$TANDEM_TEST_TOOLS/etcd:$PATH
work=$(mktemp -d)
cd "$work"

finish() {
  local status=$? running
  mapfile -t running < <(jobs -pr)
  [ ${#running[@]} -eq 0 ] || kill -KILL "${running[@]}" || true
  wait 2>/dev/null
  [ $status -eq 0 ] || find "$work" -maxdepth 1 -name '*.log' -exec tail -v -n 15 {} + >&2
  rm -rf "$work"
}
trap finish EXIT

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# eventually SECONDS COMMAND...
eventually() {
  local deadline=$((SECONDS + $1))
  until "${@:2}" >/dev/null 2>&1; do
    [ $SECONDS -lt $deadline ] || fail "waited $1 s for: ${*:2}"
    sleep 0.5
  done
}

# holds FILTER [JQ_ARGUMENT]...: the filter is true of the JSON on standard input.
holds() {
  local json
  json=$(cat)
  [ "$(jq "$@" <<<"$json")" = true ] || fail "$1 is not true of: ${json:0:4000}"
}

# refuses MESSAGE COMMAND...: the command fails, and says so.
refuses() {
  local said
  if said=$("${@:2}" 2>&1); then fail "this was accepted: ${*:2}"; fi
  [[ $said == *"$1"* ]] || fail "expected '$1' from ${*:2}, not: $said"
}
export TANDEM_SEED=0

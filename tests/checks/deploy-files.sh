#!/usr/bin/env bash
# The Compose file, the example CI jobs and the deployment's scripts are well formed.
. "$(dirname "$0")/lib/common.sh"

# Every option in the arguments on standard input is one that `tandem` has.
accepted() {
  local arguments
  while read -r -a arguments; do
    "$TANDEM" "${arguments[@]}" --help >/dev/null
  done
}

compose() { docker-compose --file "$root/deploy/compose.yaml" --env-file /dev/null --profile '*' "$@"; }
refuses "put it in deploy/.env" compose config
AGENT_TOKEN=one SUBMITTER_TOKEN=two compose config --format json >compose.json
holds '.configs.tokens.content == "agent agent one\nsubmitter submitter two\n\n"
  and (.services | map_values(select(.profiles | not)) | keys) == ["coordinator", "jvm-agent"]' <compose.json
AGENT_TOKEN=one SUBMITTER_TOKEN=two OPERATOR_TOKEN=three compose config --format json |
  holds '.configs.tokens.content | endswith("\noperator operator three\n")'
jq -r '.services[].command | join(" ")' compose.json | accepted

actionlint "$root"/examples/ci/github-*.yml
is_gitlab_ci() { "$TANDEM_TEST_TOOLS/sarif/bin/check-jsonschema" --builtin-schema vendor.gitlab-ci "$1"; }
is_gitlab_ci "$root/examples/ci/gitlab-ci.yml"
sed 's/when: always/when: ever/' "$root/examples/ci/gitlab-ci.yml" >spoilt.yml
refuses "ever" is_gitlab_ci spoilt.yml
grep -ohP '(run:|-) tandem \K.*' "$root"/examples/ci/*.yml | accepted

cd "$root"
shellcheck scripts/{install-packages,release,try} examples/python/*.sh tests/checks/{,lib/}*.sh tests/kubernetes/{run,*.sh}

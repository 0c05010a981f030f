#!/usr/bin/env bash
# One seed of the benchmarks of Intent testing, and a real app's SARIF, made within 300 MB, against the standard's schema.
. "$(dirname "$0")/lib/common.sh"
bench=$(dirname "$TANDEM")/examples/bench-intents

"$bench" covering --effort 15 2>covering.log
"$bench" crashes --apps 1 2>crashes.log

is_sarif() {
  "$TANDEM_TEST_TOOLS/sarif/bin/python" -W ignore -m jsonschema --instance "$1" "$TANDEM_TEST_TOOLS/sarif/schema.json"
}
prlimit --data=300000000 "$TANDEM" intents exposure "$TANDEM_TEST_TOOLS/apks/ApiDemos-debug.apk" --sarif exports.sarif >exposure.log
is_sarif exports.sarif
# shellcheck disable=SC2016 # The variable is jq's.
holds '.runs[0] | .tool.driver.rules as $rules | .results | length > 200 and all(.ruleId == $rules[.ruleIndex].id)' <exports.sarif
jq '.runs[0].results |= [first | .level = "grave"]' exports.sarif >spoilt.sarif
refuses "'grave' is not one of" is_sarif spoilt.sarif

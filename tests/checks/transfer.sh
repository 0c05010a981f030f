#!/usr/bin/env bash
# One transfer of each family must succeed, pass again, and fail where its feature is broken.
set -euo pipefail
families=$(dirname "$0")/../families
bench() { "$(dirname "$TANDEM")/examples/bench-transfer" --model "$TANDEM_TEST_TOOLS/model" families "$@"; }

bench "$families/todo" --only listo-agenda-rename
bench "$families/tip" --only tabby-settle-split
bench "$families/tip" --only gratuity-gorjeta-split

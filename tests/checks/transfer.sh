#!/usr/bin/env bash
# Each of these transfers must succeed, pass again, and fail where its feature is broken.
set -euo pipefail
families=$(dirname "$0")/../families
bench() { "$(dirname "$TANDEM")/examples/bench-transfer" --model "$TANDEM_TEST_TOOLS/model" families "$@"; }

bench "$families/todo" --only listo-agenda-rename
bench "$families/todo" --only quill-chores-remove
bench "$families/tip" --only gratuity-settle-total
bench "$families/mail" --only courier-pigeon-search
bench "$families/music" --only encore-vinyl-like

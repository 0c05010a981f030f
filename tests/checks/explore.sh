#!/usr/bin/env bash
# On one generated app, the guide must reach twice what random does, and sharing must save steps.
set -euo pipefail
bench() { "$(dirname "$TANDEM")/examples/bench-explore" --seeds 1 "$@"; }

bench alone --events 200 --only "random, more Back" --only "guided, live"
# The target is for 90% of the screens, since devices reach the first half about as fast apart.
bench together --only sharing

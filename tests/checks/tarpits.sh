#!/usr/bin/env bash
# The tarpit detector on a few generated hours.
set -euo pipefail

"$(dirname "$TANDEM")/examples/bench-tarpits" generated --seeds 12

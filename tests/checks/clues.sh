#!/usr/bin/env bash
# The checks of the benchmark of `tandem clues`, on small logs.
set -euo pipefail
"$(dirname "$TANDEM")/examples/bench-clues" --megabytes 4 --repeats 1

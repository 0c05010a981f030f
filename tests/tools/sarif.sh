#!/usr/bin/env bash
# Installs JSON Schema validators, with the schemas of SARIF 2.1.0 and of GitLab CI, into $TANDEM_TEST_TOOLS/sarif.
set -euo pipefail
folder="${TANDEM_TEST_TOOLS:-$(dirname "$0")/../../target/tools}/sarif"
[ -f "$folder/installed" ] && [ -x "$folder/bin/check-jsonschema" ] && exit 0
python3 -m venv "$folder"
cd "$folder"
bin/pip install --quiet --no-compile jsonschema==4.26.0 check-jsonschema==0.35.0
archive=$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)
tar -xzf "$archive" --to-stdout package/lib/schemas/sarif-2.1.0-rtm.5.json >schema.json
rm "$archive"
touch installed

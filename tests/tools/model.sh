#!/bin/sh
# Fetches all-MiniLM-L6-v2 into $TANDEM_TEST_TOOLS/model.
set -eu
folder=${TANDEM_TEST_TOOLS:-$(dirname "$0")/../../target/tools}/model
mkdir -p "$folder"
for path in onnx/model.onnx tokenizer.json; do
  file=$folder/${path##*/}
  [ -e "$file" ] && continue
  curl --fail --silent --show-error --location --max-time 600 --output "$file.part" \
    "${HF_ENDPOINT:-https://huggingface.co}/Xenova/all-MiniLM-L6-v2/resolve/main/$path"
  mv "$file.part" "$file"
done

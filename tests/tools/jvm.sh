#!/usr/bin/env bash
# Fetches what the Java is compiled and checked with into $TANDEM_TEST_TOOLS/jvm, and builds the
# APKs of jvm/apps there.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
folder=${TANDEM_TEST_TOOLS:-$root/target/tools}/jvm
mkdir -p "$folder"
cd "$folder"

plugin=org.apache.maven.plugins:maven-dependency-plugin:3.8.1
if ! (cd parts && sha256sum --check --status "$root/jvm/parts.sha256") 2>/dev/null; then
  mvn --batch-mode --quiet --file "$root/jvm/pom.xml" "$plugin:copy-dependencies" \
    -Dmdep.stripVersion -DoutputDirectory="$folder/parts"
  (cd parts && sha256sum --check --quiet "$root/jvm/parts.sha256")
fi
for tool in com.google.googlejavaformat:google-java-format:1.28.0:jar:all-deps \
  org.junit.platform:junit-platform-console-standalone:1.11.4; do
  [ -f "$(cut -d: -f2 <<<"$tool").jar" ] || mvn --batch-mode --quiet "$plugin:copy" \
    -Dmdep.stripVersion -Dmdep.stripClassifier -Dartifact="$tool" -DoutputDirectory=.
done

apps=$root/jvm/apps
package() {
  aapt package -f -M build/AndroidManifest.xml -S "$apps/res" \
    -I /usr/share/android-framework-res/framework-res.apk "$@"
}
rm -rf build
mkdir -p build/classes
cp "$apps/probe.xml" build/AndroidManifest.xml
package -m -J build --custom-package org.tandem.apps
javac --release 8 -Xlint:all,-classfile,-options -Werror -cp parts/android-all.jar -d build/classes \
  "$apps"/src/org/tandem/apps/*.java build/org/tandem/apps/R.java
java -cp parts/d2j-external.jar com.android.dx.command.Main --dex --min-sdk-version=26 \
  --output=build/classes.dex build/classes
for manifest in "$apps"/*.xml; do
  name=$(basename "$manifest" .xml)
  cp "$manifest" build/AndroidManifest.xml
  # German goes into NAME_de.apk, as a split.
  package -F "$name.apk" --split de
  (cd build && aapt add "../$name.apk" classes.dex >/dev/null)
done

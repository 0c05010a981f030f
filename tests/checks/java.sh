#!/usr/bin/env bash
# All Java is formatted and compiles with no warning, and its unit tests pass.
. "$(dirname "$0")/lib/common.sh"
tools=$TANDEM_TEST_TOOLS/jvm
mapfile -t all < <(find "$root/jvm/src" "$root/jvm/apps" -name '*.java')
java -jar "$tools/google-java-format.jar" --dry-run --set-exit-if-changed "${all[@]}"

# JUnit 5 comes first, since the parts hold the JUnit 3 that Android gives to apps.
libraries=$tools/junit-platform-console-standalone.jar:$tools/parts/android-all.jar:$(printf '%s:' "$tools"/parts/*.jar)
mapfile -t sources < <(find "$root/jvm/src" -name '*.java')
# The warnings that are left out are about the parts' own files.
javac -Xlint:all,-classfile,-path -Werror -proc:none -encoding UTF-8 -cp "$libraries" -d classes "${sources[@]}"
mkdir runtime
java -Xmx2g -cp "classes:$libraries" tandem.build.Assemble "$tools/parts" classes runtime
java -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -javaagent:runtime/tandem.jar \
  -Xbootclasspath/a:runtime/hooks.jar -Dtandem.runtime="$PWD/runtime" \
  -cp "classes:runtime/framework.jar:$libraries" \
  org.junit.platform.console.ConsoleLauncher execute --scan-classpath classes --fail-if-no-tests \
  --disable-banner --details summary

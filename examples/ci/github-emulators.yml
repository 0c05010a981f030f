# Tests an app on two emulators, and publishes the JUnit file and the report.
# Copy it to .github/workflows/, and set the repository variables TANDEM_ARCHIVE_URL and
# TANDEM_ARCHIVE_SHA256 to an archive made by Tandem's scripts/release.
name: Settings
on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  tandem:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    env:
      APK: app/build/outputs/apk/debug/app-debug.apk
      SYSTEM_IMAGE: system-images;android-34;google_apis;x86_64
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: 17 }
      - run: ./gradlew assembleDebug

      - name: Install Tandem
        env:
          URL: ${{ vars.TANDEM_ARCHIVE_URL }}
          SHA256: ${{ vars.TANDEM_ARCHIVE_SHA256 }}
        working-directory: ${{ runner.temp }}
        run: |
          curl --fail --location --output tandem.tar.gz "$URL"
          echo "$SHA256  tandem.tar.gz" | sha256sum --check
          mkdir tandem
          tar --extract --file tandem.tar.gz --strip-components 1 --directory tandem
          echo "$PWD/tandem" >>"$GITHUB_PATH"
          tandem/tandem setup

      - name: Prepare a virtual device
        run: |
          sudo setfacl --modify "user:$USER:rw" /dev/kvm
          export ANDROID_AVD_HOME=$RUNNER_TEMP/avd
          mkdir "$ANDROID_AVD_HOME"
          echo "ANDROID_AVD_HOME=$ANDROID_AVD_HOME" >>"$GITHUB_ENV"
          tools=$ANDROID_HOME/cmdline-tools/latest/bin
          "$tools/sdkmanager" emulator platform-tools "$SYSTEM_IMAGE"
          "$tools/avdmanager" create avd --name ci --device pixel_5 --package "$SYSTEM_IMAGE"
          "$ANDROID_HOME/platform-tools/adb" start-server

      # Fails on a confirmed finding (1), on bad input (2) and when work was left undone (3).
      - name: Test
        run: tandem run --apk "$APK" --avd ci --emulators 2 --time 20m --out tandem-report

      - name: Publish the JUnit file
        if: ${{ !cancelled() }}
        uses: mikepenz/action-junit-report@v5
        # A pull request from a fork may not create a check.
        with: { report_paths: tandem-report/junit.xml, annotate_only: true }
      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: tandem-report
          path: |
            tandem-report
            !tandem-report/artifacts

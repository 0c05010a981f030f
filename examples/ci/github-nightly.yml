# Tests the main branch for two hours each night on JVM devices, and keeps the result as the next baseline.
# Copy it to .github/workflows/. Set the repository variables TANDEM_ARCHIVE_URL and
# TANDEM_ARCHIVE_SHA256 to an archive made by Tandem's scripts/release, and the secret TEST_PASSWORD.
name: Tandem nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read
  security-events: write

jobs:
  tandem:
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    env:
      TANDEM_APK: app/build/outputs/apk/debug/app-debug.apk
      TANDEM_COMMIT: ${{ github.event.pull_request.head.sha || github.sha }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with: { distribution: temurin, java-version: 17 }
      - run: ./gradlew assembleDebug

      - uses: actions/cache@v4
        with:
          path: ~/.cache/tandem
          key: tandem-${{ vars.TANDEM_ARCHIVE_SHA256 }}
      - name: Install Tandem
        env:
          URL: ${{ vars.TANDEM_ARCHIVE_URL }}
          SHA256: ${{ vars.TANDEM_ARCHIVE_SHA256 }}
        working-directory: ${{ runner.temp }}
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          # Ubuntu keeps user namespaces, which the sandbox needs, from programs without a profile.
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
          curl --fail --location --output tandem.tar.gz "$URL"
          echo "$SHA256  tandem.tar.gz" | sha256sum --check
          mkdir tandem
          tar --extract --file tandem.tar.gz --strip-components 1 --directory tandem
          echo "$PWD/tandem" >>"$GITHUB_PATH"
          tandem/tandem setup --jvm

      - name: Get last night's baseline
        uses: actions/cache/restore@v4
        with:
          path: tandem-baseline
          key: tandem-baseline-${{ github.run_id }}
          restore-keys: tandem-baseline-
      - name: Test
        env:
          TANDEM_SECRET_PASSWORD: ${{ secrets.TEST_PASSWORD }}
        run: tandem run tandem.toml --jvm --allow-network --time 2h --tag nightly --baseline tandem-baseline --allow-missing-baseline

      - name: Make the next baseline
        id: baseline
        if: ${{ !cancelled() && hashFiles('tandem-report/report.json') != '' }}
        run: mkdir -p tandem-baseline && cp tandem-report/report.json tandem-baseline/
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() && steps.baseline.outcome == 'success' }}
        with:
          path: tandem-baseline
          key: tandem-baseline-${{ github.run_id }}-${{ github.run_attempt }}
      - name: Publish the findings to code scanning
        if: ${{ !cancelled() && hashFiles('tandem-report/findings.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v3
        with: { sarif_file: tandem-report/findings.sarif, category: tandem }
      - name: Publish the summary
        if: ${{ !cancelled() && hashFiles('tandem-report/report.md') != '' }}
        run: cat tandem-report/report.md >>"$GITHUB_STEP_SUMMARY"
      - name: Publish the report, without the APK and the traces
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: tandem-report
          path: |
            tandem-report
            !tandem-report/artifacts

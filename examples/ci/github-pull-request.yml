# Tests a pull request for 10 minutes on JVM devices, and fails on findings that the nightly job does not know.
# Copy it to .github/workflows/. Set the repository variables TANDEM_ARCHIVE_URL and
# TANDEM_ARCHIVE_SHA256 to an archive made by Tandem's scripts/release, and the secret TEST_PASSWORD.
name: Tandem
on: pull_request

permissions:
  contents: read

jobs:
  tandem:
    # A pull request from a fork gets no secrets, so it could not sign in.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 40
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

      - name: Get the nightly job's baseline
        uses: actions/cache/restore@v4
        with:
          path: tandem-baseline
          key: tandem-baseline-${{ github.run_id }}
          restore-keys: tandem-baseline-
      - name: Check that fixed defects stay fixed
        if: ${{ hashFiles('tandem-regressions.json') != '' }}
        env:
          TANDEM_SECRET_PASSWORD: ${{ secrets.TEST_PASSWORD }}
        run: tandem replay tandem-regressions.json --all --campaign tandem.toml --jvm --allow-network --junit regressions.xml
      - name: Test
        env:
          TANDEM_SECRET_PASSWORD: ${{ secrets.TEST_PASSWORD }}
        run: tandem run tandem.toml --jvm --allow-network --time 10m --baseline tandem-baseline --allow-missing-baseline

      - name: Publish the JUnit files
        if: ${{ !cancelled() }}
        uses: mikepenz/action-junit-report@v5
        with: { report_paths: "{regressions.xml,tandem-report/junit.xml}", annotate_only: true }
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

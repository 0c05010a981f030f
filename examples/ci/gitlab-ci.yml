# Tests each merge request for 10 minutes on JVM devices, and the main branch for two hours on a schedule.
# Include it in .gitlab-ci.yml, after a job that leaves the APK as an artifact. Set the variables
# TANDEM_ARCHIVE_URL and TANDEM_ARCHIVE_SHA256 to an archive made by Tandem's scripts/release, and the
# masked variable TANDEM_SECRET_PASSWORD. The runner must allow user namespaces, for the sandbox.
# Turn off "Use separate caches for protected branches", so that merge requests get the baseline.
.tandem:
  stage: test
  image: debian:12
  variables:
    TANDEM_APK: app/build/outputs/apk/debug/app-debug.apk
    TANDEM_COMMIT: $CI_COMMIT_SHA
    TANDEM_JVM_DIR: $CI_PROJECT_DIR/.tandem-jvm
  before_script:
    - apt-get update && apt-get install --yes bubblewrap curl default-jdk-headless maven
    - curl --fail --location --output /tmp/tandem.tar.gz "$TANDEM_ARCHIVE_URL"
    - echo "$TANDEM_ARCHIVE_SHA256  /tmp/tandem.tar.gz" | sha256sum --check
    - mkdir /opt/tandem && tar --extract --file /tmp/tandem.tar.gz --strip-components 1 --directory /opt/tandem
    - export PATH="/opt/tandem:$PATH"
    - tandem setup --jvm
  artifacts:
    when: always
    paths: [tandem-report]
    exclude: ["tandem-report/artifacts/**/*"]
    reports:
      junit: tandem-report/junit.xml

tandem-merge-request:
  extends: .tandem
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  timeout: 30m
  cache:
    - { key: tandem-jvm, paths: [.tandem-jvm], when: always }
    - { key: tandem-baseline, paths: [tandem-baseline], policy: pull }
  script:
    - tandem run tandem.toml --jvm --allow-network --time 10m --baseline tandem-baseline --allow-missing-baseline

tandem-nightly:
  extends: .tandem
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  timeout: 150m
  cache:
    - { key: tandem-jvm, paths: [.tandem-jvm], when: always }
    - { key: tandem-baseline, paths: [tandem-baseline], when: always }
  script:
    - tandem run tandem.toml --jvm --allow-network --time 2h --tag nightly --baseline tandem-baseline --allow-missing-baseline
  after_script:
    - mkdir -p tandem-baseline && cp tandem-report/report.json tandem-baseline/

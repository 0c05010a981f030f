#!/usr/bin/env bash
# Lints the chart, and has a real API server validate each form of it. No pod runs.
[ "${1:-}" = --inside ] || exec unshare --map-root-user --net --pid --fork --kill-child "$0" --inside
. "$(dirname "$0")/lib/common.sh"
. "$root/tests/kubernetes/api-server.sh"
chart=$root/deploy/helm/tandem
start_api_server

version=$("$TANDEM" --version)
grep -qx "appVersion: ${version##* }" "$chart/Chart.yaml" || fail "the chart is not for $version"
grep -qF "tandem:${version##* }}" "$root/deploy/compose.yaml" || fail "Compose is not for $version"

# Every variable that a container is given, and every argument, is an option of its command.
check_options() {
  local containers names arguments name help
  containers=$(jq --exit-status -r '.spec | .containers + .initContainers | .[] | select(.args)
    | [.args, [.env[]?.name | select(startswith("TANDEM_"))]] | map(join(" ")) | @tsv' "$1")
  while IFS=$'\t' read -r arguments names; do
    read -r -a arguments <<<"$arguments"
    help=$("$TANDEM" "${arguments[@]}" --help)
    for name in $names; do
      [[ $help =~ ${name}[]=] ]] || fail "tandem ${arguments[0]} does not read $name"
    done
  done <<<"$containers"
}

# install NAMESPACE RELEASE POD_SECURITY_LEVEL [HELM_OPTION]...
install() {
  local kubectl=(kubectl --namespace "$1" --warnings-as-errors) release=("$2" "$chart" --namespace "$1" "${@:4}")
  echo "$1"
  helm lint --strict --quiet "$chart" "${@:4}"
  kubectl create namespace "$1"
  kubectl label namespace "$1" "pod-security.kubernetes.io/"{enforce,warn}"=$3"
  "${kubectl[@]}" create serviceaccount default
  helm install "${release[@]}"
  helm template "${release[@]}" | "${kubectl[@]}" apply --server-side --force-conflicts --dry-run=server -f -
  # Some rules apply only to pods, which no controller is here to make.
  "${kubectl[@]}" get deployments,statefulsets --output json | jq '.items[]
    | select(.spec.volumeClaimTemplates | not)
    | .spec.template * {apiVersion: "v1", kind: "Pod", metadata: {name: .metadata.name}}' >"$1.json"
  "${kubectl[@]}" create --dry-run=server -f "$1.json"
  check_options "$1.json"
} >>install.log

forms=$root/tests/kubernetes/forms
install defaults tandem privileged
install trial farm restricted --values "$forms/trial.yaml"
install own-stores farm restricted --values "$forms/own-stores.yaml"
install usb farm privileged --values "$forms/usb.yaml"
install emulators a-release-whose-name-is-as-long-as-helm-lets-it-be-53 privileged --values "$forms/emulators.yaml"

holds --slurp 'map(.spec.initContainers // empty | map(select(.name | startswith("emulator"))
  | [.securityContext.privileged, .resources.limits["devices.kubevirt.io/kvm"]]))
  == [[range(2) | [true, null]], [range(4) | [null, "1"]]]' <emulators.json
holds --slurp 'map(.spec.containers[0].args[1] // empty)
  == ["--device=R58M12ABCDE,R58M12FGHIJ", "--device=0123456789"]' <usb.json

holds --slurp 'all(.[].spec.containers[].securityContext;
  .runAsNonRoot and .privileged != true and .capabilities == {drop: ["ALL"]})' <defaults.json
keys_of_agents='[.[].spec.containers[] | select(.name == "agent").env[].valueFrom.secretKeyRef.name // empty] | unique'
holds --slurp "$keys_of_agents == []" <defaults.json
holds --slurp "$keys_of_agents == [\"s3-agents\"]" <own-stores.json
kubectl --namespace own-stores get hpa,statefulsets --output json | holds '.items
  | (.[0].spec.metrics | map(.external | [.metric.name, .metric.selector.matchLabels.kind, .target.averageValue]))
    == [["tandem_devices_wanted", "jvm", "2"]] and .[1].spec.template.spec.terminationGracePeriodSeconds > 86400'

# JVM devices are for a farm with no other devices, unless they are asked for.
pools() { helm template farm "$chart" "$@" >form.yaml && sed -n 's|.*tandem/pool: \([a-z]*\).*|\1|p' form.yaml | sort -u | xargs; }
[ "$(pools)" = jvm ] || fail "the default is not JVM devices alone"
[ "$(pools --kube-version 1.29.0)" = jvm ]
grep -q 'apparmor.*/agent: unconfined' form.yaml || fail "1.29 needs AppArmor as an annotation"
[ "$(pools --values "$forms/usb.yaml" --set jvm.enabled=true)" = "jvm usb" ] || fail "jvm.enabled is not heeded"
[ "$(pools --values "$forms/trial.yaml")" = simulated ] || fail "a trial has other devices"
grep -q org.tandem.gather form.yaml || fail "a trial has no campaign"
for form in usb emulators; do
  if [ "$(pools --values "$forms/$form.yaml")" != $form ] || grep -q 'tandem submit' form.yaml; then
    fail "$form has other devices, or a test that touches an app"
  fi
done

# The alerts fire when they should, and each of their metrics is one that Tandem has.
helm template farm "$chart" --api-versions monitoring.coreos.com/v1/PrometheusRule --show-only templates/alerts.yaml |
  sed -n '/^  groups:/,/^---/{/^---/d;s/^  //p}' >alerts.yaml
cp "$root/tests/kubernetes/alerts-test.yaml" .
"$TANDEM_TEST_TOOLS/promtool" test rules alerts-test.yaml >>install.log
kubectl --namespace trial get secret farm-tandem-auth --output json | jq -r '.data.tokens | @base64d' >tokens
grep -qx 'secret shop SHOP_\* pin' tokens || fail "a submitter's secrets are missing"
grep -qx 'quota shop 4' tokens || fail "a submitter's quota is missing"
"$TANDEM" coordinator --data-dir farm --tokens-file tokens --probe-listen 127.0.0.1:7401 >coordinator.log 2>&1 &
TANDEM_TOKEN=$(sed -n 's/^agent agent //p' tokens) "$TANDEM" agent --data-dir agent --lock-dir . \
  --coordinator 127.0.0.1:7400 --adb-server 127.0.0.1:1 --metrics-listen 127.0.0.1:7402 2>agent.log &
has_metric() { curl --silent 127.0.0.1:740{1,2}/metrics | grep "^$1[ {]"; }
for metric in $(grep -o 'tandem_[a-z_]*' alerts.yaml) tandem_devices_wanted; do eventually 60 has_metric "$metric"; done

# An upgrade keeps the tokens and the authority, and renews the certificate only for new names.
secrets() { kubectl --namespace trial get secrets farm-tandem-{auth,s3,tls} --output json | jq '[.items[].data]'; }
upgrade() { helm upgrade farm "$chart" --namespace trial --reuse-values "$@" >>install.log; }
before=$(secrets)
upgrade --set coordinator.replicas=3
[ "$(secrets)" = "$before" ] || fail "an upgrade changed the secrets"
upgrade --set 'tls.dnsNames={farm.example.org}'
secrets | holds --argjson before "$before" '.[:2] == $before[:2] and .[2]["ca.crt"] == $before[2]["ca.crt"]'
for file in ca.crt tls.crt; do secrets | jq -r ".[2][\"$file\"] | @base64d" >$file; done
openssl verify -CAfile ca.crt -verify_hostname farm.example.org tls.crt >>install.log

wrong() { refuses "$1" helm template farm "$chart" "${@:2}"; }
wrong replica --set coordinator.replica=3
wrong /simulated/api --set simulated.api=25
wrong /s3/url --set s3.url=s3://key:secret@bucket
wrong image --set 'emulators.pools[0].name=api30'
wrong serials --set 'usb.hosts[0].name=rack,usb.hosts[0].node=lab'
wrong maxReplicas --set simulated.autoscaling.minReplicas=1
wrong "set tls.enabled" --set tls.existingSecret=mine
wrong "needs s3.url" --set s3.endpoint=http://minio:9000
wrong "the node lab-1 is named twice" --values "$forms/usb.yaml" --set 'usb.hosts[1].node=lab-1'
wrong "keys that allow less" --set agent.s3Secret=farm-tandem-s3
wrong /auth/submitters --set 'auth.submitters[0].name=operator'

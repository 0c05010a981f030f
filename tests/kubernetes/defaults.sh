# shellcheck shell=bash disable=SC2154
# The chart with no values at all, in a namespace of its own: JVM devices, and a real APK.

# with_defaults APK
with_defaults() (
  export HELM_NAMESPACE=first
  kubectl() { command kubectl --namespace first "$@"; }
  release install --create-namespace
  TANDEM_COORDINATOR=http://$(kubectl get service tandem --output 'jsonpath={.spec.clusterIP}'):7400
  TANDEM_TOKEN=$(secret tandem-auth submitter)
  export TANDEM_COORDINATOR TANDEM_TOKEN
  helm test tandem --timeout 10m --logs >>helm.log
  say "the chart is installed with its defaults"

  id=$("$TANDEM" submit --jvm --apk "$1" --seed 1 --time 3m)
  eventually 900 has_confirmed_finding
  # A pool that shrinks hands its shards to the pod that is left.
  kubectl scale statefulset tandem-jvm --replicas 1 >>kubectl.log
  timeout 30m "$TANDEM" watch "$id" >summary 2>watch.log || [ $? -eq 1 ]
  "$TANDEM" report "$id" --out first >report.log || [ $? -eq 1 ]
  holds '.incomplete == [] and .campaign.owner == "submitter" and any(.findings[]; .status == "confirmed")' \
    <first/report.json
  grpcurl -plaintext -max-time 30 -H "authorization: Bearer $TANDEM_TOKEN" -d "{\"campaign_id\": \"$id\"}" \
    "${TANDEM_COORDINATOR#http://}" tandem.v1.CampaignService/ListShards |
    holds '[.shards[].attempts[]] | all(.state != "ATTEMPT_STATE_BROKEN") and (map(.agent) | unique | length) == 2'
  say "confirmed on JVM devices: $(jq -c '[.findings[] | select(.status == "confirmed").title]' first/report.json)"

  helm upgrade tandem "$root/deploy/helm/tandem" --force-conflicts --set jvm.replicas=1 \
    --set jvm.seccompProfile.type=RuntimeDefault >>helm.log
  eventually 300 lacks_sandbox
  kubectl get pod tandem-jvm-0 --output json | holds '.status.containerStatuses[0] | (.ready | not) and .restartCount == 0'
  say "with the default seccomp profile the agent is not ready: $(lacks_sandbox)"
  helm uninstall tandem --wait --cascade foreground --timeout 10m >>helm.log
)

has_confirmed_finding() { "$TANDEM" list --json | jq --exit-status '.campaigns[0].findings > 0'; }
lacks_sandbox() { "$TANDEM" agents --json | jq --exit-status -r '.agents[].reason | strings | select(test("sandbox"))'; }

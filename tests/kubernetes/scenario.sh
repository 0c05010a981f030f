#!/usr/bin/env bash
# scenario.sh IMAGE_ARCHIVE APK: the test itself, which `run` starts inside isolate.sh.
# with_defaults keeps its variables to itself on purpose.
# shellcheck disable=SC2031
. "$(dirname "$0")/../checks/lib/common.sh"
. "$root/tests/kubernetes/api-server.sh"
. "$root/tests/kubernetes/node.sh"
. "$root/tests/kubernetes/defaults.sh"
. "$root/tests/kubernetes/own-stores.sh"
runs=20

say() { printf '%4d s  %s\n' $SECONDS "$*"; }
release() { helm "$1" tandem "$root/deploy/helm/tandem" --wait --timeout 10m "${@:2}" >>helm.log; }
secret() { kubectl get secret "$1" --output json | jq -j ".data[\"$2\"] | @base64d"; }
pods() { kubectl get pods --selector "app.kubernetes.io/component in ($1)" --output json | jq '.items[]'; }

call() {
  grpcurl -cacert authority.pem -max-time 30 -emit-defaults -H "authorization: Bearer $TANDEM_TOKEN" \
    -d "$2" "${TANDEM_COORDINATOR#https://}" "tandem.v1.$1"
}
shards() { call CampaignService/ListShards "{\"campaign_id\": \"$id\"}"; }
shards_show() { shards | jq --exit-status "$1"; }
under_way() { eventually 120 shards_show 'any(.shards[]; .state == "SHARD_STATE_RUNNING")'; }

leader() {
  local name address
  while read -r name address; do
    if [[ $(curl --silent --max-time 10 "$address:7401/metrics") == *'tandem_leader 1'* ]]; then
      echo "$name"
      return
    fi
  done < <(pods coordinator | jq -r '"\(.metadata.name) \(.status.podIP)"')
  return 1
}

show_cluster() {
  kubectl get pods --all-namespaces
  kubectl get events --all-namespaces --field-selector type=Warning
  for namespace in first default; do
    kubectl logs --namespace $namespace --selector app.kubernetes.io/name=tandem --all-containers --prefix --tail 25
  done
}

start_api_server
start_node "$1"
trap 'status=$?; [ $status -eq 0 ] || show_cluster >&2 || true; set +e; (exit $status); finish' EXIT
{
  for volume in one two three four; do add_volume $volume; done
  kubectl label namespace default pod-security.kubernetes.io/enforce=restricted
} >>kubectl.log
say "the node is ready"
with_defaults "$2"

release install --values "$root/tests/kubernetes/values.yaml"
secret tandem-tls ca.crt >authority.pem
TANDEM_TOKEN=$(secret tandem-auth submitter)
port=$(kubectl get service tandem --output 'jsonpath={.spec.ports[0].nodePort}')
export TANDEM_TOKEN TANDEM_TLS_CA=$PWD/authority.pem TANDEM_COORDINATOR=https://$node_ip:$port
eventually 120 call FarmService/ListAgents '{}'
say "the chart is installed"

cat >campaign.toml <<TOML
strategies = ["time"]
runs = $runs
events = 15
app.package = "org.tandem.gather"
scheduling.runs_per_shard = 1
TOML
id=$("$TANDEM" submit campaign.toml)
timeout 30m "$TANDEM" watch "$id" >summary 2>watch.log &
watch=$!
eventually 600 shards_show 'any(.shards[]; .state == "SHARD_STATE_COMPLETED")'

old_leader=$(leader)
kubectl delete pod "$old_leader" >>kubectl.log
eventually 120 leader
under_way
say "deleted the leader, $old_leader; $(leader) leads"

eventually 120 shards_show 'any(.shards[].attempts[];
  .agent == "tandem-simulated-0" and .state == "ATTEMPT_STATE_RUNNING")'
kubectl delete pod tandem-simulated-0 >>kubectl.log
under_way
say "deleted an agent at work"

release upgrade --reuse-values --set-string image.tag=2
for workload in deployment/tandem-coordinator statefulset/tandem-simulated; do
  kubectl rollout status $workload --timeout 10m >>kubectl.log
done
under_way
pods coordinator,agent | holds --slurp 'map(select(.metadata.deletionTimestamp | not).spec.containers[0].image)
  == [range(4) | "localhost/tandem:2"]'
say "upgraded the release"

# One watch has to last through all of it, and end with the exit code for findings.
status=0
wait $watch || status=$?
[ $status -eq 1 ] || fail "tandem watch exited with $status: $(cat summary)"
shards >shards.json
say "the campaign ended; attempts: $(jq -c '[.shards[].attempts[].state] | group_by(.)
  | map({(first | ltrimstr("ATTEMPT_STATE_")): length}) | add' shards.json)"
holds --argjson runs $runs '.shards
  | (map(.firstRun | tonumber) | sort) == [range($runs)]
  and all(.attempts | map(select(.state == "ATTEMPT_STATE_ACCEPTED")) | length == 1)
  and (map(.attempts[-1].agent) | unique) == ["tandem-simulated-0", "tandem-simulated-1"]' <shards.json
# A drained agent finishes a shard or hands it back. It never leaves one to break.
holds 'all(.shards[].attempts[]; .state != "ATTEMPT_STATE_BROKEN")' <shards.json

# The report must come from what the stores put on their volumes.
kubectl delete pod tandem-{etcd,s3}-0 >>kubectl.log
eventually 300 kubectl wait --for condition=Ready pod/tandem-{etcd,s3}-0
"$TANDEM" report "$id" --traces --out report >report.log || [ $? -eq 1 ]
holds --argjson runs $runs --slurpfile farm shards.json '.incomplete == [] and .campaign.runs == $runs
  and .campaign.steps == ($farm[0].shards | map(.steps | tonumber) | add)
  and any(.findings[]; .status == "confirmed")' <report/report.json
jq -r '.shards[] | (.resultKey | rtrimstr("result.json")) + "runs/\(.firstRun).json"' shards.json >traces
while read -r trace; do
  [ -s "report/artifacts/$trace" ] || fail "the store has lost $trace"
done <traces
say "restarted etcd and S3; the report has all $runs runs and their traces"

helm test tandem --timeout 10m --logs >>helm.log
say "helm test passed"

{
  kubectl label namespace default pod-security.kubernetes.io/enforce=baseline --overwrite
  kubectl patch node node1 --subresource status --patch '{"status": {"capacity": {"example.org/kvm": 2}}}'
} >>kubectl.log
release upgrade --reuse-values --set 'test.args={--package=org.tandem.gather,--strategy=time,--runs=2,--events=20}' \
  --set 'simulated.enabled=false,emulators.pools[0].name=twin,emulators.pools[0].image=localhost/tandem:2'
kubectl wait --for delete pod/tandem-simulated-{0,1} --timeout 5m >>kubectl.log
helm test tandem --timeout 10m --logs >>helm.log
call FarmService/ListDevices '{}' | holds '[.devices[] | select(.agent == "tandem-emulators-twin-0").info.serial]
  == ["127.0.0.1:5561", "127.0.0.1:5563"]'
say "helm test passed on an emulator pool, with simulators in the emulators' place"

install_with_own_stores >>helm.log
helm test own --timeout 10m --logs >>helm.log
say "helm test passed with outside stores, given secrets and mutual TLS"

helm uninstall own tandem --wait --timeout 10m >>helm.log
say "uninstalled"

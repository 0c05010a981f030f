# shellcheck shell=bash disable=SC2154
# A second farm that brings its own secrets, with mutual TLS, and takes the first's stores as its own.

# certificate NAME [OPENSSL_OPTION]...
certificate() {
  openssl req -x509 -newkey rsa:2048 -nodes -keyout "$1.key" -out "$1.crt" -subj "/CN=$1" "${@:2}" 2>>openssl.log
}

install_with_own_stores() {
  local name agent submitter
  certificate own-ca
  for name in own-server own-client; do
    certificate $name -CA own-ca.crt -CAkey own-ca.key -addext basicConstraints=CA:FALSE \
      -addext subjectAltName=DNS:own-tandem.default.svc
    kubectl create secret generic $name \
      --from-file tls.crt=$name.crt --from-file tls.key=$name.key --from-file ca.crt=own-ca.crt
  done
  agent=$(openssl rand -hex 24) submitter=$(openssl rand -hex 24)
  kubectl create secret generic own-tokens --from-literal "agent=$agent" --from-literal "submitter=$submitter" \
    --from-literal "tokens=agent $agent"$'\n'"submitter $submitter"

  helm install own "$root/deploy/helm/tandem" --wait --timeout 10m --values - <<YAML
image: { repository: localhost/tandem, tag: "2", pullPolicy: Never }
auth: { existingSecret: own-tokens }
tls: { enabled: true, existingSecret: own-server, clientSecret: own-client }
simulated: { enabled: true, replicas: 1 }
etcd: { endpoints: ["http://tandem-etcd:2379"], prefix: /own/, compact: false }
s3: { url: "s3://tandem/own", endpoint: "http://tandem-s3:9000", existingSecret: tandem-s3 }
YAML
}

# shellcheck shell=bash disable=SC2154
# Builds every image that the node runs, from packages alone, so that nothing is pulled.

cache=$TANDEM_TEST_TOOLS/images

images() {
  podman --root "$cache/storage" --runroot "$cache/run" --cgroup-manager cgroupfs --events-backend none "$@"
}

build() { images build --pull=never --layers --network host "$@"; }

# stand_in NAME BASE PROGRAM [INSTRUCTION]: an image of one program, in place of its makers' image.
stand_in() {
  mkdir "$1"
  cp "$3" "$1/$1"
  printf 'FROM %s\nCOPY %s /usr/local/bin/\n%s\n' "$2" "$1" "${4:-}" >"$1/Containerfile"
  build --tag "localhost/$1:1" "$1"
}

# build_images RELEASE_DIR ARCHIVE
build_images() {
  mkdir -p "$cache"
  if ! images image exists localhost/debian:12; then
    debootstrap --variant=minbase bookworm debian
    # What Debian's slim image leaves out too.
    tar --create --directory debian --exclude=./var/{cache/apt,lib/apt/lists} \
      --exclude=./usr/share/{doc,info,locale,man}/\* . | images import - localhost/debian:12
  fi
  "$TANDEM" setup --no-jvm --dir "$cache/helpers"
  "$TANDEM" setup --jvm --jvm-dir jvm
  build --file "$root/deploy/Containerfile" --build-arg BASE_IMAGE=localhost/debian:12 \
    --build-context release="$1" --build-context helpers="$cache/helpers" --build-context jvm=jvm \
    --tag localhost/tandem:1 --tag localhost/tandem:2 "$root/deploy"
  stand_in etcd localhost/debian:12 "$TANDEM_TEST_TOOLS/etcd/etcd"
  stand_in minio localhost/debian:12 "$TANDEM_TEST_TOOLS/minio/bin/minio"
  stand_in pause scratch "$(command -v catatonit)" 'ENTRYPOINT ["/usr/local/bin/pause", "-P"]'
  # They also take the names that the chart has by default.
  local defaults
  mapfile -t defaults < <(helm template "$root/deploy/helm/tandem" | sed -n 's/.* image: "\(.*\)"/\1/p' | sort -u)
  defaults[2]=docker.io/library/${defaults[2]}
  images tag localhost/etcd:1 "${defaults[0]}"
  images tag localhost/minio:1 "${defaults[1]}"
  images tag localhost/tandem:1 "${defaults[2]}"
  images save --multi-image-archive --output "$2" localhost/{tandem:{1,2},{etcd,minio,pause}:1} "${defaults[@]}"
  images image prune --force
}

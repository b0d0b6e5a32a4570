#!/bin/sh
# Runs a private Docker engine on a Debian machine that has none and reaches no image registry. It needs root.
#
#   eval "$(scripts/docker-engine.sh start)"    prints the variables that point perfmine at the engine
#   scripts/docker-engine.sh stop
#
# PERFMINE_ENGINE_DIR holds the engine's socket, log and data. Keep it short, because socket paths are limited.
set -eu

directory=${PERFMINE_ENGINE_DIR:-/var/tmp/perfmine-engine}
base_tar=${XDG_CACHE_HOME:-$HOME/.cache}/perfmine/base-bookworm.tar
base_image=perfmine-python:bookworm
compiler_image=perfmine-buildpack-deps:bookworm
ca_bundle=/etc/ssl/certs/ca-certificates.crt
host=unix://$directory/docker.sock
PATH=$PATH:/usr/sbin:/sbin

fail() {
  echo "docker-engine.sh: $*" >&2
  exit 1
}

client() {
  env -u DOCKER_CONTEXT -u DOCKER_TLS_VERIFY docker --host "$host" "$@"
}

# The id in a stale file may belong to another process by now.
running() {
  pid=$(cat "$directory/pid" 2>/dev/null) && grep -qaF -- "$host" "/proc/$pid/cmdline" 2>/dev/null
}

install_packages() {
  command -v dockerd >/dev/null && command -v debootstrap >/dev/null && return
  command -v apt-get >/dev/null || fail "dockerd or debootstrap is missing, and there is no apt-get to install it"
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends docker.io debootstrap
}

# With no bridge and no firewall rules, the machine's own network is left alone.
start_daemon() {
  running && return
  mkdir -p "$directory"
  rm -f "$directory/pid"
  echo '{}' >"$directory/daemon.json"
  setsid dockerd --host "$host" --config-file "$directory/daemon.json" --pidfile "$directory/pid" \
    --data-root "$directory/data" --exec-root "$directory/exec" \
    --bridge none --iptables=false --ip-forward=false --ip-masq=false >"$directory/log" 2>&1 </dev/null &
  daemon=$!
  for _ in $(seq 120); do
    client version >/dev/null 2>&1 && return
    kill -0 "$daemon" 2>/dev/null || break
    sleep 0.5
  done
  tail -n 20 "$directory/log"
  fail "the engine did not start; its log is $directory/log"
}

# Stand-ins for the official toolchain images. Each has one version, whatever tag is asked for.
import_base_image() {
  lacks "$base_image" || return 0
  if [ ! -f "$base_tar" ]; then
    root=$(mktemp -d "$directory/rootfs.XXXXXX")
    chmod 755 "$root"
    debootstrap --variant=minbase --include=ca-certificates,git,python3,python3-venv bookworm "$root" \
      >"$directory/debootstrap.log" 2>&1 || fail "debootstrap failed; its log is $directory/debootstrap.log"
    mkdir -p "$(dirname "$base_tar")"
    # As slim as the official image, since some tests save, compress and search all of it.
    tar -C "$root" --exclude='./var/cache/apt/archives/*.deb' --exclude='./var/lib/apt/lists/*' \
      --exclude='./usr/share/locale/*' --exclude='./usr/share/doc/*' --exclude='./usr/share/man/*.gz' -cf "$base_tar.$$" .
    mv "$base_tar.$$" "$base_tar"
    rm -rf --one-file-system "$root"
  fi
  client import "$base_tar" "$base_image"
}

# extend PARENT IMAGE SCRIPT [CHANGE]: saves what the script, which gets our input, makes of the parent.
extend() {
  container=perfmine-stand-in-$$
  client run -i --name "$container" --network host "$1" sh -ec "$3" &&
    client commit --change 'CMD ["/bin/sh"]' ${4:+--change "$4"} "$container" "$2" && made=true || made=false
  client rm "$container" >/dev/null
  $made || fail "could not make $2"
}

lacks() {
  ! client image inspect "$1" >/dev/null 2>&1
}

# This machine's toolchains go where the official images have theirs.
add_toolchain_images() {
  if lacks "$compiler_image"; then
    extend "$base_image" "$compiler_image" \
      'apt-get update -qq; apt-get install -qq -y --no-install-recommends ccache g++ make pkg-config patch xz-utils >/dev/null; apt-get clean' </dev/null
  fi
  usual_path=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  if lacks perfmine-node:bookworm && prefix=$(node -p 'path.resolve(process.execPath, "../..")'); then
    tar -C "$prefix" -c bin/node lib/node_modules/npm | extend "$compiler_image" perfmine-node:bookworm \
      'cd /usr/local; tar -x; for name in npm npx; do ln -s ../lib/node_modules/npm/bin/$name-cli.js bin/$name; done'
  fi
  if lacks perfmine-golang:bookworm && prefix=$(go env GOROOT); then
    tar -C "$prefix" -ch --exclude=./test --exclude=testdata . | extend "$compiler_image" perfmine-golang:bookworm \
      'mkdir /usr/local/go; tar -C /usr/local/go -x' "ENV PATH=/usr/local/go/bin:$usual_path"
  fi
  if lacks perfmine-rust:bookworm && prefix=$(rustc --print sysroot); then
    tar -C "$prefix" -c bin/cargo bin/rustc bin/rustdoc lib | extend "$compiler_image" perfmine-rust:bookworm \
      'mkdir /usr/local/cargo; tar -C /usr/local/cargo -x' "ENV PATH=/usr/local/cargo/bin:$usual_path"
  fi
}

start() {
  [ "$(id -u)" = 0 ] || fail "only root can start an engine"
  install_packages
  start_daemon
  import_base_image
  client run --rm --network none "$base_image" true || fail "the engine started but cannot run a container"
  add_toolchain_images
}

stop() {
  running || return 0
  kill "$pid"
  for _ in $(seq 120); do
    running || return 0
    sleep 0.5
  done
  fail "the engine (process $pid) did not stop"
}

quoted() {
  printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")"
}

case ${1:-} in
start)
  start >&2
  echo "export DOCKER_HOST=$(quoted "$host")"
  echo "export PERFMINE_BASE_IMAGE='perfmine-{name}:bookworm'"
  echo "export PERFMINE_BUILD_NETWORK=host"
  echo "export PERFMINE_CA_BUNDLE=$(quoted "${SSL_CERT_FILE:-$ca_bundle}")"
  ;;
stop) stop ;;
*)
  echo "Usage: scripts/docker-engine.sh start|stop" >&2
  exit 2
  ;;
esac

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
base_image=perfmine-base:bookworm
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

# A stand-in for the official toolchain images.
import_base_image() {
  client image inspect "$base_image" >/dev/null 2>&1 && return
  if [ ! -f "$base_tar" ]; then
    root=$(mktemp -d "$directory/rootfs.XXXXXX")
    chmod 755 "$root"
    debootstrap --variant=minbase --include=ca-certificates,git,python3,python3-venv bookworm "$root" \
      >"$directory/debootstrap.log" 2>&1 || fail "debootstrap failed; its log is $directory/debootstrap.log"
    mkdir -p "$(dirname "$base_tar")"
    tar -C "$root" --exclude='./var/cache/apt/archives/*.deb' -cf "$base_tar.$$" .
    mv "$base_tar.$$" "$base_tar"
    rm -rf --one-file-system "$root"
  fi
  client import "$base_tar" "$base_image"
}

start() {
  [ "$(id -u)" = 0 ] || fail "only root can start an engine"
  install_packages
  start_daemon
  import_base_image
  client run --rm --network none "$base_image" true || fail "the engine started but cannot run a container"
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
  echo "export PERFMINE_BASE_IMAGE=$base_image"
  echo "export PERFMINE_BUILD_NETWORK=host"
  echo "export PERFMINE_CA_BUNDLE=$(quoted "${SSL_CERT_FILE:-$ca_bundle}")"
  ;;
stop) stop ;;
*)
  echo "Usage: scripts/docker-engine.sh start|stop" >&2
  exit 2
  ;;
esac

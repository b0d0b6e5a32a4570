#!/bin/sh
# Runs the sandbox tests, or the given ones, against a private service of the `podman` on the PATH: try-podman.sh [FILE...]
#
# The service is rootless unless root starts it. Root can name another user for it in PERFMINE_PODMAN_USER.
# PERFMINE_PODMAN_DIR holds its socket, log and storage. Keep it short, because socket paths are limited.
set -eu
cd "$(dirname "$0")/.."

user=${PERFMINE_PODMAN_USER:-$(id -un)}
directory=${PERFMINE_PODMAN_DIR:-/var/tmp/perfmine-podman-$user}
base_tar=${XDG_CACHE_HOME:-$HOME/.cache}/perfmine/base-bookworm.tar
socket=$directory/podman.sock
[ $# -gt 0 ] || set -- test/sandbox/

# It replaces its shell, so that the service's process id is known.
own_podman() {
  set -- env HOME="$directory" XDG_RUNTIME_DIR="$directory/run" CONTAINERS_CONF="$directory/containers.conf" \
    podman --storage-driver overlay --root "$directory/storage" \
    --runroot "$directory/run/storage" --tmpdir "$directory/run/tmp" --network-config-dir "$directory/networks" "$@"
  [ "$user" = "$(id -un)" ] || set -- setpriv --reuid "$user" --regid "$(id -g "$user")" --init-groups "$@"
  cd "$directory" && exec "$@"
}

install -d -m 700 -o "$user" "$directory" "$directory/run"
# Podman would ask for higher limits than this shell has, which a machine that is itself a container refuses.
files=$(prlimit --nofile --noheadings --raw --output HARD)
cat >"$directory/containers.conf" <<CONF
[containers]
default_ulimits = ["nofile=$files:$files", "nproc=4096:4096"]
[engine]
exit_command_delay = 30
CONF
# The stand-in that docker-engine.sh made, for a machine that reaches no registry.
if [ -f "$base_tar" ]; then
  (own_podman image exists perfmine-python:bookworm) || (own_podman import --quiet - perfmine-python:bookworm) <"$base_tar"
  export PERFMINE_BASE_IMAGE='perfmine-{name}:bookworm' PERFMINE_CA_BUNDLE="${SSL_CERT_FILE:-/etc/ssl/certs/ca-certificates.crt}"
fi

rm -f "$socket"
own_podman system service --time 0 "unix://$socket" >"$directory/log" 2>&1 &
service=$!
# Only `migrate` ends the process that holds a rootless Podman's namespaces.
trap 'kill "$service"; wait; (own_podman system migrate)' EXIT
trap 'exit 130' INT TERM HUP
until [ -S "$socket" ]; do
  kill -0 "$service" 2>/dev/null || { trap - EXIT && cat "$directory/log" && exit 1; }
  sleep 0.2
done

# With the host's network, Podman makes no bridge and no firewall rules.
DOCKER_HOST=unix://$socket PERFMINE_BUILD_NETWORK=host PERFMINE_TEST_DOCKER=required npx vitest run "$@"

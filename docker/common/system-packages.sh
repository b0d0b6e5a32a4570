#!/bin/sh
# Installs Debian packages, as root: system-packages.sh [PACKAGE...]. Status 75 means that the network is at fault.
set -eu
[ $# -gt 0 ] || exit 0
if ! command -v apt-get >/dev/null; then
  echo "The base image has no apt-get, so it must already have: $*"
  exit 0
fi
# Large base images have most of what a recipe names.
if states=$(dpkg-query -W -f '${db:Status-Status}\n' -- "$@" 2>/dev/null) && ! echo "$states" | grep -qvx installed; then
  exit 0
fi
export DEBIAN_FRONTEND=noninteractive
# apt cannot switch to its own user in a container that has dropped its capabilities.
apt-get -qq -o APT::Sandbox::User=root update --error-on=any || exit 75
apt-get -qq -o APT::Sandbox::User=root install --no-install-recommends -- "$@"
rm -rf /var/lib/apt/lists/*

#!/bin/sh
# Unpacks the tar on standard input into a directory, which is created: unpack.sh DIRECTORY
set -e
umask 022
mkdir -p "$1"
cd "$1"
tar -x -o --no-same-permissions -f -
# tar stops at the end marker. Reading the padding after it lets the sender finish.
cat >/dev/null

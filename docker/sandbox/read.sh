#!/bin/sh
# Prints the start of a regular file, or exits with 3 if there is none: read.sh PATH BYTES
[ -f "$1" ] && [ -r "$1" ] || exit 3
exec head -c "$2" <"$1"

#!/bin/sh
# Makes ./configure in a fresh checkout.
set -eu
cd "$(dirname "$0")"
for tool in autoreconf:autoconf automake:automake pkg-config:pkg-config; do
    if ! command -v "${tool%:*}" >/dev/null; then
        echo "autogen.sh: ${tool%:*} is missing; install the package ${tool#*:}" >&2
        exit 1
    fi
done
exec autoreconf --install

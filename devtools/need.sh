#!/bin/sh
# For each PROGRAM:PACKAGE whose program is not on PATH, installs the Debian package.
set -eu
missing=""
for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing="$missing ${pair#*:}"
done
# shellcheck disable=SC2086
[ -z "$missing" ] || sh "$(dirname "$0")/apt-install.sh" $missing

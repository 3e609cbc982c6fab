#!/usr/bin/env bash
# Installs those of the Debian or Ubuntu packages PACKAGE... that are missing, with sudo unless run as root.
set -euo pipefail

if ! command -v apt-get >/dev/null; then
  echo "$0: this system has no apt-get; assuming that it has its equivalents of: $*" >&2
  exit 0
fi
missing=()
for package; do
  [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
    missing+=("$package")
done
[ ${#missing[@]} -gt 0 ] || exit 0

echo "Installing ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" apt-get -qq install --no-remove --no-install-recommends "${missing[@]}" >/dev/null

#!/usr/bin/env bash
# Builds perfsuite-rs for the guest and lays it out under PREFIX. Run setup.sh first.
# usage: install.sh [--debug] PREFIX
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/pmu-guest/cache.sh
. "$here/cache.sh"

if [ -x "$cache/rust/bin/cargo" ]; then
  PATH=$cache/rust/bin:$PATH
  # An outer cargo has named its own programs and libraries.
  unset CARGO RUSTC RUSTDOC LD_LIBRARY_PATH
fi
# Apart from the host's build, whose build scripts another compiler would otherwise replace.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$here/../../target}/guest
export CARGO_BUILD_TARGET=$rust_target
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
# Every byte is unpacked under emulation at each boot.
export CARGO_PROFILE_DEV_DEBUG=false CARGO_PROFILE_DEV_STRIP=true
export CARGO_INCREMENTAL=0
exec "$here/../install.sh" "$@"

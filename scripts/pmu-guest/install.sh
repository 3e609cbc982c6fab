#!/usr/bin/env bash
# Builds perfsuite-rs for the guest and lays it out under PREFIX. Run setup.sh first.
# usage: install.sh PREFIX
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
# The libraries are built as released, since their own instructions land in the counts. The
# commands are not optimised, which saves minutes.
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_INJECTED_OPT_LEVEL=3
# Every byte is unpacked under emulation at each boot.
export CARGO_PROFILE_RELEASE_STRIP=symbols
exec "$here/../install.sh" "$@"

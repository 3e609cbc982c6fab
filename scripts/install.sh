#!/usr/bin/env bash
# Builds perfsuite-rs and lays it out under PREFIX. The tree can be moved afterwards.
set -euo pipefail

profile=release directory=release
if [ "${1-}" = --debug ]; then
  profile=dev directory=debug
  shift
fi
if [ $# -ne 1 ] || [[ $1 == -* ]]; then
  echo "usage: $0 [--debug] PREFIX" >&2
  exit 2
fi
mkdir -p "$1"
prefix=$(realpath "$1")
cd "$(dirname "$0")/.."

messages=$(cargo build --locked --profile "$profile" --package perfsuite-rs \
  --message-format json-render-diagnostics)
# The launcher's build script has built the libraries that it carries.
carried=$(sed -n 's/.*"out_dir":"\([^"]*perfsuite-launcher[^"]*\)".*/\1/p' <<<"$messages")
built=${CARGO_TARGET_DIR:-target}/${CARGO_BUILD_TARGET:+$CARGO_BUILD_TARGET/}$directory

# `install` unlinks the old file first, so programs that are running keep theirs.
put() { install -D --compare --mode "$1" --target-directory "$prefix/$2" "${@:3}"; }

for source in crates/cli/src/bin/*.rs; do
  put 755 bin "$built/$(basename "$source" .rs)"
done
put 644 bin scripts/psenv.sh
put 755 lib "$carried"/libpsrun*.so
find xml -name '*.xml' | while read -r file; do
  put 644 "share/perfsuite/$(dirname "$file")" "$file"
done
echo "Installed. To use it: . '$prefix/bin/psenv.sh'"

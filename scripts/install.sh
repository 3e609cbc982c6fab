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

# All of the API's entry points go in one object, so that a program which takes one from the static
# library takes them all, and never some from the shared library, with a collector of their own.
# In Cargo.toml this would make `cargo install` warn, since that does not build the API.
one_object=profile.$profile.package.perfsuite-api.codegen-units=1
messages=$(cargo build --locked --profile "$profile" --config "$one_object" --package perfsuite-rs \
  --package perfsuite-api --lib --bins --example manuals --message-format json-render-diagnostics)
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
# One library under all its names, so that any link line gives a process one collector.
install --compare --mode 755 "$built/libperfsuite.so" "$prefix/lib/libperfsuite.so.1"
put 644 lib "$built/libperfsuite.a"
put 644 lib/pkgconfig include/pkgconfig/perfsuite.pc
link() { [ "$(readlink "$prefix/lib/$2")" = "$1" ] || ln -sf "$1" "$prefix/lib/$2"; }
link libperfsuite.so.1 libperfsuite.so
for name in pshwpc pshwpc_r; do
  link libperfsuite.so.1 "lib$name.so"
  link libperfsuite.a "lib$name.a"
  link perfsuite.pc "pkgconfig/$name.pc"
done
put 644 include include/*.h include/*.f90
put 644 share/perfsuite/examples examples/*.c examples/api/*
put 644 share/doc/perfsuite-rs README.md LICENSE-*
put 644 share/doc/perfsuite-rs/docs docs/*
install -D --compare --mode 644 packaging/modulefile "$prefix/share/modulefiles/perfsuite-rs"
# A build for another architecture cannot run here, and goes without.
if [[ ${CARGO_BUILD_TARGET:-$(uname -m)} == "$(uname -m)"* ]]; then
  "$built/examples/manuals" "$prefix/share"
fi
find xml -name '*.xml' | while read -r file; do
  put 644 "share/perfsuite/$(dirname "$file")" "$file"
done
echo "Installed. To use it: . '$prefix/bin/psenv.sh'"

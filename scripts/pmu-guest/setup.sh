#!/usr/bin/env bash
# Prepares an arm64 guest whose PMU is emulated: QEMU, Debian's kernel, a small root file system,
# and a Rust toolchain that builds for it. What is already there is kept.
# Exits with 77 on other systems than Debian, whose archive has every architecture in one place.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/pmu-guest/cache.sh
. "$here/cache.sh"

# The newest release for which conda-forge has the target's standard library.
conda_rust=1.94.0

install_host_tools() {
  if command -v aarch64-linux-gnu-gcc >/dev/null && command -v cpio >/dev/null; then return; fi
  local as_root=()
  [ "$(id -u)" -eq 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get -qq update
  "${as_root[@]}" apt-get -qq install --no-remove --no-install-recommends \
    gcc-aarch64-linux-gnu libc6-dev-arm64-cross cpio
}

# Runs an apt program on package lists of our own, which needs no privilege.
# usage: private_apt ARCHITECTURE DPKG_STATUS PROGRAM ARGUMENT...
private_apt() {
  local state=$cache/apt/$1
  mkdir -p "$state"/{lists,archives}/partial
  "$3" -o APT::Architecture="$1" -o APT::Architectures="$1" -o Dir::State::status="$2" \
    -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" -o Dir::Cache::Archives=archives \
    -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 "${@:4}"
}

# Unpacks packages, and those of their dependencies that DPKG_STATUS lacks, into DIRECTORY.
# usage: unpack DIRECTORY ARCHITECTURE DPKG_STATUS PACKAGE...
unpack() {
  local needed
  needed=$(private_apt "$2" "$3" apt-get --simulate install --no-install-recommends "${@:4}")
  mapfile -t needed < <({ awk '/^Inst/ { print $2 }' <<<"$needed"; printf '%s\n' "${@:4}"; } | sort -u)
  unpack_only "$1" "$2" "$3" "${needed[@]}"
}

unpack_only() {
  local deb
  rm -rf debs && mkdir -p debs "$1"
  (cd debs && private_apt "$2" "$3" apt-get -qq download "${@:4}")
  for deb in debs/*.deb; do dpkg-deb --extract "$deb" "$1"; done
  rm -r debs
}

# QEMU is not installed, since that can remove a qemu-utils of another version.
fetch_qemu() {
  local host
  host=$(dpkg --print-architecture)
  private_apt "$host" /var/lib/dpkg/status apt-get -qq update
  rm -rf qemu
  unpack qemu "$host" /var/lib/dpkg/status qemu-system-{arm,common,data}
}

# Copies programs and libraries of the sysroot into LAYER, with the libraries that they need.
# usage: add_to LAYER NAME...
add_to() {
  local layer=$1 name directory found needed
  for name in "${@:2}"; do
    [[ $name == *.so* ]] && directory=lib || directory=bin
    if [ -e "base/$directory/$name" ] || [ -e "$layer/$directory/$name" ]; then continue; fi
    found=$(find sysroot -regex "sysroot\(/usr\)?/\(bin\|lib/aarch64-linux-gnu\)/[^/]*" -name "$name")
    install -D "${found%%$'\n'*}" "$layer/$directory/$name"
    mapfile -t needed < <(aarch64-linux-gnu-objdump -p "$layer/$directory/$name" | awk '/NEEDED/ { print $2 }')
    add_to "$layer" "${needed[@]}"
  done
}

build_guest() {
  local kernel
  private_apt arm64 /dev/null apt-get -qq update
  kernel=$(private_apt arm64 /dev/null apt-cache depends linux-image-cloud-arm64 |
    awk '/Depends: linux-image/ { print $2 }')
  rm -rf sysroot base perf
  unpack_only sysroot arm64 /dev/null "$kernel"
  unpack sysroot arm64 /dev/null bash busybox-static libgomp1 libpfm4 libstdc++6 linux-perf
  cp "sysroot/boot/vmlinuz-${kernel#linux-image-}" kernel

  add_to base bash busybox libgcc_s.so.1 libgomp.so.1 libpfm.so.4 libstdc++.so.6 \
    libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1
  add_to perf perf
  (cd base && pack_layer) >base.cpio
  (cd perf && pack_layer) >perf.cpio
  rm -r sysroot base perf apt
}

provide_rust() {
  if [ -x rust/bin/cargo ] || [ -d "$(rustc --print target-libdir --target "$rust_target")" ]; then
    return
  fi
  if command -v rustup >/dev/null && rustup target add "$rust_target"; then return; fi
  if ! command -v micromamba >/dev/null; then
    echo "$0: Rust's target $rust_target is missing; adding it needs rustup or micromamba" >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$cache/rust" --channel conda-forge \
    "rust=$conda_rust" "rust-std-$rust_target=$conda_rust"
}

if ! grep -qx 'ID=debian' /etc/os-release; then
  echo "the guest is made from Debian's packages, and this system is not Debian" >&2
  exit 77
fi
mkdir -p "$cache"
cd "$cache"
exec 9>lock
flock 9
install_host_tools
recipe=$(sha256sum <"$here/setup.sh")
if [ "$(cat recipe 2>/dev/null)" != "$recipe" ]; then
  fetch_qemu
  build_guest
  echo "$recipe" >recipe
fi
provide_rust

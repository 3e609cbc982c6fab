# shellcheck shell=bash disable=SC2034
# What the guest's scripts share.
cache=${PS_GUEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/perfsuite-rs/pmu-guest}
rust_target=aarch64-unknown-linux-gnu

# Writes the current directory to stdout as one layer of an initramfs.
pack_layer() { find . | cpio --create --format newc --owner 0:0 --quiet; }

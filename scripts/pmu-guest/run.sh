#!/usr/bin/env bash
# Boots the guest and runs a bash script in a copy of the current directory. Its output, its exit
# status and the files that it wrote come back. The guest has no network. Run setup.sh first.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=scripts/pmu-guest/cache.sh
. "$here/cache.sh"

usage() {
  cat >&2 <<END
usage: $0 [OPTION...] SCRIPT
  --prefix DIR   put the commands that install.sh laid out there on the PATH
  --perf         add perf
  --cpu NAME     QEMU's model (cortex-a57)
  --shift N      an instruction takes 2^N cycles and nanoseconds (0)
  --append TEXT  more kernel parameters
  --timeout S    give up after so many seconds (240)
END
  exit 2
}

prefix='' cpu=cortex-a57 icount_shift=0 append='' seconds=240 layers=("$cache/base.cpio")
while [ $# -gt 1 ]; do
  case $1 in
    --prefix) prefix=$2 && shift ;;
    --perf) layers+=("$cache/perf.cpio") ;;
    --cpu) cpu=$2 && shift ;;
    --shift) icount_shift=$2 && shift ;;
    --append) append=$2 && shift ;;
    --timeout) seconds=$2 && shift ;;
    *) usage ;;
  esac
  shift
done
[[ $# -eq 1 && $1 != -* ]] || usage

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir -m 755 "$scratch/root"
cp -a . "$scratch/root/work"
[ -z "$prefix" ] || cp -a "$prefix/." "$scratch/root/opt"
# The guest has no linker, and would take seconds to unpack these.
rm -f "$scratch"/root/opt/lib/*.a
install "$here/init" "$scratch/root"
printf '%s\n' "$1" >"$scratch/root/script"
{ cat "${layers[@]}" && (cd "$scratch/root" && pack_layer); } >"$scratch/initramfs"

# -icount is what makes QEMU count instructions. With a second CPU, threads' counts would mix.
libraries=$(printf '%s:' "$cache"/qemu/{usr/,}lib/*-linux-gnu)
LD_LIBRARY_PATH=${libraries%:} timeout --foreground "$seconds" "$cache/qemu/usr/bin/qemu-system-aarch64" \
  -machine virt,gic-version=3 -cpu "$cpu,pmu=on" -smp 1 -m 768 -icount "shift=$icount_shift,sleep=off" \
  -nodefaults -nic none -display none -serial "file:$scratch/console" -no-reboot \
  -kernel "$cache/kernel" -initrd "$scratch/initramfs" \
  -append "console=ttyAMA0 loglevel=1 panic=-1 sysctl.kernel.perf_event_paranoid=2 $append" \
  </dev/null || echo "$0: QEMU failed, or ran out of time" >&2

if ! grep -q ^RESULT-END "$scratch/console"; then
  cat "$scratch/console" >&2
  echo "$0: the guest stopped before its script ended" >&2
  exit 125
fi
tr -d '\r' <"$scratch/console" | sed '1,/^RESULT-BEGIN/d; /^RESULT-END/,$d' | base64 --decode |
  tar -xz --touch --no-same-owner -C "$scratch"
cp -R "$scratch/work/." .
cat "$scratch/result/stdout"
cat "$scratch/result/stderr" >&2
exit "$(cat "$scratch/result/status")"

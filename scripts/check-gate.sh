#!/usr/bin/env bash
# Checks pscheck's simulated gate on 2 ranks x 2 threads, while another process loads the machine:
# useful instructions must repeat within 0.05%, and at a limit of 0.5% no comparison of unchanged
# code may raise an alarm, and every one with 1% more work must exit with 3.
# pscheck must be in PATH.
set -euo pipefail

comparisons=${1-20}
libraries=("${@:2}")
[ ${#libraries[@]} -gt 0 ] || libraries=(openmpi mpich)
if ! [[ $comparisons =~ ^[1-9][0-9]*$ && " ${libraries[*]}" =~ ^(\ openmpi|\ mpich)+$ ]]; then
  echo "usage: $0 [COMPARISONS [openmpi] [mpich]]" >&2
  exit 2
fi
source=$(realpath "$(dirname "$0")/../tests/programs/check/stencil.c")
work=$(mktemp -d)
cd "$work"

while [ -d "$work" ] && [ -d "/proc/$$" ]; do :; done &
trap 'rm -rf "$work"' EXIT

export OMP_NUM_THREADS=2

instructions() { sed -n 's/^ *"instructions": {"values":\[\([0-9]*\).*/\1/p' "$@"; }

check() {
  local library=$1 launch alarms=0 caught=0 round status
  case $library in
    # Valgrind takes long over each of Open MPI's components, so only those in use are loaded.
    openmpi) launch=(mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none
      --mca pml ob1 --mca btl "self,vader" --mca osc sm --mca coll "basic,libnbc,self" --mca io ompio
      --mca oob_tcp_if_include lo) ;;
    mpich) launch=(env "UCX_TLS=self,sm" mpirun.mpich -launcher fork -hosts 127.0.0.1 -iface lo) ;;
  esac
  mkdir "$library"
  cd "$library"
  "mpicc.$library" -O1 -fopenmp -DWITH_MPI -o stencil "$source"
  record() { pscheck record --quiet --simulate -o "$1" -- "${launch[@]}" -n 2 ./stencil "$2"; }
  compare() { pscheck compare base "$1" --limit instructions=0.5% --strict >"$1.txt"; }

  record base 0
  for ((round = 1; round <= comparisons; round++)); do
    record "same-$round.json" 0
    compare "same-$round.json" || alarms=$((alarms + 1))
    record "more-$round.json" 1
    status=0
    compare "more-$round.json" || status=$?
    if [ "$status" = 3 ] && grep -q 'function limiter' "more-$round.json.txt"; then
      caught=$((caught + 1))
    fi
  done

  local counts least most
  counts=$(instructions base same-*.json | sort -n)
  least=$(head -n 1 <<<"$counts") most=$(tail -n 1 <<<"$counts")
  echo "$library: unchanged code gave $least to $most instructions;" \
    "$alarms of $comparisons false alarms; $caught of $comparisons regressions caught"
  ((least > 0 && (most - least) * 2000 <= least && alarms == 0 && caught == comparisons))
}

checks=()
for library in "${libraries[@]}"; do
  check "$library" &
  checks+=($!)
done
failed=0
for pid in "${checks[@]}"; do
  wait "$pid" || failed=1
done
exit "$failed"

#!/usr/bin/env bash
# Checks psprocess and our files against PerfSuite's own, which are not part of this project.
# DIR holds dtd/, reports/ (X.xml, and X.txt as PerfSuite printed it) and samples/.
set -euo pipefail

if [ $# -ne 1 ] || [ ! -d "$1/dtd" ]; then
  echo "usage: $0 DIR, where DIR holds PerfSuite's dtd/, reports/ and samples/" >&2
  exit 2
fi
reference=$(realpath "$1")
root=$(realpath "$(dirname "$0")/..")
prefix=${PS_TEST_PREFIX:-$root/target/installed/debug}
[ -n "${PS_TEST_PREFIX-}" ] || "$root/scripts/install.sh" --debug "$prefix" >/dev/null
# shellcheck source=/dev/null
. "$prefix/bin/psenv.sh"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

comparable() { grep -Ev '^(Created|Generator|Date) ' | sed 's/ *$//'; }

# Each file, with our namespace stripped, against the DTD of its root element.
valid() {
  local file element
  for file; do
    xsltproc --novalid "$root/scripts/strip-extensions.xsl" "$file" >stripped
    element=$(xmllint --xpath 'name(/*)' stripped)
    xmllint --noout --nonet --dtdvalid "$reference/dtd/$element"*.dtd stripped || fail "$file is not valid"
  done
}

for report in "$reference"/reports/*.xml; do
  psprocess "$report" >printed 2>warnings
  diff <(comparable <"${report%.xml}.txt") <(comparable <printed) || fail "$report prints differently"
  if grep -q '>-[0-9]' "$report"; then
    grep -q 'is negative' warnings || fail "$report: no warning of its negative counts"
  else
    [ ! -s warnings ] || fail "$report: a needless warning"
  fi
done
echo "ok: the reference reports are reproduced"

for sample in "$reference"/samples/life.*.xml; do
  psprocess "$sample" >printed 2>warnings
  events=$(grep -c '<hwpcevent ' "$sample")
  [ "$(grep -Ec '^ +[0-9]+ [A-Z][a-z].*\.\. +[-0-9,]+$' printed)" = "$events" ] ||
    fail "$sample: not all of its $events events are described"
  if grep -q '"PAPI_TOT_CYC"[^>]*>0<' "$sample"; then
    grep -q 'PAPI_TOT_CYC is zero' warnings || fail "$sample: no warning of its zero cycles"
  fi
done
psprocess "$reference"/samples/life.*.xml 2>warnings >printed
grep -q '^life: 2 processes' printed || fail "the samples do not make one job"
echo "ok: the real samples are read"

psprocess -c -o theirs.xml "$reference"/reports/*.xml "$reference"/samples/life.*.xml
psprocess --extract -o theirs/ theirs.xml >/dev/null
valid theirs.xml theirs/*.xml
for report in "$reference"/reports/*.xml; do
  pid=$(xmllint --xpath 'string(//pid)' "$report")
  psprocess theirs/*."$pid".*.xml >printed 2>warnings
  diff <(comparable <"${report%.xml}.txt" | grep -v '^XML Source') \
    <(comparable <printed | grep -v '^XML Source') || fail "$report changes in -c and --extract"
done
echo "ok: PerfSuite's files survive -c and --extract"

gcc -O1 -g -fopenmp -o app "$root/tests/programs/psprocess/uneven.c"
export OMP_NUM_THREADS=2
psrun -o ours/classic ./app 2>/dev/null
psrun -f -p -a 'a <note>' --md5 -e task-clock,PAPI_TOT_INS -o ours/thread ./app 2>/dev/null
psrun-preload -e task-clock,page-faults -o ours/process sh -c './app; ./app' 2>/dev/null
psrun-preload -c null.xml -C -o ours/null ./app
psrun -p -c itimer.xml -o ours/raw ./app
psrun -c papi_profile_cycles.xml -o ours/idle true 2>/dev/null
psrun-preload --profile -o ours/sampled ./app 2>/dev/null
cp "$root"/tests/fixtures/format-*/*.xml ours/
psprocess -c -o ours.xml ours
psprocess --extract -o extracted/ ours.xml >/dev/null
valid ours/*.xml ours.xml extracted/*.xml "$root"/xml/metrics/*.xml
echo "ok: our files are valid against PerfSuite's DTDs"

profile=$reference/samples/profile-4-ranks.xml
psprocess --json "$profile" >profile.json
expected=$(xmllint --xpath 'sum(//function[@name="calc_pi"]/line)' "$profile")
python3 - "$expected" <<'PYTHON' || fail "$profile: calc_pi does not lead with $expected samples"
import json, sys
report = json.load(open("profile.json"))
first = report["functions"][0]
assert (first["name"], first["samples"], len(report["threads"])) == ("calc_pi", int(sys.argv[1]), 4)
PYTHON
psprocess --extract -o ranks/ "$profile" >/dev/null
psprocess -c -o ranks.xml ranks
diff <(psprocess --summary "$profile") <(psprocess --summary ranks.xml) ||
  fail "$profile changes in --extract and -c"
psprocess -x -o several.xml ours
psprocess -x -o idle.xml ours/idle.*
xmllint --noout --nonet --dtdvalid "$reference"/dtd/multihwpcprofilereport*.dtd several.xml ranks.xml
xmllint --noout --nonet --dtdvalid "$reference"/dtd/hwpcprofilereport*.dtd idle.xml ranks/*.xml
echo "ok: processed profiles are read, and ours are valid as they stand"

#!/usr/bin/env bash
# Installs what the tests need, installs a release build, and runs all but the slow tests on it.
# Arguments go to the test harness, such as part of a test's name.
set -euo pipefail
cd "$(dirname "$0")/.."

mapfile -t packages < <(grep -v '^#' scripts/test-packages.txt)
# Ubuntu names these by its kernel and its Python.
if grep -qx 'ID=ubuntu' /etc/os-release; then
  packages=("${packages[@]/#linux-perf/linux-tools-generic}")
fi
python=$(/usr/bin/python3 -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null || echo 3.11)
scripts/packages.sh "${packages[@]/python3.11/python$python}"

export PS_TEST_PREFIX=$PWD/target/installed/release
scripts/install.sh "$PS_TEST_PREFIX"
cargo test --locked --workspace --tests --no-fail-fast -- "$@"

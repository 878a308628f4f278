#!/usr/bin/env bash
# Installs the Python package from the build as a wheel holds it, and runs one suite outside the checkout.
# shellcheck source-path=SCRIPTDIR
source "$(dirname "$0")/../checks.sh"
build=$1 suite=$2 python=${3:-}
[[ -n $python ]] || skip "the Python package is not built; ./dev test does that"

enter_scratch
cmake --install "$build/python" --component python --prefix "$scratch/site" >/dev/null
FLES_ANALYSES=$build/tests/python PYTHONPATH=$scratch/site "$python" -B "$root/tests/python/${suite}_test.py" -v

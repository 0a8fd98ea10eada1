#!/usr/bin/env bash
# Runs `quern check` and part of the tests on the newest PoCL, whose compiler has faults that the
# system's older one hides. It needs a finished build in build/, or in $QUERN_BUILD_DIR.
#
# micromamba installs that PoCL from conda-forge into the build folder, unless QUERN_POCL_PREFIX
# names an environment that has it already.
set -euo pipefail
cd "$(dirname "$0")/.."

build=$(realpath "${QUERN_BUILD_DIR:-build}")
prefix=${QUERN_POCL_PREFIX:-$build/newest-pocl}
if [ ! -f "$prefix/etc/OpenCL/vendors/pocl.icd" ]; then
    if ! command -v micromamba >/dev/null; then
        echo "SKIPPED: the newest PoCL was not tested, since there is no micromamba to install it."
        exit 0
    fi
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge 'pocl-cpu>=7.1' >/dev/null
fi

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
unset QUERN_DEVICE QUERN_TUNE
export OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors/ POCL_CACHE_DIR=$work/cache
export QUERN_BUILD_DIR=$build QUERN_CACHE_LIMIT=0

# Takes a name, and the words of a command.
run() {
    local log=$work/$1.log
    if "${@:2}" >"$log" 2>&1; then
        echo "ok: $1: $(tail -n 1 "$log")"
    else
        echo "FAILED: $1"
        tail -n 60 "$log"
        touch "$work/failed"
    fi
}

start() {
    while [ "$(jobs -r | wc -l)" -ge "$(nproc)" ]; do wait -n; done
    run "$@" &
}

start check "$build/bin/quern" check
start jacobi env QUERN_TUNE=chunks=0,group_size=64 "$build/bin/quern" eval \
    'svdvals(normal((70, 70), seed=1, dtype=float64))[0]'
# PoCL compiles too slowly for all the sweeps. In these, kernels branch around loops or update
# memory in place, which is where its compiler has gone wrong.
for module in indexing_sweep solve_sweep fusion_sweep scan_sweep select_sweep sparse_sweep \
    known_faults_sweep drivers; do
    start "$module" .venv/bin/python3 -B -m pytest -q -p no:cacheprovider "tests/python/test_$module.py"
done
for program in kernels_templates kernels_images kernels_launches writes; do
    start "$program" "$build/bin/test_$program"
done
wait

echo "That was $(head -n 1 "$work/check.log")"
[ ! -e "$work/failed" ]

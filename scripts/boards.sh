#!/usr/bin/env bash
# Runs every kernel of the library, and random programs, under both board profiles, on Rusticl, and
# under Oclgrind with its reports as failures. It needs a finished build in build/, or in
# $QUERN_BUILD_DIR, and the Python packages of the tests.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/packages.sh
install_packages oclgrind mesa-opencl-icd

quern=${QUERN_BUILD_DIR:-build}/bin/quern
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export QUERN_CACHE_LIMIT=0
PATH="$PWD/.venv/bin:$PATH"

# The drivers' own libraries miss OpenCL's bounds in these, which `quern check` rightly reports.
declare -A inexact=([oclgrind]='cbrt +float64' [rusticl]='(erfc|gamma) +float32')

# Takes a profile, a driver, the kernels' shape, and the words of the command.
run() {
    local log=$work/$BASHPID.log status=0
    QUERN_TUNE=$3 QUERN_LAYER_REPORT=$log.objects QUERN_LAYER_KERNELS=$work/kernels \
        scripts/emulate.sh "$1" "$2" "$quern" "${@:4}" >"$log" 2>&1 || status=$?
    if [ "$status" = 1 ] && grep -q '^In all:.* wrong$' "$log" &&
        [ "$(grep -cE 'WRONG|FAILED|^emulate.sh' "$log")" = "$(grep -cE "^  ${inexact[$2]} +[0-9.]+ ULP.*WRONG" "$log")" ]; then
        status=0
    fi
    if [ "$status" = 0 ] && grep -q ' live 0 ' "$log.objects"; then
        echo "ok: $*"
        grep -E 'WRONG|^In all' "$log" || true
    else
        echo "FAILED: $*"
        cat "$log" "$log.objects" || true
        touch "$work/failed"
    fi
}

# Takes a profile, a driver, the programs' first seed and count, and pytest's arguments.
sweep() {
    local log=$work/$BASHPID.log
    if QUERN_PROGRAMS=$3 scripts/emulate.sh "$1" "$2" \
        python3 -B -m pytest -q -p no:cacheprovider "${@:4}" >"$log" 2>&1; then
        echo "ok: $*"
        tail -n 1 "$log"
    else
        echo "FAILED: $*"
        cat "$log"
        touch "$work/failed"
    fi
}

start() {
    while [ "$(jobs -r | wc -l)" -ge "$(nproc)" ]; do wait -n; done
    "$@" &
}

programs=tests/python/test_programs_sweep.py schedules=tests/python/test_schedules_sweep.py
start run videocore oclgrind '' check
start run gc7000 oclgrind '' check
start run plain oclgrind chunks=1 check
start run plain rusticl '' check
start run gc7000 oclgrind '' bench --quick
start sweep videocore oclgrind 100:30 "$programs" "$schedules"
start sweep gc7000 oclgrind 200:30 "$programs" "$schedules"
start sweep plain rusticl 300:6 "$programs"
wait

find src -name '*.cl' -print0 |
    xargs -0 grep -Pzoh '(?m)^(?![\s#/]).*(\bkernel|KERNEL)\b(.*\bvoid|\(\w+\))?\s+\K\w+(?=\([A-Za-z])' |
    tr '\0' '\n' >"$work/written"
# These are generated, and a routine that cannot have them still gives the right result.
printf '%s\n' stencil repeat >>"$work/written"
sort -u -o "$work/written" "$work/written"
# These hold PTX, which only NVIDIA's cards run. The last judges what pack_panels wrote.
printf '%s\n' scan_look_back multiply_terms multiply_panels pack_panels judge_tiles >>"$work/kernels"
# The groups of these two wait for each other, which only NVIDIA's driver is known to allow.
printf '%s\n' lu_slabs qr_slabs >>"$work/kernels"
# Kernels that are compiled as one program have their places in it after their names.
unused=$(sed -E 's/_unit[0-9]+$//' "$work/kernels" | sort -u | comm -13 - "$work/written")
echo "Of $(wc -l <"$work/written") kernels, these never ran: ${unused:-none}"
[ -z "$unused" ] && [ ! -e "$work/failed" ]

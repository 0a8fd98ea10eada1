#!/usr/bin/env bash
# Runs every kernel of the library under both board profiles, on Rusticl, and under Oclgrind with
# its reports as failures. It needs a finished build in build/, or in $QUERN_BUILD_DIR.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/packages.sh
install_packages oclgrind mesa-opencl-icd

quern=${QUERN_BUILD_DIR:-build}/bin/quern
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
export QUERN_CACHE_LIMIT=0 QUERN_LAYER_KERNELS=$work/kernels

# The drivers' own libraries miss OpenCL's bounds in these, which `quern check` rightly reports.
declare -A inexact=([oclgrind]='cbrt +float64' [rusticl]='(erfc|gamma) +float32')

# Takes a profile, a driver, the kernels' shape, and the words of the command.
run() {
    local log=$work/$BASHPID.log status=0
    QUERN_TUNE=$3 QUERN_LAYER_REPORT=$log.objects scripts/emulate.sh "$1" "$2" "$quern" "${@:4}" >"$log" 2>&1 ||
        status=$?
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

start() {
    while [ "$(jobs -r | wc -l)" -ge "$(nproc)" ]; do wait -n; done
    run "$@" &
}

start videocore oclgrind '' check
start gc7000 oclgrind '' check
start plain oclgrind chunks=1 check
start plain rusticl '' check
start gc7000 oclgrind '' bench --quick
wait

find src -name '*.cl' -print0 |
    xargs -0 grep -Pzoh '(?m)^(?![\s#/]).*(\bkernel|KERNEL)\b(.*\bvoid|\(\w+\))?\s+\K\w+(?=\([A-Za-z])' |
    tr '\0' '\n' | sort -u >"$work/written"
# This one is written in PTX, and `quern check` runs it on NVIDIA's cards.
echo scan_look_back >>"$work/kernels"
# The groups of these two wait for each other, which only NVIDIA's driver is known to allow.
printf '%s\n' lu_slabs qr_slabs >>"$work/kernels"
unused=$(sort -u "$work/kernels" | comm -13 - "$work/written")
echo "Of $(wc -l <"$work/written") kernels, these never ran: ${unused:-none}"
[ -z "$unused" ] && [ ! -e "$work/failed" ]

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

# A profile, a driver, the kernels' shape, and the words of the command.
run() {
    local log=$work/$BASHPID.log start=$SECONDS
    if QUERN_TUNE=$3 QUERN_LAYER_REPORT=$log.objects scripts/emulate.sh "$1" "$2" "$quern" "${@:4}" >"$log" 2>&1 &&
        grep -q ' live 0 ' "$log.objects"; then
        echo "ok in $((SECONDS - start)) s: $* $(grep '^In all' "$log")"
    else
        echo "FAILED: $*"
        cat "$log" "$log.objects"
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

# Every function of a .cl file that is not static and returns nothing is a kernel.
find src -name '*.cl' -print0 | xargs -0 grep -Pzoh '(?m)^(?!static|[\s#/]).*\bvoid\s+\K\w+(?=\()' |
    tr '\0' '\n' | sort -u >"$work/written"
unused=$(sort -u "$work/kernels" | comm -13 - "$work/written")
echo "Of $(wc -l <"$work/written") kernels, these never ran: ${unused:-none}"
[ -z "$unused" ] && [ ! -e "$work/failed" ]

#!/usr/bin/env bash
# Fuzzes Quern's parsers with libFuzzer, under the address and undefined-behaviour sanitizers.
#
#   scripts/fuzz.sh                       a short run, the same each time
#   scripts/fuzz.sh SECONDS [TARGET]...   each target for that long, a target on each core
#
# It needs build/bin/quern for the seeds. Long runs keep what they learn in build/address/corpus.
# An input that fails is left in build/address/findings; pass it to the target to see it again.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/sanitized_build.sh
PATH="$PWD/.venv/bin:$PATH"

seconds=${1:-}
targets=("${@:2}")
if [ "${#targets[@]}" = 0 ]; then
    mapfile -t targets < <(basename -s .c tests/fuzz/fuzz_*.c | sed 's/^fuzz_//')
fi
build_sanitized address "${targets[@]/#/fuzz_}"
rm -rf "$folder/seeds" "$folder/short"
python3 -B tests/fuzz/seeds.py "$folder/seeds" "$folder/../bin/quern"
cd "$folder"
mkdir -p findings

fuzz() {
    local corpus=corpus/$1 length=4096 limits=("-max_total_time=$seconds")
    [ -n "$seconds" ] || corpus=short/$1 limits=(-seed=1 -runs=20000)
    case $1 in
    evaluation) length=160 ;;
    market) ;;
    *) export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=1 ;;
    esac
    mkdir -p "$corpus"
    if "bin/fuzz_$1" "${limits[@]}" -max_len=$length -timeout=20 -malloc_limit_mb=256 -close_fd_mask=3 \
        -artifact_prefix="findings/$1-" "$corpus" "seeds/$1" >"$1.log" 2>&1; then
        echo "$1: $(grep -o 'cov: [0-9]*' "$1.log" | tail -n 1), $(grep '^Done' "$1.log")"
    else
        grep -v '^#[0-9]' "$1.log" | tail -n 60
        echo "$1 failed; see $PWD/$1.log"
        return 1
    fi
}
export -f fuzz
export seconds
# shellcheck disable=SC2016
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$1"' fuzz

#!/usr/bin/env bash
# Runs every module under the address, undefined-behaviour and thread sanitizers.
#
#   scripts/sanitizers.sh [address] [thread]
#
# The kernels are those of the ordinary tests, so PoCL's cache has them if those ran first.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/sanitized_build.sh
PATH="$PWD/.venv/bin:$PATH"
export QUERN_CACHE_LIMIT=0 QUERN_SHARED_DIR=${QUERN_SHARED_DIR:-$PWD/../shared}
# The tests that measure speed or memory take minutes here, and mean nothing.
mapfile -t tests < <(basename -s .c tests/c/test_*.c | grep -vx -e test_probe -e test_resources)

# run NAME COMMAND...: its output is shown only if it fails.
run() {
    local log=$folder/$1.log TIMEFORMAT="${folder##*/}: $1 took %0R s, and %0U s of processor time"
    time QUERN_BUILD_DIR=$folder QUERN_CACHE_DIR=$folder/cache timeout 900 "${@:2}" >"$log" 2>&1 || {
        tail -n 80 "$log"
        echo "${folder##*/}: $1 failed; see $log"
        return 1
    }
}

c_tests() {
    local failed=0
    for name in "${tests[@]}"; do
        run "$name" "$folder/bin/$name" || failed=1
    done
    return $failed
}

# Both run, side by side, and either failure counts.
both() {
    local failed=0
    "$1" &
    "$2" || failed=1
    wait $! || failed=1
    return $failed
}

# Python is not instrumented, so the sanitizer's runtime is loaded ahead of it.
address_faults_and_files() {
    run faults scripts/emulate.sh plain pocl "$folder/bin/fault_tour" memory opencl &&
        run files env LD_PRELOAD="$(clang -print-file-name="libclang_rt.asan-$(uname -m).so")" \
            python3 -B -m pytest -q -p no:cacheprovider --capture=sys -k "not command" \
            tests/python/test_{files,tables}.py
}

[ $# -gt 0 ] || set -- address thread
for kind in "$@"; do
    if [ "$kind" = address ]; then
        build_sanitized address fault_tour quern_layer quern "${tests[@]}"
        both c_tests address_faults_and_files
    else
        build_sanitized thread fault_tour
        run threads "$folder/bin/fault_tour" threads
    fi
done

#!/usr/bin/env bash
# Holds today's libraries to the promise that programs written against release 0.1 keep working.
#
#   scripts/compatibility.sh [BUILD]
#
# It builds that release's examples twice: with its own headers, which gives the programs that users
# have already, and with today's. Each then runs on the libraries in BUILD, build/ by default, and
# checks its own result. tests/python/test_stored_files.py holds the promise about files.
set -euo pipefail

release=cbb110626adf018ed13ac312dd187f4e114252c7 # the commit of release 0.1
root=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "${1:-$root/build}" && pwd)

fail() {
    echo "compatibility.sh: $*" >&2
    exit 1
}

git -C "$root" cat-file -e "$release^{commit}" ||
    fail "this checkout lacks release 0.1; get the history with 'git fetch --unshallow'"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git -C "$root" archive "$release" include examples cmake | tar -C "$scratch" -x
cd "$scratch"
# PoCL's cache lets the second build of an example use the kernels of the first.
export LD_LIBRARY_PATH=$build/lib POCL_CACHE_DIR=$scratch/pocl QUERN_CACHE_LIMIT=0 root build

sources=(examples/*.c)
libraries=(libquern)
if [ -e "$build/lib/libquern-mpi.so" ]; then
    sources+=(examples/cluster/*.c)
    libraries+=(libquern-mpi)
    mapfile -t settings < <(grep -v '^#' "$root/tests/cluster/mpi.env")
    export "${settings[@]}"
else
    echo "skipped: the examples for a cluster, since this build has no MPI"
fi

for library in "${libraries[@]}"; do
    [ -e "$build/lib/$library.so.0" ] || fail "$library has lost the soname $library.so.0"
    nm -D --defined-only "$build/lib/$library.so.0" | awk '{ print $3 }' >exported
    if grep -vxFf exported "cmake/$library.exports"; then
        fail "$library has lost the functions above"
    fi
done

# Builds and runs one example with each set of headers, in a folder of its own.
check_example() {
    local source=$PWD/$1 compiler=(cc) link=(-lquern -lm) runner=() headers status folder
    if [[ $1 == */cluster/* ]]; then
        compiler=(mpicc) link=(-lquern-mpi "${link[@]}") runner=(mpiexec -n 2)
    fi
    folder=$(mktemp -d -p "$PWD")
    for headers in "$PWD/include" "$root/include"; do
        "${compiler[@]}" -std=c11 -O1 -Wall -Wextra -Wno-missing-field-initializers -Werror -D_GNU_SOURCE \
            "-I$headers" "-DEXAMPLES_DIR=\"$PWD/examples\"" "$source" "-L$build/lib" "${link[@]}" \
            -o "$folder/program" || return
        status=0
        (cd "$folder" && "${runner[@]}" ./program </dev/null >log 2>&1) || status=$?
        if [ "$status" = 77 ]; then
            echo "skipped: $1, since $(tail -n 1 "$folder/log")"
            return
        elif [ "$status" != 0 ]; then
            cat "$folder/log"
            echo "$1 failed with status $status, built with the headers in $headers"
            return 1
        fi
    done
    echo "$1 works"
}
export -f check_example
# shellcheck disable=SC2016
printf '%s\n' "${sources[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'check_example "$1"' example ||
    fail "an example of release 0.1 does not work"
PATH=$root/.venv/bin:$PATH python3 examples/from_python.py "$build/lib/libquern.so.0" >/dev/null || fail "examples/from_python.py failed"
echo "The programs of release 0.1 work, rebuilt or not ($SECONDS s)."

#!/bin/sh
# Holds each shared library to its list of exported names in cmake/, and to its headers.
#
#   scripts/exports.sh [--update] [BUILD]
#
# --update rewrites the lists. A released name is never taken off one.
set -eu
export LC_ALL=C

root=$(cd "$(dirname "$0")/.." && pwd)
update=false
if [ "${1:-}" = --update ]; then
    update=true
    shift
fi
build=${1:-$root/build}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "exports.sh: $*" >&2
    exit 1
}

[ -f "$build/lib/libquern.so" ] || fail "build the library in $build first"
for library in "$build"/lib/libquern*.so; do
    [ -L "$library" ] || continue # the modules of the tests and benchmarks have no versions
    name=$(basename "$library" .so)
    list=$root/cmake/$name.exports
    readelf -d "$library" | grep -q "SONAME.*\[$name\.so\.[0-9]*\]" || fail "$name has no soname"
    nm -D --defined-only "$library" | awk '{ print $3 }' | sort >"$scratch/$name"
    if grep -v '^qn_' "$scratch/$name"; then
        fail "$name exports the names above, which do not start with qn_"
    fi
    if $update; then
        cp "$scratch/$name" "$list"
    fi
    diff "$list" "$scratch/$name" ||
        fail "$name differs from its list (<: gone, >: new); scripts/exports.sh --update rewrites it"
    echo "$name exports the $(wc -l <"$list") names on its list"
done

cat "$root"/include/quern/*.h | tr '\n' ' ' | grep -oE 'QN_API [a-z_0-9 *]*\(' |
    grep -oE 'qn_[a-z_0-9]*\($' | tr -d '(' | sort -u >"$scratch/declared"
sort "$root"/cmake/*.exports | diff "$scratch/declared" - ||
    fail "the headers and the lists differ (<: only declared, >: only exported)"

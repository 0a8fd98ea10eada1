#!/bin/bash
# Proves each way of installing Quern, in a scratch folder outside the checkout.
#
#   scripts/installation.sh [BUILD]
#
# BUILD is a finished build, build/ by default. If QUERN_SHARED_DIR has a folder programs/, those
# are compiled and run too.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
build=$(cd "${1:-$root/build}" && pwd)
programs=${QUERN_SHARED_DIR:-$root/../shared}/programs
user=$root/tests/installation/user
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
[ ! -d "$programs" ] || programs=$(cd "$programs" && pwd)
cd "$scratch"
export QUERN_CACHE_DIR=$scratch/cache QUERN_CACHE_LIMIT=0
unset LD_LIBRARY_PATH
strict=(-Wall -Wextra -Wpedantic -Werror)

fail() {
    echo "installation.sh: $*" >&2
    exit 1
}

step() {
    echo "[$SECONDS s] $*"
}

quietly() {
    "$@" >"$scratch/log" 2>&1 || {
        cat "$scratch/log" >&2
        fail "this failed: $*"
    }
}

# expect TEXT COMMAND...
expect() {
    local found
    found=$("${@:2}") || fail "this failed: ${*:2}"
    [ "$found" = "$1" ] || fail "'${*:2}' printed '$found', and not '$1'"
}

# The main job, from the command and through pkg-config, in the installation at $1.
use_prefix() {
    PKG_CONFIG_PATH=$(dirname "$(find "$1" -name quern.pc)")
    export PKG_CONFIG_PATH
    libdir=$(dirname "$PKG_CONFIG_PATH")
    read -ra flags <<<"$(pkg-config --cflags --libs quern)"
    expect "quern $(pkg-config --modversion quern)" "$1/bin/quern" --version
    printf 'x;y\n1;2,5\n3;4,5\n' >table.csv
    expect 14.0 "$1/bin/quern" eval 'sum(2 * y)' y=table.csv:y
    cc -std=c11 "${strict[@]}" "$user/main.c" "${flags[@]}" -o main
    expect 70 ./main
    for program in ./main "$1/bin/quern"; do
        [[ $(ldd "$program") == *"libquern.so."*" => $1/"* ]] || fail "$program uses another libquern"
    done
}

# use_cmake FOLDER OPTION...
use_cmake() {
    quietly cmake -S "$user" -B "$@"
    quietly cmake --build "$1" --parallel "$(nproc)" --target shared static
    expect 70 "$1/shared"
    expect 70 "$1/static"
}

step "cmake --install, moved afterwards, with pkg-config"
quietly cmake --install "$build" --prefix "$scratch/first"
prefix=$scratch/moved
mv first "$prefix"
if grep -rlI -e "$root" -e "$build" "$prefix"; then
    fail "the files above name the checkout or the build"
fi
use_prefix "$prefix"
read -ra private <<<"$(pkg-config --static --libs-only-l quern)"
cc "$user/main.c" "-I$prefix/include" "$libdir/libquern.a" "${private[@]:1}" -o static
expect 70 ./static

step "quern-mpi with pkg-config, and a core without MPI"
[[ $(ldd "$prefix/bin/quern") != *libmpi* ]] || fail "the core links MPI"
if [ -x "$prefix/bin/quern-mpi" ]; then
    read -ra cluster <<<"$(pkg-config --cflags --libs quern-mpi)"
    cc "$root/examples/cluster/pi.c" "${cluster[@]}" -lm -o pi
    for program in ./pi "$prefix/bin/quern-mpi"; do
        [[ $(ldd "$program") == *"libquern-mpi.so.0 => $prefix/"* ]] || fail "$program lacks libquern-mpi"
    done
else
    echo "skipped: quern-mpi was not built"
fi

step "find_package"
use_cmake found "-DCMAKE_PREFIX_PATH=$prefix"

step "each header alone, as C11 and C++17, under gcc and clang"
mkdir alone
for header in "$prefix"/include/quern/*.h; do
    name=$(basename "$header" .h)
    if [ "$name" = cluster ] && ! pkg-config --exists mpi-c; then
        echo "skipped: quern/cluster.h, since MPI is not installed"
        continue
    fi
    printf '#include <quern/%s.h>\n' "$name" "$name" >"alone/$name.c"
done
read -ra mpi <<<"$(pkg-config --cflags mpi-c 2>/dev/null | sed 's/-I/-isystem /g')"
languages=("gcc -std=c11 -xc" "clang -std=c11 -xc" "g++ -std=c++17 -xc++" "clang++ -std=c++17 -xc++")
for language in "${languages[@]}"; do
    $language "${strict[@]}" -fsyntax-only "-I$prefix/include" "${mpi[@]}" alone/*.c
done

step "the programs of the design, as C11 and C++17"
if [ -d "$programs" ]; then
    while read -r name output; do
        for language in "${languages[@]}"; do
            $language "${strict[@]}" "$programs/$name.c" "${flags[@]}" -o "$name"
            expect "$output" "./$name"
        done
    done <<'END'
vector_sum 11 22 33 44, distance 49.295
jacobi 1.000 2.000 3.000
own_kernel 6 60
routine 0.250 0.500 0.250, then 0.375
descent slope 6.0; fit 2.000 -1.000
END
else
    echo "skipped: there is no $programs"
fi

step "Python through ctypes"
PATH=$root/.venv/bin:$PATH quietly python3 "$root/examples/from_python.py" "$libdir/libquern.so.0"

step "help, the manual page and completion"
page=$prefix/share/man/man1/quern.1
expect "" sh -c "groff -man -ww -z '$page' 2>&1"
groff -man -Tascii -P-cbou -rLL=200n "$page" >page.txt
# shellcheck source=cli/completion.bash
source "$prefix/share/bash-completion/completions/quern"
completions() {
    COMP_WORDS=("$prefix/bin/quern" "$@") COMP_CWORD=$# COMPREPLY=()
    _quern "$prefix/bin/quern" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    echo "${COMPREPLY[*]}"
}
expect eval completions ev
expect --precision completions eval x --pre
expect gpu completions eval x --device g
for command in $(completions ""); do
    [[ $command != -* ]] || continue
    "$prefix/bin/quern" "$command" --help >help.txt
    grep -q '^Example' help.txt || fail "'quern $command --help' has no example"
    for word in "quern $command" $(completions "$command" --); do
        grep -qF -- "$word" page.txt || fail "the manual page lacks '$word'"
    done
done

step "a .deb from CPack"
quietly cpack --config "$build/CPackConfig.cmake" -B "$scratch/package"
quietly apt-get install --simulate --no-install-recommends ./package/quern_*.deb
dpkg-deb --field package/quern_*.deb Depends | grep libc6 || fail "the package does not depend on libc"
dpkg-deb --extract package/quern_*.deb unpacked
use_prefix "$scratch/unpacked/usr"

step "FetchContent from a git URL, without the optional libraries"
git init --quiet source
git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --ignore-failed-read -cT - | tar -C source -x
git -C source add --all
git -C source -c user.name=test -c user.email=test@localhost commit --quiet --message Snapshot
use_cmake fetched "-DQUERN_URL=file://$scratch/source" \
    "-DQUERN_TAG=$(git -C source rev-parse HEAD)" -DQUERN_OPTIONAL=OFF -DQUERN_WERROR=ON

step "a wheel from a git URL, in a fresh environment"
if [ -d "$build/python/quern" ]; then
    quietly "$root/.venv/bin/python3" -m venv environment
    quietly environment/bin/pip wheel --no-deps --wheel-dir wheels "git+file://$scratch/source"
    quietly environment/bin/pip install wheels/quern_cl-*-cp311-abi3-*.whl
    expect "70.0 True" environment/bin/python -c 'import importlib.resources, quern
print(quern.dot([1.0, 2, 3, 4], [5, 6, 7, 8]), importlib.resources.files(quern).joinpath("__init__.pyi").is_file())'
else
    echo "skipped: the Python package was not built"
fi

step "the soname and the exported names"
"$root/scripts/exports.sh" "$build"

step "every way works"

#!/usr/bin/env bash
# Builds the core and the command as a small board would: on one core, in little memory, without
# the optional libraries, and against headers that know nothing after OpenCL 1.2. The command needs
# Jansson, which the library must not.
set -euo pipefail
cd "$(dirname "$0")/.."

most_seconds=150 most_kibibytes=$((300000000 / 1024)) most_bytes=3000000
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# Today's headers declare each version's names only if this file says that it exists.
cp -r /usr/include/CL "$work"
printf '#define CL_VERSION_%s 1\n' 1_0 1_1 1_2 >"$work/CL/cl_version.h"

cmake -S . -B "$work/build" -DQUERN_OPENCL_INCLUDE="$work" -DQUERN_OPTIONAL=OFF -DQUERN_TESTS=OFF \
    -DQUERN_EXAMPLES=OFF -DQUERN_WERROR=ON >/dev/null
# Processor time, unlike the wall clock, does not depend on what else the machine is doing.
# The static library is left out, since ar loads any LLVM plugins that this machine has, which alone
# take most of the memory.
TIMEFORMAT='%U %S'
{ time (ulimit -v "$most_kibibytes" && cmake --build "$work/build" --parallel 1 --target quern_command >/dev/null 2>&3); } 3>&2 2>"$work/time"
seconds=$(awk '{ printf "%.0f", $1 + $2 }' "$work/time")
grep -q "$work/CL/cl_version.h" "$work/build/CMakeFiles/quern_objects.dir/src/driver/loader.c.o.d"
if ldd "$work/build/lib/libquern.so" | grep jansson; then
    exit 1
fi

strip "$work/build/bin/quern" "$work/build/lib/libquern.so"
bytes=$(cat "$work/build/bin/quern" "$work/build/lib/libquern.so" | wc -c)
echo "The small build took $seconds s of at most $most_seconds, and gave $bytes bytes of at most $most_bytes."
[ "$("$work/build/bin/quern" eval 'sum(arange(101))')" = 5050 ]
[ "$seconds" -lt "$most_seconds" ] && [ "$bytes" -lt "$most_bytes" ]

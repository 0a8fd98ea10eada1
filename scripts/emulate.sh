#!/bin/sh
# Runs a program on one OpenCL driver, under the limits of a small board.
#
#   scripts/emulate.sh videocore|gc7000|plain oclgrind|rusticl|pocl PROGRAM [ARGUMENT]...
#
# QUERN_BUILD_DIR names the build folder, if that is not build/. A report from Oclgrind is a
# failure, although Oclgrind itself exits with 0 after one. Exit status 77 says that this machine's
# OpenCL loader would run the program without the limits.
set -eu

fail() {
    echo "emulate.sh: $*" >&2
    exit 2
}

[ $# -ge 3 ] || fail "usage: emulate.sh videocore|gc7000|plain oclgrind|rusticl|pocl PROGRAM..."
profile=$1 driver=$2
shift 2
build=${QUERN_BUILD_DIR:-$(dirname "$0")/../build}
[ -f "$build/lib/libquern_layer.so" ] || fail "build the target quern_layer in $build first"
OPENCL_LAYERS=$(cd "$build/lib" && pwd)/libquern_layer.so
export OPENCL_LAYERS
unset QUERN_DEVICE QUERN_LAYER_PROFILE

loader=$(LD_PRELOAD=libOpenCL.so.1 ldd /bin/sh | awk '$1 == "libOpenCL.so.1" { print $3 }')
if [ -f "$loader" ] && ! grep -q OPENCL_LAYERS "$loader"; then
    echo "emulate.sh: $loader takes no layers; ocl-icd 2.3 does" >&2
    exit 77
fi

case $profile in
videocore | gc7000) export QUERN_LAYER_PROFILE="$profile" ;;
plain) ;;
*) fail "there is no profile '$profile'" ;;
esac

case $driver in
pocl | rusticl)
    export OCL_ICD_VENDORS="/etc/OpenCL/vendors/$driver.icd" RUSTICL_ENABLE=llvmpipe
    [ -f "$OCL_ICD_VENDORS" ] || fail "$driver is not installed: there is no $OCL_ICD_VENDORS"
    exec "$@"
    ;;
oclgrind) ;;
*) fail "there is no driver '$driver'" ;;
esac

# The oclgrind command would bypass the loader, and the layer with it.
OCL_ICD_VENDORS=$(find /usr/lib /usr/local/lib -maxdepth 3 -name liboclgrind-rt-icd.so | head -n 1)
[ -n "$OCL_ICD_VENDORS" ] || fail "Oclgrind is not installed"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Every process truncates its log when it opens a context, which a pipe survives.
mkfifo "$scratch/log"
cat "$scratch/log" >"$scratch/reports" &
exec 9>"$scratch/log"
export OCL_ICD_VENDORS OCLGRIND_LOG="$scratch/log" OCLGRIND_MAX_ERRORS=5
export OCLGRIND_DATA_RACES="${OCLGRIND_DATA_RACES:-1}" OCLGRIND_UNIFORM_WRITES=1
status=0
"$@" 9>&- || status=$?
exec 9>&-
wait
if [ -s "$scratch/reports" ]; then
    head -n 60 "$scratch/reports" >&2
    echo "emulate.sh: Oclgrind reported errors" >&2
    exit 1
fi
exit $status

#!/usr/bin/env bash
# Builds Quern for another processor, and runs real kernels there on that processor's own PoCL.
#
#   scripts/cross.sh arm64    a Cortex-A53, as on both boards, under qemu
#   scripts/cross.sh i386     a 32-bit host, which must refuse the sizes past its range
#
# It needs Debian. The foreign packages are unpacked under build/cross, and not installed.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/packages.sh

architecture=${1:-}
case $architecture in
arm64) triplet=aarch64-linux-gnu folder=aarch64-linux-gnu emulator=(qemu-aarch64 -cpu cortex-a53) ;;
i386) triplet=i686-linux-gnu folder=i386-linux-gnu emulator=(qemu-i386) ;;
*) echo "usage: scripts/cross.sh arm64|i386" >&2 && exit 2 ;;
esac
install_packages "gcc-$triplet" "libc6-dev-$architecture-cross" qemu-user cmake make opencl-headers libxxhash-dev
work=$PWD/build/cross/$architecture
sysroot=$work/root

unpack_packages() {
    local package apt=(apt-get -qq -o "Dir::State=$work/apt" -o "Dir::State::status=$work/apt/status"
        -o "Dir::Cache=$work/apt" -o "APT::Architecture=$architecture"
        -o "APT::Architectures=$architecture" -o "APT::Sandbox::User=$(id -un)")
    mkdir -p "$work/apt/lists/partial" "$work/apt/archives/partial" "$sysroot"
    touch "$work/apt/status"
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends pocl-opencl-icd ocl-icd-libopencl1 libjansson-dev
    for package in "$work"/apt/archives/*.deb; do
        case ${package##*/} in
        lib* | pocl* | ocl-icd* | zlib*) dpkg-deb --extract "$package" "$sysroot" ;;
        esac
    done
    rm -r "$work/apt"
    touch "$work/unpacked"
}
if [ ! -f "$work/unpacked" ] || [ ! -f "$sysroot/usr/include/jansson.h" ]; then
    unpack_packages
fi

# Only these headers, so that none of this machine's own C library is seen.
mkdir -p "$work/include"
ln -sf /usr/include/CL /usr/include/xxhash.h "$sysroot"/usr/include/jansson*.h "$work/include"
cmake -S . -B "$work/build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER="$triplet-gcc" \
    -DQUERN_OPENCL_INCLUDE="$work/include" -DQUERN_XXHASH_INCLUDE="$work/include" \
    -DQUERN_JANSSON_INCLUDE="$work/include" -DQUERN_JANSSON_LIBRARY="$sysroot/usr/lib/$folder/libjansson.a" \
    -DQUERN_OPTIONAL=OFF -DQUERN_TESTS=OFF -DQUERN_EXAMPLES=OFF -DQUERN_WERROR=ON >/dev/null
cmake --build "$work/build" --parallel "$(nproc)" >/dev/null

# PoCL links each kernel with whatever `ld` it finds, which must be the cross linker.
export COMPILER_PATH=/usr/$triplet/bin
LIBRARY_PATH=/usr/$triplet/lib:$(dirname "$("$triplet-gcc" -print-libgcc-file-name)")
export LIBRARY_PATH OCL_ICD_VENDORS=$sysroot/etc/OpenCL/vendors/pocl.icd POCL_CACHE_DIR=$work/pocl QUERN_CACHE_LIMIT=0
unset QUERN_DEVICE
libraries=$sysroot/usr/lib/$folder:$sysroot/lib/$folder
runner=("${emulator[@]}" -L "$sysroot" -E "LD_LIBRARY_PATH=$libraries")
# Most x86-64 systems run 32-bit programs themselves, and far faster.
if "$sysroot/lib/$folder/ld-linux.so.2" --version >/dev/null 2>&1; then
    runner=("$sysroot/lib/$folder/ld-linux.so.2" --library-path "$libraries")
fi
quern() {
    # PoCL warns that it cannot read an emulated processor's clock rate.
    "${runner[@]}" "$work/build/bin/quern" "$@" 2>&1 | grep -v '^pocl warning'
}

expect() {
    local wanted=$1 found
    shift
    found=$(quern eval "$@") || true
    echo "$architecture: $1 gives $found"
    # shellcheck disable=SC2053 # the wanted text is a pattern
    [[ $found == $wanted ]] || { echo "That should have been: $wanted" >&2 && exit 1; }
}

quern info
expect 333283335000 'sum(arange(n) ** 2)' n=10000
if [ "$architecture" = arm64 ]; then
    expect '\[4.5 1.5 3.5 2.5\]' 'sqrt(a) + 0.5' 'a=array([16, 1, 9, 4], float32)'
else
    quern check --only memory
    # Each would wrap round to a size that fits.
    expect 'quern: *4295.0 MB are needed*' 'a[-1]' 'a=ones(4294967301, uint8)'
    expect 'quern: *4295.0 MB are needed*' 'a[-1]' 'a=ones(1073741825, float32)'
    expect 'quern: *4295.0 MB are needed*' 'cumsum(ones(1073741825, float32))[-1]'
    printf '\x93NUMPY\x01\x00\x46\x00%-69s\n' "{'descr': '|u1', 'fortran_order': False, 'shape': (4294967301,)}" >"$work/large.npy"
    truncate --size $((80 + 4294967301)) "$work/large.npy"
    expect 'quern: *4295.0 MB are needed*' 'a[-1]' "a=$work/large.npy"
    rm "$work/large.npy"
    # What takes no memory may be larger.
    expect 4294967300 'arange(n)[-1]' n=4294967301
fi

# shellcheck shell=bash
# Sourced by fuzz.sh and sanitizers.sh, which share a build. It needs clang and its runtimes.

# build_sanitized address|thread TARGET...: builds in build/address or build/thread, and sets $folder.
build_sanitized() {
    local flags=-fsanitize=thread fuzz=OFF
    if [ "$1" = address ]; then
        flags="-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all" fuzz=ON
    fi
    folder=${QUERN_BUILD_DIR:-$PWD/build}/$1
    mkdir -p "$folder"
    {
        cmake -S . -B "$folder" -DCMAKE_C_COMPILER=clang -DCMAKE_BUILD_TYPE=Sanitized \
            -DCMAKE_C_FLAGS="-O${QUERN_SANITIZED_LEVEL:-0} -gline-tables-only $flags" \
            -DQUERN_FUZZ=$fuzz -DQUERN_EXAMPLES=OFF -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON &&
            cmake --build "$folder" --parallel "$(nproc)" --target "${@:2}"
    } >"$folder/build.log" 2>&1 || {
        tail -n 40 "$folder/build.log" >&2
        return 1
    }
}

# The runtimes of clang 14 guess the size of a library's thread-local block from the bytes before it
# when it starts 16 bytes into a page. With glibc 2.25 and later the guess is garbage, and they stop.
no_tls_guess=intercept_tls_get_addr=0
# Drivers keep memory until exit, so leaks are counted by fault_tour, and by the device-free fuzzers.
export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:abort_on_error=1:$no_tls_guess
export UBSAN_OPTIONS=print_stacktrace=1
export TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1:$no_tls_guess

# PoCL alone: Mesa's driver throws a C++ exception as it loads, which the address sanitizer of a C
# program cannot pass on.
[ ! -f /etc/OpenCL/vendors/pocl.icd ] || export OCL_ICD_VENDORS=/etc/OpenCL/vendors/pocl.icd
unset QUERN_DEVICE

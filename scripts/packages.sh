# shellcheck shell=bash
# Sourced by the other scripts: installs the Debian or Ubuntu packages that are missing.

install_packages() {
    if ! command -v apt-get >/dev/null; then
        echo "There is no apt-get here, so these must be installed already: $*" >&2
        return
    fi
    local package missing=() root=()
    for package in "$@"; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ "${#missing[@]}" -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || root=(sudo)
    echo "Installing ${missing[*]}"
    "${root[@]}" apt-get update -qq
    "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Those that this release of the system has: Quern builds without any of them.
install_optional_packages() {
    local package
    install_packages "$@" 2>/dev/null && return
    for package in "$@"; do
        install_packages "$package" 2>/dev/null || echo "Going on without $package" >&2
    done
}

install_build_packages() {
    install_packages gcc libc6-dev make cmake pkg-config opencl-headers ocl-icd-opencl-dev pocl-opencl-icd libxxhash-dev
    install_packages libjansson-dev
    install_optional_packages zlib1g-dev libzip-dev libutf8proc-dev libpng-dev libjpeg-dev libturbojpeg0-dev libtiff-dev \
        libclblast-dev liblapacke libopenblas0-pthread
    install_optional_packages libcairo2-dev libavformat-dev libavdevice-dev libswscale-dev
}

# Into .venv, which the build then uses.
install_python_packages() {
    [ -x .venv/bin/pip ] || python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check "$@"
}

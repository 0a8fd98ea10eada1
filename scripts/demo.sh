#!/usr/bin/env bash
# Installs what is missing, builds Quern in build/, and shows it at work.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/packages.sh

install_build_packages
cmake -S . -B build >/dev/null
cmake --build build --parallel "$(nproc)" --target quern_command >/dev/null
cmake --build build --target example_first_steps >/dev/null

show() {
    echo
    echo "\$ $1"
    PATH="$PWD/build/bin:$PATH" bash -c "$1"
}
show "quern info"
show "quern eval 'r = a - mean(a, axis=0); sqrt(sum(r**2, axis=0))' a='arange(12).reshape(4, 3)**2'"
show "quern eval 'sum(4 / (1 + ((arange(n) + 0.5) / n)**2)) / n' n=100000000 --stats"
show "example_first_steps"

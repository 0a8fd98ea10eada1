#!/usr/bin/env bash
# Installs what is missing, builds Quern in build/, and runs the tests. Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/packages.sh

install_build_packages
install_packages g++ libcmocka-dev python3 python3-venv python3-dev
install_optional_packages oclgrind ffmpeg libopenmpi-dev openmpi-bin
install_python_packages 'numpy>=2' scipy pytest pillow tifffile hypothesis array-api-strict scikit-learn
install_python_packages pyopencl || echo 'Going on without PyOpenCL' >&2
# LiteRT has no wheel for some systems, and the tests of models then say that they skip.
install_python_packages ai-edge-litert || echo 'Going on without LiteRT' >&2

cmake -S . -B build -DQUERN_PYTHON="$PWD/.venv/bin/python3" "$@" >/dev/null
cmake --build build --parallel "$(nproc)" | { grep -v -e Building -e Generating -e Linking -e 'Built target' || true; }
cd build
ctest --parallel "$(nproc)" --output-on-failure

#!/usr/bin/env bash
# Checks the layout and the style of all C and Python. It needs a configured build/.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH="$PWD/.venv/bin:$PATH"

git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
ruff format --check --quiet .
ruff check --quiet .
git ls-files -z '*.py' ':!tests' | xargs -0 mypy --no-error-summary
python3 scripts/check_layers.py
# One file a run, and one command a file, since the analyser forgets va_start after the first.
mkdir -p build/lint
python3 -c 'import json, sys; json.dump([*{c["file"]: c for c in json.load(sys.stdin)}.values()], sys.stdout)' \
    <build/compile_commands.json >build/lint/compile_commands.json
git ls-files -z '*.c' | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build/lint --quiet 2>&1 |
    { grep -v 'warnings\? generated' || true; }
echo "The linters are content."

# shellcheck shell=bash
# Installs maturin, which packs the Python wheel, and names it in LLMOL_MATURIN. Source it from the project's root.

if [ ! -x .tools/maturin/bin/maturin ]; then
  python3 -m pip install --quiet --only-binary :all: --target .tools/maturin 'maturin>=1.17,<2'
fi
export LLMOL_MATURIN="$PWD/.tools/maturin/bin/maturin"

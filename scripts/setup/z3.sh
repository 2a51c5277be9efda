# shellcheck shell=bash
# Makes sure that there is a Z3, and exports LLMOL_Z3 if it is not on PATH. Source it from the project's root.

if [ -z "${LLMOL_Z3:-}" ] && ! command -v z3 >/dev/null; then
  if [ ! -x .tools/z3/bin/z3 ]; then
    python3 -m pip install --quiet --only-binary :all: --target .tools/z3 z3-solver
  fi
  export LLMOL_Z3="$PWD/.tools/z3/bin/z3"
fi

# shellcheck shell=bash
# Finds Temporal's command, which holds a server, or installs conda-forge's and names it in LLMOL_TEMPORAL. Source it
# from the project's root.

if ! command -v "${LLMOL_TEMPORAL:-temporal}" >/dev/null; then
  export LLMOL_TEMPORAL="$PWD/.tools/temporal/bin/temporal"
  if [ ! -x "$LLMOL_TEMPORAL" ]; then
    if ! conda_client=$(command -v micromamba || command -v mamba || command -v conda); then
      echo "The Temporal tests need the temporal command. Install it, or micromamba, which fetches it." >&2
      return 1
    fi
    "$conda_client" create --yes --quiet --prefix "$PWD/.tools/temporal" --override-channels \
      --channel conda-forge temporalio-cli >&2 || return 1
  fi
fi

# Finds a .NET SDK for the tests, or installs conda-forge's, and names it in LLMOL_DOTNET. Source it from the
# repository's root.

if [ -z "$("${LLMOL_DOTNET:-dotnet}" --list-sdks 2>/dev/null)" ]; then
    export LLMOL_DOTNET="$PWD/.tools/dotnet/lib/dotnet/dotnet"
    if [ ! -x "$LLMOL_DOTNET" ]; then
        if ! conda_client=$(command -v micromamba || command -v mamba || command -v conda); then
            echo "The C# tests need the .NET SDK, 8 or later. Install it, or micromamba, which fetches it." >&2
            return 1
        fi
        "$conda_client" create --yes --quiet --prefix "$PWD/.tools/dotnet" --override-channels \
            --channel conda-forge 'dotnet-sdk>=8' >&2 || return 1
    fi
fi

# shellcheck shell=bash
# Installs the official MCP clients that talk to `llmol mcp` in the tests. Source it from the repository's root.

typescript_sdk=2.6.0
python_sdk=2.4.1
export LLMOL_MCP_CLIENTS="$PWD/.tools/mcp-clients-$typescript_sdk-$python_sdk"
if [ ! -e "$LLMOL_MCP_CLIENTS/installed" ]; then
  npm install --prefix "$LLMOL_MCP_CLIENTS/node" --ignore-scripts --no-audit --no-fund --loglevel=error \
    "@modelcontextprotocol/client@$typescript_sdk" >&2 || return 1
  python3 -m pip install --quiet --upgrade --no-warn-conflicts --target "$LLMOL_MCP_CLIENTS/python3" "mcp==$python_sdk" || return 1
  touch "$LLMOL_MCP_CLIENTS/installed"
fi

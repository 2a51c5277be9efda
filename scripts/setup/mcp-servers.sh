# Installs the official MCP servers that the tests talk to, and puts them in PATH. Source it from the repository's root.

mcp_version=2026.8.31
mcp_folder="$PWD/.tools/mcp-servers-$mcp_version"
if [ ! -e "$mcp_folder/installed" ]; then
    if ! command -v npm >/dev/null; then
        echo "The MCP tests need Node.js 26 or later, with npm." >&2
        return 1
    fi
    npm install --prefix "$mcp_folder" --ignore-scripts --no-audit --no-fund --loglevel=error \
        "@modelcontextprotocol/server-everything@$mcp_version" \
        "@modelcontextprotocol/server-filesystem@$mcp_version" >&2 || return 1
    touch "$mcp_folder/installed"
fi
export PATH="$mcp_folder/node_modules/.bin:$PATH"

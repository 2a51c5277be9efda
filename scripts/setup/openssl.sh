# shellcheck shell=bash
# Finds OpenSSL 3, which makes the certificates of the TLS tests, or installs conda-forge's. Source it from the
# project's root.

if ! openssl version 2>/dev/null | grep -q '^OpenSSL [3-9]'; then
  if [ ! -x .tools/openssl/bin/openssl ]; then
    if ! conda_client=$(command -v micromamba || command -v mamba || command -v conda); then
      echo "The TLS tests need OpenSSL 3. Install it, or micromamba, which fetches it." >&2
      return 1
    fi
    "$conda_client" create --yes --quiet --prefix "$PWD/.tools/openssl" --override-channels \
      --channel conda-forge 'openssl>=3' >&2 || return 1
  fi
  export PATH="$PWD/.tools/openssl/bin:$PATH"
fi

# Sourced by the other scripts: makes a virtual environment if need be, and puts it on PATH.
set -eu
cd "$(dirname "$0")/.."
venv=.venv

# install [EXTRAS]: installs the project, unless that was done since pyproject.toml last changed.
install() {
    stamp="$venv/installed-${1:-base}"
    if [ ! -x "$venv/bin/pip" ]; then
        python="${PYTHON:-python3}"
        if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
            echo "aioyarnmr needs Python 3.11 or later. Name one: PYTHON=python3.11 $0" >&2
            exit 1
        fi
        "$python" -m venv "$venv"
    fi
    if ! cmp -s pyproject.toml "$stamp"; then
        echo "Installing into $venv ..." >&2
        "$venv/bin/pip" install --quiet --disable-pip-version-check --editable ".${1:+[$1]}"
        cp pyproject.toml "$stamp"
    fi
    PATH="$PWD/$venv/bin:$PATH"
}

# gssapi is built from source, against MIT Kerberos's headers.
install_tools() {
    if command -v krb5-config >/dev/null; then install dev,kerberos; else install dev; fi
}

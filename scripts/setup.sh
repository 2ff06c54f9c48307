#!/usr/bin/env bash
# Sourced by the scripts beside it: installs the checkout into a virtual environment, and activates that.
# MGCNN_VENV names the environment (default .venv), `extras` the optional dependencies, and `install` the installer.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${MGCNN_VENV:-$root/.venv}
installed="$venv/mgcnn-$(cksum < "$root/pyproject.toml" | cut -d ' ' -f 1)-${extras:-}"

pip_install() { "$venv/bin/python" -m pip install "$@"; }

if [ ! -e "$installed" ]; then
    "${PYTHON:-python3}" -m venv "$venv"
    # The release of torch that the project is tested with, unless the environment has one.
    "$venv/bin/python" -c 'import torch' 2> /dev/null || "$venv/bin/python" -m pip install --quiet torch==2.13.0
    "${install:-pip_install}" --quiet --editable "$root${extras:+[$extras]}"
    touch "$installed"
fi
export PATH="$venv/bin:$PATH"

#!/bin/sh
# Installs confvfi in a new virtual environment: install.sh SOURCE TARGET TORCH_INDEX
set -eu

python -m venv "$2"
export PIP_NO_CACHE_DIR=1
# torch comes first, because the index decides between its CPU and CUDA builds.
# That index lacks the pinned versions of what torch needs.
"$2/bin/pip" install --constraint "$1/constraints.txt" --no-deps --index-url "$3" torch

# setuptools writes into the folder that it builds, and SOURCE may be read-only.
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
(cd "$1" && cp -r pyproject.toml README.md LICENSE confvfi server client_demo "$copy")
"$2/bin/pip" install --constraint "$1/constraints.txt" --only-binary :all: "${copy}[livekit]"

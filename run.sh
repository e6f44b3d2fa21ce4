#!/bin/sh
# Usage: run.sh INPUT OUTDIR [options of `pan-verifier predict`]
# Without arguments, the variables inputDataset and outputDir name them.
set -eu
here=$(CDPATH='' cd -- "$(dirname -- "$(readlink -f -- "$0")")" && pwd)

# A checkout sets itself up; the image comes ready, without these files.
if [ -f "$here/pyproject.toml" ]; then
    sh "$here/.ci/install" >&2
fi
exec "$here/.venv/bin/python" -I -m pan_verifier predict "$@"

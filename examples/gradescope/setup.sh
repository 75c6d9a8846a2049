#!/usr/bin/env bash
# Gradescope runs this once, as it builds the image. The image's Python is too old, so uv fetches another.
set -euo pipefail
source=$(cd "$(dirname "$0")" && pwd)
venv=$source/../venv

apt-get update
apt-get install -y python3-pip  # add octave for .m files
python3 -m pip install --target "$source/../uv" uv
uv=$source/../uv/bin/uv

"$uv" venv --python 3.12 "$venv"
"$uv" pip install --python "$venv" --compile-bytecode "$source"/manualbp-*.whl -r "$source/requirements.txt"

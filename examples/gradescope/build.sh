#!/usr/bin/env bash
# Make autograder.zip, in the current folder, from this one and a wheel of manualbp.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
contents=$(mktemp -d)
trap 'rm -rf "$contents"' EXIT

cp -R "$here"/* "$contents"
rm -f "$contents/build.sh" "$contents/autograder.zip"
python3 -m pip wheel --quiet --no-deps --wheel-dir "$contents" "$here/../.."
python3 -m zipfile --create autograder.zip "$contents"/*
echo "Upload autograder.zip to Gradescope."

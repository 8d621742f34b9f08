#!/usr/bin/env bash
# Builds a hosted notebook's environment, follows the install lines of docs/notebooks.md, and tests the package there.
set -euo pipefail
cd "$(dirname "$0")/../.."
python=${1:-python3.13} venv=$PWD/.venv-notebook
"$python" -m venv --clear "$venv"
export PATH=$venv/bin:$PATH

# Beside the pins: what the tests need, and the Keras that a newer TensorFlow would break.
pip install --quiet --requirement tests/notebook/pins.txt \
  hatchling ipykernel nbclient nbformat pytest pytest-xdist tf_keras==2.21.0
pip freeze | sort > "$venv/before.txt"

sed -n 's/^%pip install/pip install --quiet/p' docs/notebooks.md | bash -e
pip freeze | sort > "$venv/after.txt"
echo "Added:" && comm -13 "$venv/before.txt" "$venv/after.txt"
if comm -23 "$venv/before.txt" "$venv/after.txt" | grep .; then
  echo "These were replaced." && exit 1
fi
echo "No version changed."

python -c "import tf_keras"
pytest -q -n auto --maxprocesses 4 --dist loadfile -m "not beyond_a_notebook"

#!/usr/bin/env bash
# Installs readurn outside the checkout, from a wheel and from a git URL, and runs the main job.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
python3 -m venv env
env/bin/pip wheel --quiet --no-deps --wheel-dir wheels "$root"
for source in wheels/readurn-*.whl "git+file://$root"; do
  env/bin/pip install --quiet "$source"
  env/bin/readurn simulate --genes 200 -o sample
  env/bin/readurn quant sample -o out
  grep -q '"converged": true' out/aux_info/meta_info.json
  env/bin/readurn pick <(printf 'well,sequence,reads\nA1,ACGT,9\n') -o - 2>/dev/null | grep 'keep$'
  ls env/lib/*/site-packages/readurn/py.typed >/dev/null
  env/bin/pip uninstall --quiet --yes readurn
done

#!/usr/bin/env bash
# Install the committed tree from a wheel, then from a git URL, into an environment with no torch.
# After each, run the README's examples outside the checkout.
set -euo pipefail
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

git clone --quiet "$checkout" clone
python -m venv venv
export PATH=$scratch/venv/bin:$PATH
pip wheel --quiet --no-deps --wheel-dir wheels ./clone
mkdir -p elsewhere/docs
cp -r clone/docs/examples elsewhere/docs
sed -n '/^```sh$/,/^```$/{/^```/!p}' clone/README.md > elsewhere/readme.sh
cd elsewhere

for source in "$scratch"/wheels/*.whl "git+file://$scratch/clone"; do
  pip uninstall --quiet --yes transphrase 2>/dev/null
  pip install --quiet "$source"
  python -c 'from importlib.util import find_spec; assert not find_spec("torch") and not find_spec("tools")'
  bash -euo pipefail readme.sh < /dev/null | grep '"melodies":736' > /dev/null
  train --out my.model < /dev/null 2> message && exit 1
  grep --quiet 'train extra' message
  echo "installed and ran: ${source##*/}"
done

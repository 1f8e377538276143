#!/usr/bin/env bash
# Installs the peer programs, builds tightcut, and runs peers.py with the given arguments.
# If the first argument is "parts", it runs parts.py with the remaining arguments instead.
set -euo pipefail

project_root=$(dirname "$0")/..
venv=$project_root/target/peers
sudo=
if [ "$(id -u)" != 0 ]; then
    sudo=sudo
fi

if ! command -v gpmetis >/dev/null; then
    $sudo apt-get update -qq
    $sudo apt-get install -y -qq metis
fi
if [ ! -x /usr/bin/time ]; then
    $sudo apt-get install -y -qq time
fi
python3 -m venv "$venv"
"$venv/bin/pip" install -q scikit-learn pyamg kaminpar mtkahypar kahip
cargo build --release --manifest-path "$project_root/Cargo.toml"

script=peers.py
if [ "${1:-}" = parts ]; then
    script=parts.py
    shift
fi
exec "$venv/bin/python" "$project_root/benches/$script" "$@"

#!/usr/bin/env bash
# Builds the C library, and installs it with its headers and its pkg-config file.
#
#     capi/install.sh PREFIX [--features index64,real64]
set -euo pipefail
prefix=${1:?missing PREFIX: expected the installation directory, such as /usr/local}
source_directory=$(dirname "$0")
target_directory=${CARGO_TARGET_DIR:-$source_directory/../target}
profile=${PROFILE:-release}

cargo build --locked --profile "$profile" --manifest-path "$source_directory/Cargo.toml" "${@:2}"
if [ "$profile" = dev ]; then
    build_directory=$target_directory/debug
else
    build_directory=$target_directory/$profile
fi

mkdir -p "$prefix/include" "$prefix/lib/pkgconfig"
install -m 644 "$source_directory"/include/*.h "$prefix/include"
install -m 644 "$source_directory/tightcut.pc" "$prefix/lib/pkgconfig"
for extension in a so dylib; do
    library=$build_directory/libtightcut_c.$extension
    if [ -f "$library" ]; then
        install "$library" "$prefix/lib"
    fi
done

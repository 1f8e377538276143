#!/usr/bin/env bash
# Builds and tests the C library: with 64-bit and 32-bit indices, linked dynamically and statically, under valgrind, and
# preloaded into METIS's programs.
set -euo pipefail
source_directory=$(cd "$(dirname "$0")" && pwd)
prefix=$(mktemp -d)
trap 'rm -rf "$prefix"' EXIT
export PROFILE=${PROFILE:-dev}
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
export LD_LIBRARY_PATH=$prefix/lib
compiler_flags=(-std=c99 -Wall -Wextra -Werror "-I$prefix/include")

install_library() { "$source_directory/install.sh" "$prefix" "$@"; }

install_library --features index64,real64
cc "${compiler_flags[@]}" -DTIGHTCUT_INDEX64 -DTIGHTCUT_REAL64 "$source_directory/test.c" \
    -L"$prefix/lib" -ltightcut_c -o "$prefix/test"
"$prefix/test" 2>/dev/null

install_library
cd "$prefix"
read -ra pkg_config_flags <<<"$(pkg-config --cflags --libs tightcut)"
cc "${compiler_flags[@]}" "$source_directory/test.c" lib/libtightcut_c.a -lpthread -ldl -lm -o test
./test 2>/dev/null
cc "${compiler_flags[@]}" "$source_directory/example.c" "${pkg_config_flags[@]}" -o example
valgrind -q --leak-check=full --error-exitcode=1 ./example | tail -1
# The library must export exactly three METIS symbols.
[ "$(nm -D --defined-only lib/libtightcut_c.so | grep -ci metis)" = 3 ]

# A 30 x 30 mesh of quadrilaterals, and its dual graph.
awk 'BEGIN { print 900; for (e = 0; e < 900; e++) { v = e + int(e / 30) + 1; print v, v + 1, v + 32, v + 31 } }' >grid.mesh
m2gmetis -ncommon=2 grid.mesh grid.graph >/dev/null
export LD_PRELOAD=$prefix/lib/libtightcut_c.so
for options in "" -ptype=rb -contig -objtype=vol -ufactor=1 -seed=3; do
    gpmetis $options grid.graph 4 | grep Edgecut
done
mpmetis grid.mesh 4 | grep Edgecut
ndmetis grid.graph | grep Nonzeros
# Only tightcut reads this variable, so the error for an invalid value proves that the preloaded library ran.
TIGHTCUT_EFFORT=none mpmetis grid.mesh 4 2>&1 | grep TIGHTCUT_EFFORT

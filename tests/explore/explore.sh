#!/bin/bash
# Runs driver.py for `make check`, where gcc can instrument code for the machine that it runs on.
: "${top_builddir:?run this through make check}"
[[ -z $EMULATOR && $($CC -dumpmachine) =~ ^(x86_64|aarch64)-.*gnu$ ]] || exit 77
exec python3 -B "$(dirname "$0")/driver.py" --build "$top_builddir/tests/explore/build"

#!/bin/bash
# What the built libraries show to the programs that link them.
# shellcheck source=tests/support/cases.sh
. "$(dirname "$0")/../support/cases.sh"
shared=$top_builddir/.libs/libpaddock.so
archive=$top_builddir/libpaddock.a

declared_functions() {
    sed -nE '/^typedef/d; s/^[a-z].*[ *](paddock_[a-z_]+)\(.*/\1/p' "$top_srcdir/src/paddock.h" |
        sort
}

shared_library_matches_the_header() {
    diff <(declared_functions) <(exported_functions)
}

archive_matches_the_header() {
    diff <(declared_functions) <(nm -g --defined-only "$archive" | awk 'NF == 3 { print $3 }' | sort)
}

intermediate_sections() {
    readelf -SW "$archive" | awk '/ \.gnu\.lto_/'
}

indirect_own_calls() {
    readelf -rW "$shared" | awk '/ paddock_/'
}

header_compiles() {
    "$@" -Wall -Wextra -Wconversion -pedantic -Werror -fsyntax-only "$top_srcdir/src/paddock.h"
}

read -ra c <<<"$CC"
read -ra cxx <<<"$CXX"
check "the shared library exports exactly the header's functions" shared_library_matches_the_header
check "the shared library calls its own functions directly" prints_nothing indirect_own_calls
check "the header compiles as strict C11" header_compiles "${c[@]}" -std=c11 -xc
check "the header compiles as strict C++11" header_compiles "${cxx[@]}" -std=c++11 -xc++
if [[ -f $archive ]]; then
    check "the static archive's only global names are the header's" archive_matches_the_header
    check "the static archive needs no particular compiler" prints_nothing intermediate_sections
fi

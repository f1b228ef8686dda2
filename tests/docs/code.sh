#!/bin/bash
# Compiles every block of C in the README and the docs, each as a file of its own.
# shellcheck source=tests/support/cases.sh
. "$(dirname "$0")/../support/cases.sh"
read -ra compiler <<<"$CC"
cd "$top_srcdir" || exit

# compiles DOCUMENT LINE: the block that opens on that line. Errors point into the document.
compiles() {
    {
        echo "#line $(($2 + 1)) \"$1\""
        sed "1,$2d" "$1" | sed -n '/^ *```/q; p'
    } >"$scratch/block.c"
    "${compiler[@]}" -std=c11 -D_GNU_SOURCE -Wall -Wextra -Wconversion -Werror \
        -Wno-unused-function -Isrc -include paddock.h -fsyntax-only "$scratch/block.c"
}

blocks=$(grep -nE '^ *```c$' README.md docs/*.md) || exit
while IFS=: read -r document line _; do
    check "the code at $document:$line compiles" compiles "$document" "$line"
done <<<"$blocks"

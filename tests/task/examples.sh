#!/bin/bash
# Runs the small examples of docs/examples and checks what they print.
# shellcheck source=tests/support/cases.sh
. "$(dirname "$0")/../support/cases.sh"
export LC_ALL=C

example() {
    # shellcheck disable=SC2086 # the emulator is a command with arguments, or nothing
    $EMULATOR "$top_builddir/docs/examples/$1" "${@:2}"
}

# prints EXAMPLE [ARGUMENT...]: it succeeds, and prints what is on standard input.
prints() {
    example "$@" >"$scratch/output" </dev/null && diff - "$scratch/output"
}

# A gzip file records the CRC-32 of its contents.
sums_by_gzip() {
    local file
    for file in "$1"/*; do
        [[ -f $file ]] || continue
        gzip -1 <"$file" >"$scratch/packed.gz"
        echo "$(gzip -lv "$scratch/packed.gz" | awk 'END { print $2 }')  ${file##*/}"
    done
}

fails_with() {
    ! example "${@:2}" >"$scratch/output" 2>"$scratch/errors" &&
        [[ ! -s $scratch/output ]] && grep -qF "$1" "$scratch/errors"
}

delivers_every_count_and_then_final() {
    example libuv >"$scratch/output" &&
        [[ $(tail -n 1 "$scratch/output") == 'all delivered' ]] &&
        diff - <(head -n -1 "$scratch/output" | sort -n) <<'EOF'
4 primes below 10
168 primes below 1000
9592 primes below 100000
EOF
}

if [[ -x $top_builddir/docs/examples/checksums ]]; then
    files=$scratch/files
    mkdir -p "$files/directory"
    seq 300000 >"$files/a large one"
    : >"$files/empty"
    for number in {1..20}; do seq "$number" >"$files/small$number"; done
    check 'checksums agree with gzip, in order of name' \
        prints checksums "$files" < <(sums_by_gzip "$files")
    check 'an empty directory has no checksums' prints checksums "$files/directory" </dev/null
    check 'a missing directory is named' fails_with nowhere checksums "$scratch/nowhere"
    ln -s /proc/self/mem "$files/unreadable" # its first page is never mapped
    check 'one unreadable file means no checksums' fails_with unreadable checksums "$files"
fi

if [[ -x $top_builddir/docs/examples/libuv ]]; then
    check 'a libuv loop gets every result, and then the final event' \
        delivers_every_count_and_then_final
fi

check 'systems run in the order of their conflicts, and readers are not ordered' \
    prints frames <<'EOF'
move runs after accelerate
cull runs after move
mix runs after move
draw runs after move
draw runs after cull
draw runs after mix
frame 1: position 2, visible, volume 30, drawn on the main thread
frame 2: position 6, visible, volume 10, drawn on the main thread
frame 3: position 12, hidden, volume 5, drawn on the main thread
EOF

check 'two instances of a library share a pool and end apart' prints contexts <<'EOF'
numbers: 5050
squares: 338350
EOF

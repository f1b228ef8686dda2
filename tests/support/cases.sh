# What shell tests share: a scratch directory, and the line that reports each case.
# shellcheck shell=bash
set -uo pipefail
: "${top_srcdir:?run this through make check}" "${top_builddir:?}"
scratch=$(mktemp -d)
failures=0
trap 'status=$?; rm -rf "$scratch"; exit $((failures ? 1 : status))' EXIT

# check SENTENCE COMMAND...
check() {
    if "${@:2}"; then
        echo "ok - $1"
    else
        echo "not ok - $1"
        failures=$((failures + 1))
    fi
}

# prints_nothing COMMAND...: for a command that lists what is wrong.
prints_nothing() {
    local output
    output=$("$@" 2>&1) && [[ -z $output ]] && return
    printf '%s\n' "$output"
    return 1
}

# Lists the functions that the shared library exports.
exported_functions() {
    nm -D --defined-only --without-symbol-versions "$top_builddir/.libs/libpaddock.so" |
        awk '$2 == "T" { print $3 }' | sort
}

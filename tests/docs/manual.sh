#!/bin/bash
# The generated manual pages are complete and well formed.
# shellcheck source=tests/support/cases.sh
. "$(dirname "$0")/../support/cases.sh"
command -v mandoc >/dev/null || exit 77
pages=$top_builddir/docs/man
[[ -d $pages ]] || pages=$top_srcdir/docs/man
cd "$pages" || exit

undocumented_functions() {
    local name page names
    names=$(exported_functions) && [[ -n $names ]] || return
    for name in $names; do
        page=$(awk -v name="$name" '$1 == name { print $2 }' links)
        grep -qE "[ *]$name\(" "${page:-$name}.3" || echo "$name"
    done
}

pages_without() {
    local page
    for page in paddock_*.3; do
        grep -qx ".SH $1" "$page" || echo "$page"
    done
}

stray_labels() {
    ! grep -E '(Errors|Threads):' ./*.3
}

dangling_references() {
    local name number
    cat ./*.[1357] | sed 's/\\f.//g' | grep -oE 'paddock[a-z_.]*\([1357]\)' | sort -u |
        while IFS='()' read -r name number; do
            [[ -f $name.$number ]] || grep -q "^$name " links || echo "$name($number)"
        done
}

check "every exported function has a page" prints_nothing undocumented_functions
check "every page of calls lists its errors" prints_nothing pages_without ERRORS
check "every page of calls says which threads may make them" prints_nothing pages_without THREADS
check "errors and thread rules are not left in a description" prints_nothing stray_labels
check "pages refer only to pages that exist" prints_nothing dangling_references
check "mandoc finds no fault" prints_nothing mandoc -Tlint paddock.1 paddock.ini.5 paddock.7 ./*.3

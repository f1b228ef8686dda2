#!/usr/bin/env bash
# The fault scenarios leave out no public function.
# shellcheck source=tests/support/cases.sh
. "${top_srcdir:?}/tests/support/cases.sh"

without_a_scenario() {
    exported_functions >"$scratch/exported" && [[ -s $scratch/exported ]] || return
    nm --undefined-only "$top_builddir"/tests/fault/*.o | awk '{ print $2 }' | sort -u |
        comm -23 "$scratch/exported" -
}

check "every public function is called by a fault scenario" prints_nothing without_a_scenario

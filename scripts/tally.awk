# Counts the test cases behind automake's .trs files, and shows the logs of the tests that failed.
# The count goes to the file that `tally` names.

$1 == ":global-test-result:" { count($2) }

function count(result,    file, line, text, latest, began, good, bad, left_out) {
    file = FILENAME
    sub(/trs$/, "log", file)
    while ((getline line <file) > 0) {
        if (line ~ /\[ RUN      \]/)
            began++
        else if (line ~ /\[       OK \]/)
            good++
        else if (line ~ /^\[  SKIPPED \] [0-9]+ test/)
            left_out += substr(line, 14)
        else if (line ~ /^(not )?ok /) {
            began++
            if (line ~ /# SKIP/)
                left_out++
            else if (line ~ /^ok/)
                good++
        }
        # A case that passed is not shown.
        if (line ~ /\[ RUN      \]/) {
            text = text latest
            latest = ""
        }
        if (line ~ /\[       OK \]/)
            latest = ""
        else if (line !~ /^ok /)
            latest = latest line "\n"
    }
    close(file)
    text = text latest

    # A test with no cases of its own is one case. So is a failure outside any, such as a leak.
    bad = began - good - left_out
    if (result == "SKIP") {
        left_out += began ? bad : 1
        bad = 0
    } else if (result == "PASS")
        good += !began
    else if (bad < 1)
        bad = 1
    if (bad)
        printf "\n== %s\n%s", file, text
    passed += good
    failed += bad
    skipped += left_out
}

END {
    printf "%d passed, %d failed%s\n", passed, failed, skipped ? ", " skipped " skipped" : "" >tally
    exit (failed > 0)
}

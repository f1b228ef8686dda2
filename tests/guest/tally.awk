# Judges what one guest printed: shows its failures, and writes "PASSED FAILED" to the file `tally`.
# A guest that did not reach its last line has hung, crashed or never booted, which is a failure.

/^ok - .* # SKIP/ { skipped++; output = ""; next }
/^ok - / { passed++; output = ""; next }
/^not ok - / { failed++; report = report output guest ": " $0 "\n\n"; output = ""; next }
$0 == "all tests have run" { finished = 1 }
{ output = output "    " $0 "\n" }

END {
    if (!finished) {
        failed++
        report = report output guest ": " (NR ? "stopped before the end" : "said nothing") "\n\n"
    }
    printf "%s%-12s %3d ok, %d not ok, %d skipped, in %d s\n", report, guest, passed, failed,
        skipped, seconds
    print passed + 0, failed + 0 >tally
}

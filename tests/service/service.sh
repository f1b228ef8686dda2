#!/bin/bash
# Drives the example service on loopback, with curl and wrk.
# shellcheck disable=SC2317 # check and await call the functions
# shellcheck source=tests/support/cases.sh
. "$(dirname "$0")/../support/cases.sh"
# shellcheck source=tests/service/client.sh
. "$(dirname "$0")/client.sh"
[[ -z ${EMULATOR-} ]] && command -v curl >/dev/null && command -v wrk >/dev/null || exit 77

example=$top_srcdir/docs/examples/service
program=$top_builddir/docs/examples/service/service
patient='?timeout=60000' # so that a busy machine makes no request miss its deadline
# On an early exit, nothing that this script started is left running.
trap 'jobs -p | xargs -r kill -KILL; exit 1' INT TERM

seq 4000 >"$scratch/body"
head -c $((1 << 20)) /dev/urandom >"$scratch/largest"
cat "$scratch/largest" - <<<'' >"$scratch/too-large"
echo secret >"$scratch/.hidden"
ln -s body "$scratch/link"
mkdir "$scratch/folder"
echo inner >"$scratch/folder/file"
mkfifo "$scratch/slow" # reading it blocks, as a slow disk would, until the test writes to it

# settings [SED-SCRIPT]: the shipped file, edited.
settings() {
    sed "${1-}" "$example/service.ini" >"$scratch/service.ini"
}

# reload OUTCOME SED-SCRIPT: returns when the service has logged that outcome once more.
reload() {
    local times
    times=$(grep -cF -- "$1" "$scratch/log")
    settings "$2"
    kill -HUP "$service"
    await logged "$1" $((times + 1))
}

# answers STATUS PATH [CURL-OPTION...]
answers() {
    local status
    status=$(ask "${@:2}" --output "$scratch/reply" --write-out '%{http_code}')
    [[ $status == "$1" ]] || ! echo "$2: expected $1, got $status"
}

# reaches GROUP NAME COUNT
reaches() {
    (($(group_metric "$1" "$2") >= $3))
}

# is_idle GROUP
is_idle() {
    [[ $(group_metric "$1" running_jobs) == 0 ]]
}

# compresses FILE [CURL-OPTION...]
compresses() {
    answers 200 "/compress$patient" --data-binary "@$1" "${@:2}" &&
        gzip -d <"$scratch/reply" | cmp - "$1"
}

reads() {
    answers 200 "/files/$1$patient" && cmp "$scratch/reply" "$scratch/$1"
}

# Returns when a file worker is blocked.
hold_a_read() {
    await is_idle files || return
    "${curl[@]}" "$url/files/slow$patient" >"$scratch/held" &
    reader=$!
    await reaches files running_jobs 1
}

# release_the_read REPLY
release_the_read() {
    echo late >"$scratch/slow"
    wait "$reader" && [[ $(<"$scratch/held") == "$1" ]]
}

stop_service() {
    kill -TERM "$service"
    wait "$service" || ! cat "$scratch/log"
}

bodies_come_back_compressed() {
    compresses "$scratch/body" && compresses /dev/null && compresses "$scratch/largest" &&
        compresses "$scratch/body" --header 'Transfer-Encoding: chunked'
}

too_much_is_refused() {
    answers 413 /compress --data-binary "@$scratch/too-large" &&
        answers 413 /compress --data-binary "@$scratch/too-large" -H 'Transfer-Encoding: chunked' &&
        answers 403 "/files/too-large$patient"
}

only_plain_entries_are_served() {
    local name
    for name in '' missing .hidden link folder folder/file "../${scratch##*/}/body" folder%2ffile; do
        answers 404 "/files/$name$patient" || return
    done
}

mistakes_are_told() {
    answers 404 /compress && answers 404 /nowhere && answers 400 '/files/body?timeout=soon'
}

deadlines_give_503() {
    answers 503 '/compress?timeout=0' --data x && reaches requests cancelled_total 1
}

a_blocked_read_delays_nothing_else() {
    hold_a_read && compresses "$scratch/body" && reads body && release_the_read late
}

the_limit_gives_503() {
    reload reloaded 's/^limit = 64/limit = 1/' && hold_a_read &&
        answers 503 "/files/body$patient" && reaches files rejected_total 1 &&
        release_the_read late && reads body
}

a_client_may_leave() {
    hold_a_read && kill "$reader" && ! release_the_read late && await reads body
}

background_work_runs() {
    await reaches background succeeded_total 1 &&
        (($(metric 'service_sample_bytes_total{level="9"}') > 0))
}

promtool_accepts_the_metrics() {
    answers 200 /metrics && promtool check metrics <"$scratch/reply"
}

a_trace_names_the_work() {
    answers 200 /trace --request POST && reads body && answers 200 /trace &&
        jq -e 'any(.traceEvents[]; .name == "read file" and .args.group == "files")' \
            "$scratch/reply" >/dev/null
}

stopping_finishes_a_blocked_read() {
    hold_a_read && kill -TERM "$service" && await logged stopping &&
        answers 000 /metrics && release_the_read late && wait "$service"
}

a_bad_file_stops_the_start() {
    settings 's/^weight = 8/weight = 0/'
    ! "$program" "$scratch/service.ini" "$scratch" 0 2>"$scratch/log" &&
        logged '[group requests] weight: expected'
}

# $own counts the requests that are not wrk's.
more_requests_succeed() {
    local count
    count=$(group_metric requests succeeded_total)
    own=$((own + 1))
    ((count >= goal)) && goal=$((count + 50))
}

reload_under_load() {
    reload "$@" && await more_requests_succeed
}

reloads_apply_under_load() {
    await more_requests_succeed &&
        reload_under_load reloaded 's/^share = time/workers = 5/' &&
        reload_under_load reloaded 's/^share = time/workers = 1/; s/^weight = 8/cpus = +0/' &&
        reload_under_load reloaded 's/^share = time/workers = 3/'
}

bad_reloads_change_nothing() {
    reload_under_load 'weight: expected' 's/^share = time/workers = 2/; s/^weight = 8/weight = x/' &&
        reload_under_load dedicated 's/^share = time/workers = 2/; s/^dedicated = 4/dedicated = 2/' &&
        own=$((own + 1)) && [[ $(metric paddock_workers) == 3 ]]
}

# wrk ends by itself only when each of its connections has had a last answer.
nothing_is_lost() {
    local count wrong
    stop_service
    local stopped=$?
    wait "$client" && ((stopped == 0)) || return
    tail -n 1 "$scratch/log" "$scratch/wrk"
    read -r count _ wrong _ < <(grep ' answers, ' "$scratch/wrk") || return
    ((wrong == 0)) && logged "accepted $((count + own)) requests and answered $((count + own))"
}

check "a mistake in the settings stops it from starting" a_bad_file_stops_the_start
settings
start_service "$program" || exit
check "bodies come back compressed" bodies_come_back_compressed
check "files are read whole" reads largest
check "a body or a file past the limit is refused" too_much_is_refused
check "only the directory's own plain entries are served" only_plain_entries_are_served
check "unknown routes and bad timeouts are told so" mistakes_are_told
check "a request whose deadline passes gets 503" deadlines_give_503
check "a blocked read delays nothing else" a_blocked_read_delays_nothing_else
check "a request past a reloaded limit gets 503" the_limit_gives_503
check "a client may leave while its request runs" a_client_may_leave
check "background work runs" background_work_runs
if command -v promtool >/dev/null; then
    check "promtool accepts /metrics" promtool_accepts_the_metrics
fi
check "a trace names the work" a_trace_names_the_work
check "SIGTERM refuses connections and finishes a blocked read" stopping_finishes_a_blocked_read
jobs -p | xargs -r kill -KILL 2>/dev/null

settings
start_service "$program" || exit
own=1 goal=50 connections=16
ask "/compress$patient" --data-binary "@$scratch/body" >"$scratch/expected"
wrk --threads 1 --connections $connections --duration 60s --timeout 60s \
    --script "$top_srcdir/tests/service/load.lua" "$url/compress$patient" \
    -- $connections "$scratch/body" "$scratch/expected" >"$scratch/wrk" &
client=$!
check "reloads apply under load" reloads_apply_under_load
check "bad reloads under load change nothing" bad_reloads_change_nothing
check "no accepted request is lost across reloads and SIGTERM" nothing_is_lost

# `paddock run`, on this machine's real threads.
# shellcheck shell=bash source=tests/cli/command.sh
. "${top_srcdir:?}/tests/cli/command.sh"

put x.ini '[pool]' 'workers = 1' '[group big]' 'weight = 3' '[group small]'
for option in --seconds={0,soon} --cpus=3-1 --quota={0,1\,5} \
    --load={big,big=5,=5:1us,big=0:1us,big=fast:1us,big=5:50,other=5:1us}; do
    check "$option is a bad command line" refuses 2 "${option%%=*}" run x.ini "$option"
done
put far.ini '[group far]' 'cpus = 8191' 'strength = required'
check "a refused group is named" refuses 1 '[group far] cpus: 8191' run far.ini
check "a trace that cannot be written is refused at once" \
    refuses 1 'none/trace' run x.ini --trace none/trace --seconds 1000
check "a trace does not overwrite the settings" refuses 1 'overwrite' run x.ini --trace ./x.ini

# A slow machine does less in a given time, so this runs for longer until enough has been done.
# rehearses CONDITION ARGUMENT...
rehearses() {
    local seconds
    for seconds in 0.1 0.4 2 10; do
        gives '[.groups[].jobs] | add >= 100' run "${@:2}" --seconds $seconds >/dev/null && break
    done
    jq -en "input | $1" out >/dev/null && return
    cat out
    return 1
}

check "every group is loaded by default, and gets its share" \
    rehearses '.groups | .big.intended_share == 0.75 and (.big.actual_share - 0.75 | fabs) < 0.1 and
        all(.[]; .ran_on != "" and .delay_p99_us >= .delay_p50_us and .delay_p50_us > 0)' x.ini
check "a rate is never exceeded, and a group without a load stays idle" \
    rehearses '.groups.big.jobs <= 2000 * (.seconds + 0.002) and .groups.small.jobs == 0' \
    x.ini --load big=2k:10us
check "a job takes its cost" \
    rehearses '.groups.default.jobs <= 2000 * (.seconds + 0.002)' x.ini --load default=max:500us

put limit.ini '[pool]' 'workers = 1' '[group one]' 'limit = 1'
check "a backlog is kept up under a limit" rehearses '.groups.one.jobs >= 100' limit.ini
check "jobs that meet a limit are counted" \
    gives '.groups.one.rejected > 0' run limit.ini --seconds 0.1 --load one=1000k:60s

put none.ini '[pool]' 'workers = none'
check "a pool with no workers is pumped" rehearses '.groups.default.jobs >= 100' none.ini
put mixed.ini '[pool]' 'workers = none' '[group a]' 'dedicated = 1' '[group b]'
check "a group with dedicated workers still earns its share of the others" \
    rehearses '.groups.a.intended_share == .groups.b.intended_share' mixed.ini
put own.ini '[group own]' 'dedicated = 1' 'shared = no'
check "jobs on dedicated workers are no part of a share" \
    rehearses '.groups.own | .jobs >= 100 and .actual_share == 0' own.ini

last=$(paddock topology --json | jq -r '.cpus | splits("[,-]")' | tail -1)
put pinned.ini '[group pinned]' "cpus = $last" 'strength = required'
check "a group is seen to run on its own CPUs" \
    rehearses ".groups.pinned.ran_on == \"$last\"" pinned.ini

check "the service's table has a row for each group" \
    shows '^compaction +[0-9.]+% +[0-9.]+% ' run "$top_srcdir/conf/service.ini" --seconds 0.1

writes_a_trace() {
    rehearses true x.ini --trace trace.json && jq -e . trace.json >/dev/null &&
        grep -q '"small"' trace.json
}
check "a trace is JSON that names the groups" writes_a_trace

# Starts a long run as $running, and returns when its pool is made; fails if it ends instead.
start_long_run() {
    rm -f output
    mkfifo output
    "${command[@]}" run x.ini --seconds 1000 --load big=10:1us "$@" >output 2>errors &
    running=$!
    exec {output}<output
    local line
    while read -r -u "$output" line; do
        [[ $line == Running* ]] && return
    done
    return 1
}

# ends_by SIGNAL: waits until nobody writes its output any more.
ends_by() {
    kill "-$1" "$running"
    cat <&"$output" >out
    wait "$running"
    (($? == 128 + $(kill -l "$1")))
} 2>/dev/null

reports_when_interrupted() {
    start_long_run && ends_by INT && grep -q '^big ' out && grep -q '^Interrupted' out
}
check "Ctrl-C ends a run early with its result" reports_when_interrupted

# Lists the directories of the cgroups that the run is in and this shell is not.
cgroups_of_run() {
    local path mount
    grep -vxFf /proc/$$/cgroup "/proc/$running/cgroup" | while IFS=: read -r _ _ path; do
        for mount in $(findmnt -rn -t cgroup,cgroup2 -o TARGET); do
            [[ -d $mount$path ]] && echo "$mount$path"
        done
    done
}

removes_its_cgroup() {
    local made directory
    start_long_run --quota 0.5 || return
    made=$(cgroups_of_run)
    ends_by "$1" && [[ $made ]] || return
    for directory in $made; do
        [[ ! -e $directory ]] || return
    done
}

gives_the_equivalents() {
    grep -q 'systemd-run --scope -p CPUQuota=50% .* run x.ini --seconds 0.1 --json$' errors &&
        grep -q 'docker run --rm --cpus=0.5 .* paddock run x.ini --seconds 0.1 --json$' errors
}

if paddock run x.ini --quota 500m --seconds 0.1 --json >out 2>errors; then
    check "the pool finds the quota of the temporary cgroup" \
        gives '.quota <= 0.5 and .quota > 0' run x.ini --quota 50% --seconds 0.01
    check "the cgroup is removed after Ctrl-C" removes_its_cgroup INT
    check "the cgroup is removed after the command is killed" removes_its_cgroup KILL
else
    check "without the right to make a cgroup, the equivalent commands are given" \
        gives_the_equivalents
fi

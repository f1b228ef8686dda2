#!/bin/bash
# `paddock topology` and `paddock capture`.
# shellcheck source=tests/support/cases.sh
. "${top_srcdir:?}/tests/support/cases.sh"

paddock() {
    # shellcheck disable=SC2086 # the emulator is a command with its options, or nothing
    ${EMULATOR-} "$PADDOCK" "$@"
}

# put ROOT PATH TEXT
put() {
    mkdir -p "$1/${2%/*}"
    printf '%s\n' "$3" >"$1/$2"
}

# Two packages of two cores, the second of them slow, in a container with a quota.
small="$scratch/small [machine]"
cpu=sys/devices/system/cpu
put "$small" $cpu/online 0-7
for n in 0 1 2 3 4 5 6 7; do
    package=$((n / 4 * 4))-$((n / 4 * 4 + 3))
    put "$small" $cpu/cpu$n/topology/thread_siblings_list $((n / 2 * 2))-$((n / 2 * 2 + 1))
    put "$small" $cpu/cpu$n/topology/core_siblings_list "$package"
    put "$small" $cpu/cpu$n/cache/index3/shared_cpu_list "$package"
    put "$small" $cpu/cpu$n/cache/index3/level 3
    put "$small" $cpu/cpu$n/cache/index3/size $((n < 4 ? 1536 : 512))K
    put "$small" $cpu/cpu$n/cpu_capacity $((n < 6 ? 1024 : 400))
done
put "$small" sys/devices/system/node/node0/cpulist 0-3
put "$small" sys/devices/system/node/node4/cpumap f0
put "$small" proc/self/cgroup 0::/pod/app
put "$small" proc/self/mountinfo $'1 0 8:1 / /home/secret rw - ext4 /dev/sda rw
2 1 0:2 / /run/my\\040cgroups ro - cgroup2 none rw'
put "$small" "run/my cgroups/pod/cpu.max" "150000 100000"
put "$small" "run/my cgroups/pod/app/cpuset.cpus.effective" 1-7

draws_the_small_machine() {
    diff - <(LC_ALL=C paddock topology --sysroot "$small") <<'END'
7 CPUs, 4 cores, 2 packages, 2 NUMA nodes; each [ ] is a core
+- package 0 ----------------------------+
| node 0  l3:0  performance  [1]   [2-3] |
+- package 1 ----------------------------+
| node 4  l3:1  performance  [4-5]       |
| node 4  l3:1  efficiency   [6-7]       |
+----------------------------------------+
L3       1 x 1.5 MiB + 1 x 512 KiB

CPUs     1-7
Quota    1.5 CPUs, measured over 100 ms
Workers  2, with workers = auto

Threads cannot be bound to CPUs: the machine is read from a sysroot.
END
}

# json_has ROOT TEXT...: spaces and line breaks are ignored.
json_has() {
    local json text
    json=$(paddock topology --json --sysroot "$1" | tr -d ' \n') || return
    for text in "${@:2}"; do
        [[ $json == *"$text"* ]] || { echo "no $text in $json" && return 1; }
    done
}

fits_a_screen() {
    put "$scratch/wide" $cpu/online 0-255
    LC_ALL=C paddock topology --sysroot "$scratch/wide" >"$scratch/drawing" &&
        (($(wc -L <"$scratch/drawing") <= 100 && $(wc -l <"$scratch/drawing") <= 40)) &&
        (($(grep '^|' "$scratch/drawing" | grep -o '[0-9]\+' | sort -u | wc -l) == 256))
}

# shape [OPTION]...: the capabilities, which come last, differ beneath a sysroot.
shape() {
    paddock topology --json "$@" | sed '/"capabilities"/,$d'
}

# replays DIRECTORY [OPTION]...
replays() {
    paddock capture "$@" >/dev/null && shape "${@:2}" >"$scratch/shape" &&
        grep -q '"workers"' "$scratch/shape" && diff "$scratch/shape" <(shape --sysroot "$1")
}

# fails_with TEXT ARGUMENT...
fails_with() {
    local said
    said=$(paddock "${@:2}" 2>&1 >/dev/null)
    [[ $? == 1 && $said == *"$1"* ]]
}

mkdir "$scratch/empty"
check "a machine is drawn with its packages, nodes, caches and classes" draws_the_small_machine
check "256 CPUs fit on a screen" fits_a_screen
check "the JSON has the sets, and leaves out what is unknown" json_has "$small" \
    '"cores":["1","2-3","4-5","6-7"]' '{"id":4,"cpus":"4-7"}' '"efficiency":"6-7"' \
    '{"level":3,"type":"unified","cpus":"4-7","size":524288}' '"quota":1.5' '"workers":2'
check "a machine of which nothing is known gets one worker" json_has "$scratch/empty" \
    '"cpus":""' '"quota":null' '"workers":1'
check "a missing sysroot is named" fails_with "$scratch/none" topology --sysroot "$scratch/none"
check "a capture of this machine replays to the same answer" replays "$scratch/new/this"
check "a capture of a container replays to the same answer" replays "$scratch/copy" --sysroot "$small"
check "a capture leaves out other mounts" test "$(grep -c . "$scratch/copy/proc/self/mountinfo")" = 1
check "a capture does not mix with an older one" fails_with "not empty" capture "$scratch/copy"
check "a capture into a file says so" fails_with "Not a directory" capture "$scratch/shape"

# The command line as a whole, and `paddock check`.
# shellcheck shell=bash source=tests/cli/command.sh
. "${top_srcdir:?}/tests/cli/command.sh"

check "--help lists the commands" shows '^  check FILE' --help
check "a command's help lists its options" shows '--sysroot DIR' check --help
check "help takes a command's name" shows '^  --quota CPUS' help run
check "--version gives the version" shows '^paddock [0-9]+\.' --version
check "no command is a bad command line" refuses 2 'expected a command'
check "an unknown command is named" refuses 2 '"chek"' chek
check "another command's option is refused" refuses 2 '"--quota"' check x.ini --quota 1
check "an option needs its value" refuses 2 '--sysroot needs DIR' check x.ini --sysroot
check "an option may not be repeated" refuses 2 'twice' check x.ini --sysroot a --sysroot=b
check "check needs a file" refuses 2 'needs a FILE' check --json
check "an empty name is no file" refuses 2 'needs a FILE' check ''
check "check takes only one file" refuses 2 '"y.ini"' check x.ini y.ini

fails_to_write() {
    paddock --help >/dev/full 2>errors
    (($? == 1)) && grep -q 'standard output' errors
}
check "output that cannot be written is a failure" fails_to_write

# Four cores of two threads on two nodes, in a container with half of them and a quota of 1.5.
put big/sys/devices/system/cpu/online 0-7
for cpu in {0..7}; do
    put "big/sys/devices/system/cpu/cpu$cpu/topology/core_cpus_list" $((cpu % 4)),$((cpu % 4 + 4))
done
put big/sys/devices/system/node/node0/cpulist 0-1,4-5
put big/sys/devices/system/node/node1/cpulist 2-3,6-7
put big/proc/self/cgroup 0::/
put big/proc/self/mountinfo '30 25 0:26 / /sys/fs/cgroup ro - cgroup2 cgroup2 rw'
put big/sys/fs/cgroup/cpuset.cpus.effective 1-2,5-6
put big/sys/fs/cgroup/cpu.max '150000 100000'
put tiny/sys/devices/system/cpu/online 0

put x.ini '[group web]' 'weight = 3' 'dedicated = 1' 'node = 1' 'locality = auto' \
    'strength = required' '[group batch]' 'cpus = 0-1'
check "the pool's size and pacing follow the container" \
    gives '.workers == 2 and .quota == 1.5 and .pacing' check x.ini --sysroot big
check "a group's effective settings are given, as if threads could be bound" \
    gives '.groups.web | [.weight, .priority, .concurrency, .dedicated, .cpus, .locality,
        .strength, .fallback] == [3, 0, 3, 1, "2,6", "spread", "required", null]' \
    check --sysroot big x.ini
check "the default group is always there" \
    gives '.groups.default.cpus == "1-2,5-6"' check x.ini --sysroot big
check "a person sees a row for each group" \
    shows '^web +3 +0 +3 +shared \+ 1 own +no +spread +2,6 \(required\)$' check x.ini --sysroot big
check "a person is told of a fallback" \
    shows '^batch falls back.* 0 is not eligible' check x.ini --sysroot big
check "a required group that cannot be placed is named" \
    refuses 1 'x.ini: [group web] node: ' check x.ini --sysroot tiny --json
mkdir void
check "CPUs that are not known are called so" shows '^default .* unknown$' check /dev/null --sysroot void
check "a missing sysroot is named" refuses 1 'nowhere' check x.ini --sysroot nowhere

put bad.ini '[pool]' '' 'spare = some'
check "a bad file gives its name, line and cause" \
    refuses 1 'bad.ini:3: [pool] spare: expected' check bad.ini
check "a missing file is named" refuses 1 '-none.ini: No such file' check -- -none.ini

put odd.ini '[group io]' 'dedicated = 1' $'cgroup = /caf\xe9/gr\xc3\xb6\\n'
check "text that is not UTF-8 still gives JSON" \
    gives '.groups.io.cgroup == "/caf\ufffd/gr\u00f6\\n"' check odd.ini --sysroot tiny

for file in "$top_srcdir"/conf/*.ini; do
    check "${file##*/} loads on one CPU" gives '.workers == 1' check "$file" --sysroot tiny
done
check "service.ini needs no fallback in a container" \
    gives 'all(.groups[]; .fallback == null)' check "$top_srcdir/conf/service.ini" --sysroot big

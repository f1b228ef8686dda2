# What the tests of the command share. They work in the scratch directory.
# shellcheck shell=bash source=tests/support/cases.sh
. "${top_srcdir:?}/tests/support/cases.sh"
cd "$scratch" || exit
read -ra command <<<"${EMULATOR-}"
command+=("$PADDOCK")

paddock() {
    "${command[@]}" "$@"
}

# gives CONDITION ARGUMENT...: the command succeeds, and its JSON meets a jq condition.
gives() {
    paddock "${@:2}" --json >out && jq -en "input | $1" out >/dev/null && return
    cat out
    return 1
}

# shows PATTERN ARGUMENT...: the command succeeds, and prints a line that matches.
shows() {
    paddock "${@:2}" >out && grep -Eq -- "$1" out && return
    cat out
    return 1
}

# refuses STATUS TEXT ARGUMENT...: the command prints nothing but one line of error, with TEXT.
refuses() {
    paddock "${@:3}" >out 2>errors
    (($? == $1)) && [[ ! -s out && $(wc -l <errors) == 1 && $(<errors) == *"$2"* ]] && return
    cat out errors
    return 1
}

# put PATH LINE...
put() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
}

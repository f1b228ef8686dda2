# Starts the example service on a free loopback port, and talks to it. Files go in $scratch.
# shellcheck shell=bash disable=SC2154 # the caller sets $scratch

# await COMMAND...: repeats it until it succeeds, or the service has ended.
await() {
    until "$@"; do
        kill -0 "$service" 2>/dev/null || { "$@" || ! cat "$scratch/log" >&2; return; }
        sleep 0.01
    done
}

# logged TEXT [TIMES]
logged() {
    (($(grep -cF -- "$1" "$scratch/log") >= ${2:-1}))
}

# start_service COMMAND...: sets $service, its process, and $url.
start_service() {
    : >"$scratch/log"
    "$@" "$scratch/service.ini" "$scratch" 0 >>"$scratch/log" 2>&1 &
    service=$!
    await logged 'listening on' || return
    url=http://$(sed -n 's/.*listening on //p' "$scratch/log")
}

curl=(curl -q --silent --noproxy '*' --max-time 120 --path-as-is)

# ask PATH [CURL-OPTION...]
ask() {
    "${curl[@]}" "${@:2}" "$url$1"
}

# metric SERIES
metric() {
    ask /metrics | awk -v series="$1" '$1 == series { print $2 }'
}

# group_metric GROUP NAME
group_metric() {
    metric "paddock_group_$2{context=\"0\",group=\"$1\"}"
}

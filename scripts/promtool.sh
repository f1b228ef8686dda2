# Provides promtool, which checks the metrics. Source it after lib.sh.
# shellcheck shell=bash disable=SC2154 # $root comes from lib.sh

# Puts promtool on the PATH. Installing its package would start a server, so that is only unpacked.
need_promtool() {
    local directory=$root/build/promtool
    PATH=$PATH:$directory
    if command -v promtool >/dev/null || ! command -v apt-get >/dev/null; then return; fi
    say "Unpacking promtool from Debian's prometheus package in build/promtool"
    rm -rf "$directory"
    mkdir -p "$directory/package"
    local download=(env -C "$directory/package" apt-get download prometheus)
    "${download[@]}" &>/dev/null || { apt_get update || true && quietly "${download[@]}"; } ||
        die "cannot download the prometheus package"
    dpkg -x "$directory"/package/prometheus_*.deb "$directory/package"
    mv "$directory/package/usr/bin/promtool" "$directory"
    rm -rf "$directory/package"
}

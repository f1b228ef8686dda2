# What the scripts share. Sourcing it makes the top of the tree the working directory.
# shellcheck shell=bash
set -euo pipefail
script=$(realpath "$0")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
root=$PWD

say() {
    printf '%s\n' "$*" >&2
}

die() {
    say "${0##*/}: $*"
    exit 1
}

# usage STATUS: prints the comment at the top of the calling script, and exits.
usage() {
    sed -n '1d; /^# shellcheck /q; /^#/!q; s/^# \{0,1\}//p' "$script" >&$(($1 ? 2 : 1))
    exit "$1"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "this needs root, and there is no sudo: $*"
    fi
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1) || status=$?
    ((status == 0)) || say "$output"
    return "$status"
}

apt_get() {
    quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get -y -o DPkg::Lock::Timeout=300 "$@"
}

is_installed() {
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
}

# need_packages PACKAGE...: installs those of these Debian packages that are missing.
need_packages() {
    local package missing=()
    command -v dpkg-query >/dev/null || {
        say "This is not Debian. Going on as if these were installed: $*"
        return
    }
    for package in "$@"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing ${missing[*]}"
    # One unreachable source fails the update, and may have nothing to do with these packages.
    apt_get update || true
    apt_get install --no-install-recommends "${missing[@]}" || die "cannot install ${missing[*]}"
}

library_packages=(libinih-dev libnuma-dev libcgroup-dev libjansson-dev)
test_libraries=(libcmocka-dev libuv1-dev zlib1g-dev libmicrohttpd-dev)

need_build_packages() {
    need_packages gcc g++ make autoconf automake libtool pkgconf python3 lowdown \
        "${library_packages[@]}"
}

# configure_into NAME [ARGUMENT...]: sets up build/NAME, afresh if the arguments have changed.
configure_into() {
    local directory=$root/build/$1
    shift
    [[ -x $root/configure && -f $root/Makefile.in ]] || quietly autoreconf -i "$root" || return
    # What configure finds depends on which of the optional libraries are there.
    local package key="$root $*"
    for package in "${test_libraries[@]}"; do
        if is_installed "$package"; then key+=" $package"; fi
    done
    [[ -f $directory/arguments && $(<"$directory/arguments") == "$key" ]] && return
    rm -rf "$directory"
    mkdir -p "$directory"
    quietly env -C "$directory" ../../configure "$@" || return
    printf '%s\n' "$key" >"$directory/arguments"
}

# build_into NAME [CONFIGURE-ARGUMENT...] [-- TARGET...]: installs what a build needs and builds
# in build/NAME, printing only errors.
build_into() {
    local name=$1 arguments=()
    shift
    while (($#)) && [[ $1 != -- ]]; do
        arguments+=("$1")
        shift
    done
    need_build_packages
    say "Building in build/$name"
    configure_into "$name" "${arguments[@]}" || die "cannot configure build/$name"
    quietly make -s -C "$root/build/$name" -j"$(nproc)" "${@:2}" || die "the build failed"
}

# Makes the release archive, and prints its path.
release_archive() {
    rm -f "$root"/build/release/paddock-*.tar.gz
    build_into release -- dist
    realpath "$root"/build/release/paddock-*.tar.gz
}

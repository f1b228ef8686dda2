# Sets up building for another Debian architecture. Source it after lib.sh.
#
# That architecture's libraries are unpacked beneath build/, with package lists of their own.
# Installing them would change the machine's architectures, and could replace its own -dev packages.
# shellcheck shell=bash disable=SC2034,SC2154 # variables are shared with lib.sh and the caller

# unpack_foreign ARCHITECTURE DIRECTORY PACKAGE...: with their dependencies, apart from libc.
unpack_foreign() {
    local architecture=$1 sysroot=$2 file target
    shift 2
    [[ -f $sysroot/packages && $(<"$sysroot/packages") == "$*" ]] && return
    say "Unpacking $* for $architecture in ${sysroot#"$root/"}"
    rm -rf "$sysroot"
    mkdir -p "$sysroot"/apt/{lists,archives}/partial
    local apt=(apt-get -y -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture"
        -o "Dir::State::Lists=$sysroot/apt/lists" -o Dir::State::Status=/dev/null
        -o "Dir::Cache=$sysroot/apt" -o Debug::NoLocking=true -o "APT::Sandbox::User=$(id -un)")
    quietly "${apt[@]}" update || true
    quietly "${apt[@]}" install --download-only --no-install-recommends "$@" ||
        die "cannot download $* for $architecture"
    for file in "$sysroot"/apt/archives/*.deb; do
        # The cross compiler has its own C library.
        [[ ${file##*/} =~ ^(libc6|libc-|libgcc|libstdc|linux-libc) ]] || dpkg -x "$file" "$sysroot"
    done
    rm -rf "$sysroot/apt"
    find "$sysroot" -lname '/*' | while read -r file; do
        target=$(readlink "$file")
        ln -sfn "$sysroot$target" "$file"
    done
    printf '%s\n' "$*" >"$sysroot/packages"
}

# cross_prepare ARCHITECTURE PACKAGE...: sets cross_arguments, for configure, and cross_emulator.
cross_prepare() {
    local architecture=$1 sysroot=$root/build/sysroot-$1 host qemu
    case $architecture in
    arm64) host=aarch64-linux-gnu qemu=qemu-aarch64 ;;
    armhf) host=arm-linux-gnueabihf qemu=qemu-arm ;;
    esac
    need_packages "gcc-$host" "libc6-dev-$architecture-cross" qemu-user
    unpack_foreign "$architecture" "$sysroot" "${@:2}"

    local usr=$sysroot/usr/lib/$host lib=$sysroot/lib/$host
    cross_arguments=("--build=$(gcc -dumpmachine)" "--host=$host"
        "PKG_CONFIG=$(command -v pkgconf)" "PKG_CONFIG_LIBDIR=$usr/pkgconfig"
        "CPPFLAGS=-isystem $sysroot/usr/include -isystem $sysroot/usr/include/$host"
        "LDFLAGS=-L$usr -L$lib -Wl,-rpath,$usr:$lib")
    export PKG_CONFIG_SYSROOT_DIR=$sysroot
    cross_emulator="$qemu -L /usr/$host"
}

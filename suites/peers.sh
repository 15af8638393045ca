#!/bin/bash
# peers.sh NAME: unpacks a profiler that the system does not have into build/deps/NAME, or under
# $PLUMBLINE_DEPS if that is set, and prints the path of the program.
#
#   perf-6.12, perf-7.3    from Debian's backports; each is a script that runs it
#   perf-ARCH              the system's release of perf, built for an architecture such as s390x
#   libunwind              for each other architecture that Debian has it for; prints the folder
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
deps=$(realpath -m "${PLUMBLINE_DEPS:-$root/build/deps}")
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
host=$(dpkg --print-architecture)

# shellcheck source=ci/bootstrap.d/apt.sh
source "$root/ci/bootstrap.d/apt.sh"
# shellcheck source=arch/names.sh
source "$root/arch/names.sh"

say() {
    printf 'peers: %s\n' "$*" >&2
}

die() {
    say "$*"
    exit 2
}

# unpack_perf SUITE ARCH: into $folder/root, with the libraries that it needs.
unpack_perf() {
    [[ -d $folder/root ]] && return
    say "unpacking perf for $2 from $1 into $folder"
    mkdir -p "$folder"
    unpack_with_dependencies "$folder/root" "$1" "$2" linux-perf
}

# A perf of another release runs with that release's loader and libraries. The programs that it
# starts, such as addr2line, are the system's.
wrap_perf() {
    cat >"$folder/perf.partial" <<'END'
#!/bin/sh
root=$(dirname "$(readlink -f "$0")")/root
libraries=
for folder in "$root"/lib/*-linux-* "$root"/usr/lib/*-linux-*; do
    libraries=$libraries$folder:
    for file in "$folder"/ld-linux*.so.*; do [ -e "$file" ] && loader=$file; done
done
exec "$loader" --library-path "${libraries%:}" "$root/usr/bin/perf" --buildid-dir /dev/null "$@"
END
    chmod +x "$folder/perf.partial"
    "$folder/perf.partial" --version >&2 || die "the unpacked perf does not run"
    mv "$folder/perf.partial" "$folder/perf"
}

# An architecture whose packages cannot be had is left out, and `--profiler libunwind` skips it.
unpack_libunwind() {
    local name debian suite
    for name in $(arch_list); do
        debian=$(arch_name "$name" debian)
        [[ $debian == "$host" || -d $folder/$name ]] && continue
        [[ $codename-$debian == bookworm-riscv64 ]] && suite=trixie || suite=$codename
        say "unpacking libunwind for $name into $folder/$name"
        "$0" --unpack "$folder/$name" "$suite" "$debian" libunwind8 libunwind-dev liblzma5 ||
            say "there is no libunwind for $name"
    done
}

# Run as a process of its own, a failure in here ends only that one.
if [[ ${1:-} == --unpack ]]; then
    unpack_packages "${@:2}"
    exit
fi
(($# == 1)) || die "usage: suites/peers.sh perf-6.12|perf-7.3|perf-ARCH|libunwind"
folder=$deps/$1
case $1 in
perf-6.12 | perf-7.3)
    [[ $1 == perf-6.12 ]] && suite=bookworm-backports || suite=trixie-backports
    [[ -x $folder/perf ]] || { unpack_perf "$suite" "$host" && wrap_perf; }
    echo "$folder/perf"
    ;;
perf-[a-z]*)
    arch=$(arch_find "${1#perf-}") || die "there is no architecture ${1#perf-}"
    unpack_perf "$codename" "$(arch_name "$arch" debian)"
    echo "$folder/root/usr/bin/perf"
    ;;
libunwind)
    unpack_libunwind
    echo "$folder"
    ;;
*) die "there is no peer $1" ;;
esac

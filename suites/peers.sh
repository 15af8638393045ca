#!/bin/bash
# peers.sh NAME: unpacks a profiler that the system does not have into build/deps/NAME, or under
# $PLUMBLINE_DEPS if that is set, and prints the path of the program.
#
#   perf-6.12, perf-7.3    from Debian's backports; each is a script that runs it
#   perf-ARCH              the system's release of perf, built for a Debian architecture such as s390x
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
deps=$(realpath -m "${PLUMBLINE_DEPS:-$root/build/deps}")
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
host=$(dpkg --print-architecture)

# shellcheck source=ci/bootstrap.d/apt.sh
source "$root/ci/bootstrap.d/apt.sh"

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

(($# == 1)) || die "usage: suites/peers.sh perf-6.12|perf-7.3|perf-ARCH"
folder=$deps/$1
case $1 in
perf-6.12 | perf-7.3)
    [[ $1 == perf-6.12 ]] && suite=bookworm-backports || suite=trixie-backports
    [[ -x $folder/perf ]] || { unpack_perf "$suite" "$host" && wrap_perf; }
    echo "$folder/perf"
    ;;
perf-[a-z]*)
    unpack_perf "$codename" "${1#perf-}"
    echo "$folder/root/usr/bin/perf"
    ;;
*) die "there is no peer $1" ;;
esac

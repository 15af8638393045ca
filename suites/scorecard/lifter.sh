#!/usr/bin/env bash
# lifter.sh [--quick] [ARCH...]: prints the table of docs/lifter.md. Each lifter is held against the execution
# of every fixture's programs, of suites/lifter/ARCH.S, and of the workload from both compilers.
# --quick leaves out the fixtures, and builds the workload with gcc -O2 alone.
set -euo pipefail
shopt -s nullglob

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=arch/names.sh
source "$root/arch/names.sh"
build=${BUILD:-$root/build}
sources=$root/suites/lifter
steps=5000000
quick=()
if [[ ${1:-} == --quick ]]; then
    quick=(--cc gcc --flags=-O2)
    shift
fi
mapfile -t every < <(arch_list)
(($#)) || set -- "${every[@]}"

relative=$(realpath -m --relative-base="$root" "$build")
make -s -C "$root" BUILD="$relative" all "$relative/check_lifter" >&2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# The two compilers' commands are those of a fixture, so the workload is made into one.
mkdir workload
cat >workload/fixture.ini <<END
[fixture]
sources = $sources/workload.c
flags = -O0 | -O2 | -O3 | -Os
ldflags = -pthread -lm -latomic

[check backtrace]
probe = main
golden = false
END
mkdir forms
cat >forms/fixture.ini <<END
[fixture]
sources = $sources/{arch}.S
compilers = gcc
flags = -O2

[check backtrace]
probe = main
golden = false
END

# build_programs FOLDER ARCH [FIXTURE...]: `check` builds them. Its verdicts do not matter here, so
# the emulator is given a processor that it refuses at once.
build_programs() {
    QEMU_CPU=none "$build/plumbline" check "${@:3}" --arch "$2" --work "$1" &>/dev/null || (($? == 1))
}

echo "| Architecture | Programs | Distinct instructions | Disagree | QEMU departs | Agree strictly |" \
    "Agree, departures aside | Mere clobbers |"
echo "|---|---|---|---|---|---|---|---|"
status=0
for arch; do
    build_programs "$arch/own" "$arch" ./workload ./forms "${quick[@]}"
    ((${#quick[@]})) || build_programs "$arch/fixtures" "$arch"
    programs=()
    for program in "$arch"/*/builds/*/program; do
        programs+=("$program" --)
    done
    "$build/check_lifter" --gaps "$sources/$arch.gaps" --steps "$steps" --may-crash \
        "${programs[@]}" >"$arch.txt" 2>"$arch.log" </dev/null || status=1
    sed '$d; s/^/'"$arch"': /' "$arch.txt" >&2
    mapfile -t figures < <(tail -n 1 "$arch.txt" | sed 's/^[^ ]*//' | grep -oE '[0-9.]+%?')
    printf '| %s ' "$arch" $((${#programs[@]} / 2)) "${figures[@]}"
    echo '|'
    grep '^check_lifter: ' "$arch.log" >&2 || true
    rm -rf "$arch"
done
exit "$status"

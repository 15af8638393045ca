#!/usr/bin/env bash
# programs.sh [--build | --faults] [PROGRAM...]: how many instructions of real programs get the right
# type. The programs are built from Debian's source packages by gcc and clang at -O2, for each
# architecture. Without names, it takes those that the engine is tuned on; `held-out` names the rest.
#
#   --build          only builds and records
#   --faults         prints each instruction that is wrong or unknown, in place of the table
#   ARCHITECTURES    narrows the run, as does COMPILERS
#   PLUMBLINE        another build whose engine to score
#   PERF             a perf to score in place of plumbline's engine
#   CACHE            keeps sources, builds and recordings, so a run goes on where the last one stopped
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$(realpath "${BUILD:-$root/build}")
deps=$(realpath -m "${CACHE:-$root/build/deps/programs}")
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# shellcheck source=arch/names.sh
source "$root/arch/names.sh"
# shellcheck source=ci/bootstrap.d/apt.sh
source "$root/ci/bootstrap.d/apt.sh"
# shellcheck source=suites/scorecard/recipes/recipes.bash
source "$root/suites/scorecard/recipes/recipes.bash"

die() {
    echo "programs.sh: $*" >&2
    exit 2
}

# Some programs use another's files, so all are fetched at once.
fetch_sources() (
    work=$deps/sources.partial
    rm -rf "$work"
    mkdir -p "$work/tree"
    cd "$work"
    fetch deb-src "$codename" "$(dpkg --print-architecture)" source --download-only \
        "${TUNING[@]}" "${HELD_OUT[@]}"
    for file in *.dsc; do
        dpkg-source -x "$file" "tree/${file%%_*}"
    done >log 2>&1 || die "cannot unpack the sources; see $work/log"
    mv tree ../sources
    rm -rf "$work"
)

# compile ARCH COMPILER: in the package's folder, after `recipe`.
compile() {
    local triplet language=gcc compiler objects=() object
    triplet=$(arch_name "$1" triplet)
    [[ ${inputs[-1]} == *.c ]] || language=g++
    compiler=("$triplet-$language")
    [[ $2 == gcc ]] || compiler=("clang${language#"${language%++}"}" "--target=$triplet")
    # The recipes give as flags what `configure` would write into these.
    touch "$cell"/{expat_config,jansson_private_config,lua5.4-deb-multiarch,wayland-version}.h
    cp /usr/include/jansson_config.h "$cell"
    if ((${#helpers[@]})); then
        object=$cell/helpers.o
        "${compiler[@]}" -w -I"$cell" -fPIC -r -nostdlib "${helpers[@]}" -o "$object"
        objects=("$object")
    fi
    "${compiler[@]}" -w -Wno-psabi -O2 -g -I"$cell" "${inputs[@]}" "${objects[@]}" -lm -o "$cell/program.partial"
    mv "$cell/program.partial" "$cell/program"
}

judge() {
    if [[ -n ${PERF:-} ]]; then
        "$build/judge_types" perf.data "$PERF"
    else
        "${PLUMBLINE:-$build/plumbline}" script --json --types --max-stack 1 | "$build/judge_types" perf.data
    fi
}

# run_cell PROGRAM ARCH COMPILER: prints its line of JSON, or its faults.
run_cell() (
    cell=$deps/cells/$1-$2-$3 copied=
    cd "$deps/sources/$1"
    recipe "$1"
    mkdir -p "$cell"
    exec {lock}>"$cell/lock"
    flock "$lock"
    [[ -x $cell/program ]] || compile "$2" "$3"
    [[ -z $copied ]] || cp "$copied" "$cell"
    cd "$cell"
    [[ -s perf.data ]] ||
        env -i PATH="$PATH" "$build/plumbline" record --objects --seed 1 -- ./program "${arguments[@]}" \
            </dev/null >record.log 2>&1 || die "cannot record $cell/program; see record.log"
    tail -n 1 perf.data.truth | grep -q '"exit 0"$' ||
        { rm perf.data && die "$cell/program failed; see record.log"; }
    if [[ $action == --faults ]]; then
        judge | jq -r --arg cell "${cell##*/}" '.faults[]
            | [$cell, .score, .function, .place, .problem, .explain] | @tsv'
    elif [[ -z $action ]]; then
        judge | jq -c --arg program "$1" --arg cc "$3" '.types + {$program, $cc}'
    fi
)

# Each row sums the architectures, and then gives the worst share of each kind among them.
print_table() {
    jq -rs '
        def total: .exact + .inner + .unknown + .wrong;
        def percent($part; $whole): 1000 * $part / $whole | round | "\(. / 10 | floor).\(. % 10)%";
        def worst(pick; part): map([part, total]) | pick | percent(.[0]; .[1]);
        def row($program; $cc): (map(total) | add) as $all
            | [$program, $cc, $all, percent($all; $all + (map(.unjudged) | add)),
               percent(map(.exact), map(.inner), map(.unknown), map(.wrong) | add; $all),
               worst(min_by(.[0] / .[1]); .exact), worst(min_by(.[0] / .[1]); .exact + .inner),
               worst(max_by(.[0] / .[1]); .wrong)]
            | "| \(map(tostring) | join(" | ")) |";
        "| Program | Compiler | Judged | Of all | Exact | Inner | Unknown | Wrong | Least exact | Least right | Most wrong |",
        "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|",
        (group_by([.program, .cc])[] | row(.[0].program; .[0].cc)), row("all"; "both")'
}

run_cells() {
    local program arch compiler
    for program in "$@"; do
        for arch in ${ARCHITECTURES:-$(arch_list)}; do
            for compiler in ${COMPILERS:-gcc clang}; do
                run_cell "$program" "$arch" "$compiler"
            done
        done
    done
}

action=
[[ ${1:-} != --build && ${1:-} != --faults ]] || { action=$1 && shift; }
(($#)) || set -- "${TUNING[@]}"
[[ $1 != held-out ]] || set -- "${HELD_OUT[@]}" "${@:2}"
for program in "$@"; do
    [[ " ${TUNING[*]} ${HELD_OUT[*]} " == *" $program "* ]] || die "there is no program $program"
done
[[ -d $deps/sources ]] || fetch_sources
if [[ -n $action ]]; then
    run_cells "$@"
else
    run_cells "$@" | print_table
fi

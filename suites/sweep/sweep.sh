#!/usr/bin/env bash
# Usage: sweep.sh [--seed N] [--builds N] [--again] [NUMBER...]
#
# Builds programs with toolchains and flags drawn at random, and holds every backtrace against
# execution. The seed and its number decide a build. Each result is kept in build/sweep/SEED, so a
# sweep that was stopped goes on where it was; --again repeats the builds that had a fault. Builds
# that are named by number always run, and their files are kept. docs/sweep.md has more.
set -euo pipefail
shopt -s extglob

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=arch/names.sh
source "$root/arch/names.sh"
plumbline=${PLUMBLINE:-$root/build/plumbline}
seed=1 builds=1000 again='' named=()
min_exact=99.8

usage() {
    sed -n '2s/^# //p' "${BASH_SOURCE[0]}" >&2
    exit 2
}

while (($#)); do
    case $1 in
    --seed | --builds)
        [[ ${2:-} =~ ^[1-9][0-9]{0,8}$ ]] || usage
        printf -v "${1#--}" %s "$2"
        shift
        ;;
    --again) again=1 ;;
    *)
        [[ $1 =~ ^[1-9][0-9]{0,8}$ ]] || usage
        named+=("$1")
        ;;
    esac
    shift
done

results=${SWEEP_RESULTS:-$root/build/sweep}/$seed
mapfile -t architectures < <(arch_list)
mapfile -t table < <(sed -E '/^(#|$)/d; s/ +\| /\t/g' "$root/suites/sweep/flags")
mapfile -t groups < <(printf '%s\n' "${table[@]}" | cut -f1 | uniq)

# draw VARIABLE CHOICE...: bash's own RANDOM differs between its versions.
draw() {
    local choices=("${@:2}")
    state=$(((state * 48271) % 2147483647))
    printf -v "$1" %s "${choices[(state >> 4) % ${#choices[@]}]}"
}

draw_flags() {
    local group row name arches compilers line taken fitting
    draw flags -O0 -O1 -O2 -O2 -O2 -O3 -Os -Os
    flags="$flags -g"
    for group in "${groups[@]}"; do
        fitting=()
        for row in "${table[@]}"; do
            IFS=$'\t' read -r name arches compilers line <<<"$row"
            [[ $name == "$group" && $arch == @($arches) && $compiler == @($compilers) ]] || continue
            fitting+=("$line")
        done
        draw taken yes no no
        [[ $taken == yes && ${#fitting[@]} -gt 0 ]] || continue
        draw line "${fitting[@]}"
        flags+=" $line"
    done
}

# plan NUMBER: sets arch, compiler, linker, program and flags.
plan() {
    local state=$((0x$(printf '%s' "$seed $1" | sha1sum | cut -c1-7) + 1)) rare
    arch=${architectures[$1 % ${#architectures[@]}]}
    draw compiler gcc gcc clang-14 clang-19
    draw linker bfd bfd gold lld mold
    draw program csmith csmith csmith csmith compiler_helpers compiler_helpers compiler_helpers raisers
    draw rare {1..200}
    ((rare > 1)) || draw program codec parser
    draw_flags
    # These pairs do not exist.
    [[ $arch/$linker != riscv64/gold ]] || linker=bfd
    [[ $arch/$compiler != riscv64/clang-19 ]] || linker=lld # the others lack its relocations
    [[ $compiler/$linker != gcc/lld || $flags != *-flto* ]] || linker=bfd
    [[ $compiler != clang-14 || $linker != lld || $arch != @(s390x|riscv64) ]] || linker=bfd
}

# A cross gcc looks for a linker only under names and in folders of its own.
link_with() {
    local name=ld.$linker
    [[ $linker == @(lld|mold) ]] || return 0
    [[ $linker != lld ]] || name=ld.lld-$([[ $compiler == clang-14 ]] && echo 14 || echo 19)
    mkdir -p linker
    ln -sf "$(command -v "$name")" "linker/ld.$linker"
    ln -sf "ld.$linker" "linker/$(arch_name "$arch" triplet)-ld.$linker"
    command+=(-Blinker)
}

# build NUMBER: makes ./program.
build() {
    local triplet source command words driver=$compiler
    triplet=$(arch_name "$arch" triplet)
    source=$(compgen -G "$root/fixtures/$program/main.c*" || compgen -G "$root/suites/programs/$program.c*" || true)
    if [[ $program == csmith ]]; then
        source=random.c
        csmith --seed $((seed * 1000003 + $1)) --max-funcs 5 --max-block-depth 3 --no-argc \
            --max-array-dim 2 --max-array-len-per-dim 4 >"$source" || return
    elif [[ $source == *.cc ]]; then
        driver=${compiler/gcc/g++} driver=${driver/clang/clang++}
    fi
    command=("$triplet-$driver")
    [[ $compiler == gcc ]] || command=("$driver" "--target=$triplet")
    link_with
    read -r -a words <<<"$flags"
    command+=("${words[@]}" "-fuse-ld=$linker" -w -I/usr/include/csmith "$source" -lm -o program)
    [[ $program != codec ]] || command+=(-idirafter /usr/include)
    echo "${command[*]}"
    "${command[@]}"
}

verify() {
    "$plumbline" verify --json --start main --context 2 --max-samples 20000 --timeout 120 "$@" -- ./program
}

# A random program may loop for hours, and some flags give a program that crashes.
runs() {
    (ulimit -t 1 -c 0 && exec "$(arch_name "$arch" qemu)" -L "/usr/$(arch_name "$arch" triplet)" \
        -E "LD_LIBRARY_PATH=/usr/$(arch_name "$arch" triplet)/lib" ./program)
}

# Prints the outcome, the counts of exact, truncated and wrong stacks, and who is to blame.
judge() {
    [[ $flags != *power10* ]] || export QEMU_CPU=power10
    build "$1" >log 2>&1 || { echo not-built 0 0 0 - && return; }
    runs >>log 2>&1 || { echo not-run 0 0 0 - && return; }
    verify >ours.json 2>>log || (($? == 1)) || { echo no-verdict 0 0 0 - && return; }
    local outcome blame=-
    outcome=$(jq -r --argjson least $min_exact '.stacks | (.exact + .truncated + .wrong) as $all
        | if .wrong > 0 then "wrong" elif .exact * 100 < $least * $all then "truncated" else "pass" end
          + " \(.exact) \(.truncated) \(.wrong)"' ours.json)
    if [[ $outcome != pass* ]]; then
        verify --tables >tables.json 2>>log || true
        blame=$(jq -rn --slurpfile ours ours.json --slurpfile tables tables.json '
            def places: [.[0].faults[]? | [.dso, .address]];
            if ($ours | places) - ($tables | places) == [] then "tables" else "plumbline" end')
    fi
    echo "$outcome $blame"
}

# run NUMBER: writes one line to the build's result file.
run() {
    local arch compiler linker program flags work=$results/$1.work line
    plan "$1"
    rm -rf "$work"
    mkdir -p "$work"
    line=$(cd "$work" && judge "$1" 2>>log)
    echo "$1 $line $arch $compiler $linker $program $flags" >"$work/result"
    mv "$work/result" "$results/$1.result"
    [[ $line == @(wrong|truncated|no-verdict)* || ${#named[@]} -gt 0 ]] || rm -rf "$work"
}

is_due() {
    [[ ${#named[@]} -gt 0 || ! -f $results/$1.result ]] ||
        { [[ -n $again ]] && grep -qE '^[0-9]+ (wrong|truncated|no-verdict)' "$results/$1.result"; }
}

# run_all NUMBER...
run_all() {
    local number
    for number in "$@"; do
        is_due "$number" || continue
        while (($(jobs -rp | wc -l) >= ${JOBS:-$(nproc)})); do wait -n; done
        run "$number" &
    done
    wait
}

for tool in csmith jq clang-14 clang-19 ld.lld-14 ld.lld-19 ld.mold; do
    command -v "$tool" >/dev/null || { echo "sweep: $tool is not installed; see docs/sweep.md" >&2 && exit 2; }
done
numbers=("${named[@]}")
run_all "${named[@]}"
# A build that is left out is made up for by another, unless hardly any can be judged.
judged=0
while ((${#named[@]} == 0 && judged < builds && ${#numbers[@]} < 2 * builds + 20)); do
    mapfile -t more < <(seq $((${#numbers[@]} + 1)) $((${#numbers[@]} + builds - judged)))
    run_all "${more[@]}"
    numbers+=("${more[@]}")
    judged=$(cd "$results" && awk '$2 ~ /^(pass|truncated|wrong)$/' "${numbers[@]/%/.result}" | wc -l)
done
for number in "${numbers[@]}"; do
    cat "$results/$number.result"
done | awk -v seed="$seed" -v results="$results" -f "$root/suites/sweep/summary.awk"

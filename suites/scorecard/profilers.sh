#!/bin/bash
# profilers.sh [CHECK-OPTION...]: the share of exact and of wrong stacks for every built-in profiler
# on every architecture, over the fixtures beside this script. It prints a table, and writes it to
# build/scorecard/profilers.html. PROFILERS narrows the rows, --arch the columns, and PROGRAM picks
# one of the programs.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
BUILD=${BUILD:-$root/build}
PLUMBLINE=${PLUMBLINE:-$BUILD/plumbline}
folder=$BUILD/scorecard
profilers=${PROFILERS:-plumbline perf perf-6.12 perf-7.3 samply elfutils gdb eu-stack libunwind libgcc
    glibc frame-pointer llvm-symbolizer addr2line eu-addr2line}

# version_of COMMAND...: the first version number that it prints.
version_of() {
    "$@" 2>/dev/null | grep -oE '[0-9]+\.[0-9]+(\.[0-9]+)?' | sed -n 1p || true
}

# score PROFILER CHECK-OPTION...: writes its results, each with the profiler's name and version.
score() {
    local name=$1 choice=(--profiler "$1") reads version perf
    case $name in
    plumbline) reads=perf.data version=$(version_of "$PLUMBLINE" --version) ;;
    perf | samply) reads=perf.data version=$(version_of "$name" --version) ;;
    perf-*)
        perf=$("$root/suites/peers.sh" "$name") || return 0
        name=perf choice=(--perf "$perf") reads=perf.data version=$(version_of "$perf" --version)
        ;;
    elfutils) reads=perf.data version=$(version_of pkg-config --modversion libdw) ;;
    gdb) reads=cores version=$(version_of gdb-multiarch --version) ;;
    eu-stack) reads=cores version=$(version_of eu-stack --version) ;;
    libunwind)
        "$root/suites/peers.sh" libunwind >/dev/null || true
        reads='in process' version=$(version_of pkg-config --modversion libunwind)
        ;;
    libgcc) reads='in process' version=$(version_of gcc -dumpfullversion) ;;
    glibc) reads='in process' version=$(version_of getconf GNU_LIBC_VERSION) ;;
    frame-pointer) reads='in process' version= ;;
    *) reads='true addresses' version=$(version_of "$name" --version) ;;
    esac
    echo "scorecard: $name $version" >&2
    {
        "$PLUMBLINE" check "$root/suites/scorecard/fixtures/${PROGRAM:-}" "${choice[@]}" "${@:2}" --format json \
            --work "$folder/work" 2>/dev/null || true
    } | jq -c --arg profiler "$name${version:+ $version}" --arg reads "$reads" \
        '{$profiler, $reads, arch, fixture, status, reason, figures}' >"$folder/profilers/$1.json"
    rm -rf "$folder/work/runs"
}

# Reads the results, and prints the table as an array of rows.
tabulate() {
    jq -s '
        def in_order(key): reduce (.[] | key) as $item ([]; if index([$item]) then . else . + [$item] end);
        def percent: (. * 1000 | round) as $n
            | if $n == 0 and . > 0 then "<0.1" else "\($n / 10 | floor).\($n % 10)" end;
        def cell:
            def total(name): map(.figures[name] // 0) | add // 0;
            (total("exact") + total("truncated") + total("wrong") + total("missing")) as $all
            | if any(.status != "skip" and (.figures.exact | not)) then "fails"
              elif $all == 0 then "-"
              else "\(total("exact") / $all | percent) / \(total("wrong") / $all | percent)" end;
        . as $results | in_order(.arch) as $architectures
        | [["Profiler", "Reads"] + $architectures + ["All"]]
          + [in_order(.profiler)[] as $profiler | $results | map(select(.profiler == $profiler))
             | [$profiler, .[0].reads]
               + [($architectures[] as $arch | map(select(.arch == $arch)) | cell), cell]]'
}

legend='Each cell is the percentage of stacks that are exact / wrong; the rest end early or are
missing. A dash means that the profiler does not serve that architecture or is not installed. Those
that read true addresses do not unwind, and are scored on names.'

write_page() {
    jq -r --arg legend "$legend" '
        def row(tag): "<tr>" + (map(@html "<\(tag)>\(.)</\(tag)>") | join("")) + "</tr>";
        "<!DOCTYPE html>", "<html lang=\"en\"><meta charset=\"utf-8\">",
        "<meta name=\"viewport\" content=\"width=device-width\"><title>Profiler scorecard</title>",
        "<style>:root { color-scheme: light dark; font: 15px system-ui } table { border-collapse: collapse }
         th, td { padding: .3em .7em; border-bottom: 1px solid #8886; text-align: right; white-space: nowrap }
         :is(th, td):nth-child(-n + 2) { text-align: left } td { font-variant-numeric: tabular-nums }</style>",
        "<h1>Profiler scorecard</h1>", @html "<p>\($legend)</p>",
        "<table>", (.[0] | row("th")), (.[1:][] | row("td")), "</table></html>"' >"$1.partial"
    mv "$1.partial" "$1"
}

mkdir -p "$folder/profilers"
results=()
for profiler in $profilers; do
    rm -f "$folder/profilers/$profiler.json"
    score "$profiler" "$@"
    [[ ! -s $folder/profilers/$profiler.json ]] || results+=("$folder/profilers/$profiler.json")
done
((${#results[@]})) || { echo 'scorecard: nothing was judged' >&2 && exit 2; }
table=$(cat "${results[@]}" | tabulate)
jq -r 'def row: "| \(join(" | ")) |"; (.[0] | row, (map("---") | row)), (.[1:][] | row)' <<<"$table"
write_page "$folder/profilers.html" <<<"$table"
printf '\n%s\nThe page is %s.\n' "$legend" "$folder/profilers.html"

#!/usr/bin/env bash
# symbolize against the fastest of four peers, and its chains against llvm-symbolizer's.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"
need_packages llvm elfutils
need_cpython
gimli=$(find_gimli) || echo "gimli's addr2line is left out, since cargo is missing or cannot build it"

# instruction_addresses BINARY
instruction_addresses() {
    objdump -d --no-show-raw-insn "$1" | awk -F '[ :]+' '/^ +[0-9a-f]+:\t/ { print "0x" $2 }'
}

# eu-addr2line exits with 1 if an address has no line.
# shellcheck disable=SC2016
lenient=(sh -c '"$@" || [ $? = 1 ]' -)

# race BINARY: a peer that needs over three seconds is not the fastest, and is not waited for. gimli
# does not look for debug files, so it is given the file that holds the DWARF.
race() {
    local peer file figures results=() fastest
    for peer in llvm-symbolizer addr2line eu-addr2line ${gimli:+"$gimli"}; do
        file=$1
        [[ $peer != "$gimli" ]] || file=$(symbol_file "$1")
        figures=$(BENCH_PATIENCE=3 BENCH_RUNS=1 measure "$THEIRS" "${lenient[@]}" "$peer" -afi -e "$file")
        echo "    $(peer_name "$peer"): $(time_and_memory "$figures")"
        [[ $figures == *+ ]] || results+=("$figures $peer")
    done
    ((${#results[@]})) || die "no peer finished in time"
    read -r -a fastest < <(printf '%s\n' "${results[@]}" | sort -g)
    figures=$(measure "$OURS" "$PLUMBLINE" symbolize -afi -e "$1")
    print_ratio "\`symbolize\`, 100,000 addresses of ${1##*/}" 1 "$figures" "${fastest[*]:0:3}" \
        "$(peer_name "${fastest[*]:3}")"
}

# symbol_file BINARY: its debug file by build id, or else itself.
symbol_file() {
    local id file
    id=$(readelf -n "$1" | awk '/Build ID/ { print $3 }')
    file=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
    if [[ -f $file ]]; then echo "$file"; else echo "$1"; fi
}

# compare_chains BINARY ADDRESS-FILE
compare_chains() {
    local kinds share
    "$PLUMBLINE" symbolize -afi -e "$1" <"$2" >"$OURS"
    llvm-symbolizer --output-style=GNU -a --no-demangle -e "$1" <"$2" >"$THEIRS"
    nm "$(symbol_file "$1")" >"$2.symbols"
    kinds=$(awk -v symbols="$2.symbols" -f "$root/suites/bench/llvm-differences.awk" \
        "$OURS" "$THEIRS")
    share=${kinds##*$'\n'}
    echo "    chains are llvm-symbolizer's at $share% of all $(wc -l <"$2") instructions:"
    echo "${kinds%$'\n'*}"
    awk -v share="$share" 'BEGIN { exit share < 99.9 }' || die "that is below 99.9%"
}

for binary in "$INTERPRETER" "$(realpath "$(gcc -print-file-name=libc.so.6)")"; do
    all=$BENCH_FOLDER/${binary##*/}.addresses
    BENCH_INPUT=$all.some
    instruction_addresses "$binary" >"$all"
    shuf -n 100000 --random-source="$binary" "$all" >"$BENCH_INPUT"
    race "$binary"
    compare_chains "$binary" "$all"
done

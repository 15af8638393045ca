# shellcheck shell=bash
# Helpers for suites that test jitted code. `load` this file after plumbline.bash.

# record_jit ARCH [map]: records fixtures/jit, at every instruction, into ./perf.data.
record_jit() {
    compile "$1" -O2 -static -fasynchronous-unwind-tables -Wl,--eh-frame-hdr -o jit \
        "$PLUMBLINE_ROOT/fixtures/jit/main.c" || return
    plumbline record --every 1 --start run --stack-size 4096 -- ./jit "${@:2}" 2>/dev/null
}

# jitted_frames RECORDING [SCRIPT-OPTION...]: each distinct "FUNCTION LINE" of sampled jitted code.
jitted_frames() {
    local lines
    lines=$(plumbline script --json --max-stack 1 -i "$@") || return
    jq -r '.frames[0] | select(.dso // "" | test("jit-.*dump$|jitted-|perf-.*map$"))
           | "\(.function) \(.line)"' <<<"$lines" | sort -u
}

# Reads the text of `script`, perf's or ours, and prints how many stacks reach the start of their
# program or thread.
count_whole_stacks() {
    awk 'BEGIN { RS = ""; FS = "\n" }
         $NF ~ / (_start|(__GI_)?_*clone3?)[+ ]/ { count++ } END { print count + 0 }'
}

# bytes_of FILE OFFSET SIZE: in hexadecimal.
bytes_of() {
    od -An -v -tx1 -j "$(($2))" -N "$(($3))" "$1" | tr -d ' \n'
}

# overwrite FILE OFFSET BYTES: BYTES is as for printf's %b.
overwrite() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$(($2))" conv=notrunc status=none
}

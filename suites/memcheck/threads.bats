#!/usr/bin/env bats
# Every path that uses threads, under the race detector helgrind.

load ../helpers/plumbline

# A hundred small functions that call each other, with an inlined one in each.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    {
        echo '#include "fixture.h"'
        echo 'struct pair { long first, second; } pair;'
        echo 'INLINE void bump(struct pair *at) { at->second++; }'
        echo 'OPAQUE void f0(struct pair *at) { bump(at); }'
        for ((i = 1; i < 100; i++)); do
            echo "OPAQUE void f$i(struct pair *at) { bump(at); f$((i - 1))(at); at->first += $i; }"
        done
        echo 'int main(void) { f99(&pair); exit_at_once(0); }'
    } >chain.c
    compile x86_64 -O2 -gz -static chain.c -o chain
    plumbline record --start main --every 1 --stack-size 2048 -- ./chain
}

setup() {
    require valgrind
    cd "$BATS_FILE_TMPDIR" || return
}

# assert_no_race ARGUMENT...: on three threads, and with the output of one.
assert_no_race() {
    PLUMBLINE_THREADS=1 plumbline "$@" <"${INPUT:-/dev/null}" >"$BATS_TEST_TMPDIR/alone"
    PLUMBLINE_THREADS=3 G_SLICE=always-malloc valgrind -q --tool=helgrind --error-exitcode=99 \
        --history-level=none --read-inline-info=no --suppressions="$BATS_TEST_DIRNAME/threads.supp" \
        "$PLUMBLINE" "$@" <"${INPUT:-/dev/null}" >"$BATS_TEST_TMPDIR/together"
    assert [ -s "$BATS_TEST_TMPDIR/alone" ]
    cmp "$BATS_TEST_TMPDIR"/{alone,together}
}

@test "script, with lines and types" {
    assert_no_race script --json --types --max-stack 6
}

@test "report, with call graphs and a filter that names frames" {
    assert_no_race report --max-stack 6 --symbol "$(echo f{1..90} | tr ' ' ,)"
}

@test "annotate" {
    assert_no_race annotate f1 f50 main
}

@test "types, with a program, and a library that is large enough for several threads" {
    compile x86_64 -O2 -fPIC -shared -Dmain=enter chain.c -o libchain.so
    echo 'int enter(void), calls; int main(void) { calls++; return enter(); }' >caller.c
    compile x86_64 -O2 caller.c "$PWD/libchain.so" -Wl,-z,now -o caller
    plumbline record --start main --memory --max-samples 400 --stack-size 0 -o two.data -- ./caller
    assert_no_race types -i two.data
}

@test "symbolize, with the large compressed sections of libc" {
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    start=$(nm -D "$libc" | awk '$3 ~ /^qsort_r@/ { print "0x" $1 }')
    seq 4200 | awk -v start=$((start)) '{ printf "%x\n", start + $1 % 512 }' >addresses
    INPUT=addresses assert_no_race symbolize -afi -e "$libc"
}

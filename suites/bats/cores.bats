#!/usr/bin/env bats
# Samples as ELF cores, the debuggers that read them, and the corpus.

load ../helpers/plumbline
load ../helpers/peers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "gdb reads every architecture's cores, with names" {
    require gdb-multiarch
    ARCH=all run judge shared_library --profiler gdb
    assert_truth_passes 7
    assert_equal "$(grep -c '^golden pass' <<<"$output")" 7
}

@test "the address that makecontext plants may be named by the function that starts there" {
    require gdb-multiarch
    ARCH=x86_64 run judge coroutines --profiler gdb
    assert_line --regexp '^truth (pass|fail .*a frame beyond the outermost)'
}

@test "gdb gets through signal frames, whose trampolines are in no ordinary file" {
    require gdb-multiarch
    ARCH=aarch64,arm,ppc64le run judge signals --profiler gdb --profiler-timeout 60
    assert_truth_passes 3
    refute_line --partial 'golden fail'
}

@test "an unwinder that has only tables gets through a signal frame where a kernel would let it" {
    ARCH=i686 run judge signals --profiler elfutils
    assert_truth_passes 1
    # On ppc64le, elfutils takes the column of the last vector register for the link register's.
    ARCH=ppc64le run judge signals --profiler libgcc
    assert_truth_passes 1
}

@test "eu-stack reads every architecture's cores" {
    require eu-stack
    # It misnames the first instruction of a Thumb function, and ends early where libc has no unwind
    # tables, but it always gets as far as main.
    ARCH=all run judge longjmp --profiler eu-stack --keep
    for folder in $(jq -r 'select(.against == "truth") | .folder' results.json); do
        jq -r '[.frames[1:][].function] | .[:index("main") + 1] | join(" ")' "$folder/backtrace.answer"
    done | sort | uniq -c | xargs >callers
    assert_equal "$(<callers)" '7 jump nest nest nest main 7 main 7 nest nest main'
}

@test "gdb's inlined frames are judged, and the tail calls that it deduces are left out" {
    require gdb-multiarch
    run judge inline_headers --profiler gdb
    assert_all_pass
    cat >tail.c <<'END'
__attribute__((noipa)) int leaf(int x) { return x - 2; }
__attribute__((noipa)) int jumps(int x) { return leaf(x + 1); }
int main(int argc, char **argv) { return !!jumps(argc); }
END
    compile "$(host_architecture)" -O2 tail.c -o tail
    run -0 plumbline verify --profiler gdb --start leaf --max-samples 1 --keep kept -- ./tail
    grep -q 'tail call frame' kept/perf.data.answer.txt
}

@test "gdb's walk is not cut where inlined frames far outnumber real ones" {
    require gdb
    local level
    {
        echo 'static volatile int sink; __attribute__((noipa)) void f0(void) { sink++; }'
        for level in {1..60}; do
            echo "static inline __attribute__((always_inline)) void f$level(void) { f$((level - 1))(); }"
        done
        echo 'int main(void) { f60(); return 0; }'
    } >nested.c
    compile "$(host_architecture)" -O1 nested.c -o nested
    run -0 plumbline verify --profiler gdb --start f0 --max-samples 3 --min-exact 100 -- ./nested
}

@test "gdb names a frame whose saved registers are on another stack" {
    require gdb-multiarch
    ARCH=x86_64 run judge fibers_by_hand --profiler gdb
    assert_all_pass
}

@test "the manual's reader of cores works" {
    require eu-stack s390x-linux-gnu-gcc
    run -0 follow_how_to core-stack
    assert_output --partial ' 0 failed'
    refute_output --regexp '(^|[^0-9])0 passed'
}

@test "one run of a command serves a folder of cores, in the order of their names" {
    require eu-stack
    cat >many <<'END'
#!/bin/bash
echo run >>runs
for core in $(ls $3 "$1"); do
    eu-stack -q --core "$1/$core" -e "$2" | jq -Rsc '{frames: [scan("0x[0-9a-f]+") | {address: .}]}'
done
END
    chmod +x many
    run judge longjmp --profiler-cmd './many {cores} {program}'
    assert_truth_passes 1
    assert_equal "$(<runs)" run
    run judge longjmp --profiler-cmd './many {cores} {program} -r'
    assert_failure 1
}

@test "a crash on one core makes that sample wrong, and the others are judged" {
    require eu-stack
    cat >fragile <<'END'
#!/bin/bash
[[ -e crashed ]] || { touch crashed && kill -SEGV $$; }
eu-stack -q --core "$1" -e "$2" | jq -Rsc '{frames: [scan("0x[0-9a-f]+") | {address: .}]}'
END
    chmod +x fragile
    run -1 judge longjmp --profiler-cmd './fragile {core} {program}'
    assert_line --partial 'truth fail 1 of 3 stacks are wrong: fragile was killed by signal 11'
}

@test "a failure of any profiler keeps a core, which the printed command opens" {
    require gdb-multiarch
    ARCH=s390x run -1 judge longjmp --profiler-cmd 'true {}'
    command=$(jq -r 'select(.against == "truth") | .details' results.json | sed -n 's/^the first as a core: //p')
    assert_equal "$(stat -c %a "${command##* }")" 600
    run -0 bash -c "$command -nx -batch -ex bt"
    assert_line --regexp '^#0 .*leaf '
    assert_line --regexp '^#[1-9] .* main '
}

@test "a corpus is judged after it has moved, with no compiler and no emulator" {
    require gdb-multiarch powerpc64le-linux-gnu-gcc
    plumbline corpus first signals inet_pton jit --arch ppc64le --cc gcc --flags=-O2 --cores 2 --work work
    rm -r work
    mv first moved
    find moved -type f -exec md5sum {} + >sums
    run -0 env PATH=/nonexistent PLUMBLINE_DEPS=/nonexistent "$PLUMBLINE" check --corpus moved --work work
    assert_line --regexp '^[1-9][0-9]* passed, 0 failed, 0 skipped'
    ARCH=all run -0 judge inet_pton --corpus moved --profiler gdb
    assert_line 'truth pass'
    ARCH=all run -1 judge signals --corpus moved --profiler-cmd 'true {}'
    assert_equal "$(find moved -type f -exec md5sum {} +)" "$(<sums)"

    cores=(moved/cells/signals-*/backtrace.data.cores/*)
    assert_equal "${#cores[@]}" 2
    run -0 gdb-multiarch -nx -batch -iex 'set sysroot moved/root' -ex bt \
        "$(find moved/root -path '*/signals-*' -name program)" "${cores[0]}"
    assert_line --regexp '^#2 +<signal handler called>'
    assert_line --regexp '^#[3-9] .* outer_handler '
}

@test "a corpus is never written over, and a damaged one is an error" {
    mkdir full
    touch full/mine
    run -2 plumbline corpus full longjmp
    assert_output --partial 'full: it is there already'
    run -2 plumbline check --corpus full
    assert_output --partial 'full: not a corpus'

    plumbline corpus corpus longjmp --arch host --cc gcc --flags=-O2 --work "$BATS_FILE_TMPDIR/work"
    run -2 plumbline check --corpus corpus --update
    run -2 plumbline check --corpus corpus --profiler glibc
    truncate -s 700 corpus/cells/*/backtrace.data
    run -2 judge --corpus corpus
    assert_output --partial 'backtrace.data: the recording is damaged'
    sed -i 's/"version": 1/"version": 2/' corpus/corpus.json
    run -2 plumbline check --corpus corpus
    assert_output --partial 'corpus format 2 is not one that this release reads'
}

@test "verify keeps a failure's core, and takes a baseline and --bisect" {
    require gdb-multiarch
    export PLUMBLINE PLUMBLINE_WORK=$PWD/work
    cat >liar <<'END'
#!/bin/bash
"$PLUMBLINE" script --json --no-inline -i "$1" | jq -c --arg names "$2" \
    '{frames: [.frames[] | {address}]} + if (.frames[0].function // "?" | test($names)) then {frames: [{address: 1}]} else {} end'
END
    chmod +x liar
    echo 'void one(void) {} void two(void) {} int main(void) { one(); two(); }' |
        compile "$(host_architecture)" -x c - -o program
    # lie_in FUNCTIONS OPTION...
    lie_in() {
        plumbline verify --start main --max-samples 20 --profiler-cmd "./liar {} ^($1)\$" "${@:2}" -- ./program
    }

    run -0 lie_in one --baseline known.txt --update-baseline
    assert_equal "$(<known.txt)" $'plumbline-verify-baseline 1\nwrong in one (program)'
    run -0 lie_in one --baseline known.txt
    assert_equal "$(find work -name '*.core')" ''
    run -0 lie_in none --baseline known.txt
    assert_output --partial "fixed, or not reached: 1 of the baseline's faults"
    run -1 lie_in 'one|two' --baseline known.txt --bisect
    run -0 bash -c "$(sed -n 's/.*the first wrong stack as a core: //p' <<<"$output") -nx -batch -ex bt"
    assert_line --regexp '^#0 .*two '

    run -125 plumbline verify --bisect --profiler-cmd './not-built {}' -- ./program
    run -125 plumbline verify --bisect -- ./no-program
    run -128 plumbline verify --bisect --baseline liar -- ./program
}

#!/usr/bin/env bats
# When there is no verdict: the program did not run as it should, or the machine is at fault.
# shellcheck disable=SC2016,SC2154 # backquotes are text; run sets stderr

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PLUMBLINE_WORK=$PWD/work
}

# build NAME SOURCE [GCC-ARGUMENT...]
build() {
    compile x86_64 -O1 -Wl,-z,now -x c - -x none -o "$1" "${@:3}" <<<"$2"
}

@test "a program that crashes gives no verdict, unless it is meant to" {
    build crash 'int main(void) { return *(volatile int *)0; }'
    run -2 --separate-stderr plumbline verify --json --start main -- ./crash
    assert_equal "$(jq -c '[.ended, .stacks.exact > 0]' <<<"$output")" '["signal 11",true]'
    assert_regex "$stderr" "no verdict: the program crashed.*--ends 'signal 11'"
    run -0 plumbline verify --ends ' Signal  11' --start main -- ./crash
    run -2 plumbline verify --ends 'signal 6' --start main -- ./crash
    run -2 plumbline verify --ends crash -- ./crash
    assert_output --partial 'expected `exit N`'
}

@test "any exit status will do, unless --ends names one" {
    build three 'int main(void) { return 3; }'
    run -0 plumbline verify --start main --html page.html -- ./three
    assert_line 'The program ended with `exit 3`.'
    assert_line --regexp '^unjudged +0 '
    assert_line --regexp '^beyond_copy +0 '
    assert_regex "$(<page.html)" 'beyond_copy.*unjudged.*missing'
    run -2 plumbline verify --ends 'exit 0' --start main -- ./three
}

@test "a program that never gets past the loader gives no verdict" {
    build libgone.so 'int gone(void) { return 0; }' -shared
    build program 'int gone(void); int main(void) { return gone(); }' -L. -lgone
    rm libgone.so
    run -2 --separate-stderr plumbline verify --json -- ./program
    assert_equal "$(jq -r .ended <<<"$output")" 'exit 127'
    assert_regex "$stderr" 'never got past the loader'
    run -2 plumbline verify --start main -- ./program
}

@test "an interrupted run gives no verdict, and says what it judged" {
    build endless '#include <unistd.h>
#include <fcntl.h>
int main(void) { close(creat("started", 0600)); for (;;) pause(); }'
    mkdir scratch
    TMPDIR=$PWD/scratch "$PLUMBLINE" verify --json --start main -- ./endless >answer.json 3>&- &
    local pid=$! status=0
    until [[ -e started ]] || ! kill -0 "$pid"; do sleep 0.05; done
    kill -TERM "$pid"
    wait "$pid" || status=$?
    assert_equal "$status $(jq -c '[.ended, .stopped_early]' answer.json)" '2 ["interrupted",true]'
    assert_equal "$(ls -A scratch)" ''
}

@test "a limit that the user set gives a verdict on what ran, and is named" {
    build endless 'int main(void) { for (;;) {} }'
    run -0 plumbline verify --timeout 1 --start main -- ./endless
    assert_output --partial 'see --timeout'
    run -0 plumbline verify --max-samples 100 -- ./endless
    assert_output --partial 'the limit of --max-samples'
    run -0 plumbline verify --max-size 1 -- ./endless
    assert_output --partial 'the limit of --max-size'
}

@test "a long run is judged in pieces, each of which knows every process's mappings" {
    build forks '#include <sys/wait.h>
#include <unistd.h>
__attribute__((noinline)) int tree(volatile int n) { return n ? tree(n - 1) * 3 + tree(n - 1) : 1; }
int main(void) { int child = fork(); volatile int sum = tree(10); if (child) wait(0); _exit(0); }'
    cat >counting <<END
#!/bin/sh
echo piece >>"$PWD/pieces"
exec "$PLUMBLINE" script --json --no-inline -i "\$1"
END
    chmod +x counting
    local verify=(plumbline verify --json --min-exact 100 --context all --start main)
    run -0 --separate-stderr "${verify[@]}" --profiler-cmd './counting {}' -- ./forks
    assert [ "$(wc -l <pieces)" -gt 1 ]
    assert_equal "$(jq .stacks <<<"$output")" "$("${verify[@]}" --keep kept -- ./forks | jq .stacks)"
    assert_equal "$(jq .stacks <<<"$output")" "$("${verify[@]}" -- ./forks | jq .stacks)"
    assert [ -s kept/perf.data ] && assert [ -s kept/perf.data.truth ] && assert [ -s kept/perf.data.answer ]
}

@test "symbolizers are not blamed for a function that is both inlined and called" {
    build program 'int twice(volatile int *p) { return *p + *p; }
int main(void) { volatile int n = 0; int (*volatile call)(volatile int *) = twice; return twice(&n) + call(&n); }' -O2
    local tool
    for tool in llvm-symbolizer addr2line eu-addr2line; do
        require "$tool"
        run -0 plumbline verify --start main --profiler "$tool" -- ./program
    done
}

@test "verify gives no verdict when it cannot write" {
    build program 'int main(void) { return 0; }'
    touch file
    TMPDIR=$PWD/file/below run -2 plumbline verify -- ./program
    run -2 bash -c 'ulimit -f 32768; exec "$@"' - "$PLUMBLINE" verify --keep kept -- bash -c :
    assert_output --regexp 'no verdict: .*cannot write'
}

# fixture: a copy of a small one, as ./own. CELL is one cell of it.
fixture() {
    cp -r "$PLUMBLINE_ROOT/fixtures/recursion" own
    CELL=(./own --arch x86_64 --cc gcc --flags=-O2)
}

@test "a fixture that does not build is an error in every format, and no failure" {
    fixture
    echo 'syntax error' >>own/main.c
    run -2 plumbline check "${CELL[@]}" --html page.html
    assert_line --regexp '^ERROR own x86_64 gcc -O2 '
    assert_line --regexp '^0 passed, 0 failed, 0 skipped, [0-9]+ could not be checked$'
    assert_line --regexp 'no verdict: own x86_64: the build failed'
    assert_regex "$(<page.html)" '<td class="error">'
    run -125 plumbline check "${CELL[@]}" --bisect
    run -2 plumbline check "${CELL[@]}" --format tap
    assert_line --regexp '^not ok 1 '
    run -2 --separate-stderr plumbline check "${CELL[@]}" --format junit
    assert_equal "$(xmllint --xpath 'count(//error) = //@errors and //@errors > 0 and //@failures = 0' - <<<"$output")" true
    run -2 --separate-stderr plumbline check "${CELL[@]}" --format json
    assert_equal "$(jq -r .status <<<"$output" | sort -u)" error
    echo "$output" >results.json
    run -2 plumbline merge results.json
}

@test "an error never enters a baseline, and no baseline excuses one" {
    fixture
    run -0 plumbline check "${CELL[@]}" --profiler-cmd 'true {}' --baseline known.txt --update-baseline
    cp known.txt before.txt
    echo 'syntax error' >>own/main.c
    run -2 plumbline check "${CELL[@]}" --baseline known.txt
    run -2 plumbline check "${CELL[@]}" --baseline known.txt --update-baseline
    assert cmp known.txt before.txt
    run -2 plumbline check "${CELL[@]}" --baseline new.txt --update-baseline
    assert_equal "$(<new.txt)" 'plumbline-baseline 1'
}

@test "a work folder that cannot be written is no verdict" {
    fixture
    touch file
    run -2 plumbline check "${CELL[@]}" --work file/below
    run -125 plumbline check "${CELL[@]}" --work file/below --bisect
    mkdir blocked && touch blocked/runs
    run -125 plumbline check "${CELL[@]}" --work blocked --bisect
    assert_output --partial blocked/runs
}

@test "a disk that fills while the profiler writes is not the profiler's fault" {
    fixture
    mkdir small
    unshare -rm mount -t tmpfs none small || skip "a file system cannot be mounted here"
    cat >filling <<END
#!/bin/sh
cat /dev/zero >"$PWD/small/ballast"
exec "$PLUMBLINE" script --json -i "\$1"
END
    chmod +x filling
    local on_small=(unshare -rm sh -c 'mount -t tmpfs -o size=16m none small && TMPDIR=$PWD/small exec "$@"' -)
    run -125 "${on_small[@]}" "$PLUMBLINE" check "${CELL[@]}" --work small --bisect --profiler-cmd './filling {}'
    assert_output --partial 'No space left on device'
    build program 'int main(void) { return 0; }'
    run -2 "${on_small[@]}" "$PLUMBLINE" verify --start main --profiler-cmd './filling {}' -- ./program
    assert_output --regexp 'no verdict: .*No space left on device'
}

@test "a golden that no check reads is an error that suggests its name" {
    fixture
    mv own/golden/backtrace.txt own/golden/bactrace.txt
    run -2 plumbline check "${CELL[@]}"
    assert_output --partial 'bactrace.txt: no check reads this file; did you mean backtrace.txt?'
    mv own/golden/bactrace.txt own/golden/backtrace.amd64.txt
    run -2 plumbline check "${CELL[@]}"
    assert_output --partial 'did you mean backtrace.x86_64.txt?'
    mv own/golden/backtrace.amd64.txt own/golden/backtrace.txt
    cp own/golden/backtrace.txt own/golden/backtrace.s390x.clang.O2.txt
    run -0 plumbline check "${CELL[@]}"
}

@test "a pass needs a truth for enough of the samples" {
    mkdir own
    cat >own/main.c <<'END'
#include <setjmp.h>
int main(void) { static jmp_buf back; if (!setjmp(back)) longjmp(back, 1); return 0; }
END
    compile x86_64 -O2 -Wl,-z,now own/main.c -o program
    run -0 --separate-stderr plumbline verify --json --min-exact 0 --start main -- ./program
    assert [ "$(jq .unjudged <<<"$output")" -gt 0 ]
    run -2 plumbline verify --min-exact 0 --min-judged 100 --start main -- ./program
    assert_output --regexp 'no verdict: only [0-9]+ of [0-9]+ samples have a truth'

    printf '[fixture]\ndescription = Own\n[check backtrace]\ndistinct = true\nstart = main\ngolden = false\nmin-exact = 0\n' >own/fixture.ini
    run -0 plumbline check ./own --arch x86_64 --cc gcc --flags=-O2
    assert_line --regexp '^[1-9][0-9]* samples were unjudged'
    echo 'min-judged = 100' >>own/fixture.ini
    run -1 plumbline check ./own --arch x86_64 --cc gcc --flags=-O2
    assert_output --partial 'have a truth to be judged by'
}

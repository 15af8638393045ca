#!/usr/bin/env bats
# Shards and their merging; runs that overlap or are killed.

load ../helpers/plumbline

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir tiny
    cat >tiny/main.c <<'END'
#include "fixture.h"
OPAQUE void leaf(void) { BARRIER(); }
int main(void) { leaf(); return 0; }
END
    cat >tiny/fixture.ini <<END
[fixture]
architectures = $(uname -m)
compilers = gcc
flags = -O0 | -O1 | -O2
finish = sh $PWD/finish

[check backtrace]
probe = leaf
END
    echo 'echo built >>../../../builds' >finish
    golden=$'plumbline-golden 1\n\n1 sample\n  leaf\n  main'
}

check() {
    plumbline check tiny --work work "$@"
}

@test "merged shards equal the whole run, and a lost or repeated shard is an error" {
    check --update
    check --format json >whole
    for shard in 1 2 3 4; do check --shard "$shard/4" --format json >"shard$shard"; done
    assert_equal "$(cat shard? | wc -l)" 6
    run -0 plumbline merge shard{4,3,1,2} --format json --html page.html
    assert_output "$(<whole)"
    assert grep -q tiny page.html

    run -2 plumbline merge shard{1,3,4}
    assert_output --partial 'a shard is missing'
    run -2 plumbline merge shard{1,2,3,1}
    assert_output --partial 'is also in shard1'
    head -c 40 shard2 >torn
    run -2 plumbline merge shard1 torn shard3
    assert_output --partial 'torn: entry 1 is not a result'
}

@test "merge takes any runs, and fails if one did" {
    check --flags=-O0 --format json >failed || true
    check --flags=-O1 --update --format json >passed
    run -1 plumbline merge passed failed
    assert_line '3 passed, 1 failed, 0 skipped'
    run -0 plumbline merge passed
}

@test "a shard that is not I/N is refused" {
    for shard in 0/2 3/2 1 1/0 a/b -1/2 1/2/3 ''; do
        run -2 check --shard "$shard"
    done
}

@test "runs at once build each cell once, and write one sound golden" {
    local pids=()
    for run in 1 2 3; do
        check --update >"log$run" 2>&1 &
        pids+=($!)
    done
    for pid in "${pids[@]}"; do wait "$pid"; done
    assert_equal "$(wc -l <builds)" 3
    assert_equal "$(cat log? | grep -c wrote)" 1
    assert_equal "$(ls tiny/golden)" backtrace.txt
    assert_equal "$(<tiny/golden/backtrace.txt)" "$golden"
}

@test "a run that is killed with half a program built leaves nothing that is trusted" {
    # shellcheck disable=SC2016 # for the script, whose parent is plumbline
    echo 'truncate -s 100 program; kill -KILL $PPID' >finish
    run -137 check --flags=-O2 --update
    : >finish
    run -0 check --flags=-O2 --update
}

@test "a source that is edited during a build is built again" {
    echo "sed -i 's/return 0/return 1/' $PWD/tiny/main.c" >finish
    run -0 check --flags=-O2 --update
    : >finish
    run -2 check --flags=-O2
    assert_output --partial 'exit 1'
}

@test "a run that is killed as it replaces a golden leaves the old one whole" {
    mkdir tiny/golden
    echo "${golden/leaf/old}" >tiny/golden/backtrace.txt
    cat >fatal.c <<'END'
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
int rename(const char *from, const char *to)
{
    return strstr(to, "/golden/") ? raise(SIGKILL) : renameat(AT_FDCWD, from, AT_FDCWD, to);
}
END
    compile "$(uname -m)" -shared -fPIC fatal.c -o fatal.so
    run -137 env LD_PRELOAD="$PWD/fatal.so" "$PLUMBLINE" check tiny --work work --flags=-O2 --update
    assert_equal "$(<tiny/golden/backtrace.txt)" "${golden/leaf/old}"
    run -0 check --flags=-O2 --update
    assert_equal "$(<tiny/golden/backtrace.txt)" "$golden"
}

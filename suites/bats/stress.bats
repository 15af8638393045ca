#!/usr/bin/env bats
# What is left when plumbline is interrupted, and what a profiler that runs wild can cost.

load ../helpers/plumbline

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    mkdir -p small
    echo 'int main(void) { return 0; }' >small/main.c
    printf '%s\n' '[fixture]' 'flags = -O2' 'ldflags = -static' '[check backtrace]' 'probe = main' \
        'golden = false' >small/fixture.ini
    compile "$(host_architecture)" -static small/main.c -o program
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir tmp
    export TMPDIR=$PWD/tmp
    verify=(verify --start main -- "$BATS_FILE_TMPDIR/program")
    check=(check "$BATS_FILE_TMPDIR/small" --arch "$(host_architecture)" --cc gcc --work work)
}

# profiler SCRIPT
profiler() {
    printf '#!/bin/bash\ncd %q\n%s\n' "$PWD" "$1" >profiler
    chmod +x profiler
}

# One child stays in the group and ignores SIGTERM; another leaves the session and loses its parent.
# shellcheck disable=SC2016 # for the script
with_children='(trap "" TERM; exec sleep 600) & echo $! >>pids
(setsid sleep 600 & echo $! >>pids)
echo $$ >>pids'

eventually() {
    local try
    for ((try = 0; try < 1200; try++)); do
        "$@" && return
        sleep 0.05
    done
    fail "never came true: $*"
}

is_gone() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

is_empty() {
    [[ -z $(ls -A "$1") ]]
}

assert_nothing_left() {
    local pid
    assert_equal "$(wc -l <pids)" 3
    while read -r pid; do
        is_gone "$pid" || { kill -KILL "$pid" && fail "process $pid is left"; } || return
    done <pids
    assert_equal "$(find tmp work/runs -mindepth 1 2>/dev/null)" ""
}

# interrupt SIGNAL COMMAND ARGUMENT...: sends the signal while the profiler runs.
interrupt() {
    local pid
    rm -f pids started
    env --default-signal "$PLUMBLINE" "$2" --profiler-cmd "$PWD/profiler {}" "${@:3}" >log 2>&1 3>&- &
    pid=$!
    eventually test -e started
    stat -c %a tmp/* work/runs/* >modes 2>/dev/null || true
    kill "-$1" "$pid"
    status=0
    wait "$pid" || status=$?
}

@test "a signal leaves no folder and no process, and the folder was private" {
    profiler "$with_children; touch started; wait"
    interrupt INT "${verify[@]}"
    ((status > 1))
    assert_nothing_left
    assert_equal "$(<modes)" 700

    interrupt HUP "${check[@]}"
    assert_equal "$status" 129
    assert_nothing_left
    assert_equal "$(<log)" ""
}

@test "after SIGKILL the folder and the profiler's children go too" {
    profiler "$with_children; touch started; wait"
    interrupt KILL "${verify[@]}"
    eventually is_empty tmp
    assert_nothing_left
}

@test "after SIGKILL a recorded program's daemon goes too" {
    cat >daemon.c <<'END'
#include <stdio.h>
#include <unistd.h>
int main(void)
{
    if (!fork() && !daemon(1, 1))
        dprintf(1, "%d\n", getpid());
    sleep(600);
}
END
    compile "$(host_architecture)" -static daemon.c -o daemon
    "$PLUMBLINE" record -- ./daemon 2>pid 3>&- &
    eventually test -s pid
    kill -KILL $!
    eventually is_gone "$(<pid)"
}

@test "a compiler that is interrupted leaves no temporary file" {
    # shellcheck disable=SC2016 # for the script
    profiler 'case $1 in -v | -dumpmachine) exec gcc "$@" ;; esac; mktemp -d; touch started; sleep 600'
    interrupt TERM check "$BATS_FILE_TMPDIR/small" --arch host --cc ./profiler --work work
    is_empty tmp
}

@test "a closed pipe, or a plain end, leaves nothing either" {
    profiler "$with_children; $(printf %q "$PLUMBLINE") script --json -i \"\$1\""
    run -0 plumbline "${check[@]}" --profiler-cmd "$PWD/profiler {}"
    assert_nothing_left

    local closed
    rm pids
    exec {closed}> >(:)
    wait $!
    env --default-signal "$PLUMBLINE" verify --profiler-cmd "$PWD/profiler {}" "${verify[@]:1}" \
        1>&"$closed" 2>&1 && fail "the output was lost, and the status is 0"
    assert_nothing_left
}

@test "a child that the shell gave us is left to finish" {
    # shellcheck disable=SC2016 # for that shell
    bash -c 'exec "$@" > >(cat >shown; touch finished)' - "$PLUMBLINE" "${check[@]}"
    eventually test -e finished
    grep -q '1 passed' shown
}

@test "a profiler that prints without end fails, and its output is not kept" {
    local flood
    for flood in 'yes' 'yes >&2' 'trap "" PIPE XFSZ; while :; do cat /dev/zero; done'; do
        profiler "$flood"
        run -1 plumbline "${check[@]}" --profiler-cmd "$PWD/profiler {}"
        assert_output --regexp "profiler wrote more than its limit of [0-9]{2} MiB"
    done
    assert_equal "$(find work/runs -size +1M)" ""
    run -1 plumbline verify --profiler-cmd "$PWD/profiler {}" "${verify[@]:1}"
    assert_output --partial "more than its limit"
}

@test "a profile that is compressed has the same limit" {
    profiler 'yes "main 1" | head -c 40M | gzip -1'
    run -1 plumbline "${check[@]}" --profiler-cmd "$PWD/profiler {}" --profiler-format folded
    assert_output --regexp "the profile is larger than its limit of [0-9]{2} MiB"
}

@test "a line that is too long fails before it is read" {
    profiler 'head -c 20M /dev/zero | tr "\0" x; echo'
    run -1 plumbline "${check[@]}" --profiler-cmd "$PWD/profiler {}"
    assert_output --partial "a line of more than its limit of 16 MiB"
}

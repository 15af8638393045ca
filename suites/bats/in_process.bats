#!/usr/bin/env bats
# Unwinders that run inside the program, from a signal handler.

load ../helpers/plumbline
load ../helpers/peers

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PLUMBLINE_WORK=$BATS_FILE_TMPDIR/work
    host=$(host_architecture)
}

# unwinder NAME STATEMENTS: builds NAME.so, which runs the statements and then calls backtrace().
# They can tell by `in(function)` where the signal came.
unwinder() {
    compile "$host" -shared -fPIC -O1 -x c - -o "$1.so" <<END
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#define in(name) (count > 3 && addresses[count - 5] == (uintptr_t)dlsym(RTLD_DEFAULT, #name))
static int descend(volatile char *above) { volatile char own[256]; return descend(own) + *above; }
size_t plumbline_unwind(void *ucontext, uintptr_t *addresses, size_t capacity)
{
    size_t count = backtrace((void **)addresses, capacity);
    $2
    return count;
}
END
}

# A program whose functions are each four frames from the outermost.
steps_program() {
    compile "$host" -rdynamic -x c - -o steps <<'END'
#include <stdio.h>
void one(void) {} void two(void) {} void three(void) {} void four(void) {} void five(void) {} void six(void) {}
int main(void) { one(); two(); three(); four(); five(); six(); puts("the end"); }
END
}

@test "the manual's library works" {
    require aarch64-linux-gnu-gcc
    run -0 follow_how_to unwinder.c
    assert_output --partial '2 passed, 0 failed'
}

@test "a signal comes at the very instruction, on every architecture" {
    mkdir fixture
    cat >fixture/main.c <<'END'
#include "fixture.h"
volatile int sum;
OPAQUE int leaf(int x) { return x > 3 ? x + sum : x - sum; }
OPAQUE int middle(int x) { for (int i = 0; i < 6; i++) sum += leaf(i); return sum + x; }
int main(void) { __builtin_exit(middle(1) < -999); }
END
    printf '[fixture]\ncflags = -fasynchronous-unwind-tables -funwind-tables\n[check backtrace]\nprobe = leaf, middle\ngolden = false\n' \
        >fixture/fixture.ini
    ARCH=all run judge fixture --profiler libgcc --keep
    # On arm the tables are true only in a function's body, so some stacks end early.
    assert_equal "$(jq -c '[.figures.exact + .figures.truncated, .figures.wrong]' results.json | uniq -c | xargs)" '7 [7,0]'
    for folder in $(jq -r .folder results.json); do
        assert_equal "$(jq -s 'map(.frames | length) | max >= 2' "$folder/backtrace.answer")" true
    done
}

@test "each built-in unwinder is judged, and a walk of frame pointers fails without them" {
    for profiler in glibc libunwind; do
        run judge signals --profiler "$profiler"
        assert_truth_passes 1
    done
    ARCH=i686,ppc64le run judge signals --profiler libgcc
    assert_truth_passes 2
    run -1 judge longjmp --profiler frame-pointer
    ARCH=arm run -0 judge longjmp --profiler frame-pointer
    assert_line 'truth skip arm has no one layout of frame pointers to walk'
    run -0 judge asm_counts --profiler glibc
    refute_line --regexp '^truth (pass|fail)'
}

@test "a walk of frame pointers is right inside functions that keep them" {
    steps_program
    run plumbline verify --json --profiler frame-pointer --start main --max-samples 9 --keep kept -- ./steps
    assert_equal "$(jq -s 'any(.frames | length >= 3)' kept/perf.data.answer)" true
}

@test "a crash, a loop and a deadlock are findings at their instructions, and the run goes on" {
    steps_program
    unwinder fragile '
        static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
        sigset_t all;
        sigfillset(&all);
        sigprocmask(SIG_SETMASK, &all, NULL);
        if (in(one)) *(volatile int *)8 = 0;
        if (in(two)) abort();
        if (in(three)) for (;;) ;
        if (in(four)) pthread_mutex_lock(&lock), pthread_mutex_lock(&lock);
        if (in(five)) descend("");
        if (in(six)) return capacity + 1;'
    run -1 --separate-stderr plumbline verify --json --profiler-lib fragile.so --start main -- ./steps
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == *'the end'* ]]
    assert_equal "$(jq -r .ended <<<"$output")" 'exit 0'
    run jq -r '.faults[] | select(.score == "wrong") | "\(.function): \(.problem)"' <<<"$output"
    assert_line 'one: the unwinder crashed with signal 11 (Segmentation fault)'
    assert_line 'two: the unwinder crashed with signal 6 (Aborted)'
    assert_line 'three: the unwinder hung in a loop'
    assert_line 'four: the unwinder deadlocked'
    assert_line 'five: the unwinder crashed with signal 11 (Segmentation fault)'
    assert_line 'six: the unwinder returned a count above its capacity'
}

@test "the program behaves as before: its environment, errno, handlers, threads and children" {
    compile "$host" -O2 -x c - -o program <<'END'
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
static sigjmp_buf back;
static _Atomic int count;
static void on_fault(int signal) { siglongjmp(back, signal); }
static void *work(void *data) { for (int i = 0; i < 1000; i++) count++; return data; }
int main(void)
{
    struct sigaction old;
    pthread_t thread;
    int status;
    *(volatile int *)&errno = 77;
    int kept = *(volatile int *)&errno;
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_fault}, &old);
    if (!sigsetjmp(back, 1)) *(volatile int *)8 = 0;
    pthread_create(&thread, NULL, work, NULL);
    work(NULL);
    pthread_join(thread, NULL);
    if (!fork()) _exit(5);
    wait(&status);
    _exit(getenv("LD_PRELOAD") || kept != 77 || old.sa_handler || count != 2000 || WEXITSTATUS(status) != 5);
}
END
    run --separate-stderr plumbline verify --json --profiler libgcc --start main -- ./program
    assert_equal "$(jq -c '[.ended, .missing, .stacks.exact > 1000]' <<<"$output")" '["exit 0",0,true]'
}

@test "a signal at every instruction changes no floating-point result, on every architecture" {
    cat >numbers.c <<'END'
#include <fenv.h>
#include <stdio.h>
#include <string.h>
typedef float four __attribute__((vector_size(16)));
static volatile double step = 1.25, three = 3;
int main(void)
{
    long double sum = 0;
    four lanes = {1, 2, 3, 4};
    char text[32];
    fesetround(FE_UPWARD);
    for (int i = 0; i < 10; i++)
        sum += step * i, lanes += lanes * (float)step;
    snprintf(text, sizeof(text), "%.2Lf %.0f", sum, lanes[3] / lanes[0] + 1 / three);
    return strcmp(text, "56.25 5") != 0 || fegetround() != FE_UPWARD;
}
END
    for arch in "${ARCHITECTURES[@]}"; do
        compile "$arch" -O2 numbers.c -o numbers -lm
        run --separate-stderr plumbline verify --json --profiler libgcc --start main -- ./numbers
        assert_equal "$arch $(jq -r .ended <<<"$output")" "$arch exit 0"
    done
}

@test "no sample is taken in the code that takes the unwinder away" {
    steps_program
    plumbline verify --profiler glibc --start main --min-exact 0 --max-wrong 100 --keep kept -- ./steps
    run -0 plumbline script -i kept/perf.data
    assert_output --partial _dl_fini
    refute_output --partial plumbline-agent
}

@test "a library that cannot be used gives no verdict, and says why" {
    steps_program
    echo 'int other;' | compile "$host" -shared -fPIC -x c - -o empty.so
    run -2 plumbline verify --profiler-lib empty.so -- ./steps
    assert_output --partial 'undefined symbol: plumbline_unwind'
    run -2 plumbline verify --profiler-lib absent.so -- ./steps
    assert_output --partial 'there is no file absent.so'
    run -125 plumbline check --bisect --profiler-lib 'absent-{arch}.so'
    echo 'int main(void) {}' | compile "$host" -static -x c - -o static
    run -2 plumbline verify --profiler glibc -- ./static
    assert_output --partial 'linked statically'
    cp empty.so "only-$host.so"
    ARCH=s390x run -0 judge longjmp --profiler-lib 'only-{arch}.so'
    assert_line --regexp '^truth skip there is no .*only-s390x.so$'
}

@test "a check in which no signal can be delivered is skipped" {
    run -0 judge signal_stack --profiler glibc
    assert_line --regexp 'skip no signal could be delivered'
    run -0 judge musl --profiler glibc
    assert_line --regexp 'skip (a program that uses musl cannot|musl is not installed)'
}

#!/usr/bin/env bats
# An i686 thread's own segment, which QEMU 7.2 alone would mix up with another thread's.

load ../helpers/plumbline

@test "a thread loads the base that it asked for, though another has asked since" {
    cd "$BATS_TEST_TMPDIR"
    compile i686 -O1 -pthread -x c - -o program <<'END'
#include <asm/ldt.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>
static unsigned own_base(void) {
    unsigned base;
    __asm__ volatile("mov %%gs:0, %0" : "=r"(base));
    return base;
}
static unsigned own_selector(void) {
    unsigned selector;
    __asm__ volatile("mov %%gs, %0" : "=r"(selector));
    return selector & 0xffff;
}
static void *ask(void *unused) {
    struct user_desc segment = {.entry_number = own_selector() >> 3, .base_addr = own_base(),
        .limit = 0xfffff, .seg_32bit = 1, .limit_in_pages = 1, .useable = 1};
    syscall(SYS_set_thread_area, &segment);
    return unused;
}
int main(void) {
    unsigned before = own_base();
    pthread_t other;
    ask(NULL);
    pthread_create(&other, NULL, ask, NULL);
    pthread_join(other, NULL);
    __asm__ volatile("mov %0, %%gs" : : "r"(own_selector()) : "memory");
    puts(own_base() == before ? "its own" : "another's");
    fflush(stdout);
    _exit(0);
}
END
    run -0 plumbline record -o out -- ./program
    assert_line 'its own'
}

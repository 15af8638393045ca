/*
 * Enters and leaves functions in ways that are not a plain call and return. Before each call of
 * leaf, a note names the functions that are on the stack, innermost first.
 */
#include "fixture.h"

#include <alloca.h>
#include <setjmp.h>
#include <signal.h>

OPAQUE void leaf(void)
{
    BARRIER();
}

#define STACK_IS(names)                                                                            \
    do {                                                                                           \
        state(names);                                                                              \
        leaf();                                                                                    \
        BARRIER();                                                                                 \
    } while (0)

static void *buffer[5];

OPAQUE static void throws_at_once(void)
{
    __builtin_longjmp(buffer, 1);
}

OPAQUE static void throws_after_a_call(void)
{
    STACK_IS("throws_after_a_call catches main");
    __builtin_longjmp(buffer, 1);
}

OPAQUE static void catches(void (*thrower)(void))
{
    if (!__builtin_setjmp(buffer))
        thrower();
    STACK_IS("catches main");
}

OPAQUE static void catches_below_alloca(int size, int times)
{
    if (!__builtin_setjmp(buffer)) {
        while (times--)
            *(volatile char *)alloca(size) = 0;
        throws_at_once();
    }
    STACK_IS("catches_below_alloca main");
}

#ifndef __clang__
OPAQUE static void goes_to_outer_label(int size)
{
    __label__ out;
    OPAQUE void nested(void)
    {
        goto out;
    }

    {
        volatile char room[size];
        room[0] = 0;
        nested();
        room[1] = room[0];
    }
out:
    STACK_IS("goes_to_outer_label main");
}
#endif

static jmp_buf landing;

OPAQUE _Noreturn void follows_its_caller(void);

/* With -Os and -fno-toplevel-reorder, its call leads to the very next instruction. */
OPAQUE void ends_in_a_call(void)
{
    follows_its_caller();
}

OPAQUE _Noreturn void follows_its_caller(void)
{
    STACK_IS("follows_its_caller ends_in_a_call main");
    _longjmp(landing, 1);
}

static sigjmp_buf recovery;
static int *volatile nowhere;

OPAQUE static void recovers(int signal)
{
    siglongjmp(recovery, signal);
}

OPAQUE static void faults_itself(void)
{
    signal(SIGSEGV, recovers);
    if (!sigsetjmp(recovery, 1))
        *nowhere = 0;
    STACK_IS("faults_itself main");
}

__attribute__((cold)) OPAQUE static void takes_no_argument(void)
{
    siglongjmp(recovery, 1);
}

/* Where arguments are pushed, the landing is below the stack pointer of the later call. */
OPAQUE static void lands_below_its_call(void)
{
    if (!sigsetjmp(recovery, 1))
        takes_no_argument();
    STACK_IS("lands_below_its_call main");
}

/* Each makes a call without a call instruction. */
void links_to_next(void (*function)(void));
void links_elsewhere(void (*function)(void));

OPAQUE static void linked_to_next(void)
{
    STACK_IS("linked_to_next links_to_next main");
}

OPAQUE static void linked_elsewhere(void)
{
    STACK_IS("linked_elsewhere links_elsewhere main");
}

int main(void)
{
    catches(throws_at_once);
    catches(throws_after_a_call);
    catches_below_alloca(16, 1);
    catches_below_alloca(5000, 1);
    catches_below_alloca(100, 50);
#ifndef __clang__
    goes_to_outer_label(5000);
#endif
    faults_itself();
    lands_below_its_call();
    if (!_setjmp(landing))
        ends_in_a_call();
    for (int i = 0; i < 2; i++) {
        links_to_next(linked_to_next);
        links_elsewhere(linked_elsewhere);
    }
    STACK_IS("main");
    return 0;
}

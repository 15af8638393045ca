/*
 * Coroutines take turns on one stack, which is copied out and back in. They stop with the same
 * stack pointer and the same innermost frames, and differ only far from there. Each states its
 * return addresses before it calls leaf.
 */
#include "fixture.h"

#include <string.h>
#include <ucontext.h>

enum {
    COROUTINES = 3,
    DEPTH = 14,
    ROUNDS = 3,
    STACK_SIZE = 64 << 10,
};

#ifdef __arm__
#define MODE_BIT 1UL
#else
#define MODE_BIT 0UL
#endif

static struct coroutine {
    ucontext_t context;
    char copy[STACK_SIZE];
    void *returns[DEPTH + 1];
} coroutines[COROUTINES], *volatile present;

static ucontext_t scheduler;
static _Alignas(16) char shared[STACK_SIZE];

OPAQUE void leaf(void)
{
    BARRIER();
}

OPAQUE static void sample(void)
{
    char text[20 * (DEPTH + 1)] = "";
    int length = 0;

    for (int i = 0; i <= DEPTH; i++)
        length += sprintf(text + length, " %lx", (unsigned long)present->returns[i] & ~MODE_BIT);
    state("%s", text);
    leaf();
    BARRIER();
}

OPAQUE static void descend(int depth)
{
    present->returns[depth] = __builtin_extract_return_addr(__builtin_return_address(0));
    if (depth)
        descend(depth - 1);
    for (int i = 0; !depth && i < ROUNDS; i++) {
        sample();
        swapcontext(&present->context, &scheduler);
    }
    BARRIER();
}

static volatile int started;

#define ENTRY(name, number)                                                                        \
    OPAQUE static void name(void)                                                                  \
    {                                                                                              \
        descend(DEPTH);                                                                            \
        started = number;                                                                          \
    }

ENTRY(first, 1)
ENTRY(second, 2)
ENTRY(third, 3)

OPAQUE static void start(void (*entry)(void))
{
    getcontext(&present->context);
    present->context.uc_stack = (stack_t){.ss_sp = shared, .ss_size = sizeof(shared)};
    makecontext(&present->context, entry, 0);
}

int main(void)
{
    static void (*const entries[COROUTINES])(void) = {first, second, third};

    for (volatile int turn = 0; turn < ROUNDS * COROUTINES; turn++) {
        present = &coroutines[turn % COROUTINES];
        if (turn < COROUTINES)
            start(entries[turn]);
        else
            memcpy(shared, present->copy, sizeof(shared));
        swapcontext(&scheduler, &present->context);
        memcpy(present->copy, shared, sizeof(shared));
    }
}

/* Calls leaf through recursion, a tail call, an inlined function, libc and a signal handler. */
#include "fixture.h"

#include <signal.h>
#include <stdlib.h>

#ifndef HANDLER_FLAGS
#define HANDLER_FLAGS SA_SIGINFO
#endif

OPAQUE void leaf(void)
{
    BARRIER();
}

OPAQUE void recurse(int depth)
{
    if (depth)
        recurse(depth - 1);
    else
        leaf();
    BARRIER();
}

OPAQUE void jump(int depth)
{
    recurse(depth + 1);
}

INLINE void inlined(void)
{
    jump(0);
    BARRIER();
}

static int compare(const void *left, const void *right)
{
    leaf();
    return *(const int *)left - *(const int *)right;
}

static void handler(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info, (void)context;
    leaf();
    BARRIER();
    _exit(0);
}

OPAQUE void fault(volatile int *nowhere)
{
    *nowhere = 0;
}

int main(void)
{
    int numbers[] = {2, 1};

    recurse(3);
    inlined();
    qsort(numbers, 2, sizeof(*numbers), compare);
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = handler, .sa_flags = HANDLER_FLAGS},
              NULL);
    fault((int *)16);
    return 1;
}

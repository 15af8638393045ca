/*
 * Takes a seeded random walk through calls, large frames, alloca, longjmp, signals and fibers. It
 * keeps its own list of the return addresses on each stack, and states that before it calls leaf.
 * The arguments are the seed and the number of steps.
 */
#include "fixture.h"

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#ifdef __arm__
#define MODE_BIT 1
#else
#define MODE_BIT 0
#endif

enum {
    FIBERS = 6,
    MAX_DEPTH = 12,
    STACK_SIZE = 256 << 10,
};

struct fiber {
    ucontext_t context;
    char *stack;
    int is_started, depth, in_handler;
    void *returns[MAX_DEPTH + 1];
    sigjmp_buf *landing;
    /* Some switch with _longjmp, as libraries do to save the system call. */
    int resumes_by_longjmp;
    jmp_buf resumption;
};

static struct fiber fibers[FIBERS], *volatile present = fibers;
static unsigned seed;
static int steps_left;

static void wander(void);

static int below(int limit)
{
    return rand_r(&seed) / 16 % limit;
}

OPAQUE void leaf(void)
{
    BARRIER();
}

OPAQUE static void sample(void)
{
    char text[20 * (MAX_DEPTH + 1)] = "";
    int length = 0;

    for (int i = present->depth; i-- > 0;)
        length += sprintf(text + length, " %lx", (unsigned long)present->returns[i]);
    state("%s", text);
    leaf();
    BARRIER();
}

OPAQUE static void with_large_frame(void)
{
    volatile char room[5000];

    room[0] = 0;
    wander();
    room[1] = room[0];
}

OPAQUE static void with_landing(int size)
{
    sigjmp_buf landing, *outer = present->landing;
    int depth = present->depth, in_handler = present->in_handler;

    if (!sigsetjmp(landing, 1)) {
        *(volatile char *)alloca(size) = 0;
        present->landing = &landing;
        wander();
    }
    present->landing = outer;
    present->depth = depth;
    present->in_handler = in_handler;
    sample();
}

static void handler(int signal)
{
    int before = present->in_handler;

    present->in_handler |= signal == SIGUSR2 ? 3 : 1;
    wander();
    present->in_handler = before;
}

OPAQUE static void first_function(void)
{
    sample();
    wander();
    present->is_started = 0;
    present = fibers;
    if (fibers->resumes_by_longjmp)
        _longjmp(fibers->resumption, 1);
}

OPAQUE static void switch_to(struct fiber *next)
{
    struct fiber *self = present;

    if (!next->is_started) {
        *next = (struct fiber){.stack = next->stack, .is_started = 1};
        getcontext(&next->context);
        next->context.uc_stack = (stack_t){.ss_sp = next->stack, .ss_size = STACK_SIZE};
        next->context.uc_link = &fibers->context;
        makecontext(&next->context, first_function, 0);
    }
    present = next;
    self->resumes_by_longjmp = next->resumes_by_longjmp || below(2);
    if (!self->resumes_by_longjmp) {
        swapcontext(&self->context, &next->context);
    } else if (!_setjmp(self->resumption)) {
        if (next->resumes_by_longjmp)
            _longjmp(next->resumption, 1);
        setcontext(&next->context);
    }
    sample();
}

static void step(void)
{
    struct fiber *other = &fibers[below(FIBERS)];

    switch (below(present->depth < MAX_DEPTH ? 9 : 3)) {
    case 0:
        if (other != present && !(present->in_handler & 2))
            switch_to(other);
        break;
    case 1:
        if (present->landing && !below(3))
            siglongjmp(*present->landing, 1);
        break;
    case 2:
        sample();
        break;
    case 3:
        with_large_frame();
        break;
    case 4:
        with_landing(below(2) ? 16 : 3000);
        break;
    case 5:
        raise(below(2) ? SIGUSR1 : SIGUSR2);
        break;
    default:
        wander();
    }
}

OPAQUE static void wander(void)
{
    void *address = __builtin_extract_return_addr(__builtin_return_address(0));

    present->returns[present->depth++] =
        (void *)((unsigned long)address & ~(unsigned long)MODE_BIT);
    while (steps_left-- > 0 && below(4))
        step();
    present->depth--;
}

OPAQUE static void *run(void *unused)
{
    static char apart[STACK_SIZE], alternate[STACK_SIZE];
    char within[2][STACK_SIZE];
    char *neighbours = malloc(2 * STACK_SIZE);
    char *stacks[FIBERS] = {NULL, apart, within[0], within[1], neighbours, neighbours + STACK_SIZE};

    for (int i = 0; i < FIBERS; i++)
        fibers[i] = (struct fiber){.stack = stacks[i], .is_started = !i};
    sigaltstack(&(stack_t){.ss_sp = alternate, .ss_size = STACK_SIZE}, NULL);
    while (steps_left > 0)
        wander();
    free(neighbours);
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != 3)
        return 2;
    seed = atoi(argv[1]);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER}, NULL);
    sigaction(SIGUSR2,
              &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER | SA_ONSTACK},
              NULL);
    steps_left = atoi(argv[2]);
    run(NULL);
    steps_left = atoi(argv[2]);
    return pthread_create(&thread, NULL, run, NULL) || pthread_join(thread, NULL);
}

/* A loop over a struct of three cache lines, with a hole, a union, nested members and a switch. */
#include "fixture.h"

struct list {
    struct list *next, *previous;
};

struct task {
    struct list run;
    char state;
    long weight;
    char name[32];
    long runtime, deadline;
    union {
        int cpu;
        short core;
    };
    int switches;
    char spare[56];
    long faults;
    int flags;
};

struct task tasks[8];
struct {
    long first;
    char bulk[1 << 24];
    long last;
} arena;

INLINE void charge(struct task *task, long time)
{
    task->runtime += time * task->weight;
    if (task->runtime > task->deadline)
        task->deadline += 64;
}

OPAQUE void schedule(struct task *task, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        charge(task, round);
        switch (round % 8) {
        case 0:
            task->switches++;
            break;
        case 1:
            task->faults += 2;
            break;
        case 2:
            task->state ^= 1;
            break;
        case 3:
            task->cpu += round;
            break;
        case 4:
            task->flags |= round;
            break;
        default:
            break;
        }
        task = (struct task *)task->run.next;
    }
}

int main(void)
{
    for (int i = 0; i < 8; i++) {
        tasks[i].run.next = &tasks[(i + 1) % 8].run;
        tasks[i].weight = i;
    }
    schedule(tasks, 400);
    arena.first = 1;
    arena.last = 2;
    return 0;
}

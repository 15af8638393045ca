/*
 * Facts: what the recorder sees of a program's objects and of its instrumented functions. It knows
 * no types and no names; the judges add those from the program's declarations. A fact is a row of
 * numbers, and each struct here gives the order of one kind's.
 */
#ifndef PLUMBLINE_HARNESS_TRUTH_FACTS_H
#define PLUMBLINE_HARNESS_TRUTH_FACTS_H

#include <stdint.h>

enum fact_kind {
    FACT_BLOCKS,
    FACT_TOUCH,
    FACT_HELD,
    FACT_STORED,
    FACT_ENTERED,
    FACT_KIND_COUNT,
};

enum {
    MAX_ENTERED = 62, /* functions that are inlined within one another */
    MAX_FACT_NUMBERS = MAX_ENTERED + 2,
};

enum true_storage {
    STORAGE_STATIC, /* or any memory that is none of the others */
    STORAGE_HEAP,
    STORAGE_THREAD,
    STORAGE_STACK,
    STORAGE_COUNT,
};

/* An address, with what it takes to find the object there. */
struct memory_spot {
    uint64_t storage;
    uint64_t address;
    /* Heap: the block's group. Thread: the address of the module's image of its thread-locals.
     * Stack: the instruction at which the frame that holds the address stands. */
    uint64_t owner;
    uint64_t base; /* where that block starts, or that frame's stack pointer */
    /* Stack only: the frame's caller's stack pointer, and the instruction at which its callee
     * stands, or 0. The callee's parameters may lie in the frame. */
    uint64_t caller_sp, callee;
};

/* A group: the heap blocks of one size that are allocated under the same few callers. */
struct blocks_fact {
    uint64_t group, context, size;
    uint64_t element_size; /* as given to calloc, or 0 */
    uint64_t is_array;     /* from operator new[] */
};

/* The adjoining bytes that one run of an instruction loads, or stores. It follows its `access`. */
struct touch_fact {
    uint64_t pc, size, store;
    uint64_t continues; /* the run is that of the last touch */
    struct memory_spot spot;
};

/* Before an instruction runs, a register holds an address. */
struct held_fact {
    uint64_t pc, reg;
    struct memory_spot target;
};

/* An address is stored in memory, or is loaded from the stack. */
struct stored_fact {
    struct memory_spot holder, target;
};

/* At a call, the calling frame had entered these functions, outermost first, and not left them. */
struct entered_fact {
    uint64_t return_address;
    uint64_t calls_hook; /* the call is the one that announces the last function's entry or exit */
    uint64_t functions[MAX_ENTERED];
};

struct fact {
    uint32_t kind;
    uint32_t count; /* of numbers; the rest are 0 */
    union {
        uint64_t numbers[MAX_FACT_NUMBERS];
        struct blocks_fact blocks;
        struct touch_fact touch;
        struct held_fact held;
        struct stored_fact stored;
        struct entered_fact entered;
    };
};

#endif

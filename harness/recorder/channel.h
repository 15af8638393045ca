/*
 * The memory that the plugin, inside every emulated process, shares with the recorder.
 *
 * Emulated threads append events to one buffer under one lock, which puts them in one order. A
 * thread that finds the buffer full, or needs an answer, asks the recorder to drain it and waits.
 * What a process has appended survives its crash, and the guest sees no descriptor of ours.
 */
#ifndef PLUMBLINE_HARNESS_RECORDER_CHANNEL_H
#define PLUMBLINE_HARNESS_RECORDER_CHANNEL_H

#include "arch/emulation.h"
#include "harness/truth/facts.h"
#include "harness/truth/samples.h"

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

enum {
    CHANNEL_BUFFER_SIZE = 4 << 20,
    MAX_ANSWER_WORDS = CHANNEL_BUFFER_SIZE / 8,
    MAX_STACK_SIZE = 64832,  /* what a perf.data record can hold beside the rest of a sample */
    MAX_TRUE_FRAMES = 20000, /* more than the largest stack copy can hold */
    MAX_GUESTS = 16,
    ADDRESS_BITS = 48, /* of the code that a guest runs */
    MAX_NOTE_SIZE = 65536,
    MAX_CODE_SIZE = 65536,
    VDSO_SIZE = 4096,
    /* What a program writes to this descriptor is a note for the truth. */
    NOTE_DESCRIPTOR = -0x706c,
};

/* How many callers make two runs of an instruction different samples. */
enum {
    MAX_CONTEXT = 64,
    CONTEXT_ALL = INT_MAX, /* the whole stack, and the thread too */
};

/* What stands in for the system's random bytes, so that a run can be repeated. */
struct seed {
    bool given;
    uint32_t value;
};

enum record_mode {
    RECORD_EVERY,    /* a sample every so many instructions of each thread */
    RECORD_PROBE,    /* a sample at each of some addresses */
    RECORD_DISTINCT, /* a sample for each instruction, once in each context */
    RECORD_MEMORY,   /* an access event for each memory access */
    RECORD_OBJECTS,  /* nothing but what gathers_objects asks for */
    RECORD_STEPS,    /* a step event before each instruction, then its access events */
};

/* The parts of struct pl_arch that the plugin needs, without pointers. */
struct guest_register {
    char name[16];
    int16_t signal_slot;
    bool sampled;
    bool general;
};

/* What stands in for the kernel's vdso where QEMU has none. */
struct vdso {
    uint16_t trampolines[2]; /* the offsets of those for sigreturn and rt_sigreturn */
    uint16_t entry;          /* that of the code for system calls, or 0 */
    uint8_t bytes[VDSO_SIZE];
};

/* An architecture, and what this machine has to run its programs with. */
struct guest {
    uint8_t index; /* in pl_architectures */
    uint16_t elf_machine;
    uint8_t word_size;
    bool big_endian;
    uint8_t mode_mask;
    uint64_t signature_mask;
    uint8_t caller_save_area;
    uint8_t register_count;
    pl_reg pc, sp, link, result, arguments[3];
    struct guest_register registers[PL_MAX_REGS];
    struct pl_emulation emulation;
    struct vdso vdso;
    char qemu[PATH_MAX]; /* empty if it is not installed */
    char sysroot[PATH_MAX];
    char libraries[2 * PATH_MAX]; /* for LD_LIBRARY_PATH */
};

#define ADDRESS_LIMIT (UINT64_C(1) << ADDRESS_BITS)

/* Answers to EVENT_ENTRY, in place of addresses: sampling is to start now, or at main. */
enum {
    PROBE_ENTRY = 1,
    PROBE_MAIN,
};

/* A word of the answer to EVENT_FUNCTIONS has a function's offset in its file above its size. The
 * words are in order. */
enum {
    EXTENT_SHIFT = 32
};

enum event_kind {
    EVENT_NAME,      /* text: the thread's new name */
    EVENT_FORK,      /* struct fork_event: a new thread or process */
    EVENT_EXIT,      /* nothing */
    EVENT_EXEC,      /* text: the name of the program that the process starts to run */
    EVENT_ESCAPE,    /* text: the path of a program that the process is about to run unrecorded */
    EVENT_ENTRY,     /* nothing: a process that waits for a probe is at its entry point; answered */
    EVENT_NO_MAIN,   /* nothing: the program did not give a C library the address of main */
    EVENT_IMAGE,     /* struct map_event: part of a file that QEMU itself loaded; answered */
    EVENT_MAP,       /* struct map_event; answered if it is executable and has a file */
    EVENT_FUNCTIONS, /* text: the path of a mapped file; answered */
    EVENT_CODE,      /* struct code_event */
    EVENT_SAMPLE,    /* struct sample_event */
    EVENT_ACCESS,    /* struct access_event */
    EVENT_STEP,      /* struct step_event */
    EVENT_FACT,      /* struct fact, up to its last number */
    EVENT_NOTE,      /* text */
    EVENT_FAILURE,   /* text: why the plugin cannot go on */
    EVENT_KIND_COUNT,
};

/* The body follows, padded to 8 bytes with at least one zero byte if it is text. */
struct event {
    uint16_t kind;
    uint16_t guest; /* the process's architecture */
    uint32_t size;  /* of the body, with its padding */
    int32_t pid, tid;
    uint64_t time; /* CLOCK_MONOTONIC nanoseconds, each later than the last */
};

struct fork_event {
    int32_t parent_pid, parent_tid;
};

struct map_event {
    uint64_t start, size, offset;
    uint32_t protection;
    uint32_t shared;
    char path[]; /* empty if anonymous */
};

/* Code that QEMU gave the guest, and that has no file. */
struct code_event {
    uint64_t start, size;
    uint8_t bytes[];
};

enum sample_flags {
    SAMPLE_UNSETTLED = 1 << 0, /* the callers are not known for sure */
    SAMPLE_CUT = 1 << 1,       /* there are more callers than those given */
};

/* Set on a caller's address; see struct true_frame. */
#define CALLER_INTERRUPTED (UINT64_C(1) << 63)
#define CALLER_OPTIONAL (UINT64_C(1) << 62)
#define CALLER_MAY_BE_LAST (UINT64_C(1) << 61)

struct sample_event {
    uint64_t registers[PL_MAX_REGS];
    uint32_t flags;
    uint32_t caller_count;
    uint32_t reachable; /* how many of the callers the stack copy covers */
    uint32_t stack_size;
    uint64_t chain_count; /* what an unwinder in the program gave; see harness/guest/protocol.h */
    uint8_t below[BELOW_STACK_SIZE]; /* the bytes just below the stack pointer */
    uint64_t callers[]; /* innermost first; the chain follows, and then the stack's bytes */
};

struct access_event {
    uint64_t pc, address;
    uint64_t value; /* in RECORD_STEPS: the first 8 bytes or fewer there, after the access */
    uint32_t size;
    uint32_t store;
};

struct step_event {
    uint64_t registers[PL_MAX_REGS];
    uint64_t known; /* a bit for each register that QEMU let us read */
    uint8_t code[16];
    uint32_t size;
    uint32_t diverted; /* a signal or a return from one, not the last instruction, led here */
};

enum {
    SEEN_LEVELS = 4,
    SEEN_FIRST_LEVEL = 1 << 14,
};

/* Neighbouring instructions mostly run together, so a set has a bit for each address of a line. */
struct seen_line {
    uint64_t key, addresses;
};

/* For plugin/seen.h. Each level is a hash table four times as large as the last, and is first
 * touched when that one has filled. So a short run uses little of the 21 MiB. */
struct seen_set {
    unsigned level, count;
    struct seen_line lines[SEEN_FIRST_LEVEL * ((1 << 2 * SEEN_LEVELS) - 1) / 3];
};

struct channel {
    /* Set by the recorder before the emulator starts. */
    struct guest guests[MAX_GUESTS];
    uint8_t first_guest;
    char plugin[PATH_MAX];
    char agent[PATH_MAX]; /* to preload into programs of the first guest's architecture, or empty */
    bool needs_single_step; /* even where QEMU can give registers inside a block */
    enum record_mode mode;
    bool gathers_objects; /* some of each instruction's accesses, and facts about what they touch */
    uint64_t period;
    uint32_t context;
    struct seed seed;
    uint32_t stack_size;
    int32_t recorder_pid, recorder_descriptor; /* where a new program finds the channel */

    pthread_mutex_t lock;           /* robust, for a process can die holding it */
    pthread_mutex_t recorder_lives; /* robust, and held by the recorder */
    atomic_bool draining;           /* while set, the buffer and the answer are the recorder's */
    sem_t wake_recorder;
    sem_t wake_guest;
    uint64_t last_time;

    atomic_size_t used;
    uint32_t answer_count;
    union {
        uint8_t buffer[CHANNEL_BUFFER_SIZE];
        /* To the last event, until the next is begun. For a mapping, it says where to probe. */
        uint64_t answer[MAX_ANSWER_WORDS];
    };

    /* Only with RECORD_DISTINCT. It is large, and counts against the limit on the size of files. */
    struct seen_set sampled;
};

static inline const void *event_body(const struct event *event)
{
    return event + 1;
}

static inline const uint64_t *sample_event_chain(const struct sample_event *sample)
{
    return sample->callers + sample->caller_count;
}

static inline const uint8_t *sample_event_stack(const struct sample_event *sample)
{
    return (const uint8_t *)(sample_event_chain(sample) + sample->chain_count);
}

#endif

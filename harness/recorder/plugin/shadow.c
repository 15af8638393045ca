#include "harness/recorder/plugin/shadow.h"

#include "harness/recorder/plugin/mappings.h"
#include "harness/recorder/plugin/send.h"

enum {
    SIGNAL_COUNT = 65,
    /* longjmp's code may still branch a little way ahead after it has set the stack pointer. */
    LOCAL_HOP = 512,
    /* A landing pad's stack pointer is that of the call, less the arguments that were pushed. */
    PUSHED_ARGUMENTS = 256,
};

static struct handler {
    uint64_t address;
    bool siginfo;
} handlers[SIGNAL_COUNT];

/* Handlers by the low bits of their address, so that most steps need no search. */
static bool maybe_handler[1024];

/* A thread's state: the live one, or the one that a signal frame at context has saved. */
struct state {
    uint64_t pc, sp;
    struct registers *registers;
    uint64_t context;
};

static uint64_t state_register(const struct state *state, pl_reg reg)
{
    if (state->context)
        return memory_word(state->context + guest.registers[reg].signal_slot);
    return registers_read(state->registers, reg);
}

/* Where a function just entered will return. */
static uint64_t return_address(const struct state *state)
{
    if (guest.link)
        return state_register(state, guest.link) & ~(uint64_t)guest.mode_mask;
    return guest_number(memory_at(state->sp), guest.word_size);
}

static unsigned pushed_by_call(void)
{
    return guest.link ? 0 : guest.word_size;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash ^ hash >> 32;
}

static struct shadow_frame *frame_at(const struct shadow *shadow, unsigned depth)
{
    return &g_array_index(shadow->frames, struct shadow_frame, depth);
}

static const struct shadow_frame *top(const struct shadow *shadow)
{
    static const struct shadow_frame none = {.sp = UINT64_MAX, .hash = 1};
    return shadow->frames->len ? frame_at(shadow, shadow->frames->len - 1) : &none;
}

/* Only a signal leads there. An alternate stack that was a local array may since have become an
 * ordinary part of the thread's own. */
static bool on_alternate(const struct shadow *shadow, uint64_t sp)
{
    return (top(shadow)->alternate || top(shadow)->interrupted) &&
           range_holds(shadow->alternate, sp - 1);
}

/* The context of a function that will return to address. */
static uint64_t context_hash(const struct shadow *shadow, uint64_t address)
{
    unsigned depth = shadow->frames->len;
    uint64_t hash = 1;

    if (channel->context == CONTEXT_ALL)
        return mix(top(shadow)->hash, address);
    for (unsigned i = 0; i < channel->context && i <= depth; i++)
        hash = mix(hash, i ? frame_at(shadow, depth - i)->address : address);
    return hash;
}

static void push(struct shadow *shadow, uint64_t address, uint64_t sp, bool interrupted)
{
    struct shadow_frame frame = {
        .address = address,
        .sp = sp,
        .hash = context_hash(shadow, address),
        .interrupted = interrupted,
        .alternate = on_alternate(shadow, sp),
        .doubtful = top(shadow)->doubtful || shadow->unsettled,
    };
    g_array_append_val(shadow->frames, frame);
}

static void land(struct shadow *shadow, unsigned depth)
{
    shadow->frames->len = depth;
    shadow->unsettled = false;
}

static void *return_key(const struct state *state)
{
    return GSIZE_TO_POINTER(mix(mix(1, state->pc), state->sp));
}

static bool try_return(struct shadow *shadow, const struct state *state)
{
    const struct shadow_frame *frame = top(shadow);

    /* A recursion's base case can jump to the return address, but with a lower stack pointer. */
    if (state->pc != frame->address || state->sp < frame->sp || frame->interrupted ||
        state->sp - frame->sp > PUSHED_ARGUMENTS)
        return false;
    land(shadow, shadow->frames->len - 1);
    g_hash_table_insert(shadow->returns, return_key(state), GUINT_TO_POINTER(shadow->frames->len));
    return true;
}

/* longjmp lands where setjmp once returned. An exception lands at the stack pointer of a call. */
static void try_landing(struct shadow *shadow, const struct state *state)
{
    bool alternate = on_alternate(shadow, state->sp);
    unsigned depth = shadow->frames->len;
    void *remembered;

    if (g_hash_table_lookup_extended(shadow->returns, return_key(state), NULL, &remembered) &&
        GPOINTER_TO_UINT(remembered) <= depth &&
        (alternate || range_holds(shadow->home, state->sp - 1))) {
        unsigned kept = GPOINTER_TO_UINT(remembered);
        /* A coroutine whose stack lies inside this one has no frame there to land in. */
        if (kept == depth || frame_at(shadow, kept)->sp <= state->sp + PUSHED_ARGUMENTS) {
            land(shadow, kept);
            return;
        }
    }
    if (state->pc - shadow->pc < LOCAL_HOP)
        return;
    for (; depth > 0; depth--) {
        const struct shadow_frame *frame = frame_at(shadow, depth - 1);
        if (frame->alternate == alternate ? frame->sp > state->sp : alternate)
            break;
    }
    if (depth < shadow->frames->len && state->sp - frame_at(shadow, depth)->sp <= PUSHED_ARGUMENTS)
        land(shadow, depth);
}

static bool left_frames(const struct shadow *shadow, uint64_t sp)
{
    const struct shadow_frame *frame = top(shadow);

    if (on_alternate(shadow, sp))
        return frame->alternate && sp > frame->sp;
    return frame->alternate || sp > frame->sp || !range_holds(shadow->home, sp - 1);
}

/*
 * To see whether the next Thumb instruction straddles a page, QEMU reads its first halfword, and
 * counts that in the size of this one. Telling which it was would take decoding, so both will do.
 */
static bool follows_last(const struct shadow *shadow, uint64_t address)
{
    enum {
        SMALLEST_PAGE = 1024,
        HALFWORD = 2
    };

    return address == shadow->next || (guest.mode_mask && shadow->next % SMALLEST_PAGE == 0 &&
                                       address == shadow->next - HALFWORD && address != shadow->pc);
}

static void advance(struct shadow *shadow, const struct state *state)
{
    /* An instruction that faults, repeats or restarts stays where it is. */
    bool transfer = shadow->next && !follows_last(shadow, state->pc) && state->pc != shadow->pc;

    if (transfer && try_return(shadow, state))
        return;
    if (state->sp != shadow->sp && left_frames(shadow, state->sp))
        shadow->unsettled = true;
    if (transfer && shadow->unsettled)
        try_landing(shadow, state);
    if (!transfer || shadow->unsettled || state->sp != shadow->sp - pushed_by_call())
        return;
    uint64_t address = return_address(state);
    if (follows_last(shadow, address))
        push(shadow, address, shadow->sp, false);
}

/* A call or a jump to a handler leaves the stack pointer alone, or pushes one word. */
static const struct handler *entered_handler(const struct shadow *shadow, const struct state *state)
{
    if (!maybe_handler[state->pc % G_N_ELEMENTS(maybe_handler)] ||
        state->sp - (shadow->sp - pushed_by_call()) <= 4U * guest.word_size)
        return NULL;
    for (unsigned signal = 1; signal < SIGNAL_COUNT; signal++)
        if (handlers[signal].address == state->pc)
            return &handlers[signal];
    return NULL;
}

/* Several signals can be delivered before any handler runs, each saving the entry to the last. */
static bool follow(struct shadow *shadow, const struct state *state, unsigned signals)
{
    const struct handler *handler = signals < SIGNAL_COUNT ? entered_handler(shadow, state) : NULL;

    if (!handler) {
        advance(shadow, state);
        return shadow->next != 0;
    }

    struct state saved = {.context =
                              state_register(state, guest.signal_base) +
                              (handler->siginfo ? guest.siginfo_offset : guest.signal_offset)};
    saved.pc = state_register(&saved, guest.pc) & ~(uint64_t)guest.mode_mask;
    saved.sp = state_register(&saved, guest.sp);
    follow(shadow, &saved, signals + 1);

    uint64_t trampoline = return_address(state);
    push(shadow, saved.pc, saved.sp, true);
    shadow->unsettled = false;
    push(shadow, trampoline, state->sp + pushed_by_call(), false);
    mappings_need_code(trampoline);
    return false;
}

bool shadow_step(struct shadow *shadow, struct registers *registers, uint64_t pc, unsigned size)
{
    struct state state = {pc, registers_read(registers, guest.sp), registers, 0};
    bool direct = follow(shadow, &state, 0);

    shadow->pc = pc;
    shadow->next = pc + size;
    shadow->sp = state.sp;
    return direct;
}

void shadow_leave_signal(struct shadow *shadow)
{
    unsigned depth = shadow->frames->len;

    shadow->next = 0;
    while (depth > 0 && !frame_at(shadow, depth - 1)->interrupted)
        depth--;
    if (depth == 0)
        return;
    const struct shadow_frame *interrupted = frame_at(shadow, depth - 1);
    land(shadow, depth - 1);
    shadow->sp = interrupted->sp;
    shadow->unsettled = interrupted->doubtful && !top(shadow)->doubtful;
}

void shadow_set_handler(unsigned signal, uint64_t address, bool siginfo)
{
    if (signal >= SIGNAL_COUNT)
        return;
    handlers[signal] = (struct handler){address, siginfo};
    maybe_handler[address % G_N_ELEMENTS(maybe_handler)] = true;
}

bool shadow_is_settled(const struct shadow *shadow)
{
    return !shadow->unsettled && !top(shadow)->doubtful;
}

uint64_t shadow_hash(const struct shadow *shadow)
{
    return mix(top(shadow)->hash, shadow->pc);
}

uint64_t shadow_caller_hash(const struct shadow *shadow)
{
    return mix(2, top(shadow)->address);
}

void shadow_init(struct shadow *shadow, struct range home, uint64_t sp)
{
    *shadow = (struct shadow){
        .frames = g_array_new(FALSE, FALSE, sizeof(struct shadow_frame)),
        .home = home,
        .sp = sp,
        .returns = g_hash_table_new(NULL, NULL),
    };
}

void shadow_clear(struct shadow *shadow)
{
    g_array_unref(shadow->frames);
    g_hash_table_unref(shadow->returns);
}

#include "engine/unwind/unwinder.h"

#include "arch/unwinding.h"
#include "engine/base/log.h"
#include "engine/unwind/conventions.h"
#include "engine/unwind/walk.h"

#include <inttypes.h>

enum {
    MIN_ADDRESS_BITS = 36, /* of any kernel that signs return addresses */
};

struct unwinder *pl_unwinder_new(bool tables_only)
{
    struct unwinder *unwinder = g_new0(struct unwinder, 1);

    unwinder->tables_only = tables_only;
    unwinder->call_cache = pl_call_cache_new();
    return unwinder;
}

void pl_unwinder_free(struct unwinder *unwinder)
{
    if (unwinder)
        g_hash_table_unref(unwinder->call_cache);
    g_free(unwinder);
}

static void locate(const struct walk *walk, uint64_t pointer, bool returned_to, struct place *place)
{
    const struct pl_arch *arch = walk->stack->arch;
    struct pl_frame *frame = &place->frame;

    place->site = NULL;
    place->is_plausible =
        pl_space_locate(walk->space, pointer & ~(uint64_t)arch->mode_mask, returned_to, frame) ||
        walk->unwinder->tables_only;
    if (!frame->image || frame->image->arch != arch)
        return;
    place->site =
        pl_site(frame->image, frame->image_address | (returned_to ? pointer & arch->mode_mask : 0),
                returned_to, walk->unwinder->tables_only);
    frame->is_return_address = place->site->is_return_address;
    place->is_plausible = place->site->is_plausible;
}

static inline const struct place *look_up(const struct walk *walk, uint64_t pointer,
                                          bool returned_to)
{
    pointer &= ~walk->signature_mask;
    uint64_t key = pointer << 1 | returned_to;
    struct place *place =
        &walk->unwinder->cache[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];

    if (G_UNLIKELY(place->key != key || place->version != walk->space->version)) {
        locate(walk, pointer, returned_to, place);
        place->key = key;
        place->version = walk->space->version;
    }
    return place;
}

const struct place *pl_look_up_return(const struct walk *walk, uint64_t pointer)
{
    return look_up(walk, pointer, true);
}

/* Says once for an image that a frame's table is at fault. */
static __attribute__((cold)) bool refuse_table(struct walk *walk, enum pl_stack_end end)
{
    static char topic;
    struct pl_image *image = walk->frame->image;

    if (image && pl_image_once(image, &topic))
        pl_warn("%s: its unwind table loops or is damaged at 0x%" PRIx64
                ", and is not followed there",
                image->path, walk->frame->image_address);
    return refuse(walk, end);
}

/* A leaf, or a function that keeps its return address in a register, may have no frame. One that is
 * about to return may even have popped a word of its caller's. */
static bool stack_advances(const struct walk *walk)
{
    const struct pl_arch *arch = walk->stack->arch;
    uint64_t sp = walk->registers->values[arch->sp];

    if (G_LIKELY(walk->caller.sp > sp))
        return true;
    if (!walk->frame->is_return_address)
        return sp - walk->caller.sp <= arch->word_size;
    return walk->caller.sp == sp && walk->place->frame.address != walk->frame->address;
}

static inline __attribute__((always_inline)) bool try_rule(struct walk *walk,
                                                           const struct rule *rule)
{
    static const enum pl_stack_end ends[] = {
        [RULE_ABOVE_COPY] = PL_END_STACK_COPY,
        [RULE_BELOW_COPY] = PL_END_STACK_COPY,
        [RULE_NO_REGISTER] = PL_END_NO_REGISTER,
        [RULE_MALFORMED] = PL_END_NO_RULE,
    };

    if (!rule)
        return false;
    enum rule_outcome outcome =
        rule_run_plain(rule, walk->registers, walk->stack, &walk->caller)
            ? RULE_OK
            : pl_rule_run(rule, walk->registers, walk->stack, &walk->caller);
    if (outcome != RULE_OK)
        return (outcome == RULE_MALFORMED ? refuse_table : refuse)(walk, ends[outcome]);
    if (G_UNLIKELY(rule->is_signal_frame) && walk->caller.pc == walk->frame->address &&
        walk->caller.sp == walk->registers->values[walk->stack->arch->sp])
        return refuse_table(walk, PL_END_IMPLAUSIBLE);
    /* Start-up code clears the link register before it jumps on. */
    if (!walk->caller.pc && !rule->is_signal_frame)
        return refuse(walk, (walk->stack->arch->link || walk->unwinder->tables_only) &&
                                    rule->via <= PL_VIA_TABLE
                                ? PL_END_COMPLETE
                                : PL_END_IMPLAUSIBLE);
    if (G_UNLIKELY(rule->loses_pc || (walk->site && walk->site->raiser)) &&
        !pl_mend_return_address(walk, rule))
        return false;
    if (G_UNLIKELY(walk->caller.pc == walk->resumed.landing_pad) && walk->resumed.landing_pad) {
        walk->caller.pc = walk->resumed.return_address;
        walk->resumed.landing_pad = 0;
    }
    walk->rule = rule;
    walk->place = look_up(walk, walk->caller.pc, !rule->is_signal_frame);
    return rule->is_signal_frame || (walk->place->is_plausible && stack_advances(walk)) ||
           refuse(walk, PL_END_IMPLAUSIBLE);
}

bool pl_try_rule(struct walk *walk, const struct rule *rule)
{
    return try_rule(walk, rule);
}

/* If the table gives the same caller as the instructions did, the frame names the table. */
static inline enum pl_via credit(const struct walk *walk)
{
    const struct site *site = walk->site;
    struct unwound by_table;

    if (walk->rule->via == PL_VIA_CODE && walk->rule->count && site->table &&
        !site->table->is_outermost &&
        pl_rule_run(site->table, walk->registers, walk->stack, &by_table) == RULE_OK &&
        by_table.sp == walk->caller.sp && by_table.pc == walk->caller.pc)
        return site->table->via;
    return walk->rule->via;
}

/* The kernel's name for memory without a file, and those that runtimes and perf give such code. */
static bool is_made_at_run_time(const struct pl_frame *frame)
{
    return g_str_has_prefix(frame->dso, "//anon") ||
           (frame->image && frame->image->memory && frame->dso[0] != '[') ||
           strstr(frame->dso, "/jitted-") || strstr(frame->dso, "/perf-");
}

/* A runtime's own stubs, such as V8's builtins, are built as its jitted code is, with no tables. */
static bool is_runtime_stub(const struct walk *walk)
{
    return (walk->space->dumps->len || walk->space->named) && walk->site && !walk->site->table;
}

/*
 * Code that does not keep the chain leaves some outer frame at its head, and frames would be
 * skipped unnoticed. So it is followed only where the ABI demands it, where the walk is already on
 * it, and in code that was made at run time, whose makers keep it for profilers.
 */
static bool may_follow_chain(const struct walk *walk)
{
    const struct pl_arch *arch = walk->stack->arch;
    const struct pl_frame *frame = walk->frame;

    if (walk->unwinder->tables_only || walk->end == PL_END_COMPLETE ||
        walk->end == PL_END_STACK_COPY ||
        (walk->site && walk->site->table && walk->site->table->via == PL_VIA_GO))
        return false;
    return (arch->unwinding->chain.is_mandatory && frame->is_return_address) ||
           !(walk->registers->known & register_bit(arch->sp)) ||
           (frame->dso && is_made_at_run_time(frame)) || is_runtime_stub(walk);
}

static bool is_new_thread(const struct walk *walk)
{
    pl_reg result = walk->stack->arch->result;

    return walk->site->thread_start == THREAD_START_YES ||
           (walk->registers->known & register_bit(result) && !walk->registers->values[result]);
}

/* Exceptions depend on what a table says at such a call, so a frame that it puts beyond the copy is
 * really there. Most deep stacks end so, and to derive a second rule would be dear. */
static bool may_throw(const struct site *site)
{
    return site->is_return_address && !pl_site_call_effect(site)->is_leaf;
}

static inline bool find_caller(struct walk *walk, struct rule *spare)
{
    struct site *site = walk->site;

    bool found;

    walk->end = PL_END_NO_RULE;
    if (site) {
        if (G_UNLIKELY(site->returns_through) && pl_leave_helper(walk))
            return true;
        if (G_UNLIKELY(walk->suspect) && pl_avoid_suspect(walk, &found))
            return found;
        if (G_UNLIKELY(site->thread_start) && is_new_thread(walk))
            return refuse(walk, PL_END_COMPLETE);
        if (G_UNLIKELY(site->if_taken))
            return pl_choose_in_epilogue(walk);
        if (try_rule(walk, site->cross_check))
            return true;
        if (G_UNLIKELY(site->table && site->table->is_outermost)) {
            walk->end = site->table->is_stack_switch ? PL_END_STACK_SWITCH : PL_END_COMPLETE;
            return false;
        }
        if (walk->end == PL_END_STACK_COPY)
            return false;
        if (try_rule(walk, site->table))
            return true;
        if (walk->end == PL_END_STACK_COPY && may_throw(site))
            return false;
        if (try_rule(walk, pl_site_derived(site)))
            return true;
        if (site->is_go)
            return false;
    }
    if (may_follow_chain(walk) && pl_frame_chain_rule(walk->stack->arch, spare) &&
        try_rule(walk, spare))
        return true;
    if (!site)
        walk->end = PL_END_NO_IMAGE;
    return (walk->end == PL_END_NO_RULE ||
            (walk->end == PL_END_IMPLAUSIBLE && !walk->stack->arch->link)) &&
           try_rule(walk, pl_site_last_resort(site));
}

/* Frames are stored straight into room that is made for several at a time. */
static enum pl_stack_end walk_stack(struct walk *walk, size_t max_frames, GArray *frames,
                                    unsigned *count)
{
    enum {
        ROOM = 64
    };
    enum pl_via via = PL_VIA_SAMPLE;
    const struct site *callee = NULL;
    struct rule spare;

    for (;;) {
        if (*count == frames->len)
            g_array_set_size(frames, *count + ROOM);
        struct pl_frame *frame = &g_array_index(frames, struct pl_frame, (*count)++);
        *frame = walk->place->frame;
        frame->via = via;
        walk->frame = frame;
        walk->site = G_UNLIKELY(walk->after_helper) ? g_steal_pointer(&walk->after_helper)
                                                    : walk->place->site;

        if (!find_caller(walk, &spare)) {
            *count -= walk->end == PL_END_IMPLAUSIBLE && pl_is_left_over(walk, callee);
            return walk->end;
        }
        callee = walk->site;
        if (*count >= max_frames) {
            if (*count >= MAX_FRAMES && !walk->stack->read)
                refuse_table(walk, PL_END_MAX_STACK);
            return PL_END_MAX_STACK;
        }
        via = credit(walk);
        if (G_UNLIKELY(walk->suspect || (walk->site && walk->site->raiser)))
            pl_update_suspect(walk);
        rule_commit(walk->rule, &walk->caller, walk->registers);
        if (walk->rule->sp_is_bound)
            walk->registers->known &= ~register_bit(walk->stack->arch->sp);
        if (G_UNLIKELY(walk->stack->arch->unwinding->hook_link))
            pl_return_from_binding(walk);
    }
}

uint64_t pl_signature_mask(const struct pl_arch *arch, const struct space *space, uint64_t sp)
{
    GTreeNode *last = arch->signature_mask ? g_tree_node_last(space->mappings) : NULL;

    while (last && ((const struct mapping *)g_tree_node_key(last))->start >> 55)
        last = g_tree_node_previous(last);
    if (!last)
        return arch->signature_mask;

    uint64_t highest = MAX(((const struct mapping *)g_tree_node_key(last))->end - 1, sp << 9 >> 9);
    return UINT64_MAX << MAX(g_bit_storage(highest), MIN_ADDRESS_BITS);
}

uint64_t pl_skipped_caller(struct unwinder *unwinder, struct space *space,
                           const struct pl_frame *frame, uint64_t outer)
{
    struct lost_frame lost = {
        .cache = unwinder->call_cache,
        .space = space,
        .stack = &(struct stack_copy){.arch = frame->image->arch},
        .site = pl_site(frame->image, frame->image_address, false, false),
        .bias = frame->address - frame->image_address,
    };
    return pl_return_address_below(&lost, outer);
}

enum pl_stack_end pl_unwind(struct unwinder *unwinder, struct space *space,
                            struct registers *registers, const struct stack_copy *stack,
                            size_t max_frames, GArray *frames)
{
    unsigned count = frames->len;
    struct walk walk;

    walk.unwinder = unwinder;
    walk.space = space;
    walk.registers = registers;
    walk.stack = stack;
    walk.signature_mask = pl_signature_mask(stack->arch, space, registers->values[stack->arch->sp]);
    walk.suspect = 0;
    walk.resumed = (struct resumption){0};
    walk.after_helper = NULL;
    walk.place = look_up(&walk, registers->values[stack->arch->pc], false);
    enum pl_stack_end end = walk_stack(&walk, max_frames, frames, &count);
    frames->len = count;
    return end;
}

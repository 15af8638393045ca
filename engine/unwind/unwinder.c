#include "engine/unwind/unwinder.h"

#include "engine/unwind/site.h"

enum {
    CACHE_SIZE = 1 << 14
};

/* A run-time address, looked up. */
struct cached {
    uint64_t key;
    uint64_t version; /* of the address space; 0 in an empty slot */
    struct pl_frame frame;
    struct site *site; /* NULL without an image that can be unwound */
    bool executable;
};

struct unwinder {
    bool tables_only;
    struct cached cache[CACHE_SIZE];
};

struct unwinder *pl_unwinder_new(bool tables_only)
{
    struct unwinder *unwinder = g_new0(struct unwinder, 1);

    unwinder->tables_only = tables_only;
    return unwinder;
}

void pl_unwinder_free(struct unwinder *unwinder)
{
    g_free(unwinder);
}

static const struct cached *look_up(struct unwinder *unwinder, struct space *space,
                                    const struct pl_arch *arch, uint64_t pointer, bool returned_to)
{
    uint64_t address = pl_code_address(arch, pointer), key = address << 1 | returned_to;
    struct cached *slot =
        &unwinder->cache[(key * UINT64_C(0x9e3779b97f4a7c15)) >> 40 & (CACHE_SIZE - 1)];

    if (slot->key == key && slot->version == space->version)
        return slot;

    *slot = (struct cached){.key = key, .version = space->version};
    slot->executable = pl_space_locate(space, address, returned_to, &slot->frame);
    if (slot->frame.image && slot->frame.image->arch == arch) {
        slot->site = pl_site(slot->frame.image, slot->frame.image_address, returned_to);
        slot->frame.is_return_address = slot->site->is_return_address;
    }
    return slot;
}

static enum pl_stack_end end_of(enum rule_outcome outcome)
{
    switch (outcome) {
    case RULE_ABOVE_COPY:
    case RULE_BELOW_COPY:
        return PL_END_STACK_COPY;
    case RULE_NO_REGISTER:
        return PL_END_NO_REGISTER;
    default:
        return PL_END_NO_RULE;
    }
}

enum pl_stack_end pl_unwind(struct unwinder *unwinder, struct space *space,
                            struct registers *registers, const struct stack_copy *stack,
                            size_t max_frames, GArray *frames)
{
    const struct pl_arch *arch = stack->arch;
    const struct cached *here = look_up(unwinder, space, arch, registers->values[arch->pc], false);
    enum pl_via via = PL_VIA_SAMPLE;
    struct unwound caller;

    for (;;) {
        struct pl_frame frame = here->frame;
        frame.via = via;
        g_array_append_val(frames, frame);

        if (!here->site)
            return PL_END_NO_IMAGE;
        const struct rule *rule = here->site->rule;
        if (!rule)
            return PL_END_NO_RULE;
        if (rule->is_outermost)
            return PL_END_COMPLETE;
        enum rule_outcome outcome = pl_rule_run(rule, registers, stack, &caller);
        if (outcome != RULE_OK)
            return end_of(outcome);
        if (caller.pc == 0)
            return PL_END_COMPLETE;
        here = look_up(unwinder, space, arch, caller.pc, !rule->is_signal_frame);
        if (!here->executable ||
            (!rule->is_signal_frame &&
             caller.sp < registers->values[arch->sp] + frame.is_return_address))
            return PL_END_IMPLAUSIBLE;
        if (frames->len >= max_frames)
            return PL_END_MAX_STACK;
        rule_commit(rule, &caller, registers);
        via = rule->via;
    }
}

#include "engine/unwind/prologue.h"

#include "engine/base/sorted.h"
#include "engine/flow/code.h"
#include "engine/image/frame_table.h"
#include "engine/unwind/frame_analysis.h"
#include "engine/unwind/from_entry.h"
#include "engine/unwind/from_exit.h"

enum {
    MAX_PROLOGUE_SIZE = 48,
    MAX_RUN_UP = 128,
    MAX_FALSE_PROLOGUES = 12,
    MAX_FALSE_OPENERS = 240
};

static bool lowers_sp(const struct pl_arch *arch, const struct pl_op *op)
{
    return op->dst == arch->sp && op->a.reg == arch->sp && op->b.kind == PL_OPERAND_CONSTANT &&
           (op->kind == PL_OP_ADD ? op->b.value < 0
                                  : op->kind == PL_OP_SUBTRACT && op->b.value > 0);
}

static bool saves_link(const struct pl_arch *arch, const struct pl_op *op)
{
    return arch->link && op->a.reg == arch->link &&
           (op->kind == PL_OP_COPY || (op->kind == PL_OP_STORE && op->memory.base == arch->sp));
}

/* A function that aligns its stack first keeps the old stack pointer in a register. */
static bool keeps_sp_to_align(struct pl_image *image, const struct pl_instruction *instruction)
{
    pl_reg sp = image->arch->sp;
    struct pl_instruction next;

    if (instruction->op_count != 1 || instruction->ops[0].a.reg != sp ||
        instruction->ops[0].dst == image->arch->fp ||
        !pl_image_decode(image, instruction->address + instruction->size, instruction->next_context,
                         &next))
        return false;
    for (const struct pl_op *op = next.ops; op < next.ops + next.op_count; op++)
        if (op->kind == PL_OP_AND && op->dst == sp)
            return true;
    return false;
}

/* For each pointer that was looked at, whether it may open a frame, plus 1. */
static void *openers_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new(NULL, NULL);
}

static const struct image_part openers_part = {openers_new, (GDestroyNotify)g_hash_table_unref};

static bool calls_within_prologue(struct pl_image *image, const struct pl_op *transfer)
{
    if (transfer->kind != PL_OP_CALL || !pl_operand_is_fixed(transfer->a))
        return false;

    const struct call_effect *effect = pl_call_effect(image, transfer->a.value);
    return effect->fetches_pc || effect->helper;
}

/* Whether the code before address loads it as data. Such a literal pool may read like a prologue
 * that runs on into the next function. */
static bool is_literal(struct pl_image *image, uint64_t address, uint8_t mode)
{
    enum {
        WORD = 4,
        WORDS = 512
    };
    uint64_t first = address / WORD - MIN(address / WORD, WORDS - 1);
    bool is_data[WORDS] = {false};
    struct pl_instruction instruction;

    for (uint64_t at = first * WORD; at / WORD < address / WORD; at += instruction.size) {
        if (is_data[at / WORD - first] || !pl_image_decode(image, at, mode, &instruction)) {
            instruction.size = WORD - at % WORD;
            continue;
        }
        for (const struct pl_op *op = instruction.ops; op < instruction.ops + instruction.op_count;
             op++) {
            uint64_t word = (uint64_t)op->memory.displacement / WORD - first;
            if (op->kind == PL_OP_LOAD && op->memory.pc_relative && !op->memory.index &&
                word < WORDS)
                is_data[word] = true;
        }
    }
    return is_data[address / WORD - first];
}

/* Whether an instruction does what only a prologue does. */
static bool may_open_frame(struct pl_image *image, uint64_t address, uint8_t mode)
{
    GHashTable *openers = pl_image_part(image, &openers_part);
    void *key = GSIZE_TO_POINTER(address | mode), *known = g_hash_table_lookup(openers, key);
    struct pl_instruction instruction;
    bool opens = false;

    if (known)
        return GPOINTER_TO_INT(known) - 1;
    if (!pl_image_decode(image, address, mode, &instruction))
        instruction.op_count = 0;

    const struct pl_op *transfer = pl_instruction_transfer(&instruction);
    if (transfer)
        opens = image->arch->link && calls_within_prologue(image, transfer) &&
                pl_call_effect(image, transfer->a.value)->popped < 0;
    else
        for (const struct pl_op *op = instruction.ops; op < instruction.ops + instruction.op_count;
             op++)
            opens |= op->condition == PL_ALWAYS &&
                     (lowers_sp(image->arch, op) || saves_link(image->arch, op) ||
                      keeps_sp_to_align(image, &instruction));
    opens = opens && pl_starts_instruction(image, address, mode) &&
            !(image->arch->mode_mask && is_literal(image, address, mode));
    g_hash_table_insert(openers, key, GINT_TO_POINTER(opens + 1));
    return opens;
}

/* Where arguments are pushed, the run-up to each call reads like a prologue, so the real one may
 * lie some calls farther back. */
static bool goes_on_after(struct pl_image *image, const struct pl_op *transfer)
{
    if (image->arch->arguments[0] || transfer->kind != PL_OP_CALL)
        return calls_within_prologue(image, transfer);
    return !pl_operand_is_fixed(transfer->a) || !pl_never_returns(image, transfer->a.value);
}

/* Whether the instructions from one address run straight on into the one at another. */
static bool runs_into(struct pl_image *image, uint64_t from, uint64_t to, pl_context context)
{
    struct pl_instruction instruction;

    while (from < to && pl_image_decode(image, from, context, &instruction) &&
           instruction.decoded) {
        const struct pl_op *transfer = pl_instruction_transfer(&instruction);
        if (transfer && transfer->condition == PL_ALWAYS && !goes_on_after(image, transfer))
            return false;
        from += instruction.size;
        context = instruction.next_context;
    }
    return from == to;
}

/* Whether the way out from here, if one is found, leaves the stack as a call would want it. That
 * tells a prologue from an alloca, and from data that reads like one. */
static bool balances(struct pl_image *image, uint64_t pointer, bool must_return)
{
    const struct pl_arch *arch = image->arch;
    struct rule rule;

    if (pl_rule_from_exit(image, pointer, false, SEARCH_WIDE, &rule) != FOUND_RETURN)
        return !must_return;
    return rule.frame.kind == RECIPE_SUM && rule.frame.base == arch->sp &&
           rule.frame.offset == pushed_by_call(arch) && !rule.frame.vectors;
}

/* An alloca lowers the stack pointer too, but a call may follow it with the link register unsaved.
 */
static bool calls_with_link_unsaved(struct pl_image *image, uint64_t address, pl_context context)
{
    struct pl_instruction instruction;

    for (uint64_t at = address; image->arch->link && at - address < MAX_RUN_UP &&
                                pl_image_decode(image, at, context, &instruction);
         at += instruction.size) {
        const struct pl_op *transfer = pl_instruction_transfer(&instruction);

        for (unsigned i = 0; i < instruction.op_count; i++)
            if (instruction.ops[i].a.reg == image->arch->link)
                return false;
        if (transfer && transfer->condition == PL_ALWAYS)
            return transfer->kind == PL_OP_CALL && !calls_within_prologue(image, transfer) &&
                   !(pl_operand_is_fixed(transfer->a) &&
                     pl_never_returns(image, transfer->a.value));
        context = instruction.next_context;
    }
    return false;
}

/* The earliest start of the prologue that an instruction is part of, or 0. Moves *earliest to the
 * first instruction that was considered. */
static uint64_t start_of_prologue(struct pl_image *image, uint64_t *earliest, uint64_t floor,
                                  uint8_t mode, bool must_return)
{
    unsigned step = code_step(image->arch, mode);
    uint64_t start = balances(image, *earliest | mode, must_return) ? *earliest : 0;

    for (uint64_t at = *earliest; at >= floor + step && *earliest - at < MAX_PROLOGUE_SIZE;) {
        at -= step;
        if (!may_open_frame(image, at, mode) || !runs_into(image, at, *earliest, mode))
            continue;
        *earliest = at;
        /* Calls that pop can make a later start balance by chance, and the true one not at all. */
        if (balances(image, at | mode, must_return && !start))
            start = at;
    }
    return start;
}

/* No function starts inside one that a symbol or a frame description covers. */
static uint64_t lowest_start(struct pl_image *image, uint64_t address)
{
    const struct symbol *symbol = sorted_floor(pl_image_symbols(image)->code, address);
    const struct frame_entry *entry = sorted_floor(pl_image_eh_frame(image)->entries, address);
    uint64_t floor = address - MIN(address, MAX_FUNCTION_SIZE);

    if (symbol && symbol->is_function)
        floor = MAX(floor, symbol->address);
    return entry ? MAX(floor, entry->end <= address ? entry->end : entry->start) : floor;
}

static bool has_opened_frame(const struct frame_tracker *state)
{
    const struct pl_arch *arch = state->arch;

    for (unsigned i = 0; i < state->slot_count; i++)
        if (state->slots[i].address.root == arch->sp &&
            tracked_equal(state->slots[i].value, tracked_start(arch->link)))
            return true;
    return !tracked_equal(state->values[arch->sp], tracked_start(arch->sp));
}

enum expected {
    EXPECT_ANY,
    EXPECT_RETURN,
    EXPECT_LOST_RETURN,
};

static bool look_back(struct pl_image *image, uint64_t address, uint8_t mode, bool after_call,
                      enum expected expected, struct rule *rule)
{
    unsigned step = code_step(image->arch, mode), misses = 0;
    uint64_t floor = lowest_start(image, address);
    struct frame_tracker state;

    for (uint64_t at = address - address % step;
         at >= floor && at <= address && misses < MAX_FALSE_OPENERS; at -= step) {
        if (!may_open_frame(image, at, mode))
            continue;
        uint64_t start = start_of_prologue(image, &at, floor, mode, expected == EXPECT_RETURN);
        if (start &&
            (expected == EXPECT_LOST_RETURN || !calls_with_link_unsaved(image, start, mode)) &&
            pl_state_from(image, start, mode, address, after_call, &state) &&
            (expected == EXPECT_LOST_RETURN
                 ? pl_rule_without_return(&state, rule)
                 : (has_opened_frame(&state) || runs_into(image, start, address, mode)) &&
                       pl_rule_from_state(&state, rule)))
            return true;
        misses += start ? MAX_FALSE_OPENERS / MAX_FALSE_PROLOGUES : 1;
    }
    return false;
}

/* Where arguments are pushed, the run-up to a call that never returns reads like a prologue. */
bool pl_rule_from_prologue(struct pl_image *image, uint64_t address, uint8_t mode, bool after_call,
                           struct rule *rule)
{
    return (!image->arch->link &&
            look_back(image, address, mode, after_call, EXPECT_RETURN, rule)) ||
           look_back(image, address, mode, after_call, EXPECT_ANY, rule);
}

bool pl_rule_for_lost_return_from_prologue(struct pl_image *image, uint64_t address, uint8_t mode,
                                           struct rule *rule)
{
    return look_back(image, address, mode, true, EXPECT_LOST_RETURN, rule);
}

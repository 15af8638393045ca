#include "engine/unwind/thunks.h"

#include "engine/flow/code.h"
#include "engine/unwind/cfi.h"
#include "engine/unwind/frame_analysis.h"
#include "engine/unwind/from_entry.h"
#include "engine/unwind/from_exit.h"

static bool ends_in(const struct pl_instruction *instruction, enum pl_op_kind kind)
{
    const struct pl_op *transfer = pl_instruction_transfer(instruction);
    return transfer && transfer->kind == kind;
}

static bool precedes_return(struct pl_image *image, const struct pl_instruction *instruction)
{
    struct pl_instruction next;

    return pl_image_decode(image, instruction->address + instruction->size, 0, &next) &&
           ends_in(&next, PL_OP_RETURN);
}

static bool is_about_to_jump(struct pl_image *image, const struct pl_instruction *instruction)
{
    return replaces_return_address(image->arch, instruction->ops, instruction->op_count) &&
           precedes_return(image, instruction);
}

/* Where the function that holds address calls into its own body, at most so far before it; or 0. */
static uint64_t inner_entry(struct pl_image *image, uint64_t address, unsigned distance)
{
    struct function function;
    struct flow_graph *graph = pl_function_at(image, address, &function)
                                   ? pl_graph_new(image, &function, GRAPH_WHOLE)
                                   : NULL;
    uint64_t entry = 0;

    for (uint32_t i = 0; graph && i < graph->instruction_count; i++) {
        const struct flow_instruction *at = &graph->instructions[i];
        if (at->target && address - at->target <= distance && flow_transfer(at)->kind == PL_OP_CALL)
            entry = MAX(entry, at->target);
    }
    pl_graph_free(graph);
    return entry;
}

/* Whether an instruction starts a retpoline that its own function calls. */
static bool starts_inline_thunk(struct pl_image *image, struct pl_instruction *instruction)
{
    if (!ends_in(instruction, PL_OP_CALL))
        return false;
    pl_expose_jump(image, instruction);
    return ends_in(instruction, PL_OP_BRANCH) && inner_entry(image, instruction->address, 0);
}

static bool drops_word(const struct pl_arch *arch, const struct pl_instruction *instruction)
{
    const struct pl_op *op = instruction->ops;

    return instruction->op_count == 1 && op->kind == PL_OP_ADD && op->dst == arch->sp &&
           op->a.reg == arch->sp && pl_operand_is_fixed(op->b) && op->b.value == arch->word_size;
}

static bool follows_drop(struct pl_image *image, uint64_t address)
{
    struct pl_instruction before;

    for (unsigned size = 1; size <= PL_MAX_INSTRUCTION_SIZE; size++)
        if (pl_image_decode(image, address - size, 0, &before) && before.size == size &&
            drops_word(image->arch, &before))
            return true;
    return false;
}

/* A thunk's frame is a return address, and the word that its own call pushed. */
static bool is_thunk_frame(const struct pl_arch *arch, const struct rule *table)
{
    return table && table->frame.base == arch->sp && table->frame.offset == 2 * arch->word_size;
}

static bool is_past_thunk(const struct site *site, const struct rule *row)
{
    struct pl_image *image = site->image;
    struct pl_instruction first;

    return is_thunk_frame(image->arch, row) && row->via == PL_VIA_CFI &&
           pl_image_decode(image, row->frame_since, 0, &first) &&
           site->address > first.address + first.size && precedes_return(image, &first) &&
           (drops_word(image->arch, &first) ||
            replaces_return_address(image->arch, first.ops, first.op_count));
}

/* gcc describes an inline thunk as if it were a function, and forgets that it did. The code after
 * it has the row from before it, until the stack pointer next moves. */
static bool rule_before_thunks(const struct site *site, struct rule *rule)
{
    struct frame_description description;

    if (!is_past_thunk(site, site->table) ||
        !pl_image_frame_description(site->image, site->table->frame_since, &description))
        return false;
    for (uint64_t since = site->table->frame_since;
         since > description.start && pl_cfi_rule(site->image->arch, &description, since - 1, rule);
         since = rule->frame_since)
        if (!is_past_thunk(site, rule))
            return true;
    return false;
}

/* A return thunk drops the word that its call pushed, and returns. Its table counts that word to
 * the end, and may take it for a register that was once saved there. */
static bool return_thunk_rule(const struct site *site, const struct pl_instruction *instruction,
                              struct rule *rule)
{
    struct pl_image *image = site->image;
    pl_reg unused;

    return is_thunk_frame(image->arch, site->table) &&
           (drops_word(image->arch, instruction) ||
            (ends_in(instruction, PL_OP_RETURN) && follows_drop(image, site->address))) &&
           pl_rule_from_straight_exit(image, site->address, false, rule, &unused);
}

/* Where calls link, a thunk is a jump through a register, and at most a move before that. */
static bool is_in_linked_thunk(const struct site *site)
{
    struct pl_instruction instruction;

    if (site->is_return_address ||
        !pl_image_decode(site->image, site->address, site->mode, &instruction))
        return false;

    bool is_move = instruction.op_count == 1 && instruction.ops[0].kind == PL_OP_COPY;
    return (!is_move || pl_image_decode(site->image, site->address + instruction.size,
                                        instruction.next_context, &instruction)) &&
           ends_in(&instruction, PL_OP_BRANCH) && pl_instruction_transfer(&instruction)->a.reg &&
           pl_frame_state(site->image, site->address) == FRAME_UNKNOWN &&
           inner_entry(site->image, site->address, is_move ? 0 : instruction.size);
}

/* The return address is where it is on entry to a function. */
static bool frameless_rule(struct pl_image *image, struct rule *rule)
{
    struct frame_tracker state;

    pl_tracker_init(&state, image);
    return pl_rule_from_state(&state, rule);
}

bool pl_thunk_rule(const struct site *site, struct rule *rule)
{
    struct pl_image *image = site->image;
    const struct rule *table = site->table;
    struct pl_instruction instruction;
    struct made_call call;

    if (image->arch->link)
        return table && is_in_linked_thunk(site) && frameless_rule(image, rule);
    if (site->is_return_address)
        return (site->callee > site->address && site->callee - site->address < MAX_JUMP_DISTANCE &&
                pl_call_before(image, site->address, &call) &&
                pl_image_decode(image, call.address, 0, &instruction) &&
                starts_inline_thunk(image, &instruction) && frameless_rule(image, rule)) ||
               rule_before_thunks(site, rule);
    if ((table && table->is_outermost) || !pl_image_decode(image, site->address, 0, &instruction))
        return false;
    return return_thunk_rule(site, &instruction, rule) ||
           ((is_about_to_jump(image, &instruction) || starts_inline_thunk(image, &instruction)) &&
            frameless_rule(image, rule)) ||
           rule_before_thunks(site, rule);
}

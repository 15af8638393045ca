#include "engine/unwind/thunks.h"

#include "engine/flow/code.h"
#include "engine/unwind/frame_analysis.h"
#include "engine/unwind/from_entry.h"

static bool ends_in(const struct pl_instruction *instruction, enum pl_op_kind kind)
{
    const struct pl_op *transfer = pl_instruction_transfer(instruction);
    return transfer && transfer->kind == kind;
}

static bool replaces_return_address(struct pl_image *image,
                                    const struct pl_instruction *instruction)
{
    const struct pl_op *op = instruction->ops;
    struct pl_instruction next;

    return instruction->op_count == 1 && op->kind == PL_OP_STORE &&
           op->memory.base == image->arch->sp && !op->memory.displacement &&
           pl_image_decode(image, instruction->address + instruction->size, 0, &next) &&
           ends_in(&next, PL_OP_RETURN);
}

/* Whether an instruction starts a retpoline that its own function calls. */
static bool starts_inline_thunk(struct pl_image *image, struct pl_instruction *instruction)
{
    struct function function;
    bool is_called = false;

    if (!ends_in(instruction, PL_OP_CALL))
        return false;
    pl_expose_jump(image, instruction);

    struct flow_graph *graph =
        ends_in(instruction, PL_OP_BRANCH) && pl_function_at(image, instruction->address, &function)
            ? pl_graph_new(image, &function, GRAPH_WHOLE)
            : NULL;
    for (uint32_t i = 0; graph && i < graph->instruction_count; i++)
        is_called |= graph->instructions[i].target == instruction->address &&
                     flow_transfer(&graph->instructions[i])->kind == PL_OP_CALL;
    pl_graph_free(graph);
    return is_called;
}

/* The return address is at the stack pointer, as on entry to a function. */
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

    if (site->is_return_address)
        return site->callee > site->address && site->callee - site->address < MAX_JUMP_DISTANCE &&
               pl_call_before(image, site->address, &call) &&
               pl_image_decode(image, call.address, 0, &instruction) &&
               starts_inline_thunk(image, &instruction) && frameless_rule(image, rule);
    if ((table && table->is_outermost) || !pl_image_decode(image, site->address, 0, &instruction))
        return false;
    /* A return thunk's table still counts the word that it has dropped. */
    if (ends_in(&instruction, PL_OP_RETURN))
        return table && table->frame.base == image->arch->sp &&
               table->frame.offset == 2 * image->arch->word_size &&
               pl_rule_from_entry(image, site->address, false, rule);
    return (replaces_return_address(image, &instruction) ||
            starts_inline_thunk(image, &instruction)) &&
           frameless_rule(image, rule);
}

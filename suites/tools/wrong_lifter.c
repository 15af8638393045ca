/* Makes every lifter wrong in the way that $LIFTER_FAULT names, to show that check_lifter sees it.
 * The linker puts this between the check and pl_decode. */
#include "arch/ops.h"

#include <glib.h>

typedef void decode_function(struct pl_decoder *decoder, const uint8_t *code, size_t size,
                             uint64_t address, pl_context context,
                             struct pl_instruction *instruction);

decode_function real_decode __asm__("__real_pl_decode");
__attribute__((visibility("default"))) decode_function wrong_decode __asm__("__wrap_pl_decode");

static bool has_fault(const char *name)
{
    return g_strcmp0(g_getenv("LIFTER_FAULT"), name) == 0;
}

static void spoil(struct pl_op *op)
{
    if (op->kind == PL_OP_LOAD && has_fault("address"))
        op->memory.displacement++;
    else if (op->kind == PL_OP_STORE && has_fault("direction"))
        op->kind = PL_OP_LOAD;
    else if (op->kind == PL_OP_STORE && has_fault("stored-value"))
        op->a = (struct pl_operand){.kind = PL_OPERAND_CONSTANT, .value = 1};
    else if (op->kind == PL_OP_ADD && has_fault("value"))
        op->kind = PL_OP_SUBTRACT;
    else if (op->kind == PL_OP_COPY && has_fault("unwritten-register"))
        op->dst = PL_NO_REG;
    else if (op->kind == PL_OP_BRANCH && op->condition != PL_ALWAYS && has_fault("condition"))
        op->condition = pl_condition_negate(op->condition);
    else if (op->kind == PL_OP_CALL && has_fault("target"))
        op->a.value += 4;
}

void wrong_decode(struct pl_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
                  pl_context context, struct pl_instruction *instruction)
{
    real_decode(decoder, code, size, address, context, instruction);
    for (unsigned i = 0; i < instruction->op_count; i++)
        spoil(&instruction->ops[i]);
    if (instruction->size == 4 && has_fault("size"))
        instruction->size = 2;
}

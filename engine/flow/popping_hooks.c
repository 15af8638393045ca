#include "engine/flow/popping_hooks.h"

#include "engine/flow/calls.h"
#include "engine/flow/code.h"

enum {
    MAX_FOLLOWED = 256 /* instructions */
};

/* Whether the instruction that ends at *address pushes the link register and nothing else. If so,
 * moves *address to its start. */
static bool follows_push_of_link(struct pl_image *image, uint64_t *address, uint8_t mode)
{
    const struct pl_arch *arch = image->arch;
    struct pl_instruction push;

    for (unsigned size = code_step(arch, mode); size <= arch->word_size; size *= 2) {
        unsigned stores = 0;
        bool saves_link = false, lowers_sp = false;

        if (!pl_image_decode(image, *address - size, mode, &push) || push.size != size)
            continue;
        for (const struct pl_op *op = push.ops; op < push.ops + push.op_count; op++) {
            stores += op->kind == PL_OP_STORE;
            saves_link |= op->kind == PL_OP_STORE && op->a.reg == arch->link;
            lowers_sp |= op->dst == arch->sp;
        }
        if (stores == 1 && saves_link && lowers_sp &&
            pl_starts_instruction(image, push.address, mode)) {
            *address = push.address;
            return true;
        }
    }
    return false;
}

enum use {
    USE_NONE,
    USE_AS_RETURN_ADDRESS,
    USE_OTHER, /* the word is overwritten or left behind */
};

/* What an instruction does with the word at the stack pointer. */
static enum use use_of_top(const struct pl_arch *arch, const struct pl_instruction *instruction)
{
    const struct pl_op *transfer = pl_instruction_transfer(instruction);

    for (const struct pl_op *op = instruction->ops; op < instruction->ops + instruction->op_count;
         op++) {
        bool is_top = op->memory.base == arch->sp && !op->memory.displacement && !op->memory.index;

        if (op->kind == PL_OP_LOAD && is_top &&
            (op->dst == arch->link || (transfer && op->dst == transfer->a.reg)))
            return USE_AS_RETURN_ADDRESS;
        if ((op->kind == PL_OP_STORE && is_top) || op->dst == arch->sp)
            return USE_OTHER;
    }
    return USE_NONE;
}

static bool takes_word_back(struct pl_image *image, uint64_t pointer)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    uint64_t pending[MAX_FOLLOWED + 1] = {pointer};
    struct pl_instruction instruction;

    for (unsigned count = 1; count > 0;) {
        uint64_t address = pl_code_address(image->arch, pending[--count]);
        pl_context context = pending[count] & image->arch->mode_mask;

        while (g_hash_table_size(seen) < MAX_FOLLOWED &&
               g_hash_table_add(seen, GSIZE_TO_POINTER(address)) &&
               pl_image_decode(image, address, context, &instruction)) {
            const struct pl_op *transfer = pl_instruction_transfer(&instruction);
            enum use use = use_of_top(image->arch, &instruction);

            if (use == USE_AS_RETURN_ADDRESS)
                return true;
            if (transfer && transfer->kind == PL_OP_BRANCH && pl_operand_is_fixed(transfer->a))
                pending[count++] = transfer->a.value;
            if (use || (transfer && transfer->condition == PL_ALWAYS &&
                        transfer->kind != PL_OP_CALL && transfer->kind != PL_OP_SYSCALL))
                break;
            address += instruction.size;
            context = instruction.next_context;
        }
    }
    return false;
}

/* After two such pushes, what the caller takes back is the first. */
static bool examine(struct pl_image *image, uint64_t target, uint64_t return_pointer)
{
    uint8_t mode = return_pointer & image->arch->mode_mask;
    struct made_call call;

    return pl_call_before(image, return_pointer, &call) &&
           follows_push_of_link(image, &call.address, mode) && !pl_never_returns(image, target) &&
           (follows_push_of_link(image, &call.address, mode) ||
            !takes_word_back(image, return_pointer));
}

static void *answers_new(struct pl_image *image G_GNUC_UNUSED)
{
    return g_hash_table_new(NULL, NULL);
}

bool pl_calls_popping_hook(struct pl_image *image, uint64_t target, uint64_t return_pointer)
{
    static const struct image_part part = {answers_new, (GDestroyNotify)g_hash_table_unref};
    GHashTable *answers = pl_image_part(image, &part);
    void *key = GSIZE_TO_POINTER(return_pointer), *answer;

    if (!g_hash_table_lookup_extended(answers, key, NULL, &answer)) {
        answer = GINT_TO_POINTER(examine(image, target, return_pointer));
        g_hash_table_insert(answers, key, answer);
    }
    return answer;
}

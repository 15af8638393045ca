/* Start-up code is what an image's entry point leads to without a call, if none of it returns. */
#include "engine/unwind/start_up.h"

#include "engine/flow/calls.h"
#include "engine/flow/code.h"
#include "engine/flow/stubs.h"

enum {
    MAX_INSTRUCTIONS = 128
};

struct start_up_search {
    struct pl_image *image;
    GArray *ranges;  /* struct code_range: an instruction each */
    GArray *pending; /* pointers */
};

static bool holds(const GArray *ranges, uint64_t address)
{
    for (unsigned i = 0; i < ranges->len; i++) {
        const struct code_range *range = &g_array_index(ranges, struct code_range, i);
        if (address >= range->start && address < range->end)
            return true;
    }
    return false;
}

static bool ends_path(struct pl_image *image, const struct pl_instruction *instruction,
                      const struct pl_op *transfer)
{
    if (transfer->condition != PL_ALWAYS || transfer->kind == PL_OP_SYSCALL)
        return false;
    if (transfer->kind != PL_OP_CALL)
        return true;

    const struct symbol *next =
        pl_symbol_at(pl_image_symbols(image)->code, instruction->address + instruction->size);
    return (next && next->has_size && next->address == instruction->address + instruction->size) ||
           (pl_operand_is_fixed(transfer->a) && pl_never_returns(image, transfer->a.value));
}

/* Fails on coming to a return. */
static bool follow(struct start_up_search *search, uint64_t pointer)
{
    const struct pl_arch *arch = search->image->arch;
    uint64_t address = pl_code_address(arch, pointer);
    pl_context context = pointer & arch->mode_mask;
    struct pl_instruction instruction;

    while (search->ranges->len < MAX_INSTRUCTIONS && !holds(search->ranges, address) &&
           pl_image_decode(search->image, address, context, &instruction) && instruction.decoded) {
        const struct pl_op *transfer = pl_instruction_transfer(&instruction);
        struct code_range range = {address, address + instruction.size};

        g_array_append_val(search->ranges, range);
        if (transfer && transfer->kind == PL_OP_RETURN)
            return false;
        if (transfer && transfer->kind == PL_OP_BRANCH && pl_operand_is_fixed(transfer->a))
            g_array_append_vals(search->pending, &transfer->a.value, 1);
        if (transfer && ends_path(search->image, &instruction, transfer))
            break;
        address = range.end;
        context = instruction.next_context;
    }
    return true;
}

static void *ranges_find(struct pl_image *image)
{
    g_autoptr(GArray) pending = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    struct start_up_search search = {image, g_array_new(FALSE, FALSE, sizeof(struct code_range)),
                                     pending};

    if (image->header.e_entry)
        g_array_append_val(pending, image->header.e_entry);
    for (unsigned i = 0; i < pending->len; i++)
        if (!follow(&search, g_array_index(pending, uint64_t, i)))
            return g_array_set_size(search.ranges, 0);
    return search.ranges;
}

bool pl_is_start_up_code(struct pl_image *image, uint64_t address)
{
    static const struct image_part part = {ranges_find, (GDestroyNotify)g_array_unref};
    return holds(pl_image_part(image, &part), address);
}

/* Decodes on from pointer. Returns the first transfer among so many instructions, or NULL. */
static const struct pl_op *next_transfer(struct pl_image *image, uint64_t *pointer, unsigned count,
                                         struct pl_instruction *instruction)
{
    pl_context mode = *pointer & image->arch->mode_mask;

    while (count-- > 0 && pl_image_decode(image, *pointer - mode, mode, instruction)) {
        *pointer += instruction->size;
        if (pl_instruction_transfer(instruction))
            return pl_instruction_transfer(instruction);
    }
    return NULL;
}

/* The kernel's entry may also be called through a word of the thread's own segment. */
static bool enters_kernel(const struct pl_instruction *instruction)
{
    const struct pl_op *transfer = pl_instruction_transfer(instruction);

    return transfer->kind == PL_OP_SYSCALL ||
           (transfer->kind == PL_OP_CALL && instruction->ops->kind == PL_OP_LOAD &&
            instruction->ops->memory.segment);
}

/* A new thread calls its function through a pointer, and then makes the system call that ends it.
 */
static bool leads_to_thread_body(struct pl_image *image, uint64_t pointer, unsigned branches)
{
    enum {
        LONGEST_RUN = 12
    };
    struct pl_instruction instruction;
    const struct pl_op *transfer = next_transfer(image, &pointer, LONGEST_RUN, &instruction);

    if (transfer && transfer->kind == PL_OP_CALL && !pl_operand_is_fixed(transfer->a))
        return next_transfer(image, &pointer, LONGEST_RUN / 2, &instruction) &&
               enters_kernel(&instruction);
    if (!transfer || !branches || transfer->kind == PL_OP_CALL || transfer->kind > PL_OP_RETURN)
        return false;
    return (pl_operand_is_fixed(transfer->a) &&
            leads_to_thread_body(image, transfer->a.value, branches - 1)) ||
           (transfer->condition != PL_ALWAYS && leads_to_thread_body(image, pointer, branches - 1));
}

enum thread_start pl_thread_start(struct pl_image *image, uint64_t pointer)
{
    enum {
        FARTHEST = 32,
        BRANCHES = 3
    };
    unsigned step = image->arch->instruction_alignment;
    struct pl_instruction instruction;

    for (unsigned back = step; back <= FARTHEST; back += step) {
        uint64_t at = pointer - back;
        const struct pl_op *transfer = next_transfer(image, &at, 1, &instruction);
        if (!transfer || transfer->kind != PL_OP_SYSCALL)
            continue;
        if (leads_to_thread_body(image, pointer, 0))
            return THREAD_START_YES;
        return leads_to_thread_body(image, pointer, BRANCHES) ? THREAD_START_IF_ZERO
                                                              : THREAD_START_NO;
    }
    return THREAD_START_NO;
}

#include "engine/unwind/raiser.h"

#include "arch/unwinding.h"
#include "engine/flow/code.h"
#include "engine/flow/stubs.h"
#include "engine/unwind/cfi.h"

enum {
    MAX_WRAPPER_SIZE = 48,
    MANY_REGISTERS = 16,
    MIN_TABLE_SIZE = 2 * MANY_REGISTERS,
    MAX_PROLOGUE_SIZE = 512,
    MAX_FRAMES_PASSED = 1 << 24, /* in bytes */
};

static bool is_raiser_name(const char *name)
{
    static const char *const names[] = {"Unwind_RaiseException", "Unwind_Resume",
                                        "Unwind_Resume_or_Rethrow", "Unwind_ForcedUnwind", NULL};
    const char *bare = name + strspn(name, "_");

    if (!g_str_has_prefix(bare, "Unwind_") || g_str_has_suffix(bare, "@plt"))
        return false;

    g_autofree char *plain = g_strndup(bare, strcspn(bare, "@."));
    return g_strv_contains(names, plain);
}

/* With a table of the architecture's own, a raiser is a short wrapper that pushes every register.
 */
static bool follows_snapshot(const struct site *site)
{
    const struct pl_arch *arch = site->image->arch;
    struct pl_instruction instruction;

    for (unsigned back = 0; back < MAX_WRAPPER_SIZE; back += arch->instruction_alignment) {
        unsigned stores = 0;

        if (!pl_image_decode(site->image, site->address - back, site->mode, &instruction))
            return false;
        for (unsigned i = 0; i < instruction.op_count; i++)
            stores += instruction.ops[i].kind == PL_OP_STORE && instruction.ops[i].a.reg &&
                      instruction.ops[i].memory.base == arch->sp;
        if (stores >= arch->sp - 1U)
            return true;
    }
    return false;
}

/* A raiser saves every register that the frame which catches may need. Those that pass the landing
 * pad its arguments are mostly scratch ones, which no ordinary function saves. */
static bool saves_as_raiser(const struct pl_arch *arch, const struct rule *table)
{
    unsigned saved = 0, preserved = 0;

    for (pl_reg reg = 1; table && reg < arch->register_count; reg++) {
        bool is_saved = rule_recipe(table, reg);
        if (is_saved && reg == arch->result)
            return true;
        preserved += arch->registers[reg].role == PL_ROLE_PRESERVED;
        saved += arch->registers[reg].role == PL_ROLE_PRESERVED && is_saved;
    }
    return saved == preserved && saved >= MANY_REGISTERS;
}

/* In a prologue or an epilogue the table shows only some of what is saved. At the function's first
 * call it shows all. */
static bool body_saves_as_raiser(struct pl_image *image, uint64_t address)
{
    struct frame_description description;
    struct pl_instruction instruction;
    struct rule rule;

    if (!pl_image_frame_description(image, address, &description) ||
        cursor_left(&description.program) < MIN_TABLE_SIZE)
        return false;
    for (uint64_t at = description.start;
         at < MIN(description.end, description.start + MAX_PROLOGUE_SIZE) &&
         pl_image_decode(image, at, 0, &instruction);
         at += instruction.size) {
        const struct pl_op *transfer = pl_instruction_transfer(&instruction);
        if (transfer && transfer->kind == PL_OP_CALL)
            return pl_cfi_rule(image->arch, &description, at, &rule) &&
                   saves_as_raiser(image->arch, &rule);
    }
    return false;
}

/* A raiser's last step adds to the stack pointer the size of the frames that it passes over. At
 * that step, returns the register that holds the size. */
static pl_reg dropped_size(const struct site *site)
{
    struct pl_instruction instruction;
    const struct pl_op *op = instruction.ops;

    return !site->is_return_address &&
                   pl_image_decode(site->image, site->address, site->mode, &instruction) &&
                   instruction.op_count == 1 && op->kind == PL_OP_ADD &&
                   op->dst == site->image->arch->sp && op->b.kind == PL_OPERAND_REGISTER
               ? op->b.reg
               : PL_NO_REG;
}

enum raiser pl_raiser_at(const struct site *site)
{
    const struct symbol *symbol =
        pl_symbol_at(pl_image_symbols(site->image)->code, site->address - site->is_return_address);

    if (symbol && symbol->has_size)
        return is_raiser_name(symbol->name) ? RAISER_SURE : RAISER_NO;
    if (site->image->arch->unwinding->table_segment)
        return site->is_return_address && follows_snapshot(site) ? RAISER_LIKELY : RAISER_NO;
    if (saves_as_raiser(site->image->arch, site->table))
        return RAISER_LIKELY;
    if (!site->image->arch->link || site->is_return_address ||
        !body_saves_as_raiser(site->image, site->address))
        return RAISER_NO;
    return dropped_size(site) ? RAISER_SURE : RAISER_LIKELY;
}

static bool makes_real_call(struct pl_image *image, const struct flow_graph *graph,
                            const struct flow_block *block, uint64_t from)
{
    for (uint32_t i = 0; i + (block->exit == EXIT_NORETURN_CALL) < block->count; i++) {
        const struct flow_instruction *at = &graph->instructions[block->first + i];
        const struct pl_op *transfer = flow_transfer(at);

        if (at->address >= from && transfer && transfer->kind == PL_OP_CALL &&
            !pl_call_effect(image, at->target)->is_leaf)
            return true;
    }
    return false;
}

/* A rethrow may leave all the work to another raiser. */
static bool calls_raiser(const struct site *site)
{
    if (!site->callee || pl_stub_at(site->image, site->callee))
        return true;

    const struct symbol *symbol = pl_symbol_at(pl_image_symbols(site->image)->code, site->callee);
    return symbol && symbol->has_size ? is_raiser_name(symbol->name)
                                      : body_saves_as_raiser(site->image, site->callee);
}

/* The call that copies the registers is the last to do any work. */
bool pl_raiser_is_installing(const struct site *site)
{
    const struct pl_arch *arch = site->image->arch;
    struct function function;

    if (!site->is_return_address || arch->unwinding->table_segment ||
        (site->raiser != RAISER_SURE && !rule_recipe(site->table, arch->result)) ||
        calls_raiser(site) || !pl_function_at(site->image, site->address - 1, &function))
        return false;

    struct flow_graph *graph = pl_graph_new(site->image, &function, GRAPH_REACHABLE);
    const struct flow_instruction *call =
        graph ? pl_graph_instruction_at(graph, site->address - 1) : NULL;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    bool is_last = call && graph->blocks[call->block].exit != EXIT_NORETURN_CALL;

    if (is_last)
        g_ptr_array_add(pending, (void *)&graph->blocks[call->block]);
    for (unsigned i = 0; is_last && i < pending->len; i++) {
        const struct flow_block *block = pending->pdata[i];

        is_last = !makes_real_call(site->image, graph, block, i ? 0 : site->address);
        for (uint32_t j = 0; j < block->successor_count; j++)
            if (g_hash_table_add(seen, (void *)&graph->blocks[block->successors[j].to]))
                g_ptr_array_add(pending, (void *)&graph->blocks[block->successors[j].to]);
    }
    pl_graph_free(graph);
    return is_last;
}

/* As an address in the process, or 0. */
static uint64_t landing_pad_of(const struct lost_frame *frame, uint64_t return_address)
{
    const struct pl_arch *arch = frame->stack->arch;
    struct mapped_code code;
    uint64_t pad = pl_locate_code(frame, return_address, &code)
                       ? pl_landing_pad(code.image, pl_code_address(arch, code.pointer) - 1)
                       : 0;

    return pad ? (code.bias + pad) | (code.pointer & arch->mode_mask) : 0;
}

/* A raiser may leave by a jump, with the catching frame's own address in the link register. */
static bool is_about_to_land(const struct lost_frame *frame, uint64_t held)
{
    const struct pl_arch *arch = frame->stack->arch;
    uint64_t pad = frame->sp == frame->caller_sp && !frame->site->is_return_address
                       ? landing_pad_of(frame, held)
                       : 0;

    for (pl_reg reg = 1; pad && reg < arch->register_count; reg++)
        if (frame->caller->values[reg] == pad)
            return true;
    return false;
}

/* The runtime describes frames by a stack pointer with the address after it. One such pair is for
 * the raiser's own caller, and is left alone unless it is also the saved registers. */
struct pairs {
    uint64_t copy;        /* the first address, paired with the caller's, of a call to here */
    bool confirm_held;    /* the held address is paired with the caller's stack pointer */
    uint64_t held_beyond; /* how much farther out it is paired, at the least; or 0 */
};

static struct pairs read_pairs(const struct lost_frame *frame, uint64_t held, enum leads enough)
{
    const struct pl_arch *arch = frame->stack->arch;
    uint64_t own = frame->caller_sp + arch->cfa_bias, word = arch->word_size;
    struct pairs pairs = {0};
    struct mapped_code code;

    for (uint64_t at = frame->sp;
         at + word < frame->caller_sp && at - frame->sp < MAX_SCANNED_BYTES; at += word) {
        uint64_t sp = pl_stack_word(frame, at), address = pl_stack_word(frame, at + word);

        pairs.confirm_held |= sp == own && address == held;
        if (sp == own && !pairs.copy && pl_locate_code(frame, address, &code) &&
            pl_call_leads(frame, address) >= enough)
            pairs.copy = address;
        if (sp > own && address == held && (!pairs.held_beyond || sp - own < pairs.held_beyond))
            pairs.held_beyond = sp - own;
    }
    return pairs;
}

/* A landing pad may follow a call of a raiser, and so look like a true return address. The
 * runtime's pairs then put it in a frame farther out. */
static uint64_t return_despite_pad(const struct lost_frame *frame, uint64_t held)
{
    struct pairs pairs = read_pairs(frame, held, LEADS_YES);
    bool is_pad = !pairs.confirm_held && pairs.held_beyond && pairs.held_beyond < MAX_FRAMES_PASSED;

    return is_pad && pairs.copy ? pairs.copy : held;
}

uint64_t pl_raiser_return_address(const struct lost_frame *frame, uint64_t held)
{
    const struct pl_arch *arch = frame->stack->arch;
    const struct site *site = frame->site;
    bool is_wrapper = arch->unwinding->table_segment;
    pl_reg dropped = arch->link ? dropped_size(site) : PL_NO_REG;
    enum leads leads =
        dropped && frame->caller->values[dropped] ? LEADS_NO : pl_call_leads(frame, held);

    if (leads == LEADS_YES)
        return !is_wrapper && (!site->is_return_address || site->is_installing)
                   ? return_despite_pad(frame, held)
                   : held;

    struct pairs pairs =
        read_pairs(frame, held, site->raiser == RAISER_SURE ? LEADS_PERHAPS : LEADS_YES);
    if (pairs.confirm_held && leads == LEADS_PERHAPS)
        return held;
    if (pairs.copy)
        return pairs.copy;

    bool has_moved_on = (is_wrapper && pairs.held_beyond) || is_about_to_land(frame, held);
    if (!has_moved_on && (leads == LEADS_PERHAPS || (site->raiser == RAISER_LIKELY && !is_wrapper)))
        return held;
    return pl_infer_return_address(frame);
}

struct resumption pl_raiser_resumption(const struct lost_frame *frame, uint64_t held)
{
    const struct pl_arch *arch = frame->stack->arch;
    bool is_wrapper = arch->unwinding->table_segment;
    struct resumption found = {.is_under_way = true, .return_address = held};

    /* A wrapper's last two words are a link register and a pc, which step from frame to frame until
     * the pc is set to a landing pad. */
    if (is_wrapper)
        found.return_address =
            pl_stack_word(frame, frame->caller_sp - UINT64_C(2) * arch->word_size);
    if (is_wrapper || !arch->link)
        found.landing_pad = landing_pad_of(frame, found.return_address);
    if (is_wrapper && found.landing_pad != pl_stack_word(frame, frame->caller_sp - arch->word_size))
        found.return_address = found.landing_pad = 0;
    return found;
}

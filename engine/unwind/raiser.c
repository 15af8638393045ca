#include "engine/unwind/raiser.h"

#include "arch/unwinding.h"
#include "engine/flow/calls.h"
#include "engine/flow/code.h"
#include "engine/flow/stubs.h"
#include "engine/image/relocations.h"
#include "engine/unwind/from_entry.h"

enum {
    MAX_TAIL_CALLS = 3,
    MAX_SCANNED_BYTES = 8192,
    MAX_CACHED = 1 << 16,
    MAX_WRAPPER_SIZE = 48,
};

/* Whether a call leads to the raiser, directly or by tail calls. */
enum leads {
    LEADS_NO,
    LEADS_PERHAPS,
    LEADS_YES,
};

/* A code pointer in an image that is mapped. */
struct code {
    struct pl_image *image;
    uint64_t pointer;
    uint64_t bias;
};

/* What is known of the call before one return address. */
struct known_call {
    uint64_t version, raiser;
    enum leads leads;
    bool has_inner;
    uint64_t inner; /* the return address of the callee's one call of the raiser, or 0 */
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

/* The landing pad gets its arguments in scratch registers, so those have slots too. */
static bool saves_result(const struct site *site)
{
    for (unsigned i = 0; site->table && i < site->table->count; i++)
        if (site->table->recipes[i].target == site->image->arch->result)
            return true;
    return false;
}

enum raiser pl_raiser_at(const struct site *site)
{
    const struct symbol *symbol =
        pl_symbol_at(pl_image_symbols(site->image)->code, site->address - site->is_return_address);

    if (symbol && symbol->has_size)
        return is_raiser_name(symbol->name) ? RAISER_NAMED : RAISER_NO;
    if (site->image->arch->unwinding->table_segment)
        return site->is_return_address && follows_snapshot(site) ? RAISER_LIKELY : RAISER_NO;
    return saves_result(site) ? RAISER_LIKELY : RAISER_NO;
}

static bool locate(const struct raiser_frame *frame, uint64_t pointer, struct code *code)
{
    const struct pl_arch *arch = frame->stack->arch;
    uint64_t address = pointer & ~(frame->signature_mask | arch->mode_mask);
    struct pl_frame place;

    if (!pl_space_locate(frame->space, address, true, &place) || !place.image ||
        place.image->arch != arch)
        return false;
    *code = (struct code){place.image, place.image_address | (pointer & arch->mode_mask),
                          address - place.image_address};
    return true;
}

static bool find_export(const struct raiser_frame *frame, const char *name, struct code *code)
{
    size_t length = strcspn(name, "@");

    for (GTreeNode *node = g_tree_node_first(frame->space->mappings); node;
         node = g_tree_node_next(node)) {
        const struct mapping *mapping = g_tree_node_key(node);
        if (!locate(frame, mapping->start + (mapping->end - mapping->start) / 2, code))
            continue;

        const GArray *symbols = pl_image_symbols(code->image)->code;
        for (unsigned i = 0; i < symbols->len; i++) {
            const struct symbol *symbol = &g_array_index(symbols, struct symbol, i);
            if (symbol->binding != STB_LOCAL && !symbol->is_indirect &&
                strncmp(symbol->name, name, length) == 0 && strchr("@", symbol->name[length])) {
                code->pointer = symbol->address | symbol->mode;
                return true;
            }
        }
    }
    return false;
}

/* Moves code to where a transfer in its image arrives, past any PLT stub. */
static bool follow_transfer(const struct raiser_frame *frame, uint64_t target, uint64_t slot,
                            struct code *code)
{
    const struct stub *stub =
        target ? pl_stub_at(code->image, pl_code_address(code->image->arch, target)) : NULL;

    code->pointer = target;
    if (target && !stub)
        return true;
    if (stub)
        slot = stub->slot;

    struct word word = slot ? pl_image_word(code->image, slot) : (struct word){0};
    return word.kind == WORD_SYMBOL && word.symbol && find_export(frame, word.symbol, code);
}

static struct flow_graph *graph_at(const struct code *code, uint64_t before)
{
    uint64_t address = pl_code_address(code->image->arch, code->pointer) - before;
    struct function function;

    if (pl_function_at(code->image, address, &function))
        return pl_graph_new(code->image, &function, GRAPH_REACHABLE);
    function = (struct function){.entry = address,
                                 .mode = code->pointer & code->image->arch->mode_mask,
                                 .body = {address, address + MAX_FUNCTION_SIZE}};
    return before ? NULL : pl_graph_new(code->image, &function, GRAPH_REACHABLE);
}

static bool is_in_raiser(const struct raiser_frame *frame, struct pl_image *image, uint64_t address)
{
    const struct site *site = frame->site;
    struct function function;

    if (image != site->image)
        return false;
    if (pl_function_at(image, site->address - site->is_return_address, &function))
        return pl_function_holds(&function, address);
    return site->address - address < MAX_WRAPPER_SIZE;
}

static enum leads transfer_leads(const struct raiser_frame *frame, struct code code,
                                 uint64_t target, uint64_t slot, unsigned tail_calls)
{
    if (!follow_transfer(frame, target, slot, &code))
        return LEADS_PERHAPS;
    if (is_in_raiser(frame, code.image, pl_code_address(code.image->arch, code.pointer)))
        return LEADS_YES;

    struct flow_graph *graph = tail_calls < MAX_TAIL_CALLS ? graph_at(&code, 0) : NULL;
    enum leads best = graph ? LEADS_NO : LEADS_PERHAPS;
    for (uint32_t i = 0; graph && i < graph->block_count && best != LEADS_YES; i++) {
        const struct flow_block *block = &graph->blocks[i];
        const struct flow_instruction *last = &graph->instructions[block->first + block->count - 1];
        enum leads leads = is_in_raiser(frame, code.image, last->address) ? LEADS_YES : LEADS_NO;

        if (block->exit == EXIT_TAIL_CALL)
            leads = transfer_leads(frame, code, last->target, last->slot, tail_calls + 1);
        best = MAX(best, leads);
    }
    pl_graph_free(graph);
    return best;
}

/* The call that returns to code. Where two instructions do not show its target, the graph may. */
static bool find_call(const struct code *code, struct made_call *call)
{
    if (!pl_call_before(code->image, code->pointer, call))
        return false;

    struct flow_graph *graph = call->target || call->slot ? NULL : graph_at(code, 1);
    const struct flow_instruction *found =
        graph ? pl_graph_instruction_at(graph, call->address) : NULL;
    if (found) {
        call->target = found->target;
        call->slot = found->slot;
    }
    pl_graph_free(graph);
    return true;
}

GHashTable *pl_raiser_cache_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

/* The result lasts until the next call. */
static struct known_call *known_call(GHashTable *cache, const struct raiser_frame *frame,
                                     uint64_t pointer)
{
    uint64_t raiser = frame->bias + frame->site->address;
    struct function function;
    struct code code;
    struct made_call call;

    if (pl_function_at(frame->site->image, frame->site->address - 1, &function))
        raiser = frame->bias + function.entry;
    void *key = GSIZE_TO_POINTER(pointer * 31 + raiser);
    struct known_call *known = g_hash_table_lookup(cache, key);
    if (known && known->version == frame->space->version && known->raiser == raiser)
        return known;
    if (g_hash_table_size(cache) > MAX_CACHED)
        g_hash_table_remove_all(cache);
    known = g_new(struct known_call, 1);
    *known = (struct known_call){.version = frame->space->version, .raiser = raiser};
    g_hash_table_insert(cache, key, known);
    if (!locate(frame, pointer, &code))
        known->leads = LEADS_PERHAPS;
    else if (find_call(&code, &call))
        known->leads = transfer_leads(frame, code, call.target, call.slot, 0);
    return known;
}

static uint64_t find_inner_call(const struct raiser_frame *frame, uint64_t pointer)
{
    struct code code;
    struct made_call call;
    uint64_t inner = 0;
    unsigned count = 0;

    if (!locate(frame, pointer, &code) || !find_call(&code, &call) ||
        !follow_transfer(frame, call.target, call.slot, &code))
        return 0;

    struct flow_graph *graph = graph_at(&code, 0);
    for (uint32_t i = 0; graph && i < graph->instruction_count; i++) {
        const struct flow_instruction *at = &graph->instructions[i];
        const struct pl_op *transfer = flow_transfer(at);

        if (transfer && transfer->kind == PL_OP_CALL &&
            transfer_leads(frame, code, at->target, at->slot, 0) == LEADS_YES) {
            inner = (code.bias + at->address + at->size) | at->mode;
            count++;
        }
    }
    pl_graph_free(graph);
    return count == 1 ? inner : 0;
}

static uint64_t word_at(const struct raiser_frame *frame, uint64_t address)
{
    uint64_t word;

    return stack_read(frame->stack, address, frame->stack->arch->word_size, &word) == RULE_OK
               ? word & ~frame->signature_mask
               : 0;
}

/* Whether the function that inner returns to keeps its own return address at slot. */
static bool saves_return_address_at(const struct raiser_frame *frame, uint64_t inner, uint64_t slot)
{
    const struct pl_arch *arch = frame->stack->arch;
    struct code code;

    if (!locate(frame, inner, &code))
        return false;

    struct site *site = pl_site(code.image, code.pointer, true, false);
    const struct rule *rule = site->table;
    if (!rule || rule->frame.base != arch->sp)
        rule = pl_site_derived(site);
    for (unsigned i = 0; rule && rule->frame.kind == RECIPE_SUM && i < rule->count; i++) {
        const struct recipe *recipe = &rule->recipes[i];
        int64_t offset = recipe->offset + (recipe->base ? 0 : (int64_t)rule->frame.offset);

        if (recipe->target == arch->pc)
            return recipe->kind == RECIPE_LOAD && (recipe->base ?: rule->frame.base) == arch->sp &&
                   frame->caller_sp + offset == slot;
    }
    return false;
}

/* The caller's own return address is still on the stack, and names the caller as the target of a
 * call. A word counts if that function calls the raiser once, and would have saved it just there.
 */
static uint64_t infer_from_above(GHashTable *cache, const struct raiser_frame *frame)
{
    uint64_t found = 0;
    struct code code;

    for (uint64_t at = frame->caller_sp; at - frame->caller_sp < MAX_SCANNED_BYTES;
         at += frame->stack->arch->word_size) {
        uint64_t word = word_at(frame, at);
        if (!word || !locate(frame, word, &code))
            continue;

        struct known_call *known = known_call(cache, frame, word);
        if (!known->has_inner)
            known->inner = find_inner_call(frame, word);
        known->has_inner = true;
        if (!known->inner || known->inner == found ||
            !saves_return_address_at(frame, known->inner, at))
            continue;
        if (found)
            return 0;
        found = known->inner;
    }
    return found;
}

/* The runtime describes frames by a stack pointer with the address after it. One such pair is for
 * the raiser's own caller, and is left alone unless it is also the saved registers. */
uint64_t pl_raiser_return_address(GHashTable *cache, const struct raiser_frame *frame,
                                  uint64_t held)
{
    const struct pl_arch *arch = frame->stack->arch;
    uint64_t own = frame->caller_sp + arch->cfa_bias, word = arch->word_size, copy = 0;
    enum leads leads = known_call(cache, frame, held)->leads;
    enum leads enough = frame->site->raiser == RAISER_NAMED ? LEADS_PERHAPS : LEADS_YES;
    bool has_moved_on = false;
    struct code code;

    if (leads == LEADS_YES)
        return held;
    for (uint64_t at = frame->sp;
         at + word < frame->caller_sp && at - frame->sp < MAX_SCANNED_BYTES; at += word) {
        uint64_t sp = word_at(frame, at), address = word_at(frame, at + word);

        if (sp == own && address == held && leads == LEADS_PERHAPS)
            return held;
        if (sp == own && !copy && locate(frame, address, &code) &&
            known_call(cache, frame, address)->leads >= enough)
            copy = address;
        has_moved_on |= arch->unwinding->table_segment && sp > own && address == held;
    }
    if (copy)
        return copy;
    if (!has_moved_on && (leads == LEADS_PERHAPS || (frame->site->raiser == RAISER_LIKELY &&
                                                     !arch->unwinding->table_segment)))
        return held;
    return infer_from_above(cache, frame);
}

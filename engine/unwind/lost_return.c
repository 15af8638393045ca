#include "engine/unwind/lost_return.h"

#include "engine/flow/calls.h"
#include "engine/flow/code.h"
#include "engine/flow/stubs.h"
#include "engine/image/relocations.h"
#include "engine/unwind/frame_analysis.h"
#include "engine/unwind/from_entry.h"

enum {
    MAX_TAIL_CALLS = 3,
    MAX_CANDIDATES = 12,
    MAX_CACHED = 1 << 16,
    MAX_NAMELESS_SIZE = 48,
    MAX_RELAY_INSTRUCTIONS = 16,
};

/* A function's way to the callee, as two return addresses. They are the same but for a relay. */
struct inner_call {
    uint64_t of_function;
    uint64_t of_callee;  /* 0 unless there is just one */
    bool has_other_ways; /* it makes a tail call, or a call whose target is not known */
};

/* What is known of the call before one return address. */
struct known_call {
    uint64_t version, callee;
    enum leads leads;
    bool has_inner;
    struct inner_call inner; /* in the function that it goes to */
};

bool pl_locate_code(const struct lost_frame *frame, uint64_t pointer, struct mapped_code *code)
{
    const struct pl_arch *arch = frame->stack->arch;
    uint64_t address = pointer & ~(frame->signature_mask | arch->mode_mask);
    struct pl_frame place;

    if (!pl_space_locate(frame->space, address, true, &place) || !place.image ||
        place.image->arch != arch)
        return false;
    *code = (struct mapped_code){place.image, place.image_address | (pointer & arch->mode_mask),
                                 address - place.image_address};
    return true;
}

/* The function of that name in the first mapped image that exports one. */
static bool find_export(const struct lost_frame *frame, const char *name, struct mapped_code *code)
{
    size_t length = strcspn(name, "@");

    for (GTreeNode *node = g_tree_node_first(frame->space->mappings); node;
         node = g_tree_node_next(node)) {
        const struct mapping *mapping = g_tree_node_key(node);
        if (!pl_locate_code(frame, mapping->start + (mapping->end - mapping->start) / 2, code))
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
static bool follow_transfer(const struct lost_frame *frame, uint64_t target, uint64_t slot,
                            struct mapped_code *code)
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

static struct flow_graph *graph_at(const struct mapped_code *code, uint64_t before)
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

static bool is_in_callee(const struct lost_frame *frame, struct pl_image *image, uint64_t address)
{
    const struct site *site = frame->site;
    struct function function;

    if (image != site->image)
        return false;
    if (pl_function_at(image, site->address - site->is_return_address, &function))
        return pl_function_holds(&function, address);
    return site->address - address < MAX_NAMELESS_SIZE;
}

static enum leads transfer_leads(const struct lost_frame *frame, struct mapped_code code,
                                 uint64_t target, uint64_t slot, unsigned tail_calls)
{
    if (!follow_transfer(frame, target, slot, &code))
        return LEADS_PERHAPS;
    if (is_in_callee(frame, code.image, pl_code_address(code.image->arch, code.pointer)))
        return LEADS_YES;

    struct flow_graph *graph = tail_calls < MAX_TAIL_CALLS ? graph_at(&code, 0) : NULL;
    enum leads best = graph ? LEADS_NO : LEADS_PERHAPS;
    for (uint32_t i = 0; graph && i < graph->block_count && best != LEADS_YES; i++) {
        const struct flow_block *block = &graph->blocks[i];
        const struct flow_instruction *last = &graph->instructions[block->first + block->count - 1];
        enum leads leads = is_in_callee(frame, code.image, last->address) ? LEADS_YES : LEADS_NO;

        if (block->exit == EXIT_TAIL_CALL)
            leads = transfer_leads(frame, code, last->target, last->slot, tail_calls + 1);
        else if (block->exit == EXIT_RETURN && block->count > 1 &&
                 replaces_return_address(code.image->arch, last[-1].ops, last[-1].op_count))
            leads = MAX(leads, LEADS_PERHAPS);
        best = MAX(best, leads);
    }
    /* Without symbols, a landing pad in another fragment looks like a function of its own. */
    for (uint32_t i = 0; graph && !graph->function.symbol && i < graph->instruction_count; i++) {
        const struct flow_instruction *at = &graph->instructions[i];
        uint64_t pad = best != LEADS_YES && flow_transfer(at) && !at->landing_pad
                           ? pl_landing_pad(code.image, at->address + at->size - 1)
                           : 0;

        if (pad && transfer_leads(frame, code, pad | at->mode, 0, tail_calls + 1) == LEADS_YES)
            best = LEADS_YES;
    }
    pl_graph_free(graph);
    return best;
}

/* The call that returns to code. Where two instructions do not show its target, the graph may. */
static bool find_call(const struct mapped_code *code, struct made_call *call)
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

GHashTable *pl_call_cache_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, g_free);
}

/* The result lasts until the next call. */
static struct known_call *known_call(const struct lost_frame *frame, uint64_t pointer)
{
    GHashTable *cache = frame->cache;
    uint64_t callee = frame->bias + frame->site->address;
    struct function function;
    struct mapped_code code;
    struct made_call call;

    if (pl_function_at(frame->site->image, frame->site->address - frame->site->is_return_address,
                       &function))
        callee = frame->bias + function.entry;
    void *key = GSIZE_TO_POINTER(pointer * 31 + callee);
    struct known_call *known = g_hash_table_lookup(cache, key);
    if (known && known->version == frame->space->version && known->callee == callee)
        return known;
    if (g_hash_table_size(cache) > MAX_CACHED)
        g_hash_table_remove_all(cache);
    known = g_new(struct known_call, 1);
    *known = (struct known_call){.version = frame->space->version, .callee = callee};
    g_hash_table_insert(cache, key, known);
    if (!pl_locate_code(frame, pointer, &code))
        known->leads = LEADS_PERHAPS;
    else if (find_call(&code, &call))
        known->leads = transfer_leads(frame, code, call.target, call.slot, 0);
    return known;
}

enum leads pl_call_leads(const struct lost_frame *frame, uint64_t return_address)
{
    return known_call(frame, return_address)->leads;
}

static struct inner_call find_inner_call(const struct lost_frame *frame,
                                         const struct mapped_code *function, bool is_relay);

/* The return address of a relay's call of the callee, or 0 if that call is to no relay. */
static uint64_t relayed_call(const struct lost_frame *frame, struct mapped_code code,
                             const struct flow_instruction *call)
{
    const struct pl_arch *arch = code.image->arch;
    uint64_t inner = arch->link && follow_transfer(frame, call->target, call->slot, &code)
                         ? find_inner_call(frame, &code, true).of_callee
                         : 0;
    struct frame_tracker state;
    struct rule rule;

    return inner &&
                   pl_state_from(code.image, pl_code_address(arch, code.pointer),
                                 code.pointer & arch->mode_mask,
                                 pl_code_address(arch, inner - code.bias) - 1, true, &state) &&
                   pl_rule_without_return(&state, &rule) && rule.frame.base == arch->sp &&
                   !rule.frame.offset
               ? inner
               : 0;
}

static struct inner_call find_inner_call(const struct lost_frame *frame,
                                         const struct mapped_code *function, bool is_relay)
{
    struct flow_graph *graph = graph_at(function, 0);
    uint32_t count = graph ? graph->instruction_count : 0;
    struct inner_call found = {0};

    for (uint32_t i = 0; i < count && (!is_relay || count <= MAX_RELAY_INSTRUCTIONS); i++) {
        const struct flow_instruction *at = &graph->instructions[i];
        const struct pl_op *transfer = flow_transfer(at);
        uint64_t after = (function->bias + at->address + at->size) | at->mode, inner = after;

        enum block_exit exit = graph->blocks[at->block].exit;

        found.has_other_ways |= exit == EXIT_TAIL_CALL || exit == EXIT_UNRESOLVED;
        if (!transfer || transfer->kind != PL_OP_CALL)
            continue;

        enum leads leads = transfer_leads(frame, *function, at->target, at->slot, 0);
        found.has_other_ways |= leads == LEADS_PERHAPS;
        if (leads != LEADS_YES)
            inner = is_relay ? 0 : relayed_call(frame, *function, at);
        if (!inner)
            continue;
        found.of_callee = !found.of_function || inner == found.of_callee ? inner : 0;
        found.of_function = after;
    }
    pl_graph_free(graph);
    return found;
}

static struct inner_call inner_call(const struct lost_frame *frame, uint64_t pointer)
{
    struct known_call *known = known_call(frame, pointer);
    struct mapped_code code;
    struct made_call call;

    if (!known->has_inner && pl_locate_code(frame, pointer, &code) && find_call(&code, &call) &&
        follow_transfer(frame, call.target, call.slot, &code))
        known->inner = find_inner_call(frame, &code, false);
    known->has_inner = true;
    return known->inner;
}

uint64_t pl_return_address_below(const struct lost_frame *frame, uint64_t outer)
{
    struct inner_call inner = inner_call(frame, outer);
    return !inner.has_other_ways && inner.of_callee == inner.of_function ? inner.of_callee : 0;
}

uint64_t pl_stack_word(const struct lost_frame *frame, uint64_t address)
{
    uint64_t word;

    return stack_read(frame->stack, address, frame->stack->arch->word_size, &word) == RULE_OK
               ? word & ~frame->signature_mask
               : 0;
}

/* Whether the function that inner returns to keeps its own return address at slot. */
static bool saves_return_address_at(const struct lost_frame *frame, uint64_t inner, uint64_t slot)
{
    const struct pl_arch *arch = frame->stack->arch;
    struct mapped_code code;

    if (!pl_locate_code(frame, inner, &code))
        return false;

    struct site *site = pl_site(code.image, code.pointer, true, false);
    const struct rule *rule = site->table;
    if (!rule || rule->frame.base != arch->sp)
        rule = pl_site_derived(site) ?: rule;

    const struct recipe *pc = rule && !rule->is_outermost ? rule_recipe(rule, arch->pc) : NULL;
    if (!pc || pc->kind != RECIPE_LOAD || rule->frame.kind != RECIPE_SUM)
        return false;

    pl_reg base = pc->base ?: rule->frame.base;
    int64_t offset = pc->offset + (pc->base ? 0 : (int64_t)rule->frame.offset);
    return frame->caller->known & register_bit(base) &&
           frame->caller->values[base] + offset == slot;
}

/* A word counts if the function that its call goes to calls the callee once, and would have saved
 * the word just there. */
uint64_t pl_infer_return_address(const struct lost_frame *frame)
{
    uint64_t found = 0;
    unsigned candidates = 0;
    struct mapped_code code;

    for (uint64_t at = frame->caller_sp;
         at - frame->caller_sp < MAX_SCANNED_BYTES && candidates < MAX_CANDIDATES;
         at += frame->stack->arch->word_size) {
        uint64_t word = pl_stack_word(frame, at);
        struct made_call call;

        if (word && word == frame->landing_pad)
            word = frame->overwritten;
        if (!word || !pl_locate_code(frame, word, &code) ||
            !pl_call_before(code.image, code.pointer, &call))
            continue;
        candidates++;

        struct inner_call inner = inner_call(frame, word);
        if (!inner.of_function || (found && inner.of_callee == found) ||
            !saves_return_address_at(frame, inner.of_function, at))
            continue;
        if (found || !inner.of_callee)
            return 0;
        found = inner.of_callee;
    }
    return found;
}

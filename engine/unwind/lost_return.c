#include "engine/unwind/lost_return.h"

#include "engine/flow/calls.h"
#include "engine/flow/stubs.h"
#include "engine/image/relocations.h"
#include "engine/unwind/from_entry.h"

enum {
    MAX_TAIL_CALLS = 3,
    MAX_CANDIDATES = 12,
    MAX_CACHED = 1 << 16,
    MAX_NAMELESS_SIZE = 48,
};

/* What is known of the call before one return address. */
struct known_call {
    uint64_t version, callee;
    enum leads leads;
    bool has_inner;
    uint64_t inner; /* the return address of the callee's one call of the callee, or 0 */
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

bool pl_find_export(const struct lost_frame *frame, const char *name, struct mapped_code *code)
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
    return word.kind == WORD_SYMBOL && word.symbol && pl_find_export(frame, word.symbol, code);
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
        best = MAX(best, leads);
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

uint64_t pl_only_call(const struct lost_frame *frame, const struct mapped_code *function)
{
    struct flow_graph *graph = graph_at(function, 0);
    uint64_t inner = 0;
    unsigned count = 0;

    for (uint32_t i = 0; graph && i < graph->instruction_count; i++) {
        const struct flow_instruction *at = &graph->instructions[i];
        const struct pl_op *transfer = flow_transfer(at);

        if (transfer && transfer->kind == PL_OP_CALL &&
            transfer_leads(frame, *function, at->target, at->slot, 0) == LEADS_YES) {
            inner = (function->bias + at->address + at->size) | at->mode;
            count++;
        }
    }
    pl_graph_free(graph);
    return count == 1 ? inner : 0;
}

static uint64_t inner_call(const struct lost_frame *frame, uint64_t pointer)
{
    struct known_call *known = known_call(frame, pointer);
    struct mapped_code code;
    struct made_call call;

    if (!known->has_inner && pl_locate_code(frame, pointer, &code) && find_call(&code, &call) &&
        follow_transfer(frame, call.target, call.slot, &code))
        known->inner = pl_only_call(frame, &code);
    known->has_inner = true;
    return known->inner;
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

        if (!word || !pl_locate_code(frame, word, &code) ||
            !pl_call_before(code.image, code.pointer, &call))
            continue;
        candidates++;

        uint64_t inner = inner_call(frame, word);
        if (!inner || inner == found || !saves_return_address_at(frame, inner, at))
            continue;
        if (found)
            return 0;
        found = inner;
    }
    return found;
}

uint64_t pl_find_return_slot(const struct lost_frame *frame)
{
    uint64_t found = 0;
    struct mapped_code code;

    for (uint64_t at = frame->sp; at - frame->sp < MAX_SCANNED_BYTES;
         at += frame->stack->arch->word_size) {
        uint64_t word = pl_stack_word(frame, at);

        if (!word || !pl_locate_code(frame, word, &code) || pl_call_leads(frame, word) != LEADS_YES)
            continue;
        if (found)
            return 0;
        found = at;
    }
    return found;
}

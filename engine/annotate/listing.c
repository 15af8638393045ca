/* A function's graph, in the order in which it is read and with names for what it refers to. */
#include "engine/flow/graph.h"
#include "engine/flow/stubs.h"
#include "engine/image/relocations.h"
#include "engine/plumbline.h"

#include <inttypes.h>

struct stored_listing {
    struct pl_listing public;
    struct flow_graph *graph;
    struct pl_listed_instruction *instructions;
    struct pl_listed_block *blocks;
    struct pl_listed_edge *edges;
    /* Cold parts that lie before the entry are rotated to the end. */
    uint32_t first_instruction, first_block;
};

static uint32_t rotated(uint32_t index, uint32_t first, uint32_t count)
{
    return (index + count - first) % count;
}

static uint32_t block_number(const struct stored_listing *self, uint32_t block)
{
    return rotated(block, self->first_block, self->graph->block_count);
}

static uint32_t instruction_number(const struct stored_listing *self, uint32_t instruction)
{
    return rotated(instruction, self->first_instruction, self->graph->instruction_count);
}

static struct pl_reference code_reference(struct pl_image *image, uint64_t address)
{
    const struct symbol *symbol = pl_image_code_symbol(image, address);
    uint64_t offset = symbol ? address - symbol->address : 0;

    return (struct pl_reference){symbol ? symbol->name : NULL,
                                 symbol && offset == symbol->local_entry ? 0 : offset, false};
}

static bool touches_memory(const struct flow_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].kind <= PL_OP_STORE)
            return true;
    return false;
}

/* An address that is only built, and starts no symbol, may be the upper half of another. */
static struct pl_reference data_reference(struct pl_image *image, uint64_t address, bool is_touched)
{
    const struct symbol *symbol = pl_symbol_at(pl_image_symbols(image)->data, address);

    if (symbol && symbol->has_size && (is_touched || address == symbol->address))
        return (struct pl_reference){symbol->name, address - symbol->address, false};

    struct word word = is_touched ? pl_image_word(image, address) : (struct word){0};
    if (word.symbol && word.is_constant)
        return (struct pl_reference){word.symbol, 0, true};

    uint64_t code = pl_code_address(image->arch, address);
    symbol = pl_symbol_at(pl_image_symbols(image)->code, code);
    return (struct pl_reference){symbol && symbol->address == code ? symbol->name : NULL, 0, false};
}

static struct pl_listed_instruction list_instruction(const struct stored_listing *self,
                                                     struct pl_image *image,
                                                     const struct flow_instruction *instruction)
{
    const struct function *function = &self->graph->function;
    const struct pl_op *transfer = flow_transfer(instruction);
    struct pl_listed_instruction listed = {
        .address = instruction->address,
        .text = instruction->text,
        .size = instruction->size,
        .block = block_number(self, instruction->block),
        .jump_sources = instruction->jump_sources,
        .table_sources = instruction->table_sources,
        .target = pl_code_address(image->arch, instruction->target),
        .is_call = transfer && transfer->kind == PL_OP_CALL,
    };

    if (listed.address < function->body.start || listed.address >= function->body.end)
        listed.part = code_reference(image, listed.address).symbol;
    if (listed.target && (listed.is_call || !pl_function_holds(function, listed.target)))
        listed.reference = code_reference(image, listed.target);
    else if (instruction->slot && !listed.target)
        listed.reference = data_reference(image, instruction->slot, true);
    else if (instruction->referent && instruction->referent != listed.address)
        listed.reference =
            data_reference(image, instruction->referent, touches_memory(instruction));
    return listed;
}

static void list_blocks(struct stored_listing *self)
{
    static const char *const exits[] = {
        [EXIT_RETURN] = "return",
        [EXIT_TAIL_CALL] = "tail-call",
        [EXIT_NORETURN_CALL] = "noreturn-call",
        [EXIT_TRAP] = "trap",
        [EXIT_UNRESOLVED] = "unresolved",
        [EXIT_RUNS_OFF] = "runs-off",
    };
    static const char *const kinds[] = {
        [EDGE_FALL_THROUGH] = "fall-through",
        [EDGE_BRANCH] = "branch",
        [EDGE_TABLE] = "table",
        [EDGE_LANDING_PAD] = "landing-pad",
    };
    const struct flow_graph *graph = self->graph;
    size_t edge_count = 0;

    for (uint32_t i = 0; i < graph->block_count; i++)
        edge_count += graph->blocks[i].successor_count;

    struct pl_listed_edge *edge = self->edges = g_new(struct pl_listed_edge, edge_count + 1);
    self->blocks = g_new(struct pl_listed_block, graph->block_count);
    for (uint32_t i = 0; i < graph->block_count; i++) {
        const struct flow_block *block = &graph->blocks[i];
        struct pl_listed_block *listed = &self->blocks[block_number(self, i)];

        *listed = (struct pl_listed_block){.first = instruction_number(self, block->first),
                                           .count = block->count,
                                           .successor_count = block->successor_count,
                                           .successors = edge,
                                           .exit = exits[block->exit],
                                           .reachable = block->reachable};
        for (unsigned j = 0; j < block->successor_count; j++)
            *edge++ = (struct pl_listed_edge){block_number(self, block->successors[j].to),
                                              kinds[block->successors[j].kind]};
        for (unsigned j = 0; j < block->predecessor_count; j++)
            listed->is_landing_pad |= block->predecessors[j].kind == EDGE_LANDING_PAD;
    }
}

static struct flow_graph *graph_at(struct pl_image *image, uint64_t address, struct pl_error *error)
{
    struct function function;

    if (!image->arch || !pl_function_at(image, address, &function)) {
        pl_fail(error, "%s: no function that can be decoded is at 0x%" PRIx64, image->path,
                address);
        return NULL;
    }

    struct flow_graph *graph = pl_graph_new(image, &function, GRAPH_ANNOTATED);
    struct cursor code = pl_image_code(image, function.entry);
    if (graph)
        return graph;
    if (cursor_left(&code) && !pl_image_is_data(image, function.entry))
        pl_fail(error, "%s: the function at 0x%" PRIx64 " has more than %d instructions",
                image->path, function.entry, MAX_GRAPH_INSTRUCTIONS);
    else
        pl_fail(error, "%s: the file holds no code for the function at 0x%" PRIx64, image->path,
                function.entry);
    return NULL;
}

struct pl_listing *pl_listing_new(struct pl_image *image, uint64_t address, struct pl_error *error)
{
    struct flow_graph *graph = graph_at(image, address, error);

    if (!graph)
        return NULL;

    struct stored_listing *self = g_new0(struct stored_listing, 1);
    self->graph = graph;
    self->first_block = graph->entry_block;
    self->first_instruction = graph->blocks[graph->entry_block].first;
    self->instructions = g_new(struct pl_listed_instruction, graph->instruction_count);
    for (uint32_t i = 0; i < graph->instruction_count; i++)
        self->instructions[instruction_number(self, i)] =
            list_instruction(self, image, &graph->instructions[i]);
    list_blocks(self);
    self->public = (struct pl_listing){graph->instruction_count, graph->block_count,
                                       self->instructions, self->blocks};
    return &self->public;
}

void pl_listing_free(struct pl_listing *listing)
{
    struct stored_listing *self = (struct stored_listing *)listing;

    if (!self)
        return;
    pl_graph_free(self->graph);
    g_free(self->instructions);
    g_free(self->blocks);
    g_free(self->edges);
    g_free(self);
}

const struct pl_listed_instruction *pl_listing_find(const struct pl_listing *listing,
                                                    uint64_t address)
{
    const struct stored_listing *self = (const struct stored_listing *)listing;
    const struct flow_instruction *found = pl_graph_instruction_at(self->graph, address);

    return found ? &self->instructions[instruction_number(self, found - self->graph->instructions)]
                 : NULL;
}

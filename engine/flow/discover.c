/* Finds a function's instructions, and keeps its literal pools and inline tables out. */
#include "engine/flow/builder.h"
#include "engine/flow/calls.h"
#include "engine/flow/code.h"

enum {
    STORAGE_BLOCK = 16 << 10,
};

static void *allocate(struct arena *arena, size_t size)
{
    size_t padded = (size + 7) & ~(size_t)7;

    if (!arena->spare || padded > arena->spare_size) {
        arena->spare = g_malloc(arena->spare_size = STORAGE_BLOCK);
        g_ptr_array_add(arena->blocks, arena->spare);
    }
    arena->spare += padded;
    arena->spare_size -= padded;
    return arena->spare - padded;
}

static void *keep(struct builder *builder, const void *bytes, size_t size)
{
    return memcpy(allocate(&builder->kept, size), bytes, size);
}

/* The place for the node at an address. Without may_add, NULL if none is near. */
static struct node **node_place(struct builder *builder, uint64_t address, bool may_add)
{
    uint64_t number = address / NODE_PAGE_SIZE;
    struct node_page *page = builder->last_page;

    if (!page || page->number != number)
        page = g_hash_table_lookup(builder->pages, GSIZE_TO_POINTER(number));
    if (!page && !may_add)
        return NULL;
    if (!page) {
        page = memset(allocate(&builder->scratch, sizeof(*page)), 0, sizeof(*page));
        page->number = number;
        g_hash_table_insert(builder->pages, GSIZE_TO_POINTER(number), page);
    }
    builder->last_page = page;
    return &page->nodes[address % NODE_PAGE_SIZE];
}

static struct node *any_node_at(struct builder *builder, uint64_t address)
{
    struct node **place = node_place(builder, address, false);
    return place ? *place : NULL;
}

struct node *flow_node_at(struct builder *builder, uint64_t address)
{
    struct node *node = any_node_at(builder, address);
    return node && node->is_live ? node : NULL;
}

static bool is_data(const struct builder *builder, uint64_t address)
{
    return (builder->has_data && g_hash_table_contains(builder->data, GSIZE_TO_POINTER(address))) ||
           (builder->has_runs && pl_image_is_data(builder->image, address));
}

/* A fall past a call that was not known never to return may have taken the bytes for code. */
void flow_mark_data(struct builder *builder, uint64_t address, uint64_t size)
{
    for (uint64_t at = address; at - address < size && pl_function_holds(builder->function, at);
         at++) {
        struct node *node = flow_node_at(builder, at);
        if (at == builder->function->entry)
            return;
        if (node)
            node->is_live = false;
        g_hash_table_add(builder->data, GSIZE_TO_POINTER(at));
        builder->has_data = true;
    }
}

static uint64_t bytes_to_range_end(const struct function *function, uint64_t address)
{
    uint64_t end = pl_function_range_end(function, address);

    return end ? end - address : 0;
}

/* The node at address, of at most limit bytes, decoded if need be; NULL where there is no code. */
static struct node *look_at(struct builder *builder, uint64_t address, pl_context context,
                            uint64_t limit)
{
    struct node *node = any_node_at(builder, address);
    struct pl_instruction decoded;

    if (is_data(builder, address))
        return NULL;
    if (node && node->instruction.size <= limit)
        return node;

    struct cursor code = pl_image_code(builder->image, address);
    limit = MIN(limit, MIN(cursor_left(&code), bytes_to_range_end(builder->function, address)));
    builder->is_too_large |= builder->node_count >= MAX_GRAPH_INSTRUCTIONS;
    if (!limit || builder->is_too_large)
        return NULL;
    (builder->needs_texts ? pl_decode : pl_lift)(pl_image_decoder(builder->image), code.at, limit,
                                                 address, context, &decoded);
    pl_expose_jump(builder->image, &decoded);
    node = *node_place(builder, address, true) = allocate(&builder->scratch, sizeof(*node));
    *node = (struct node){.instruction = flow_view(&decoded), .next_context = decoded.next_context};
    node->instruction.mode = context & builder->arch->mode_mask;
    node->instruction.ops = keep(builder, decoded.ops, decoded.op_count * sizeof(struct pl_op));
    node->instruction.text =
        builder->needs_texts ? keep(builder, decoded.text, strlen(decoded.text) + 1) : "";
    builder->node_count++;
    return node;
}

void flow_classify(struct builder *builder, struct node *node)
{
    const struct flow_instruction *instruction = &node->instruction;
    uint64_t target = instruction->target;

    if (flow_transfer(instruction)->kind == PL_OP_BRANCH) {
        bool stays = pl_function_holds(builder->function, pl_code_address(builder->arch, target));
        node->exit = stays ? EXIT_NONE : EXIT_TAIL_CALL;
        if (stays)
            g_array_append_val(builder->pending, target);
    } else if ((instruction->slot && pl_slot_never_returns(builder->image, instruction->slot)) ||
               (target && pl_never_returns(builder->image, target))) {
        node->exit = EXIT_NORETURN_CALL;
    } else {
        node->exit = EXIT_NONE;
    }
}

static void mark_literals(struct builder *builder, const struct flow_instruction *instruction)
{
    for (unsigned i = 0; i < instruction->op_count; i++) {
        const struct pl_op *op = &instruction->ops[i];
        /* Where instructions have any length, compilers keep no data among them. */
        if (op->kind == PL_OP_LOAD && op->memory.pc_relative && !op->memory.base &&
            !op->memory.index && builder->arch->instruction_alignment > 1)
            flow_mark_data(builder, op->memory.displacement, op->memory.size);
    }
}

/* The middle of a branch is no instruction, and gcc goes there to trap on IBM Z. */
static bool branches_into_itself(const struct builder *builder,
                                 const struct flow_instruction *instruction)
{
    const struct pl_op *transfer = flow_transfer(instruction);
    uint64_t target = pl_code_address(builder->arch, transfer->a.value);

    return transfer->kind == PL_OP_BRANCH && builder->arch->instruction_alignment > 1 &&
           target > instruction->address && target - instruction->address < instruction->size;
}

static void add(struct builder *builder, struct node *node)
{
    struct flow_instruction *instruction = &node->instruction;
    const struct pl_op *transfer = flow_transfer(instruction);

    node->is_live = true;
    g_ptr_array_add(builder->live, node);
    mark_literals(builder, instruction);
    if (!transfer || transfer->kind == PL_OP_SYSCALL)
        return;
    if (transfer->kind > PL_OP_CALL) {
        node->exit = transfer->kind == PL_OP_RETURN ? EXIT_RETURN : EXIT_TRAP;
    } else if (flow_is_indirect(transfer)) {
        builder->needs_values = true;
        node->exit = transfer->kind == PL_OP_BRANCH ? EXIT_UNRESOLVED : EXIT_NONE;
    } else if (branches_into_itself(builder, instruction)) {
        node->exit = EXIT_TRAP;
    } else {
        instruction->target = transfer->a.value;
        flow_classify(builder, node);
    }
    if (transfer->kind != PL_OP_CALL)
        return;

    uint64_t pad = pl_landing_pad(builder->image, instruction->address + instruction->size - 1);
    if (pad && pl_function_holds(builder->function, pad)) {
        instruction->landing_pad = pad;
        pad |= instruction->mode;
        g_array_append_val(builder->pending, pad);
    }
}

void flow_discover(struct builder *builder)
{
    for (unsigned i = 0; i < builder->pending->len; i++) {
        uint64_t pointer = g_array_index(builder->pending, uint64_t, i);
        uint64_t address = pl_code_address(builder->arch, pointer);
        pl_context context = pointer & builder->arch->mode_mask;
        struct node *node;

        while ((node = look_at(builder, address, context, UINT64_MAX)) && !node->is_live) {
            add(builder, node);
            if (!flow_falls_through(node))
                break;
            address += node->instruction.size;
            context = node->next_context;
        }
    }
    g_array_set_size(builder->pending, 0);
}

/* What lies between instructions must not swallow the start of the next. */
static struct node *look_in_gap(struct builder *builder, uint64_t address, pl_context context)
{
    struct node *node = look_at(builder, address, context, UINT64_MAX);

    for (unsigned i = 1; node && i < node->instruction.size; i++)
        if (flow_node_at(builder, address + i) || is_data(builder, address + i))
            return look_at(builder, address, context, i);
    return node;
}

static bool sweep_range(struct builder *builder, struct code_range range, bool stop_at_table)
{
    struct cursor code = pl_image_code(builder->image, range.start);
    uint64_t end = range.start + MIN(range.end - range.start, cursor_left(&code));
    bool has_runs = builder->arch->mode_mask && builder->has_runs;
    pl_context context = builder->function->mode;

    for (uint64_t address = range.start; address < end && !builder->is_too_large;) {
        struct node *node = flow_node_at(builder, address);

        if (!node) {
            uint8_t mode = context & builder->arch->mode_mask;
            if (has_runs && pl_image_mode_at(builder->image, address) != mode)
                context = mode ^ builder->arch->mode_mask;
            node = look_in_gap(builder, address, context);
        }
        if (!node) {
            address++;
            continue;
        }
        if (!node->is_live) {
            add(builder, node);
            if (stop_at_table && node->exit == EXIT_UNRESOLVED)
                return true;
        }
        address += node->instruction.size;
        context = node->next_context;
    }
    return false;
}

bool flow_sweep(struct builder *builder, bool stop_at_table)
{
    bool stopped = false;

    for (unsigned i = 0; i < function_range_count(builder->function) && !stopped; i++)
        stopped = sweep_range(builder, function_range(builder->function, i), stop_at_table);
    /* What unreachable code branches to is not trusted to start an instruction. */
    g_array_set_size(builder->pending, 0);
    return stopped;
}

/* Where instructions have any length, the only way to know is to decode them all in order. */
static void find_boundaries(struct builder *builder)
{
    enum {
        MAX_RANGE = 256 << 10
    };

    builder->has_boundaries = true;
    for (unsigned i = 0; i < function_range_count(builder->function); i++) {
        struct code_range range = function_range(builder->function, i);
        const struct node *node;

        for (uint64_t at = range.start; at < range.end && at - range.start < MAX_RANGE &&
                                        (node = look_at(builder, at, 0, UINT64_MAX));)
            at += node->instruction.size;
    }
}

bool flow_may_start_at(struct builder *builder, uint64_t address)
{
    unsigned alignment = builder->arch->instruction_alignment;

    if (!pl_function_holds(builder->function, address) || address % alignment ||
        is_data(builder, address))
        return false;
    if (alignment == 1 && !builder->has_boundaries)
        find_boundaries(builder);
    if (any_node_at(builder, address))
        return true;
    for (unsigned back = alignment; back < PL_MAX_INSTRUCTION_SIZE; back += alignment) {
        const struct node *node = any_node_at(builder, address - back);
        if (node && node->instruction.size > back && (node->is_live || alignment == 1))
            return false;
    }
    return true;
}

#include "harness/recorder/plugin/parking.h"

enum {
    /* Nothing tells us that a fiber has ended, so a stack stays until its memory is used again.
     * Past this many, samples on the forgotten ones have no truth. */
    MAX_PARKED = 1 << 17,
    MAX_DISPLACED = 512,
};

static GTree *parked;       /* by left_sp */
static GHashTable *waiting; /* from a return address to a queue, linked through stack->waiting */
static GQueue displaced;

static int by_address(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

__attribute__((constructor)) static void parking_start(void)
{
    parked = g_tree_new(by_address);
    waiting = g_hash_table_new(NULL, NULL);
}

static GQueue *queue_at(uint64_t address)
{
    return g_hash_table_lookup(waiting, GSIZE_TO_POINTER(address));
}

const GQueue *parking_waiting_at(uint64_t address)
{
    return queue_at(address);
}

const GQueue *parking_displaced(void)
{
    return &displaced;
}

void parking_remove(struct stack *stack)
{
    if (stack->displaced.data)
        g_queue_unlink(&displaced, &stack->displaced);
    else
        g_tree_remove(parked, GSIZE_TO_POINTER(stack->left_sp));
    if (stack->waiting.data)
        g_queue_unlink(queue_at(stack->top->address), &stack->waiting);
    stack->waiting.data = stack->displaced.data = NULL;
    stack->turn++;
}

static void forget(struct stack *stack)
{
    parking_remove(stack);
    g_clear_pointer(&stack->outer, stack_unref);
    stack_unref(stack);
}

static void displace(struct stack *stack)
{
    if (!stack_may_move(stack) || !stack->waiting.data) {
        forget(stack);
        return;
    }
    g_tree_remove(parked, GSIZE_TO_POINTER(stack->left_sp));
    stack->displaced.data = stack;
    g_queue_push_tail_link(&displaced, &stack->displaced);
    if (displaced.length > MAX_DISPLACED)
        forget(displaced.head->data);
}

void parking_forget(struct range range)
{
    GTreeNode *node;

    while ((node = g_tree_lower_bound(parked, GSIZE_TO_POINTER(range.start))) &&
           (uintptr_t)g_tree_node_key(node) < range.end)
        forget(g_tree_node_value(node));
}

static GTreeNode *last_at_or_below(uint64_t sp)
{
    GTreeNode *above = g_tree_upper_bound(parked, GSIZE_TO_POINTER(sp));

    return above ? g_tree_node_previous(above) : g_tree_node_last(parked);
}

unsigned parking_around(uint64_t sp, struct stack *found[MAX_NESTED_STACKS])
{
    GTreeNode *node = last_at_or_below(sp);
    unsigned count = 0;

    for (unsigned i = 0; node && i < MAX_NESTED_STACKS; i++, node = g_tree_node_previous(node)) {
        struct stack *stack = g_tree_node_value(node);
        if (sp <= stack->frames->sp)
            found[count++] = stack;
    }
    return count;
}

/* Whether one stack could be a local array of one of the other's functions. */
static bool is_nested(const struct stack *inner, const struct stack *outer)
{
    const struct shadow_frame *below = stack_call_below(outer, inner->left_sp - 1);
    uint64_t start = stack_sp_at(outer, below);

    return start < inner->left_sp && inner->base <= below[-1].sp &&
           inner->base - start >= SMALLEST_STACK;
}

static void displace_overlapping(const struct stack *stack)
{
    struct stack *overlapping[4 * MAX_NESTED_STACKS];
    GTreeNode *node = last_at_or_below(stack->base);
    unsigned count = 0;

    for (size_t i = 0; node && i < G_N_ELEMENTS(overlapping); i++) {
        struct stack *other = g_tree_node_value(node);
        if (other->base >= stack->left_sp && other->left_sp < stack->base &&
            !is_nested(other, stack) && !is_nested(stack, other))
            overlapping[count++] = other;
        if (other->base < stack->left_sp && i >= MAX_NESTED_STACKS)
            break;
        node = g_tree_node_previous(node);
    }
    while (count)
        displace(overlapping[--count]);
}

void parking_add(struct stack *stack)
{
    displace_overlapping(stack);
    parking_forget((struct range){stack->left_sp, stack->left_sp + 1});
    if (g_tree_nnodes(parked) == MAX_PARKED)
        forget(g_tree_node_value(g_tree_node_first(parked)));
    g_tree_insert(parked, GSIZE_TO_POINTER(stack->left_sp), stack);
    if (!stack_depth(stack) || stack->top->kind == FRAME_INTERRUPTED ||
        stack->top->kind == FRAME_PLANTED)
        return;
    if (!queue_at(stack->top->address))
        g_hash_table_insert(waiting, GSIZE_TO_POINTER(stack->top->address), g_queue_new());
    stack->waiting.data = stack;
    g_queue_push_head_link(queue_at(stack->top->address), &stack->waiting);
}

#include "harness/views/report/profile.h"

#include "harness/views/types/access.h"

enum {
    NODES_IN_A_BLOCK = 1024
};

struct profile {
    const struct profile_options *options;
    GArray *trees;               /* by the event's index; without a root until it has a sample */
    GHashTable *cells[MAX_KEYS]; /* by their text */
    const struct table_cell *last_cells[MAX_KEYS]; /* samples come in runs, which spares look-ups */
    GHashTable *labels;
    GPtrArray *blocks; /* hold the nodes, each after its parent */
    size_t node_count;
    /* The nodes but for each one's latest child, by parent and label, in a table with open
     * addressing. */
    struct profile_node **slots;
    size_t slot_count, used_slots;
    GStringChunk *names;
    struct frame_cache chains;       /* labels, innermost first, ending with NULL */
    struct frame_cache instructions; /* a label */
    struct frame_cache corrected;    /* the label of the instruction before */
    struct label *task;              /* the last, kept while no key looks at samples */
    GString *text;
    /* The labels of a sample from the inside, and the nodes of the last one from the outside. */
    const struct label *stack[MAX_REPORTED_FRAMES + 2];
    struct profile_node *path[MAX_REPORTED_FRAMES + 2];
};

static void cell_free(void *data)
{
    struct table_cell *cell = data;

    g_free(cell->text);
    g_free(cell->shown);
    json_decref(cell->fields);
    g_free(cell);
}

static const struct table_cell *cell_of(struct profile *profile, size_t index,
                                        const struct key_subject *subject)
{
    const struct key *key = profile->options->keys.items[index];

    key->append_text(g_string_truncate(profile->text, 0), subject);
    const char *text = profile->text->str;
    if (profile->last_cells[index] && strcmp(profile->last_cells[index]->text, text) == 0)
        return profile->last_cells[index];

    struct table_cell *cell = g_hash_table_lookup(profile->cells[index], text);
    if (!cell) {
        cell = g_new(struct table_cell, 1);
        *cell = (struct table_cell){
            g_strdup(text), printable(key->is_path ? base_name(text) : text), key->fields(subject)};
        g_hash_table_insert(profile->cells[index], cell->text, cell);
    }
    return profile->last_cells[index] = cell;
}

guint hash_cells(const struct table_cell *const cells[MAX_KEYS])
{
    uintptr_t hash = 0;

    for (size_t i = 0; i < MAX_KEYS; i++)
        hash += (uintptr_t)cells[i] * (2 * i + 1);
    return (guint)(hash >> 4);
}

static guint label_hash(const void *key)
{
    const struct label *label = key;
    return hash_cells(label->cells) * 31 + g_direct_hash(label->name);
}

static gboolean label_equal(const void *left, const void *right)
{
    const struct label *a = left, *b = right;
    return a->kind == b->kind && a->name == b->name &&
           memcmp(a->cells, b->cells, sizeof(a->cells)) == 0;
}

static struct label *label_of(struct profile *profile, enum label_kind kind, const char *name,
                              const struct key_subject *subject)
{
    const struct key_list *keys = &profile->options->keys;
    struct label wanted = {.kind = kind, .name = name};

    for (size_t i = 0; i < keys->count; i++) {
        enum key_scope scope = keys->items[i]->scope;
        if ((scope == KEY_OF_SAMPLE) == (kind == LABEL_TASK) &&
            (scope != KEY_OF_ACCESS || subject->access))
            wanted.cells[i] = cell_of(profile, i, subject);
    }

    if (profile->task && label_equal(profile->task, &wanted))
        return profile->task;

    struct label *label = g_hash_table_lookup(profile->labels, &wanted);
    if (!label) {
        label = g_memdup2(&wanted, sizeof(wanted));
        g_hash_table_add(profile->labels, label);
    }
    return label;
}

/* An instruction that touches several members gives its samples to each in turn. */
struct instruction_labels {
    size_t count, turn;
    struct label *items[];
};

static struct label *next_label(struct instruction_labels *labels)
{
    struct label *label = labels->items[labels->turn];

    labels->turn = labels->turn + 1 < labels->count ? labels->turn + 1 : 0;
    return label;
}

/* The sample counts for the function that holds the code, but for the innermost line. */
static void *label_instruction(void *data, const struct pl_frame *frame)
{
    struct profile *profile = data;
    const struct profile_options *options = profile->options;
    struct key_subject subject = {.frame = frame, .function = symbol_name(frame)};

    if (has_scope(&options->keys, KEY_OF_SOURCE))
        subject.location = pl_frame_place(frame, true)->locations;

    const struct pl_accesses *accesses =
        has_scope(&options->keys, KEY_OF_ACCESS) ? pl_frame_accesses(frame, false) : NULL;
    size_t count = accesses ? accesses->count : 1;
    struct instruction_labels *labels = g_malloc0(sizeof(*labels) + count * sizeof(struct label *));
    for (size_t i = 0; i < count; i++) {
        subject.access = accesses ? &accesses->items[i] : NULL;
        if (!accesses || takes_share(accesses, subject.access))
            labels->items[labels->count++] = label_of(profile, LABEL_INSTRUCTION, NULL, &subject);
    }
    return labels;
}

static void *label_corrected(void *data, const struct pl_frame *frame)
{
    struct pl_frame before = frame_before_skid(*frame);
    return label_instruction(data, &before);
}

/* Code without a name goes by that of its file, in brackets. */
static const char *frame_name(struct profile *profile, const struct key_subject *subject)
{
    GString *text = g_string_truncate(profile->text, 0);
    const char *dso = subject->frame->dso;

    if (subject->function || !dso || dso[0] == '[') {
        append_printable(text, subject->function ? subject->function : or_unknown(dso));
    } else {
        append_printable(g_string_append_c(text, '['), base_name(dso));
        g_string_append_c(text, ']');
    }
    return g_string_chunk_insert_const(profile->names, text->str);
}

static void *label_chain(void *data, const struct pl_frame *frame)
{
    struct profile *profile = data;
    const struct profile_options *options = profile->options;
    const struct pl_place *place =
        pl_frame_place(frame, !options->no_inline || has_scope(&options->keys, KEY_OF_SOURCE));
    struct label **labels = g_new0(struct label *, place->count + 1), **next = labels;

    for (size_t i = options->no_inline ? place->count - 1 : 0; i < place->count; i++) {
        const struct pl_location *location = &place->locations[i];
        const struct key_subject subject = {
            .frame = frame,
            .function = location->inlined ? location->function : symbol_name(frame),
            .inlined = location->inlined,
            .location = location,
        };
        enum label_kind kind = options->names_only ? LABEL_FRAME
                               : location->inlined ? LABEL_INLINED_FRAME
                               : frame->is_kernel  ? LABEL_KERNEL_FRAME
                                                   : LABEL_FRAME;
        *next++ = label_of(profile, kind, frame_name(profile, &subject), &subject);
    }
    return labels;
}

struct profile *profile_new(const struct profile_options *options)
{
    struct profile *profile = g_new(struct profile, 1);

    *profile = (struct profile){
        .options = options,
        .trees = g_array_new(FALSE, TRUE, sizeof(struct tree)),
        .labels = g_hash_table_new_full(label_hash, label_equal, g_free, NULL),
        .blocks = g_ptr_array_new_with_free_func(g_free),
        .names = g_string_chunk_new(4096),
        .slots = g_new0(struct profile_node *, NODES_IN_A_BLOCK),
        .slot_count = NODES_IN_A_BLOCK,
        .chains = {.work = label_chain, .data = profile, .free_result = g_free},
        .instructions = {.work = label_instruction, .data = profile, .free_result = g_free},
        .corrected = {.work = label_corrected, .data = profile, .free_result = g_free},
        .text = g_string_new(NULL),
    };
    for (size_t i = 0; i < options->keys.count; i++)
        profile->cells[i] = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, cell_free);
    return profile;
}

void profile_free(struct profile *profile)
{
    for (size_t i = 0; i < profile->options->keys.count; i++)
        g_hash_table_unref(profile->cells[i]);
    for (unsigned i = 0; i < profile->trees->len; i++) {
        struct tree *tree = &g_array_index(profile->trees, struct tree, i);
        g_free(tree->root);
        g_clear_pointer(&tree->memory, g_hash_table_unref);
    }
    g_array_unref(profile->trees);
    g_hash_table_unref(profile->labels);
    g_free(profile->slots);
    g_ptr_array_unref(profile->blocks);
    g_string_chunk_free(profile->names);
    frame_cache_clear(&profile->chains);
    frame_cache_clear(&profile->instructions);
    frame_cache_clear(&profile->corrected);
    g_string_free(profile->text, TRUE);
    g_free(profile);
}

static struct tree *tree_of(struct profile *profile, const struct pl_event *event)
{
    if (event->index >= profile->trees->len)
        g_array_set_size(profile->trees, event->index + 1);

    struct tree *tree = &g_array_index(profile->trees, struct tree, event->index);
    if (!tree->root)
        tree->root = g_new0(struct profile_node, 1);
    tree->event = event;
    tree->is_corrected = corrects_skid(profile->options->skid, event) &&
                         has_scope(&profile->options->keys, KEY_OF_ACCESS);
    return tree;
}

static void add_memory(struct tree *tree, struct profile_node *node, const struct pl_sample *sample)
{
    if (!tree->memory)
        tree->memory = g_hash_table_new_full(NULL, NULL, NULL, g_free);

    struct memory_cost *cost = g_hash_table_lookup(tree->memory, node);
    if (!cost) {
        cost = g_new0(struct memory_cost, 1);
        g_hash_table_insert(tree->memory, node, cost);
    }
    memory_add_sample(cost, sample);
}

static struct profile_node *node_at(const struct profile *profile, size_t index)
{
    return (struct profile_node *)profile->blocks->pdata[index / NODES_IN_A_BLOCK] +
           index % NODES_IN_A_BLOCK;
}

static struct profile_node *add_child(struct profile *profile, struct profile_node *parent,
                                      const struct label *label)
{
    if (profile->node_count % NODES_IN_A_BLOCK == 0)
        g_ptr_array_add(profile->blocks, g_new(struct profile_node, NODES_IN_A_BLOCK));
    struct profile_node *child = node_at(profile, profile->node_count++);
    *child = (struct profile_node){.parent = parent, .label = label, .sibling = parent->child};
    return parent->child = child;
}

static struct profile_node **slot_of(const struct profile *profile,
                                     const struct profile_node *parent, const struct label *label)
{
    uint64_t key = (uint64_t)(uintptr_t)parent * 31 + (uintptr_t)label;

    for (size_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> 32;; at++) {
        struct profile_node **slot = &profile->slots[at & (profile->slot_count - 1)];
        if (!*slot || ((*slot)->parent == parent && (*slot)->label == label))
            return slot;
    }
}

static void index_node(struct profile *profile, struct profile_node *node)
{
    struct profile_node **old = profile->slots;

    *slot_of(profile, node->parent, node->label) = node;
    if (++profile->used_slots < profile->slot_count / 2)
        return;
    profile->slot_count *= 2;
    profile->slots = g_new0(struct profile_node *, profile->slot_count);
    for (size_t i = 0; i < profile->slot_count / 2; i++)
        if (old[i])
            *slot_of(profile, old[i]->parent, old[i]->label) = old[i];
    g_free(old);
}

/* Most nodes have one child, so only its older siblings need to be in the table. */
static struct profile_node *child_of(struct profile *profile, struct profile_node *parent,
                                     const struct label *label)
{
    struct profile_node *latest = parent->child;

    if (latest && latest->label == label)
        return latest;
    struct profile_node *child =
        latest && latest->sibling ? *slot_of(profile, parent, label) : NULL;
    if (!child && latest)
        index_node(profile, latest);
    return child ? child : add_child(profile, parent, label);
}

/* 0 if its samples are reported without their stacks. */
static size_t frame_limit(const struct profile_options *options, bool has_call_graph)
{
    bool stacks = options->stacks == STACKS_ALWAYS ||
                  (options->stacks == STACKS_IF_RECORDED && has_call_graph);

    return stacks ? MIN(options->max_stack, MAX_REPORTED_FRAMES) : 0;
}

struct stream_options profile_stream_options(const struct profile_options *options)
{
    return (struct stream_options){.frames_with_graph = MAX(frame_limit(options, true), 1),
                                   .frames_without = MAX(frame_limit(options, false), 1),
                                   .show_progress = true};
}

/* Returns how many there are. */
static size_t list_labels(struct profile *profile, const struct tree *tree,
                          const struct sampled_stack *stack)
{
    size_t count = 0, last = frame_limit(profile->options, tree->event->has_call_graph);

    profile->stack[count++] = next_label(frame_cache_get(
        tree->is_corrected ? &profile->corrected : &profile->instructions, stack, 0));
    for (size_t i = 0; i < stack->count && count <= last; i++)
        for (struct label **label = frame_cache_get(&profile->chains, stack, i);
             *label && count <= last; label++)
            profile->stack[count++] = *label;
    if (!profile->task || has_scope(&profile->options->keys, KEY_OF_SAMPLE))
        profile->task =
            label_of(profile, LABEL_TASK, NULL, &(struct key_subject){.sample = stack->sample});
    profile->stack[count++] = profile->task;
    return count;
}

/* A sample's weight goes to its last node alone, and profile_trees() sums the rest. */
bool profile_add(void *data, const struct sampled_stack *stack)
{
    struct profile *profile = data;
    const struct pl_sample *sample = stack->sample;
    struct tree *tree = tree_of(profile, sample->event);
    struct profile_node *node = tree->root, **path = profile->path;

    for (size_t i = list_labels(profile, tree, stack); i-- > 0; node = *path++)
        if (!*path || (*path)->parent != node || (*path)->label != profile->stack[i])
            *path = child_of(profile, node, profile->stack[i]);
    add_weight(&node->total, (struct weight){1, sample->period});
    if (is_memory_sample(sample))
        add_memory(tree, node, sample);
    return true;
}

GArray *profile_trees(struct profile *profile)
{
    GArray *trees = g_array_new(FALSE, FALSE, sizeof(struct tree));

    for (size_t i = profile->node_count; i-- > 0;)
        add_weight(&node_at(profile, i)->parent->total, node_at(profile, i)->total);
    for (unsigned i = 0; i < profile->trees->len; i++)
        if (g_array_index(profile->trees, struct tree, i).root)
            g_array_append_val(trees, g_array_index(profile->trees, struct tree, i));
    return trees;
}

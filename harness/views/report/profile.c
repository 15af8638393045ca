#include "harness/views/report/profile.h"

enum {
    NODES_IN_A_BLOCK = 1024
};

struct profile {
    const struct profile_options *options;
    GArray *trees;               /* by the event's index; without a root until it has a sample */
    GHashTable *cells[MAX_KEYS]; /* by their text */
    const struct cell *last_cells[MAX_KEYS]; /* samples come in runs, which spares look-ups */
    GHashTable *labels;
    GHashTable *nodes; /* by parent and label */
    GPtrArray *blocks; /* hold those nodes */
    GStringChunk *names;
    struct frame_cache *chains;       /* a GPtrArray of labels, innermost first */
    struct frame_cache *instructions; /* a label */
    struct frame_cache *corrected;    /* the label of the instruction before */
    struct label *task;               /* the last, kept while no key looks at samples */
    GPtrArray *stack;
    GString *text;
};

static void cell_free(void *data)
{
    struct cell *cell = data;

    g_free(cell->text);
    g_free(cell->shown);
    json_decref(cell->fields);
    g_free(cell);
}

static const struct cell *cell_of(struct profile *profile, size_t index,
                                  const struct subject *subject)
{
    const struct key *key = profile->options->keys.items[index];

    key->append_text(g_string_truncate(profile->text, 0), subject);
    const char *text = profile->text->str;
    if (profile->last_cells[index] && strcmp(profile->last_cells[index]->text, text) == 0)
        return profile->last_cells[index];

    struct cell *cell = g_hash_table_lookup(profile->cells[index], text);
    if (!cell) {
        cell = g_new(struct cell, 1);
        *cell = (struct cell){g_strdup(text), printable(key->is_path ? base_name(text) : text),
                              key->fields(subject)};
        g_hash_table_insert(profile->cells[index], cell->text, cell);
    }
    return profile->last_cells[index] = cell;
}

guint hash_cells(const struct cell *const cells[MAX_KEYS])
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
                              const struct subject *subject)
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

/* The sample counts for the function that holds the code, but for the innermost line. */
static void *label_instruction(void *data, const struct pl_frame *frame)
{
    struct profile *profile = data;
    const struct profile_options *options = profile->options;
    struct subject subject = {.frame = frame, .function = symbol_name(frame)};

    if (has_scope(&options->keys, KEY_OF_SOURCE))
        subject.location = pl_frame_place(frame, true)->locations;
    if (has_scope(&options->keys, KEY_OF_ACCESS))
        subject.access = pl_frame_accesses(frame, false)->items;
    return label_of(profile, LABEL_INSTRUCTION, NULL, &subject);
}

static void *label_corrected(void *data, const struct pl_frame *frame)
{
    struct pl_frame before = frame_before_skid(*frame);
    return label_instruction(data, &before);
}

/* Code without a name goes by that of its file, in brackets. */
static const char *frame_name(struct profile *profile, const struct subject *subject)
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
    GPtrArray *labels = g_ptr_array_sized_new(place->count);

    for (size_t i = options->no_inline ? place->count - 1 : 0; i < place->count; i++) {
        const struct pl_location *location = &place->locations[i];
        const struct subject subject = {
            .frame = frame,
            .function = location->inlined ? location->function : symbol_name(frame),
            .inlined = location->inlined,
            .location = location,
        };
        enum label_kind kind = options->names_only ? LABEL_FRAME
                               : location->inlined ? LABEL_INLINED_FRAME
                               : frame->is_kernel  ? LABEL_KERNEL_FRAME
                                                   : LABEL_FRAME;
        g_ptr_array_add(labels, label_of(profile, kind, frame_name(profile, &subject), &subject));
    }
    return labels;
}

static guint node_hash(const void *key)
{
    const struct node *node = key;
    return (guint)(((uintptr_t)node->parent * 31 + (uintptr_t)node->label) >> 4);
}

static gboolean node_equal(const void *left, const void *right)
{
    const struct node *a = left, *b = right;
    return a->parent == b->parent && a->label == b->label;
}

struct profile *profile_new(const struct profile_options *options)
{
    struct profile *profile = g_new(struct profile, 1);

    *profile = (struct profile){
        .options = options,
        .trees = g_array_new(FALSE, TRUE, sizeof(struct tree)),
        .labels = g_hash_table_new_full(label_hash, label_equal, g_free, NULL),
        .nodes = g_hash_table_new(node_hash, node_equal),
        .blocks = g_ptr_array_new_with_free_func(g_free),
        .names = g_string_chunk_new(4096),
        .chains = frame_cache_new(label_chain, profile, (GDestroyNotify)g_ptr_array_unref),
        .instructions = frame_cache_new(label_instruction, profile, NULL),
        .corrected = frame_cache_new(label_corrected, profile, NULL),
        .stack = g_ptr_array_new(),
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
    g_hash_table_unref(profile->nodes);
    g_ptr_array_unref(profile->blocks);
    g_string_chunk_free(profile->names);
    frame_cache_free(profile->chains);
    frame_cache_free(profile->instructions);
    frame_cache_free(profile->corrected);
    g_ptr_array_unref(profile->stack);
    g_string_free(profile->text, TRUE);
    g_free(profile);
}

static struct tree *tree_of(struct profile *profile, const struct pl_event *event)
{
    if (event->index >= profile->trees->len)
        g_array_set_size(profile->trees, event->index + 1);

    struct tree *tree = &g_array_index(profile->trees, struct tree, event->index);
    if (!tree->root)
        *tree = (struct tree){.event = event, .root = g_new0(struct node, 1)};
    tree->is_corrected = corrects_skid(profile->options->skid, event) &&
                         has_scope(&profile->options->keys, KEY_OF_ACCESS);
    return tree;
}

static void add_memory(struct tree *tree, struct node *node, const struct pl_sample *sample)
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

static struct node *keep_node(struct profile *profile, struct node node)
{
    unsigned index = g_hash_table_size(profile->nodes) % NODES_IN_A_BLOCK;

    if (index == 0)
        g_ptr_array_add(profile->blocks, g_new(struct node, NODES_IN_A_BLOCK));
    struct node *kept = (struct node *)profile->blocks->pdata[profile->blocks->len - 1] + index;
    *kept = node;
    g_hash_table_add(profile->nodes, kept);
    return kept;
}

static struct node *child_of(struct profile *profile, struct node *parent,
                             const struct label *label)
{
    if (parent->child && parent->child->label == label)
        return parent->child;

    struct node wanted = {.parent = parent, .label = label, .sibling = parent->child};
    struct node *child = g_hash_table_lookup(profile->nodes, &wanted);
    if (!child)
        child = parent->child = keep_node(profile, wanted);
    return child;
}

static void push_frames(struct profile *profile, const struct pl_backtrace *backtrace,
                        unsigned limit)
{
    GPtrArray *stack = profile->stack;

    limit += stack->len;
    for (size_t i = 0; i < backtrace->count && stack->len < limit; i++) {
        const GPtrArray *labels = frame_cache_get(profile->chains, &backtrace->frames[i]);
        for (unsigned j = 0; j < labels->len && stack->len < limit; j++)
            g_ptr_array_add(stack, labels->pdata[j]);
    }
}

bool profile_add(void *data, struct pl_recording *recording, const struct pl_sample *sample)
{
    struct profile *profile = data;
    const struct profile_options *options = profile->options;
    bool stacks = options->stacks == STACKS_ALWAYS ||
                  (options->stacks == STACKS_IF_RECORDED && sample->event->has_call_graph);
    unsigned limit = stacks ? MIN(options->max_stack, MAX_REPORTED_FRAMES) : 1;
    const struct pl_backtrace *backtrace = pl_recording_backtrace(recording, limit);
    const struct weight weight = {1, sample->period};
    struct tree *tree = tree_of(profile, sample->event);
    struct node *node = tree->root;
    GPtrArray *stack = profile->stack;

    stack->len = 0;
    g_ptr_array_add(stack,
                    frame_cache_get(tree->is_corrected ? profile->corrected : profile->instructions,
                                    backtrace->frames));
    if (stacks)
        push_frames(profile, backtrace, limit);
    if (!profile->task || has_scope(&options->keys, KEY_OF_SAMPLE))
        profile->task = label_of(profile, LABEL_TASK, NULL, &(struct subject){.sample = sample});
    g_ptr_array_add(stack, profile->task);

    add_weight(&node->total, weight);
    for (unsigned i = stack->len; i-- > 0;) {
        node = child_of(profile, node, stack->pdata[i]);
        add_weight(&node->total, weight);
    }
    if (is_memory_sample(sample))
        add_memory(tree, node, sample);
    return true;
}

GArray *profile_trees(const struct profile *profile)
{
    GArray *trees = g_array_new(FALSE, FALSE, sizeof(struct tree));

    for (unsigned i = 0; i < profile->trees->len; i++)
        if (g_array_index(profile->trees, struct tree, i).root)
            g_array_append_val(trees, g_array_index(profile->trees, struct tree, i));
    return trees;
}

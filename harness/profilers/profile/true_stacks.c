#include "harness/profilers/profile/true_stacks.h"

#include "harness/profilers/spelling.h"
#include "harness/support/text.h"
#include "harness/truth/true_names.h"

enum {
    /* Names that are like no true one are tried on every function, until so many were tried. */
    MAX_BLIND_TRIES = 200000,
    TRIED = 1 << 0,
    IS_REAL = 1 << 1,
    IS_INLINED = 1 << 2,
};

/* The places that have the same names. */
struct naming {
    struct true_place place;
    unsigned inlined_count;
    GHashTable *tried; /* bits, by a profile's name */
    GArray *samples;   /* those whose instruction is at such a place */
};

struct stack_spot {
    struct true_frame frame;
    struct true_place place;
    bool is_trampoline;
    struct naming *naming; /* NULL where any name will do */
};

struct true_stacks {
    const struct peer_profile *profile;
    const struct pl_arch *arch;
    struct true_maps *maps;
    struct true_names *names;
    GArray *samples;
    GHashTable *spots;
    GHashTable *namings;    /* by a text that lists the names */
    GHashTable *by_word;    /* arrays of namings, by name_word() of each of their names */
    GHashTable *by_address; /* arrays of samples, by their pc, both as run and as linked */
    GArray *nameless;       /* samples in code that has no symbol */
    GHashTable *biases;     /* by path: where each file was last loaded */
    unsigned tries;
};

static guint hash_spot(const void *spot)
{
    return g_int64_hash(&((const struct stack_spot *)spot)->frame.address);
}

static gboolean are_same_spots(const void *left, const void *right)
{
    const struct stack_spot *a = left, *b = right;

    return a->frame.address == b->frame.address && a->place.path == b->place.path &&
           a->frame.is_return_address == b->frame.is_return_address &&
           a->frame.is_optional == b->frame.is_optional && a->is_trampoline == b->is_trampoline;
}

static GArray *new_indexes(void)
{
    return g_array_new(FALSE, FALSE, sizeof(unsigned));
}

/* The part of a name that nearly every spelling of it has. */
static char *name_word(const char *name)
{
    g_autofree char *usual = usual_spelling(name);
    g_autofree char *loose = loose_spelling(usual ?: "");
    const char *space = strrchr(loose, ' ');

    return g_strdup(space ? space + 1 : loose);
}

static void index_naming(struct true_stacks *stacks, struct naming *naming, const char *name)
{
    char *word = name_word(name);
    GPtrArray *namings = g_hash_table_lookup(stacks->by_word, word);

    if (namings)
        g_free(word);
    else
        g_hash_table_insert(stacks->by_word, word, namings = g_ptr_array_new());
    if (!namings->len || namings->pdata[namings->len - 1] != naming)
        g_ptr_array_add(namings, naming);
}

static struct naming *naming_of(struct true_stacks *stacks, const struct true_place *place)
{
    const struct source_place *source =
        debug_info_at(true_names_debug_info(stacks->names), place->path, place->address);
    g_autoptr(GPtrArray) names = true_place_symbols(place);
    g_autoptr(GString) key = g_string_new(NULL);

    for (const char *const *name = source ? source->names : NULL; name && *name; name++)
        g_ptr_array_add(names, (char *)*name);
    g_string_printf(key, "%p %p %u", (void *)place->file, (void *)place->function,
                    source ? source->frame_count : 0);
    for (unsigned i = 0; i < names->len; i++)
        g_string_append_printf(key, " %s", (char *)names->pdata[i]);

    struct naming *naming = g_hash_table_lookup(stacks->namings, key->str);
    if (naming)
        return naming;
    naming = g_new(struct naming, 1);
    *naming = (struct naming){*place, source && source->frame_count ? source->frame_count - 1 : 0,
                              g_hash_table_new(NULL, NULL), new_indexes()};
    g_hash_table_insert(stacks->namings, g_strdup(key->str), naming);
    for (unsigned i = 0; i < names->len; i++)
        index_naming(stacks, naming, names->pdata[i]);
    return naming;
}

static const struct stack_spot *spot_of(struct true_stacks *stacks,
                                        const struct truth_record *sample, unsigned depth)
{
    struct stack_spot key = {
        .frame = sample->frames[depth],
        .place = true_maps_find(stacks->maps, sample->pid, sample->frames[depth]),
        .is_trampoline =
            depth + 1 < sample->frame_count && !sample->frames[depth + 1].is_return_address,
    };
    struct stack_spot *spot = g_hash_table_lookup(stacks->spots, &key);

    if (spot)
        return spot;
    spot = g_memdup2(&key, sizeof(key));
    g_hash_table_add(stacks->spots, spot);
    if (!spot->place.file)
        return spot;
    if (stacks->profile->has_names && !spot->is_trampoline)
        spot->naming = naming_of(stacks, &spot->place);
    g_hash_table_insert(
        stacks->biases, (char *)spot->place.file->path,
        GSIZE_TO_POINTER(key.frame.address - key.frame.is_return_address - key.place.address));
    return spot;
}

static void index_address(struct true_stacks *stacks, uint64_t address, unsigned sample)
{
    GArray *samples = g_hash_table_lookup(stacks->by_address, GSIZE_TO_POINTER(address));

    if (!samples)
        g_hash_table_insert(stacks->by_address, GSIZE_TO_POINTER(address), samples = new_indexes());
    g_array_append_val(samples, sample);
}

static void add_sample(struct true_stacks *stacks, const struct truth_record *record)
{
    struct true_sample sample = {record->time, record->tid, record->extent, record->frame_count,
                                 g_new(const struct stack_spot *, record->frame_count)};
    unsigned index = stacks->samples->len;

    for (unsigned depth = 0; depth < sample.depth; depth++)
        sample.spots[depth] = spot_of(stacks, record, depth);
    g_array_append_val(stacks->samples, sample);

    const struct stack_spot *pc = sample.spots[0];
    index_address(stacks, pc->frame.address, index);
    if (pc->place.file && pc->place.address != pc->frame.address)
        index_address(stacks, pc->place.address, index);
    g_array_append_val(pc->naming && pc->place.function ? pc->naming->samples : stacks->nameless,
                       index);
}

static void naming_free(void *data)
{
    struct naming *naming = data;

    g_hash_table_unref(naming->tried);
    g_array_unref(naming->samples);
    g_free(naming);
}

struct true_stacks *true_stacks_read(const char *truth, const struct peer_profile *profile,
                                     struct pl_error *error)
{
    g_autoptr(TruthReader) reader = truth_open(truth, error);
    struct truth_record record;

    if (!reader)
        return NULL;
    g_autoptr(TrueStacks) stacks = g_new(struct true_stacks, 1);
    *stacks = (struct true_stacks){
        .profile = profile,
        .arch = truth_arch(reader),
        .maps = true_maps_new(),
        .names = true_names_new(),
        .samples = g_array_new(FALSE, FALSE, sizeof(struct true_sample)),
        .spots = g_hash_table_new_full(hash_spot, are_same_spots, g_free, NULL),
        .namings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, naming_free),
        .by_word = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                         (GDestroyNotify)g_ptr_array_unref),
        .by_address = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .nameless = new_indexes(),
        .biases = g_hash_table_new(g_str_hash, g_str_equal),
    };
    while (truth_next(reader, &record, error)) {
        if (record.kind == TRUTH_END)
            return g_steal_pointer(&stacks);
        true_maps_follow(stacks->maps, &record);
        if (record.kind == TRUTH_SAMPLE)
            add_sample(stacks, &record);
    }
    return NULL;
}

void true_stacks_free(struct true_stacks *stacks)
{
    for (unsigned i = 0; i < stacks->samples->len; i++)
        g_free(g_array_index(stacks->samples, struct true_sample, i).spots);
    g_array_unref(stacks->samples);
    g_hash_table_unref(stacks->spots);
    g_hash_table_unref(stacks->namings);
    g_hash_table_unref(stacks->by_word);
    g_hash_table_unref(stacks->by_address);
    g_array_unref(stacks->nameless);
    g_hash_table_unref(stacks->biases);
    true_names_free(stacks->names);
    true_maps_free(stacks->maps);
    g_free(stacks);
}

const GArray *true_samples(const struct true_stacks *stacks)
{
    return stacks->samples;
}

static unsigned try_name(struct true_stacks *stacks, struct naming *naming, const char *name)
{
    if (!naming || !name)
        return IS_REAL;

    unsigned bits = GPOINTER_TO_UINT(g_hash_table_lookup(naming->tried, name));
    if (!bits) {
        stacks->tries++;
        bits = TRIED | (is_name_of_place(stacks->names, &naming->place, name) ? IS_REAL : 0) |
               (is_inlined_at_place(stacks->names, &naming->place, name) ? IS_INLINED : 0);
        g_hash_table_insert(naming->tried, (char *)name, GUINT_TO_POINTER(bits));
    }
    return bits;
}

static void append_all(GArray *to, const GArray *from)
{
    if (from)
        g_array_append_vals(to, from->data, from->len);
}

GArray *candidate_samples(struct true_stacks *stacks, const struct profile_stack *stack)
{
    const struct profile_frame *leaf = stack->depth ? stack->frames : &(struct profile_frame){0};
    GArray *samples = new_indexes();

    if (leaf->has_address) {
        uint64_t address = leaf->address & ~(uint64_t)stacks->arch->mode_mask;
        append_all(samples, g_hash_table_lookup(stacks->by_address, GSIZE_TO_POINTER(address)));
        return samples;
    }
    g_autofree char *word = leaf->name ? name_word(leaf->name) : NULL;
    const GPtrArray *alike = word ? g_hash_table_lookup(stacks->by_word, word) : NULL;
    g_autoptr(GList) all = alike ? NULL : g_hash_table_get_values(stacks->namings);
    for (unsigned i = 0; alike && i < alike->len; i++)
        append_all(samples, ((const struct naming *)alike->pdata[i])->samples);
    for (const GList *link = all; link; link = link->next) {
        struct naming *naming = link->data;
        if (naming->samples->len && try_name(stacks, naming, leaf->name) & ~TRIED)
            append_all(samples, naming->samples);
        else if (naming->samples->len && stacks->tries >= MAX_BLIND_TRIES)
            break;
    }
    append_all(samples, stacks->nameless);
    return samples;
}

/* A caller may be given by its return address, or by the byte before that. */
static bool is_at(const struct true_stacks *stacks, const struct profile_frame *frame,
                  const struct stack_spot *spot)
{
    uint64_t step = spot->frame.is_return_address, mask = ~(uint64_t)stacks->arch->mode_mask;
    uint64_t linked = spot->place.address + step, given = frame->address;
    bool is_in_file = spot->place.file &&
                      (!frame->file || strcmp(frame->file->path, spot->place.file->path) == 0);

    return (is_in_file && ((given & mask) == linked || given + step == linked)) ||
           (!frame->file &&
            ((given & mask) == spot->frame.address || given + step == spot->frame.address));
}

/* 0 for a frame that is given only by name. */
static uint64_t false_address(const struct true_stacks *stacks, const struct profile_frame *frame)
{
    return frame->address +
           (frame->file ? GPOINTER_TO_SIZE(g_hash_table_lookup(stacks->biases, frame->file->path))
                        : 0);
}

static void add_frame(const struct peer_profile *profile, json_t *frames,
                      const struct profile_frame *given, uint64_t address)
{
    json_t *frame = json_pack("{so}", "address", json_address(address));

    if (profile->has_names)
        json_object_set_new(frame, "function", json_text(given->name));
    if (profile->has_inlines)
        json_object_set_new(frame, "inlined", json_boolean(given->is_inlined));
    if (profile->has_lines) {
        json_object_set_new(frame, "file", json_text(given->line ? given->source : NULL));
        json_object_set_new(frame, "line", json_known(given->line));
    }
    json_array_append_new(frames, frame);
}

/*
 * Folded stacks may hold inlined functions without saying so, and those are passed over. Where a
 * function is inlined into itself, the name could be either; inlined_first says which to take.
 * frames may be NULL.
 */
static struct fit follow(struct true_stacks *stacks, const struct profile_stack *stack,
                         const struct true_sample *sample, bool inlined_first, json_t *frames)
{
    unsigned depth = 0, passed = 0, index = 0;

    for (; index < stack->depth && depth < sample->depth; index++) {
        const struct profile_frame *frame = &stack->frames[index];
        const struct stack_spot *spot = sample->spots[depth];
        unsigned bits = frame->has_address  ? (is_at(stacks, frame, spot) ? IS_REAL : 0)
                        : frame->is_inlined ? IS_REAL
                                            : try_name(stacks, spot->naming, frame->name);
        if (bits & IS_INLINED && !stacks->profile->has_inlines &&
            (!(bits & IS_REAL) || (inlined_first && passed < spot->naming->inlined_count))) {
            passed++;
            continue;
        }
        if (!(bits & IS_REAL) && spot->frame.is_optional) {
            depth++;
            index--;
            continue;
        }
        if (!(bits & IS_REAL))
            break;
        if (frames)
            add_frame(stacks->profile, frames, frame, spot->frame.address);
        depth += !frame->is_inlined;
        passed = 0;
    }
    for (unsigned rest = index; frames && rest < stack->depth; rest++)
        add_frame(stacks->profile, frames, &stack->frames[rest],
                  false_address(stacks, &stack->frames[rest]));

    while (depth < sample->depth && sample->spots[depth]->frame.is_optional)
        depth++;
    bool is_all_given = depth == sample->depth, is_whole = sample->extent == TRUTH_WHOLE;
    if (index == stack->depth)
        return (struct fit){is_all_given && is_whole ? FIT_EXACT : FIT_PARTIAL, depth};
    return (struct fit){is_all_given && !is_whole ? FIT_PARTIAL : FIT_WRONG, depth};
}

static struct fit best_fit(struct true_stacks *stacks, const struct profile_stack *stack,
                           const struct true_sample *sample, bool *inlined_first)
{
    struct fit plain = follow(stacks, stack, sample, false, NULL);
    struct fit other = plain.grade == FIT_EXACT || !stacks->profile->has_names
                           ? plain
                           : follow(stacks, stack, sample, true, NULL);

    *inlined_first = other.grade > plain.grade;
    return *inlined_first ? other : plain;
}

struct fit fit_of(struct true_stacks *stacks, const struct profile_stack *stack, unsigned sample)
{
    bool inlined_first;
    return best_fit(stacks, stack, &g_array_index(stacks->samples, struct true_sample, sample),
                    &inlined_first);
}

json_t *line_for(struct true_stacks *stacks, const struct profile_stack *stack, unsigned sample)
{
    const struct true_sample *truth = &g_array_index(stacks->samples, struct true_sample, sample);
    json_t *frames = json_array();
    bool inlined_first;

    best_fit(stacks, stack, truth, &inlined_first);
    follow(stacks, stack, truth, inlined_first, frames);
    return json_pack("{sI so}", "time", (json_int_t)truth->time, "frames", frames);
}

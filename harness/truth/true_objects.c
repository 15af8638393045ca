#include "harness/truth/true_objects.h"

enum {
    /* A block's type gives a type to the blocks that its members point to, a step in each round. */
    MAX_ROUNDS = 12,
    /* An object with more casts than this is a pool, and only their types are kept. */
    MAX_CASTS = 256,
};

struct held {
    struct held_fact fact;
    const struct loading *loaded;
};

struct stored {
    struct stored_fact fact;
    const struct loading *loaded;
};

/* A pointer to type pointed to the spot. near is an address in the object that it was made from. */
struct pointer {
    const struct declared_type *type;
    const struct loading *loaded;
    struct memory_spot spot;
    uint64_t near;
};

struct true_objects {
    const struct pl_arch *arch;
    struct declared_types *types;
    struct modules *modules;
    GArray *touches, *held, *stored;
    GHashTable *groups;
    GHashTable *casts; /* by an object's identity */
    GArray *variables; /* room to work in */
};

void true_objects_free(struct true_objects *objects)
{
    modules_free(objects->modules);
    declared_types_free(objects->types);
    g_array_unref(objects->touches);
    g_array_unref(objects->held);
    g_array_unref(objects->stored);
    g_array_unref(objects->variables);
    g_hash_table_unref(objects->groups);
    g_hash_table_unref(objects->casts);
    g_free(objects);
}

static struct group *group_of(const struct true_objects *objects, const struct memory_spot *spot)
{
    return spot->storage == STORAGE_HEAP
               ? g_hash_table_lookup(objects->groups, GSIZE_TO_POINTER(spot->owner))
               : NULL;
}

static bool find_in_heap(const struct true_objects *objects, const struct memory_spot *spot,
                         struct true_object *object)
{
    const struct group *group = group_of(objects, spot);
    uint64_t offset = spot->address - spot->base;

    if (!group || offset >= group->about.size)
        return false;
    *object = (struct true_object){.start = spot->base,
                                   .size = group->about.size,
                                   .identity = group,
                                   .may_be_part = true,
                                   .block_start = spot->base,
                                   .block_size = group->about.size};
    for (unsigned i = 0; i < group->stretches->len; i++) {
        const struct stretch *stretch = &g_array_index(group->stretches, struct stretch, i);

        if (offset - stretch->offset < stretch->size) {
            object->type = stretch->type;
            object->start += stretch->offset;
            object->size = stretch->size;
        }
    }
    return true;
}

static void add_frame(struct true_objects *objects, const struct loading *loaded,
                      struct true_frame_state frame, uint64_t address)
{
    struct module *module = frame.pc ? module_at(loaded, &frame.pc) : NULL;

    if (module)
        locals_at(module->locals, &frame, address, objects->variables);
}

/* Lists the variables that may hold the address. Returns what to add to their starts. */
static uint64_t list_variables(struct true_objects *objects, const struct loading *loaded,
                               const struct memory_spot *spot)
{
    bool is_thread_local = spot->storage == STORAGE_THREAD;
    uint64_t address = is_thread_local ? spot->owner : spot->address;

    g_array_set_size(objects->variables, 0);
    if (spot->storage == STORAGE_STACK) {
        add_frame(objects, loaded,
                  (struct true_frame_state){spot->owner, spot->base, spot->caller_sp}, address);
        add_frame(objects, loaded, (struct true_frame_state){spot->callee, 0, spot->base}, address);
        return 0;
    }

    struct module *module = module_at(loaded, &address);
    if (is_thread_local)
        address = spot->address - spot->base;
    if (module)
        module_variables_at(objects->modules, module, is_thread_local, address, objects->variables);
    return spot->address - address;
}

/* Variables may share their bytes. One is the truth only if all the others are parts of it. */
static bool find_variable(struct true_objects *objects, const struct loading *loaded,
                          const struct memory_spot *spot, struct true_object *object)
{
    uint64_t bias = list_variables(objects, loaded, spot);
    const struct variable_place *all = (const struct variable_place *)objects->variables->data;
    const struct variable_place *best = NULL;

    for (unsigned i = 0; i < objects->variables->len; i++)
        if (all[i].is_sure &&
            (!best || all[i].size > best->size ||
             (all[i].size == best->size && !holds_at(best->type, 0, all[i].type))))
            best = &all[i];
    for (unsigned i = 0; best && i < objects->variables->len; i++)
        if (all[i].start < best->start ||
            !holds_at(best->type, all[i].start - best->start, all[i].type))
            return false;
    if (best)
        *object = (struct true_object){.type = without_arrays(best->type),
                                       .start = best->start + bias,
                                       .size = best->size,
                                       .name = best->name,
                                       .identity = best->identity,
                                       .may_be_part = best->is_a_copy};
    return best != NULL;
}

static bool find_object(struct true_objects *objects, const struct loading *loaded,
                        const struct memory_spot *spot, struct true_object *object)
{
    return spot->storage == STORAGE_HEAP ? find_in_heap(objects, spot, object)
                                         : find_variable(objects, loaded, spot, object);
}

struct extent true_object_extent(const struct true_object *object, uint64_t address, uint64_t size)
{
    const struct declared_type *type = object->type;
    bool runs_on = type->is_open && object->block_size;
    uint64_t span = runs_on ? object->size : type->size;
    uint64_t offset = (address - object->start) % span;

    return (struct extent){type, offset, MIN(size, span - offset), false};
}

/* A scalar that is in a stack slot only for a while. A store there may be another's, whose own
 * location begins only after it. */
static bool is_spill_slot(const struct true_object *object)
{
    return object->may_be_part && !object->block_size && !is_aggregate(object->type) &&
           object->size == object->type->size;
}

static void add_pointer(GArray *pointers, const struct declared_type *target,
                        const struct loading *loaded, struct memory_spot spot, int64_t offset)
{
    struct pointer pointer = {without_arrays(target), loaded, spot, spot.address};

    pointer.spot.address += offset;
    if (pointer.type->kind != DECLARED_OPAQUE)
        g_array_append_val(pointers, pointer);
}

static void add_held(const struct true_objects *objects, GArray *pointers)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct register_pointer));

    for (unsigned i = 0; i < objects->held->len; i++) {
        const struct held *held = &g_array_index(objects->held, struct held, i);
        uint64_t pc = held->fact.pc;
        struct module *module = module_at(held->loaded, &pc);

        g_array_set_size(found, 0);
        if (module)
            locals_in_register(module->locals, pc, held->fact.reg, found);
        for (unsigned j = 0; j < found->len; j++) {
            const struct register_pointer *in = &g_array_index(found, struct register_pointer, j);
            add_pointer(pointers, in->target, held->loaded, held->fact.target, in->offset);
        }
    }
}

/* An object that is given a virtual table is of the table's class, or of one derived from it. */
static void add_table(struct true_objects *objects, const struct stored *stored, GArray *pointers)
{
    const struct memory_spot *holder = &stored->fact.holder;
    uint64_t address = stored->fact.target.address;
    struct module *module = group_of(objects, holder) && holder->address == holder->base
                                ? module_at(stored->loaded, &address)
                                : NULL;
    const char *name =
        module ? vtables_class_at(declared_vtables(objects->types), module->elf, address) : NULL;
    const GPtrArray *classes = name ? declared_types_named(objects->types, name) : NULL;

    if (classes && classes->len == 1)
        add_pointer(pointers, classes->pdata[0], stored->loaded, *holder, 0);
}

static void add_stored(struct true_objects *objects, bool in_heap, GArray *pointers)
{
    for (unsigned i = 0; i < objects->stored->len; i++) {
        const struct stored *stored = &g_array_index(objects->stored, struct stored, i);
        const struct memory_spot *holder = &stored->fact.holder;
        struct true_object object;

        if (!in_heap)
            add_table(objects, stored, pointers);
        if ((holder->storage == STORAGE_HEAP) != in_heap ||
            !find_object(objects, stored->loaded, holder, &object) || !object.type)
            continue;
        struct extent byte = true_object_extent(&object, holder->address, 1);
        const struct declared_type *slot = scalar_at(&byte);
        if (slot && slot->kind == DECLARED_POINTER && !is_spill_slot(&object))
            add_pointer(pointers, declared_target(objects->types, slot), stored->loaded,
                        stored->fact.target, 0);
    }
}

static void tell_groups(const struct true_objects *objects, const GArray *pointers)
{
    GHashTableIter each;
    void *value;

    for (g_hash_table_iter_init(&each, objects->groups);
         g_hash_table_iter_next(&each, NULL, &value);)
        g_array_set_size(((struct group *)value)->pointed, 0);
    for (unsigned i = 0; i < pointers->len; i++) {
        const struct pointer *pointer = &g_array_index(pointers, struct pointer, i);
        struct group *group = group_of(objects, &pointer->spot);
        struct pointed pointed = {pointer->type, pointer->spot.address - pointer->spot.base};

        if (group && pointed.offset < group->about.size)
            g_array_append_val(group->pointed, pointed);
    }
}

/* Returns whether nothing changed. In the last round, a group that changes loses its type. */
static bool settle_groups(const struct true_objects *objects, bool is_last)
{
    bool is_settled = true;
    GHashTableIter each;
    void *group;

    for (g_hash_table_iter_init(&each, objects->groups);
         g_hash_table_iter_next(&each, NULL, &group);)
        if (!group_settle(group, objects->types)) {
            is_settled = false;
            if (is_last)
                g_array_set_size(((struct group *)group)->stretches, 0);
        }
    return is_settled;
}

static void note_cast(struct true_objects *objects, const struct pointer *pointer)
{
    struct memory_spot near = pointer->spot;
    struct true_object object;

    near.address = pointer->near;
    if (is_byte(pointer->type) || !find_object(objects, pointer->loaded, &near, &object) ||
        !(is_aggregate(pointer->type) || (object.type && is_byte(object.type))))
        return;

    bool is_within = object.type && pointer->spot.address - object.start < object.size;
    struct pointed cast = {pointer->type,
                           is_within ? true_object_extent(&object, pointer->spot.address, 1).offset
                                     : UINT64_MAX};
    if (is_within && holds_at(object.type, cast.offset, cast.type))
        return;

    GArray *casts = g_hash_table_lookup(objects->casts, object.identity);
    if (!casts)
        g_hash_table_insert(objects->casts, (void *)object.identity,
                            casts = g_array_new(FALSE, FALSE, sizeof(cast)));
    for (unsigned i = 0; i < casts->len; i++) {
        const struct pointed *known = &g_array_index(casts, struct pointed, i);
        if (known->type == cast.type && (known->offset == cast.offset || casts->len >= MAX_CASTS))
            return;
    }
    g_array_append_val(casts, cast);
}

static void follow_pointers(struct true_objects *objects)
{
    g_autoptr(GArray) pointers = g_array_new(FALSE, FALSE, sizeof(struct pointer));

    add_held(objects, pointers);
    add_stored(objects, false, pointers);
    for (unsigned round = 1, certain = pointers->len; round <= MAX_ROUNDS; round++) {
        g_array_set_size(pointers, certain);
        add_stored(objects, true, pointers);
        tell_groups(objects, pointers);
        if (settle_groups(objects, round == MAX_ROUNDS))
            break;
    }
    for (unsigned i = 0; i < pointers->len; i++)
        note_cast(objects, &g_array_index(pointers, struct pointer, i));
}

/* Code without debug info, such as a static C library's, is not the program's own. */
static void keep_own_touches(struct true_objects *objects)
{
    struct true_touch *all = (struct true_touch *)objects->touches->data;
    unsigned kept = 0;

    for (unsigned i = 0; i < objects->touches->len; i++) {
        const struct touch_fact *fact = &all[i].fact;
        struct group *group = group_of(objects, &fact->spot);

        if (!locals_has_function(all[i].module->locals, all[i].linked_pc))
            continue;
        if (group)
            g_array_append_val(
                group->touched,
                ((struct touched){fact->pc, fact->spot.address - fact->spot.base, fact->size}));
        all[kept++] = all[i];
    }
    g_array_set_size(objects->touches, kept);
}

static void take_fact(struct true_objects *objects, const struct truth_record *record,
                      uint64_t access_time)
{
    const struct loading *loaded = modules_loaded(objects->modules, record->pid);
    const struct fact *fact = record->fact;
    struct true_touch touch = {fact->touch, access_time, loaded, NULL, fact->touch.pc};

    if (fact->kind == FACT_BLOCKS && fact->blocks.size <= INT64_MAX)
        g_hash_table_insert(objects->groups, GSIZE_TO_POINTER(fact->blocks.group),
                            group_new(&fact->blocks));
    else if (fact->kind == FACT_HELD)
        g_array_append_val(objects->held, ((struct held){fact->held, loaded}));
    else if (fact->kind == FACT_STORED)
        g_array_append_val(objects->stored, ((struct stored){fact->stored, loaded}));
    else if (fact->kind == FACT_TOUCH && fact->touch.spot.storage < STORAGE_COUNT &&
             fact->touch.size && (touch.module = module_at(loaded, &touch.linked_pc)))
        g_array_append_val(objects->touches, touch);
}

static bool read_facts(struct true_objects *objects, TruthReader *truth, struct pl_error *error)
{
    struct truth_record record;

    for (uint64_t access_time = 0; truth_next(truth, &record, error);) {
        if (record.kind == TRUTH_END)
            return true;
        modules_follow(objects->modules, &record);
        if (record.kind == TRUTH_ACCESS)
            access_time = record.time;
        if (record.kind == TRUTH_FACT)
            take_fact(objects, &record, access_time);
    }
    return false;
}

struct true_objects *true_objects_read(const char *truth, struct pl_error *error)
{
    g_autoptr(TruthReader) reader = truth_open(truth, error);

    if (!reader)
        return NULL;
    g_autoptr(TrueObjects) objects = g_new(struct true_objects, 1);
    struct declared_types *types = declared_types_new(truth_arch(reader)->word_size);
    *objects = (struct true_objects){
        .arch = truth_arch(reader),
        .types = types,
        .modules = modules_new(truth_arch(reader), types),
        .touches = g_array_new(FALSE, FALSE, sizeof(struct true_touch)),
        .held = g_array_new(FALSE, FALSE, sizeof(struct held)),
        .stored = g_array_new(FALSE, FALSE, sizeof(struct stored)),
        .groups = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)group_free),
        .casts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .variables = g_array_new(FALSE, FALSE, sizeof(struct variable_place)),
    };
    if (!read_facts(objects, reader, error))
        return NULL;
    keep_own_touches(objects);
    follow_pointers(objects);
    return g_steal_pointer(&objects);
}

const GArray *true_objects_touches(const struct true_objects *objects)
{
    return objects->touches;
}

const GPtrArray *true_objects_modules(const struct true_objects *objects)
{
    return modules_all(objects->modules);
}

struct declared_types *true_objects_types(const struct true_objects *objects)
{
    return objects->types;
}

const struct pl_arch *true_objects_arch(const struct true_objects *objects)
{
    return objects->arch;
}

const GArray *true_objects_casts(const struct true_objects *objects,
                                 const struct true_object *object)
{
    return g_hash_table_lookup(objects->casts, object->identity);
}

static bool fills_bytes(const struct declared_type *type, const struct pointed *cast)
{
    static const struct declared_type byte = {.kind = DECLARED_INTEGER, .size = 1};

    return holds_at(type, cast->offset,
                    &(struct declared_type){
                        .kind = DECLARED_ARRAY, .size = cast->type->size, .element = &byte});
}

bool true_objects_occupant(const struct true_objects *objects, const struct true_object *object,
                           const struct extent *bytes, struct extent *occupant)
{
    const GArray *casts = true_objects_casts(objects, object);
    const struct pointed *all = casts ? (const struct pointed *)casts->data : NULL, *best = NULL;

    for (unsigned i = 0; casts && casts->len < MAX_CASTS && i < casts->len; i++)
        if (all[i].offset <= bytes->offset && bytes->offset - all[i].offset < all[i].type->size &&
            bytes->offset + bytes->size <= all[i].offset + all[i].type->size &&
            fills_bytes(bytes->type, &all[i]) && (!best || holds_at(all[i].type, 0, best->type)))
            best = &all[i];
    for (unsigned i = 0; best && i < casts->len; i++) {
        struct extent place = {best->type, all[i].offset - best->offset, 1, false};

        if (place.offset < best->type->size && all[i].type->member_count &&
            !holds_at(best->type, place.offset, all[i].type) && !is_raw_storage(&place))
            return false;
    }
    if (best)
        *occupant = (struct extent){best->type, bytes->offset - best->offset, bytes->size, false};
    return best != NULL;
}

bool true_objects_find(struct true_objects *objects, const struct true_touch *touch, uint64_t skip,
                       struct true_object *object)
{
    struct memory_spot spot = touch->fact.spot;

    spot.address += skip;
    if (!find_object(objects, touch->loaded, &spot, object) ||
        (touch->fact.store && is_spill_slot(object)))
        return false;
    if (!object->type || is_aggregate(object->type) || object->size == object->type->size)
        return true;

    /* An array of scalars that the program points into as structs is a pool. So may be an array of
     * bytes that it reads as something wider. */
    if (!true_objects_casts(objects, object) && (!is_byte(object->type) || touch->fact.size == 1))
        return true;
    object->type = NULL;
    return object->block_size != 0;
}

#include "harness/judge/two_truths.h"

#include "harness/judge/objects.h"
#include "harness/judge/type_hearing.h"
#include "harness/support/text.h"

#include <inttypes.h>

/* An instruction only ever moves down this list. */
enum standing {
    NOT_ANNOUNCED,
    ANNOUNCED,
    AGREED,
    DISPUTED,
};

struct truth_comparison {
    TrueObjects *derived;
    TypeSpellings *spellings;
    struct objects *announced;
    GHashTable *standings; /* by pc */
    GString *details;
};

/* A fixture may announce only a part of a variable, such as the array within it. */
static bool has_announced(const struct truth_comparison *comparison, const struct extent *extent,
                          const struct touch *announced)
{
    static const char *const kinds[] = {
        [DECLARED_INTEGER] = "integer", [DECLARED_FLOAT] = "float", [DECLARED_POINTER] = "pointer"};
    const struct declared_type *type = extent->type;
    bool is_scalar = type->kind >= DECLARED_INTEGER && type->kind <= DECLARED_POINTER;

    if (extent->offset == announced->offset &&
        (is_scalar ? strcmp(kinds[type->kind], announced->type) == 0 &&
                         type->size == announced->object_size
                   : names_declared_type(comparison->derived, comparison->spellings,
                                         announced->type, type)))
        return true;
    for (struct parts parts = {0}; next_part(extent, &parts);)
        if (has_announced(comparison, &parts.extent, announced))
            return true;
    return false;
}

static void compare_touch(const struct truth_comparison *comparison, const struct true_touch *touch)
{
    uint64_t address = touch->fact.spot.address;
    void *pc = GSIZE_TO_POINTER(touch->fact.pc);
    enum standing standing = ANNOUNCED;
    enum standing before = GPOINTER_TO_UINT(g_hash_table_lookup(comparison->standings, pc));
    struct true_object object;
    struct touch announced;

    if (before == DISPUTED || !objects_touch(comparison->announced, address, 1, &announced))
        return;
    if (true_objects_find(comparison->derived, touch, 0, &object) && object.type) {
        struct extent extent = true_object_extent(&object, address, 1);

        standing = has_announced(comparison, &extent, &announced) ? AGREED : DISPUTED;
        if (standing == DISPUTED) {
            g_autofree char *derived = describe_extent(&extent);
            g_autofree char *line =
                g_strdup_printf("0x%" PRIx64 ": announced as %s +0x%" PRIx64 ", derived as %s",
                                touch->linked_pc, announced.type, announced.offset, derived);
            append_printable(comparison->details, line);
            g_string_append_c(comparison->details, '\n');
        }
    }
    g_hash_table_insert(comparison->standings, pc, GUINT_TO_POINTER(MAX(before, standing)));
}

static bool compare_all(const struct truth_comparison *comparison, TruthReader *truth,
                        struct pl_error *error)
{
    const GArray *touches = true_objects_touches(comparison->derived);
    struct truth_record record;

    for (unsigned next = 0; truth_next(truth, &record, error);) {
        for (; next < touches->len &&
               g_array_index(touches, struct true_touch, next).time <= record.time;
             next++)
            compare_touch(comparison, &g_array_index(touches, struct true_touch, next));
        if (record.kind == TRUTH_END)
            return true;
        g_auto(GStrv) fields = record.kind == TRUTH_NOTE ? g_strsplit(record.text, "|", -1) : NULL;
        if (fields && !objects_note(comparison->announced, fields))
            return pl_fail(error, "the fixture states something malformed: %s", record.text);
    }
    return false;
}

bool compare_truths(TrueObjects *objects, const char *truth, struct agreement *agreement,
                    GString *details, struct pl_error *error)
{
    g_autoptr(TruthReader) reader = truth_open(truth, error);
    g_autoptr(TypeSpellings) spellings = spellings_for(objects);
    g_autoptr(GHashTable) standings = g_hash_table_new(NULL, NULL);
    struct truth_comparison comparison = {
        objects, spellings, objects_new(true_objects_arch(objects)), standings, details};
    bool compared = reader && compare_all(&comparison, reader, error);
    GHashTableIter each;
    void *standing;

    *agreement = (struct agreement){.announced = g_hash_table_size(standings)};
    for (g_hash_table_iter_init(&each, standings);
         g_hash_table_iter_next(&each, NULL, &standing);) {
        agreement->derived += GPOINTER_TO_UINT(standing) >= AGREED;
        agreement->agreed += GPOINTER_TO_UINT(standing) == AGREED;
    }
    objects_free(comparison.announced);
    return compared;
}

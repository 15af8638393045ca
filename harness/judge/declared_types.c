/* Each instruction of any program is given the type of the object that it touches. It needs no
 * objects.h; but where a fixture announces objects all the same, the two truths must agree. */
#include "harness/judge/judge.h"
#include "harness/judge/source_faults.h"
#include "harness/judge/two_truths.h"
#include "harness/judge/type_hearing.h"

static double figure(const json_t *counts, const char *key)
{
    return (double)json_integer_value(json_object_get(counts, key));
}

static void weigh(const struct trial *trial, const json_t *types, struct verdict *verdict)
{
    double exact = figure(types, "exact"), inner = figure(types, "inner");
    double wrong = figure(types, "wrong"), judged = types_judged(types);

    if (judged == 0)
        verdict_fail(verdict, "no instruction touches an object whose type is sure");
    if (100 * wrong > trial_number(trial, "max-wrong", 0.5) * judged ||
        100 * (exact + inner) < trial_number(trial, "min-right", 95) * judged ||
        100 * exact < trial_number(trial, "min-exact", 0) * judged)
        verdict_fail(verdict, "of %g instructions, %g are exact, %g inner, %g unknown, %g wrong",
                     judged, exact, inner, figure(types, "unknown"), wrong);
    for (const char *const *name = trial_list(trial, "storages"); name && *name; name++) {
        const json_t *counts = json_object_get(json_object_get(types, "by_storage"), *name);

        if (!counts)
            verdict_fail(verdict, "`storages` takes global, thread-local, stack and heap, not %s",
                         *name);
        else if (!types_judged(counts))
            verdict_fail(verdict, "no %s object was judged", *name);
    }
}

static void hold_against_announced(const struct trial *trial, TrueObjects *objects,
                                   struct verdict *verdict)
{
    struct agreement agreement;
    struct pl_error error;

    if (!compare_truths(objects, trial->truth, &agreement, verdict->details, &error))
        verdict_fail(verdict, "%s", error.message);
    else if (agreement.agreed < agreement.derived)
        verdict_fail(verdict,
                     "at %u of %u instructions the announced object is not the derived one",
                     agreement.derived - agreement.agreed, agreement.derived);
    if (agreement.announced)
        json_object_update_new(verdict->figures,
                               json_pack("{si si si}", "announced", agreement.announced, "derived",
                                         agreement.derived, "agreed", agreement.agreed));
}

static void run(const struct trial *trial, struct verdict *verdict)
{
    g_autoptr(Answer) answer = trial_ask(trial, type_question(trial->recording), verdict);
    struct pl_error error;

    if (!answer)
        return;
    g_autoptr(TrueObjects) objects = true_objects_read(trial->truth, &error);
    json_auto_t *faults = json_array();
    json_auto_t *types = objects ? hear_types(objects, answer, faults, &error) : NULL;
    if (!types) {
        verdict_fail(verdict, "%s", error.message);
        return;
    }
    hold_against_announced(trial, objects, verdict);
    weigh(trial, types, verdict);
    json_object_del(types, "by_storage");
    json_object_update(verdict->figures, types);
    if (verdict->status == STATUS_FAIL)
        append_source_faults(verdict->details, faults);
}

static const struct setting settings[] = {
    {"min-right", SETTING_PERCENT, false},
    {"min-exact", SETTING_PERCENT, false},
    {"max-wrong", SETTING_PERCENT, false},
    {"storages", SETTING_LIST, false},
    {0},
};

static const struct judge declared_types = {
    .name = "declared-types", .evidence = FROM_OBJECTS, .settings = settings, .run = run};
REGISTER(judge, declared_types);

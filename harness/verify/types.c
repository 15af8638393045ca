#include "harness/verify/types.h"

#include "harness/judge/type_hearing.h"
#include "harness/support/folder.h"
#include "harness/support/page.h"
#include "harness/support/text.h"
#include "harness/verify/known.h"

bool type_examination_begin(struct type_examination *examination, const char *keep,
                            struct pl_error *error)
{
    if (!keep && !(examination->scratch = make_unique_folder(g_get_tmp_dir(), "plumbline", error)))
        return false;

    g_autofree char *folder = g_canonicalize_filename(keep ?: examination->scratch, NULL);
    examination->recording = g_build_filename(folder, "objects.data", NULL);
    return true;
}

void type_examination_clear(struct type_examination *examination)
{
    if (examination->scratch)
        remove_folder(examination->scratch);
    g_free(examination->scratch);
    g_free(examination->recording);
    json_decref(examination->counts);
}

void examine_types(struct type_examination *examination, const struct profiler *profiler,
                   json_t *faults)
{
    g_autofree char *truth = g_strconcat(examination->recording, ".truth", NULL);
    g_autofree char *output = g_strconcat(examination->recording, ".answer", NULL);
    g_autoptr(TrueObjects) objects = true_objects_read(truth, &examination->error);
    struct question question = type_question(examination->recording);
    g_autoptr(Answer) answer = NULL;

    examination->reply = REPLY_TROUBLE;
    if (!objects)
        return;
    question.arch = true_objects_arch(objects);
    question.output = output;
    examination->reply = profiler_ask(profiler, &question, &answer, &examination->error);
    if (answer && !(examination->counts = hear_types(objects, answer, faults, &examination->error)))
        examination->reply = REPLY_FAILED;
}

enum exit_status weigh_types(const struct type_examination *examination, const json_t *faults,
                             double max_wrong, double min_right)
{
    const json_t *counts = examination->counts;
    uint64_t known_wrong = count_known_faults(faults, "types", "wrong");
    double known = (double)(known_wrong + count_known_faults(faults, "types", "unknown"));
    double judged = types_judged(counts),
           wrong = (double)(field_count(counts, "wrong") - known_wrong);
    double right = (double)(field_count(counts, "exact") + field_count(counts, "inner"));
    bool has_failed = examination->reply == REPLY_FAILED;

    if (!counts) {
        say("%s: %s", has_failed ? "the profiler failed" : "no verdict on types",
            examination->error.message);
        return has_failed ? EXIT_CHECK_FAILED : EXIT_TROUBLE;
    }
    if (judged == 0) {
        say("no verdict on types: no instruction touches an object whose type is sure; was the "
            "program built with -g?");
        return EXIT_TROUBLE;
    }
    if (100 * wrong > max_wrong * judged)
        say("%g instructions have the wrong type; --max-wrong allows %g%%", wrong, max_wrong);
    else if (right == 0)
        say("the profiler gives no instruction its type");
    else if (100 * (right + known) < min_right * judged)
        say("too few instructions have the right type; --min-right asks for %g%%", min_right);
    else
        return EXIT_FINE;
    return EXIT_CHECK_FAILED;
}

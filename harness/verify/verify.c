#include "harness/verify/verify.h"

#include "harness/judge/inline_hearing.h"
#include "harness/profilers/guest_library.h"
#include "harness/support/changed_files.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"
#include "harness/support/text.h"
#include "harness/truth/core.h"
#include "harness/verify/faults.h"
#include "harness/verify/known.h"
#include "harness/verify/pieces.h"
#include "harness/verify/summary.h"
#include "harness/verify/types.h"
#include "harness/verify/verify_page.h"

#include <inttypes.h>

/* Seconds that the profiler gets for the last piece, once the user has asked to stop. */
enum {
    PARTING_TIMEOUT = 3
};

struct examination {
    const struct verification *request;
    StackReader *reader; /* NULL until the first answer */
    uint64_t counts[STACK_SCORE_COUNT];
    struct faults *faults;
    InlineHearing *hearing; /* NULL until the first answer */
    json_t *inlines;        /* its counts, once the run is over */
    struct type_examination types;
    json_t *source_faults;
    json_t *all_faults;             /* of both kinds, once the run is over */
    char *core_folder;              /* NULL until a core is written; kept only after a failure */
    char *cores[STACK_SCORE_COUNT]; /* the command that opens the first new fault's, or why not */
    bool has_judged;                /* a whole piece */
    enum reply reply;
    struct pl_error error; /* why the reply was no answer */
};

/* The piece will be gone by the time of the verdict. */
static void write_core(struct examination *examination, const struct piece *piece,
                       const struct stack_case *stack)
{
    g_autofree char *work = find_work_folder();
    g_autofree char *parent = g_build_filename(work, "cores", NULL);
    g_autofree char *command = NULL;
    struct pl_error error;

    if (!examination->core_folder)
        examination->core_folder =
            make_unique_folder(examination->request->keep ?: parent, "verify", &error);
    if (examination->core_folder) {
        g_autofree char *path = g_strdup_printf("%s/%s.core", examination->core_folder,
                                                stack_score_names[stack->score]);
        command = save_core(piece->recording, piece->arch, stack->truth.time, path, &error);
    }
    examination->cores[stack->score] = g_strdup_printf(
        command ? "the first %s stack as a core: %s" : "the first %s stack has no core: %s",
        stack_score_names[stack->score], command ?: error.message);
}

static void offer_cores(const struct examination *examination)
{
    for (int score = 0; score < STACK_SCORE_COUNT; score++)
        if (examination->cores[score])
            say("%s", examination->cores[score]);
    if (examination->core_folder)
        keep_folder(examination->core_folder);
}

static bool count_stacks(struct examination *examination, const struct piece *piece)
{
    g_autofree char *truth = g_strconcat(piece->recording, ".truth", NULL);
    struct answer *answer = piece->answer;
    struct pl_error *error = &examination->error;
    const struct stack_case *stack;

    if (examination->reader ? !stack_reader_continue(examination->reader, truth, answer, error)
                            : !(examination->reader = stack_reader_open(truth, answer, 0, error)))
        return false;
    if (!examination->hearing)
        examination->hearing = inline_hearing_new(examination->reader);
    while (stack_reader_next(examination->reader, &stack, error)) {
        if (!stack)
            return true;
        examination->counts[stack->score]++;
        if (!examination->request->tables)
            inline_hearing_add(examination->hearing, stack);
        const json_t *fault = stack->problem && stack->score != STACK_BEYOND_COPY
                                  ? faults_add(examination->faults, stack)
                                  : NULL;
        if (fault && !examination->cores[stack->score] &&
            !is_known_fault(examination->request->known, fault))
            write_core(examination, piece, stack);
    }
    return false;
}

static void ask_profiler(void *data, struct piece *piece)
{
    const struct verification *request = ((const struct examination *)data)->request;
    const char *const for_tables[] = {"--no-inline", "--tables", NULL};
    struct question question = {.command = "script",
                                .arch = piece->arch,
                                .recording = piece->recording,
                                .arguments = request->tables ? for_tables : NULL,
                                .output = piece->output,
                                .may_abbreviate = !request->keep};
    struct profiler profiler = request->profiler;

    if (piece->is_interrupted)
        profiler.timeout = PARTING_TIMEOUT;
    piece->reply = profiler_ask(&profiler, &question, &piece->answer, &piece->error);
}

static bool judge_answer(void *data, const struct piece *piece)
{
    struct examination *examination = data;

    examination->reply = piece->reply;
    examination->error = piece->error;
    if (piece->answer && !count_stacks(examination, piece))
        examination->reply = REPLY_FAILED;
    examination->has_judged |= examination->reply == REPLY_ANSWERED;
    return examination->reply == REPLY_ANSWERED;
}

static json_t *summarize(const struct examination *examination,
                         const struct record_summary *recorded)
{
    const struct verification *request = examination->request;
    g_autofree char *ended = describe_ending(recorded->ending);
    json_t *stacks = json_object(), *summary = json_pack("{so}", "stacks", stacks);

    for (int score = 0; score < STACK_SCORE_COUNT; score++)
        json_object_set_new(score <= STACK_WRONG ? stacks : summary, stack_score_names[score],
                            json_integer((json_int_t)examination->counts[score]));
    json_object_set(summary, "inlines", examination->inlines ?: json_null());
    if (request->types)
        json_object_set(summary, "types", examination->types.counts ?: json_null());
    json_object_update_new(
        summary,
        json_pack("{so ss ss sb ss sb sO}", "program", json_text(request->recording.argv[0]),
                  "arch", recorded->arch->name, "profiler", request->profiler.adapter->name,
                  "tables", request->tables, "ended", ended, "stopped_early",
                  recorded->ending.kind >= ENDED_BY_TIMEOUT, "faults", examination->all_faults));
    return summary;
}

/* Whether the program ran as it was meant to. */
static bool ran_soundly(const struct verification *request, const struct record_summary *recorded,
                        struct pl_error *error)
{
    g_autofree char *ended = describe_ending(recorded->ending);
    enum ending_kind kind = recorded->ending.kind;

    if (kind == ENDED_BY_USER)
        return pl_fail(error, "the run was interrupted");
    if (kind == ENDED_BY_HANDLER)
        return request->has_own_max_size || recorded->samples == request->recording.max_samples ||
               pl_fail(error, "the program met the default of --max-size; give the option to judge "
                              "a part of its run");
    if (recorded->is_in_loader && kind != ENDED_BY_TIMEOUT)
        return pl_fail(error, "the program never got past the loader, which ended with `%s`",
                       ended);
    if (request->ends)
        return ending_matches(request->ends, ended) ||
               pl_fail(error, "the program ended with `%s`, not `%s`", ended, request->ends);
    if (kind == ENDED_BY_TIMEOUT)
        return request->has_own_timeout ||
               pl_fail(error, "the program met the default of --timeout; give the option to judge "
                              "a part of its run");
    return kind == ENDED_BY_EXIT ||
           pl_fail(error, "the program crashed; if it is meant to, give --ends '%s'", ended);
}

static bool has_enough_truth(const struct verification *request,
                             const uint64_t counts[STACK_SCORE_COUNT], struct pl_error *error)
{
    uint64_t scored = counts[STACK_EXACT] + counts[STACK_TRUNCATED] + counts[STACK_WRONG];
    uint64_t judged = scored + counts[STACK_BEYOND_COPY], sampled = judged + counts[STACK_UNJUDGED];

    if (!scored)
        return pl_fail(error, "there was no whole stack to judge");
    return 100.0 * (double)judged >= request->min_judged * (double)sampled ||
           pl_fail(error,
                   "only %" PRIu64 " of %" PRIu64
                   " samples have a truth; --min-judged asks for %g%%",
                   judged, sampled, request->min_judged);
}

/* A fault that is in the baseline is weighed as if it were exact. */
static bool passes(const struct examination *examination)
{
    const struct verification *request = examination->request;
    uint64_t counts[STACK_SCORE_COUNT];

    memcpy(counts, examination->counts, sizeof(counts));
    for (int score = STACK_EXACT + 1; score < STACK_SCORE_COUNT; score++) {
        uint64_t known =
            count_known_faults(examination->all_faults, NULL, stack_score_names[score]);
        counts[score] -= known;
        counts[STACK_EXACT] += known;
    }
    double scored = (double)(counts[STACK_EXACT] + counts[STACK_TRUNCATED] + counts[STACK_WRONG]);
    if (counts[STACK_MISSING])
        say("the profiler left out %" PRIu64 " samples", counts[STACK_MISSING]);
    else if (100.0 * (double)counts[STACK_WRONG] > request->max_wrong * scored)
        say("%" PRIu64 " stacks are wrong; --max-wrong allows %g%%", counts[STACK_WRONG],
            request->max_wrong);
    else if (100.0 * (double)counts[STACK_EXACT] < request->min_exact * scored)
        say("too few stacks are exact; --min-exact asks for %g%%", request->min_exact);
    else
        return true;
    return false;
}

static json_int_t count_of(const json_t *counts, const char *key)
{
    return json_integer_value(json_object_get(counts, key));
}

static bool inlines_pass(const struct examination *examination)
{
    const struct verification *request = examination->request;
    const json_t *inlines = examination->inlines;
    json_int_t wrong = count_of(inlines, "wrong"), misdescribed = count_of(inlines, "compiler");
    json_int_t judged = count_of(inlines, "exact") + wrong + misdescribed;

    wrong -= (json_int_t)count_known_faults(examination->all_faults, "inlines", "wrong");
    if (misdescribed)
        say("at %lld addresses the debug info differs from what was executed; the compiler is to "
            "blame, and the profiler is not failed for it",
            misdescribed);
    if (100.0 * (double)wrong > request->max_wrong * (double)judged)
        say("%lld addresses have wrong inlined frames, files or lines; --max-wrong allows %g%%",
            wrong, request->max_wrong);
    else if (request->needs_inlines && !judged)
        say("no address has both debug info and a line from the profiler, which --inlines asks "
            "for");
    else
        return true;
    return false;
}

static enum exit_status no_verdict(const struct pl_error *error)
{
    say("no verdict: %s", error->message);
    return EXIT_TROUBLE;
}

static enum exit_status weigh(const struct examination *examination,
                              const struct record_summary *recorded)
{
    const struct verification *request = examination->request;
    const char *changed = find_changed_file();
    struct pl_error error;

    if (changed) {
        pl_fail(&error, "%s" CHANGED_MEANWHILE, changed);
        return no_verdict(&error);
    }
    if (examination->reply == REPLY_FAILED && recorded->ending.kind != ENDED_BY_USER) {
        say("the profiler failed: %s", examination->error.message);
        return EXIT_CHECK_FAILED;
    }
    if (examination->reply == REPLY_UNABLE) {
        say("nothing was checked: %s", examination->error.message);
        return EXIT_TROUBLE;
    }
    if (examination->reply == REPLY_TROUBLE)
        return no_verdict(&examination->error);
    if (!ran_soundly(request, recorded, &error))
        return no_verdict(&error);
    if (!passes(examination)) {
        offer_cores(examination);
        return EXIT_CHECK_FAILED;
    }
    if (!inlines_pass(examination))
        return EXIT_CHECK_FAILED;
    enum exit_status types = request->types
                                 ? weigh_types(&examination->types, examination->all_faults,
                                               request->max_wrong, request->min_right)
                                 : EXIT_FINE;
    if (types != EXIT_FINE)
        return types;
    if (!has_enough_truth(request, examination->counts, &error) ||
        (request->new_baseline &&
         !write_known_faults(request->new_baseline, examination->all_faults, &error)))
        return no_verdict(&error);
    if (request->new_baseline)
        say("wrote %s", request->new_baseline);
    return EXIT_FINE;
}

static void gather_faults(struct examination *examination)
{
    const struct verification *request = examination->request;

    examination->all_faults = faults_to_json(examination->faults);
    json_array_extend(examination->all_faults, examination->source_faults);
    unsigned unseen = request->known || request->new_baseline
                          ? mark_known_faults(request->known, examination->all_faults)
                          : 0;
    if (unseen && examination->has_judged)
        say("fixed, or not reached: %u of the baseline's faults; --update-baseline takes them out",
            unseen);
}

static bool report(const struct examination *examination, const struct record_summary *recorded,
                   struct pl_error *error)
{
    const struct verification *request = examination->request;
    json_t *summary = summarize(examination, recorded);

    if (request->json)
        print_json(json_incref(summary));
    else
        print_verify_summary(summary, request->show);
    fflush(stdout);
    bool is_written = !request->html || write_verify_html(request->html, summary, error);
    json_decref(summary);
    return is_written;
}

enum exit_status verify(const struct verification *verification)
{
    struct examination examination = {
        .request = verification, .faults = faults_new(), .source_faults = json_array()};
    struct record_options options = verification->recording;
    struct record_summary recorded;
    struct pl_error error;

    start_watching_paths();
    g_autofree char *agent = NULL;
    if (profiler_agent(&verification->profiler, options.argv[0], &agent, &error) !=
        REPLY_ANSWERED) {
        json_decref(examination.source_faults);
        faults_free(examination.faults);
        return no_verdict(&error);
    }
    options.agent = agent;
    bool is_sound = !verification->types ||
                    type_examination_begin(&examination.types, verification->keep, &error);
    options.objects_output = examination.types.recording;
    is_sound = is_sound &&
               record_in_pieces(options, verification->keep,
                                &(struct piece_handlers){ask_profiler, judge_answer, &examination},
                                &recorded, &error);
    if (is_sound && examination.reply == REPLY_ANSWERED)
        say_how_it_ended(&verification->recording, &recorded);
    if (examination.hearing)
        examination.inlines = inline_hearing_sum_up(
            examination.hearing, verification->needs_inlines, examination.source_faults);
    if (is_sound && verification->types && examination.reply == REPLY_ANSWERED &&
        recorded.ending.kind != ENDED_BY_USER)
        examine_types(&examination.types, &verification->profiler, examination.source_faults);
    gather_faults(&examination);
    if (is_sound && (examination.has_judged || recorded.ending.kind == ENDED_BY_USER))
        is_sound = report(&examination, &recorded, &error);

    enum exit_status status = is_sound ? weigh(&examination, &recorded) : no_verdict(&error);
    type_examination_clear(&examination.types);
    json_decref(examination.inlines);
    json_decref(examination.source_faults);
    json_decref(examination.all_faults);
    g_free(examination.core_folder);
    for (int score = 0; score < STACK_SCORE_COUNT; score++)
        g_free(examination.cores[score]);
    g_clear_pointer(&examination.hearing, inline_hearing_free);
    g_clear_pointer(&examination.reader, stack_reader_close);
    faults_free(examination.faults);
    return status;
}

#include "harness/check/cell.h"

#include "harness/check/build.h"
#include "harness/check/golden.h"
#include "harness/check/take.h"
#include "harness/profilers/adapter.h"
#include "harness/profilers/guest_library.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"
#include "harness/support/process.h"
#include "harness/support/text.h"

#include <unistd.h>

static const struct check *check_at(const struct cell *cell, unsigned index)
{
    return cell->fixture->checks->pdata[index];
}

static void verdict_init(struct verdict *verdict)
{
    *verdict = (struct verdict){STATUS_PASS,        g_string_new(NULL), g_string_new(NULL),
                                g_string_new(NULL), g_string_new(NULL), json_object()};
}

static void verdict_clear(struct verdict *verdict)
{
    g_string_free(verdict->reason, TRUE);
    g_string_free(verdict->details, TRUE);
    g_string_free(verdict->wording, TRUE);
    g_string_free(verdict->rewording, TRUE);
    json_decref(verdict->figures);
}

static void append_log(struct verdict *verdict, const char *log)
{
    enum {
        SHOWN = 4000
    };
    g_autofree char *text = NULL;

    if (log && g_file_get_contents(log, &text, NULL, NULL))
        g_string_append_printf(verdict->details, "%.*s", SHOWN, text);
}

/* Ends every check that is still to run. */
static void give_up(struct cell *cell, bool is_error, const char *reason, const char *log)
{
    for (unsigned i = 0; i < cell->fixture->checks->len; i++) {
        struct verdict *verdict = &cell->outcomes[i].verdict;
        if (verdict->status != STATUS_PASS)
            continue;
        (is_error ? verdict_error : verdict_skip)(verdict, "%s", reason);
        append_log(verdict, log);
    }
}

/* An unwinder in the process answers while the program is recorded, so what it cannot do is found
 * out beforehand. */
static enum reply prepare_agent(const struct check *check, const char *program,
                                const struct profiler *profiler, char **agent,
                                struct pl_error *error)
{
    if (!profiler || !profiler->adapter->unwinder)
        return REPLY_ANSWERED;
    if (strcmp(check->judge->name, "backtrace") != 0)
        return unable(error, "an unwinder in the process gives only the addresses of backtraces");
    return profiler_agent(profiler, program, agent, error);
}

/* Returns NULL after giving the check its verdict. */
static const struct take *record_check(struct cell *cell, unsigned index, const char *program,
                                       struct takes *takes, const struct check_options *options)
{
    struct outcome *outcome = &cell->outcomes[index];
    g_autofree char *agent = NULL;
    struct pl_error error;
    g_autofree char *emulator = find_emulator(cell->target.arch, &error);

    if (!emulator && !options->corpus) {
        (options->strict ? verdict_error : verdict_skip)(&outcome->verdict, "%s", error.message);
        return NULL;
    }
    enum reply reply =
        prepare_agent(check_at(cell, index), program, options->profiler, &agent, &error);
    if (reply != REPLY_ANSWERED) {
        outcome->unable = reply == REPLY_UNABLE;
        (outcome->unable ? verdict_skip : verdict_error)(&outcome->verdict, "%s", error.message);
        return NULL;
    }
    const struct take *take =
        takes_get(takes, check_at(cell, index), agent, agent ? options->profiler->timeout : 0);
    if (!take->failure)
        return take;
    verdict_error(&outcome->verdict, "%s", take->failure);
    append_log(&outcome->verdict, take->log);
    return NULL;
}

static void run_check(struct cell *cell, unsigned index, const struct build *build,
                      struct takes *takes, const struct check_options *options)
{
    const struct check *check = check_at(cell, index);
    struct outcome *outcome = &cell->outcomes[index];
    g_autofree char *answer = g_strdup_printf("%s/%s.answer", cell->folder, check->section.name);
    bool is_recorded = check->evidence != FROM_BINARY;
    const struct take *take =
        is_recorded ? record_check(cell, index, build->program, takes, options) : NULL;

    if ((is_recorded && !take) || options->new_corpus)
        return;

    struct trial trial = {
        .arch = cell->target.arch,
        .compiler = cell->target.compiler->family->name,
        .flags = cell->target.flags,
        .sources = cell->fixture->folder,
        .program = build->program,
        .folder = cell->folder,
        .recording = take ? take->recording : NULL,
        .truth = take ? take->truth : NULL,
        .profiler = options->profiler,
        .answer = answer,
        .settings = check->section.values,
    };
    check->judge->run(&trial, &outcome->verdict);
    enum status status = outcome->verdict.status;
    outcome->judged = status == STATUS_PASS || status == STATUS_FAIL;
    outcome->unable = status == STATUS_SKIP && !profiler_is_ours(options->profiler);
    if (outcome->judged && !profiler_is_ours(options->profiler))
        outcome->lacking = details_lacking(answer);
}

static bool make_cell_folder(struct cell *cell, const struct build *build, const char *work,
                             struct pl_error *error)
{
    g_autofree char *runs = g_build_filename(work, "runs", NULL);
    g_autofree char *prefix = g_strjoin("-", cell->fixture->name, cell->target.arch->name,
                                        cell->target.compiler->family->name, NULL);

    cell->folder = make_unique_folder(runs, prefix, error);
    if (!cell->folder)
        return false;
    g_autofree char *link = g_build_filename(cell->folder, "build", NULL);
    return symlink(build->folder, link) == 0 || pl_fail(error, "%s: cannot make the link", link);
}

/* Returns whether any check is left. */
static bool apply_skips(struct cell *cell)
{
    const char *const *for_all = section_choose(&cell->fixture->main, "skip", &cell->target);
    bool any_left = false;

    for (unsigned i = 0; i < cell->fixture->checks->len; i++) {
        const char *const *reason =
            for_all ? for_all : section_choose(&check_at(cell, i)->section, "skip", &cell->target);
        verdict_init(&cell->outcomes[i].verdict);
        if (reason)
            verdict_skip(&cell->outcomes[i].verdict, "%s", reason[0]);
        any_left |= !reason;
    }
    return any_left;
}

static bool has_failed(const struct cell *cell)
{
    for (unsigned i = 0; i < cell->results->len; i++)
        if (needs_attention(((const struct result *)cell->results->pdata[i])->status))
            return true;
    return false;
}

/* A corpus holds a cell whole or not at all. */
static bool is_storable(const struct cell *cell)
{
    for (unsigned i = 0; i < cell->fixture->checks->len; i++)
        if (cell->outcomes[i].verdict.status != STATUS_PASS &&
            !section_choose(&check_at(cell, i)->section, "skip", &cell->target))
            return false;
    return true;
}

static void run_checks(struct cell *cell, const struct build *build,
                       const struct check_options *options)
{
    struct pl_error error;

    if (!make_cell_folder(cell, build, options->work, &error) ||
        (options->corpus &&
         !corpus_restore(options->corpus, cell->fixture, &cell->target, cell->folder, &error))) {
        give_up(cell, true, error.message, NULL);
        return;
    }
    struct takes *takes = takes_new(cell->fixture, &cell->target,
                                    options->corpus ? NULL : build->program, cell->folder);
    for (unsigned i = 0; i < cell->fixture->checks->len; i++)
        if (cell->outcomes[i].verdict.status == STATUS_PASS)
            run_check(cell, i, build, takes, options);
    takes_free(takes);
    if (options->new_corpus && is_storable(cell) &&
        !corpus_add(options->new_corpus, cell->fixture, &cell->target, cell->folder, &error))
        give_up(cell, true, error.message, NULL);
}

void cell_run(struct cell *cell, const struct check_options *options)
{
    g_autofree char *cache = g_build_filename(options->work, "builds", NULL);
    struct pl_error error;
    struct build build;

    cell->outcomes = g_new0(struct outcome, cell->fixture->checks->len);
    if (!apply_skips(cell))
        return;
    if (options->corpus) {
        g_autofree char *folder = corpus_build(options->corpus, cell->fixture, &cell->target);
        g_autofree char *program = g_build_filename(folder, PROGRAM_FILE, NULL);
        run_checks(cell, &(struct build){.folder = folder, .program = program}, options);
        return;
    }
    __attribute__((cleanup(plan_clear))) struct plan plan;
    plan_make(&plan, cell->fixture, &cell->target);
    if (plan.readiness != READY) {
        give_up(cell, options->strict && plan.readiness == NOT_INSTALLED, plan.lack.message, NULL);
        return;
    }
    if (!build_fixture(&plan, cache, &build, &error)) {
        pl_fail(&error, "the build failed: %s", error.message);
        give_up(cell, true, error.message, build.log);
    } else {
        run_checks(cell, &build, options);
    }
    build_release(&build);
}

static bool has_golden(const struct cell *cell, unsigned index)
{
    const struct section *section = &check_at(cell, index)->section;

    return cell->outcomes[index].judged && cell->outcomes[index].verdict.wording->len &&
           section_flag(section, "golden", true) &&
           !section_choose(section, "xfail", &cell->target);
}

bool cell_has_true_wording(const struct cell *cell, unsigned check)
{
    return has_golden(cell, check) && cell->outcomes[check].verdict.status == STATUS_PASS &&
           !cell->outcomes[check].lacking;
}

static char *repeat_command(const struct cell *cell, const struct check_options *options)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    const struct compiler *compiler = cell->target.compiler;
    g_autofree char *flags = g_strconcat("--flags=", cell->target.flags, NULL);

    g_strv_builder_addv(builder, (const char **)options->repeat);
    g_strv_builder_add_many(builder, cell->fixture->folder, "--arch", cell->target.arch->name,
                            "--cc", compiler->program ? compiler->program : compiler->name, flags,
                            NULL);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autofree char *command = quote_command((const char *const *)argv);
    return printable(command);
}

static struct result *add_result(struct cell *cell, const struct check *check, const char *against,
                                 const struct verdict *verdict, const struct check_options *options)
{
    struct result *result = g_new(struct result, 1);
    bool failed = needs_attention(verdict->status);

    *result = (struct result){
        .fixture = printable(cell->fixture->name),
        .arch = g_strdup(cell->target.arch->name),
        .compiler = printable(cell->target.compiler->name),
        .flags = printable(cell->target.flags),
        .check = g_strdup(check->section.name),
        .against = g_strdup(against),
        .status = verdict->status,
        .reason = verdict->status != STATUS_PASS ? printable(verdict->reason->str) : NULL,
        .details = failed && verdict->details->len ? printable_block(verdict->details->str) : NULL,
        .folder = (failed || options->keep) && cell->folder ? printable(cell->folder) : NULL,
        .repeat = failed ? repeat_command(cell, options) : NULL,
        .figures = json_object_size(verdict->figures) ? json_incref(verdict->figures) : NULL,
        .share = cell->share,
    };
    g_ptr_array_add(cell->results, result);
    return result;
}

/* Another profiler is free to do better than the one that the fixture was marked for. */
static void apply_xfail(struct outcome *outcome, const char *reason, bool must_fail)
{
    if (outcome->verdict.status == STATUS_FAIL) {
        outcome->verdict.status = STATUS_XFAIL;
        g_string_assign(outcome->verdict.reason, reason);
    } else if (must_fail) {
        verdict_fail(&outcome->verdict, "it passes, but is marked xfail: %s", reason);
    }
}

static void conclude_golden(struct cell *cell, unsigned index, const struct check_options *options)
{
    const struct verdict *truth = &cell->outcomes[index].verdict;
    struct wording wording = {
        .fixture = cell->fixture,
        .check = check_at(cell, index),
        .target = &cell->target,
        .text = truth->wording->str,
        .reworded = truth->rewording->str,
        .loose = !profiler_is_ours(options->profiler),
        .lacking = cell->outcomes[index].lacking,
    };
    struct verdict verdict;

    verdict_init(&verdict);
    if (options->update && truth->status != STATUS_PASS)
        verdict_fail(&verdict, "--update refuses an answer that contradicts the truth");
    else
        golden_compare(&wording, &verdict);
    add_result(cell, wording.check, "golden", &verdict, options);
    verdict_clear(&verdict);
}

void cell_conclude(struct cell *cell, const struct check_options *options)
{
    cell->results = g_ptr_array_new_with_free_func((GDestroyNotify)result_free);
    for (unsigned i = 0; i < cell->fixture->checks->len; i++) {
        const char *const *xfail =
            section_choose(&check_at(cell, i)->section, "xfail", &cell->target);

        if (xfail && cell->outcomes[i].judged)
            apply_xfail(&cell->outcomes[i], xfail[0], profiler_is_ours(options->profiler));
        struct result *result =
            add_result(cell, check_at(cell, i), "truth", &cell->outcomes[i].verdict, options);
        result->unable = cell->outcomes[i].unable;
        if (has_golden(cell, i))
            conclude_golden(cell, i, options);
    }
    if (cell->folder && !options->keep && !has_failed(cell))
        remove_folder(cell->folder);
    else if (cell->folder)
        keep_folder(cell->folder);
}

void cell_clear(struct cell *cell)
{
    for (unsigned i = 0; cell->outcomes && i < cell->fixture->checks->len; i++)
        verdict_clear(&cell->outcomes[i].verdict);
    g_free(cell->outcomes);
    g_free(cell->folder);
    g_clear_pointer(&cell->results, g_ptr_array_unref);
}

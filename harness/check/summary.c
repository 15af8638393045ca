#include "harness/check/summary.h"

#include "harness/check/baseline.h"
#include "harness/check/check_page.h"
#include "harness/support/output_file.h"
#include "harness/support/text.h"

static bool is_writable(const char *path, struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file;
    return output_file_open(&file, path, error);
}

bool summary_prepare(Summary *summary, struct pl_error *error)
{
    summary->printer =
        registry_find(REGISTERED(format), summary->format ? summary->format : "text");
    if (!summary->printer)
        return pl_fail(error, "there is no format %s; there are: text, tap, junit, json",
                       summary->format);
    if (summary->html && !is_writable(summary->html, error))
        return false;
    if (!summary->baseline)
        return !summary->update_baseline || pl_fail(error, "--update-baseline needs --baseline");
    if (!g_file_test(summary->baseline, G_FILE_TEST_EXISTS))
        return summary->update_baseline
                   ? is_writable(summary->baseline, error)
                   : pl_fail(error, "%s: no such file; --update-baseline writes it",
                             summary->baseline);
    summary->known = baseline_read(summary->baseline, error);
    return summary->known;
}

static bool update_baseline(Summary *summary, const GPtrArray *results, struct pl_error *error)
{
    if (!baseline_update(summary->baseline, results, error))
        return false;
    say("wrote %s", summary->baseline);
    g_clear_pointer(&summary->known, g_hash_table_unref);
    summary->known = baseline_read(summary->baseline, error);
    return summary->known;
}

bool summary_report(Summary *summary, GPtrArray *results, struct pl_error *error)
{
    bool updated = !summary->update_baseline || update_baseline(summary, results, error);
    unsigned fixed = summary->known ? baseline_apply(summary->known, results) : 0;

    summary->printer->print(results);
    if (fixed)
        say("fixed: %u of the failures in %s; --update-baseline takes them out", fixed,
            summary->baseline);
    return updated && (!summary->html || write_check_html(summary->html, results, error));
}

bool any_was_judged(const GPtrArray *results)
{
    unsigned counts[STATUS_COUNT];

    count_results(results, counts);
    return counts[STATUS_SKIP] < results->len;
}

bool any_was_an_error(const GPtrArray *results)
{
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        if (result->status == STATUS_ERROR) {
            say("no verdict: %s %s: %s", result->fixture, result->arch, result->reason);
            return true;
        }
    }
    return false;
}

enum exit_status status_of_results(const GPtrArray *results)
{
    unsigned counts[STATUS_COUNT];

    count_results(results, counts);
    if (any_was_an_error(results))
        return EXIT_TROUBLE;
    if (any_was_judged(results))
        return counts[STATUS_FAIL] ? EXIT_CHECK_FAILED : EXIT_FINE;
    say("nothing was checked");
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        if (result->unable)
            return EXIT_FINE;
    }
    return EXIT_CHECK_FAILED;
}

void summary_clear(Summary *summary)
{
    g_free(summary->format);
    g_free(summary->html);
    g_free(summary->baseline);
    g_clear_pointer(&summary->known, g_hash_table_unref);
}

/* Results as JSON lines, which `merge` and --baseline read back. */
#include "harness/check/result.h"
#include "harness/support/text.h"

static json_t *share_to_json(const struct share *share)
{
    return share->matrix[0] ? json_pack("{ss si si}", "matrix", share->matrix, "cell", share->cell,
                                        "cells", share->cells)
                            : NULL;
}

static void print_lines(const GPtrArray *results)
{
    for (unsigned i = 0; i < results->len; i++) {
        const struct result *result = results->pdata[i];
        print_json(json_pack(
            "{ss ss ss ss ss ss ss ss* ss* ss* ss* sO* so* so*}", "fixture", result->fixture,
            "arch", result->arch, "cc", result->compiler, "flags", result->flags, "check",
            result->check, "against", result->against, "status", status_name(result->status),
            "reason", result->reason, "details", result->details, "folder", result->folder,
            "repeat", result->repeat, "figures", result->figures, "unable",
            result->unable ? json_true() : NULL, "shard", share_to_json(&result->share)));
    }
}

static const struct format json = {"json", print_lines};
REGISTER(format, json);

static bool read_share(json_t *value, struct share *share)
{
    const char *matrix;

    if (!value)
        return true;
    if (json_unpack(value, "{ss si si}", "matrix", &matrix, "cell", &share->cell, "cells",
                    &share->cells) != 0)
        return false;
    g_autofree char *safe = printable(matrix);
    g_strlcpy(share->matrix, safe, sizeof(share->matrix));
    return share->cell >= 0 && share->cell < share->cells;
}

static char *read_text(const json_t *line, const char *key)
{
    return member_text(line, key) ? printable(member_text(line, key)) : NULL;
}

static bool read_result(json_t *line, struct result *result)
{
    const char *details = member_text(line, "details");

    *result = (struct result){
        .fixture = read_text(line, "fixture"),
        .arch = read_text(line, "arch"),
        .compiler = read_text(line, "cc"),
        .flags = read_text(line, "flags"),
        .check = read_text(line, "check"),
        .against = read_text(line, "against"),
        .reason = read_text(line, "reason"),
        .details = details ? printable_block(details) : NULL,
        .folder = read_text(line, "folder"),
        .repeat = read_text(line, "repeat"),
        .figures = json_incref(json_object_get(line, "figures")),
        .unable = json_is_true(json_object_get(line, "unable")),
    };
    while (result->status < STATUS_COUNT &&
           g_strcmp0(member_text(line, "status"), status_name(result->status)) != 0)
        result->status++;
    return result->fixture && result->arch && result->compiler && result->flags && result->check &&
           result->against && result->status < STATUS_COUNT &&
           (result->reason || result->status == STATUS_PASS) &&
           read_share(json_object_get(line, "shard"), &result->share);
}

GPtrArray *read_results(const char *path, struct pl_error *error)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)result_free);
    g_autoptr(Answer) lines = answer_open(path, error);
    json_t *line;

    if (!lines)
        return NULL;
    for (bool read; !(read = answer_next(lines, &line, error)) || line;) {
        struct result *result = g_new0(struct result, 1);
        g_ptr_array_add(results, result);
        if (!read || !read_result(line, result)) {
            pl_fail(error, "%s: entry %u is not a result from `check --format json`", path,
                    results->len);
            return NULL;
        }
    }
    return g_steal_pointer(&results);
}

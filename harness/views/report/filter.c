#include "harness/views/report/filter.h"

#include "engine/plumbline.h"
#include "harness/support/text.h"
#include "harness/views/digits.h"
#include "harness/views/report/frames.h"

#define NANOSECONDS UINT64_C(1000000000)

static const char *const criterion_names[] = {
    [BY_EVENT] = "event", [BY_COMM] = "comm", [BY_PID] = "pid",       [BY_TID] = "tid",
    [BY_CPU] = "cpu",     [BY_DSO] = "dso",   [BY_SYMBOL] = "symbol",
};

struct choice {
    GPtrArray *wanted; /* NULL: anything */
    GHashTable *seen;  /* each value that a sample had, to whether it is wanted */
};

struct moment {
    uint64_t time;
    bool is_relative;
};

struct sieve {
    struct choice choices[CRITERION_COUNT];
    struct moment from, to;
    bool has_begun;
    uint64_t first_time;
    GString *number;
};

static bool is_numeric(enum criterion criterion)
{
    return criterion == BY_PID || criterion == BY_TID || criterion == BY_CPU;
}

/* A comma between brackets is part of a C++ name. */
static void add_values(GPtrArray *values, const char *list)
{
    const char *start = list;
    int depth = 0;

    for (const char *at = list;; at++) {
        depth += (*at == '(' || *at == '<') - (depth && (*at == ')' || *at == '>'));
        if (*at && (*at != ',' || depth))
            continue;
        g_ptr_array_add(values, g_strndup(start, at - start));
        if (!*at)
            return;
        start = at + 1;
    }
}

static bool parse_choice(struct choice *choice, enum criterion criterion, GStrv lists,
                         struct pl_error *error)
{
    if (!lists)
        return true;
    choice->wanted = g_ptr_array_new_with_free_func(g_free);
    choice->seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (; *lists; lists++)
        add_values(choice->wanted, *lists);
    for (unsigned i = 0; is_numeric(criterion) && i < choice->wanted->len; i++)
        if (!g_ascii_string_to_signed(choice->wanted->pdata[i], 10, -1, INT32_MAX, NULL, NULL))
            return pl_fail(error, "--%s takes numbers, not \"%s\"", criterion_names[criterion],
                           (const char *)choice->wanted->pdata[i]);
    return true;
}

/* Seconds since 1970 to the nanosecond are too many digits for a double. */
static bool parse_moment(const char *text, struct moment *moment)
{
    if (!text[0])
        return true;
    if (!g_regex_match_simple("^\\+?\\d{1,10}(\\.\\d{0,9})?$", text, G_REGEX_RAW, 0))
        return false;

    char *fraction;
    moment->is_relative = text[0] == '+';
    moment->time = g_ascii_strtoull(text, &fraction, 10) * NANOSECONDS;
    for (uint64_t unit = NANOSECONDS / 10; *fraction && g_ascii_isdigit(*++fraction); unit /= 10)
        moment->time += unit * g_ascii_digit_value(*fraction);
    return true;
}

static bool parse_span(struct sieve *sieve, const char *text, struct pl_error *error)
{
    g_auto(GStrv) ends = g_strsplit(text ? text : ",", ",", 0);

    sieve->to.time = UINT64_MAX;
    if (g_strv_length(ends) != 2 || !parse_moment(ends[0], &sieve->from) ||
        !parse_moment(ends[1], &sieve->to))
        return pl_fail(error, "--time takes seconds, such as 12.5,13 or +1, or ,+0.25; not %s",
                       text);
    if (sieve->from.is_relative == sieve->to.is_relative && sieve->from.time > sieve->to.time)
        return pl_fail(error, "--time %s ends before it starts", text);
    return true;
}

void sieve_free(struct sieve *sieve)
{
    for (struct choice *choice = sieve->choices; choice < sieve->choices + CRITERION_COUNT;
         choice++) {
        g_clear_pointer(&choice->wanted, g_ptr_array_unref);
        g_clear_pointer(&choice->seen, g_hash_table_unref);
    }
    g_string_free(sieve->number, TRUE);
    g_free(sieve);
}

/* A file may be named without its folder, an event without its modifiers, and a function without
 * its parameters or the suffix of a clone. */
static bool is_name_for(enum criterion criterion, const char *name, const char *value)
{
    const char *suffixes = criterion == BY_EVENT ? ":/" : criterion == BY_SYMBOL ? "(." : "";

    if (criterion == BY_DSO && strcmp(name, base_name(value)) == 0)
        return true;
    return g_str_has_prefix(value, name) && strchr(suffixes, value[strlen(name)]);
}

static const char *value_of(struct sieve *sieve, enum criterion criterion,
                            struct pl_recording *recording, const struct pl_sample *sample)
{
    if (is_numeric(criterion)) {
        int32_t number = criterion == BY_PID   ? sample->pid
                         : criterion == BY_TID ? sample->tid
                                               : sample->cpu;
        append_decimal(g_string_truncate(sieve->number, 0), number, 0);
        return sieve->number->str;
    }
    if (criterion == BY_EVENT || criterion == BY_COMM)
        return criterion == BY_EVENT ? sample->event->name : sample->comm;

    const struct pl_frame *frame = pl_recording_backtrace(recording, 1)->frames;
    return criterion == BY_DSO ? frame->dso : symbol_name(frame);
}

static bool is_chosen(struct choice *choice, enum criterion criterion, const char *value)
{
    void *known;
    bool chosen = false;

    if (g_hash_table_lookup_extended(choice->seen, value, NULL, &known))
        return known != NULL;
    for (unsigned i = 0; i < choice->wanted->len; i++)
        chosen |= is_name_for(criterion, choice->wanted->pdata[i], value);
    g_hash_table_insert(choice->seen, g_strdup(value), GINT_TO_POINTER(chosen));
    return chosen;
}

static uint64_t time_of(const struct sieve *sieve, const struct moment *moment)
{
    return moment->time + (moment->is_relative ? sieve->first_time : 0);
}

bool sieve_passes(struct sieve *sieve, struct pl_recording *recording,
                  const struct pl_sample *sample)
{
    if (!sieve->has_begun)
        sieve->first_time = sample->time;
    sieve->has_begun = true;

    bool passed =
        sample->time >= time_of(sieve, &sieve->from) && sample->time <= time_of(sieve, &sieve->to);

    for (enum criterion criterion = 0; criterion < CRITERION_COUNT; criterion++)
        if (sieve->choices[criterion].wanted) {
            const char *value = value_of(sieve, criterion, recording, sample);
            passed &= is_chosen(&sieve->choices[criterion], criterion, or_unknown(value));
        }
    return passed;
}

static void warn_if_unseen(const struct choice *choice, enum criterion criterion, const char *name)
{
    g_autofree const char **values =
        (const char **)g_hash_table_get_keys_as_array(choice->seen, NULL);

    for (const char **value = values; *value; value++) {
        if (is_name_for(criterion, name, *value))
            return;
        if (criterion == BY_DSO && !strchr(name, '/'))
            *value = base_name(*value);
    }
    const char *meant = is_numeric(criterion) ? NULL : closest_name(name, values);
    if (meant)
        say("warning: no sample has the %s %s; did you mean %s?", criterion_names[criterion], name,
            meant);
    else
        say("warning: no sample has the %s %s", criterion_names[criterion], name);
}

void sieve_warn_of_unseen(const struct sieve *sieve)
{
    for (enum criterion criterion = 0; criterion < CRITERION_COUNT; criterion++) {
        const struct choice *choice = &sieve->choices[criterion];
        for (unsigned i = 0; choice->wanted && i < choice->wanted->len; i++)
            warn_if_unseen(choice, criterion, choice->wanted->pdata[i]);
    }
}

struct sieve *sieve_new(const Filter *filter, struct pl_error *error)
{
    struct sieve *sieve = g_new0(struct sieve, 1);
    bool parsed = true;

    sieve->number = g_string_new(NULL);
    for (enum criterion criterion = 0; parsed && criterion < CRITERION_COUNT; criterion++)
        parsed =
            parse_choice(&sieve->choices[criterion], criterion, filter->lists[criterion], error);
    if (parsed && parse_span(sieve, filter->time, error))
        return sieve;
    sieve_free(sieve);
    return NULL;
}

void filter_clear(Filter *filter)
{
    for (enum criterion criterion = 0; criterion < CRITERION_COUNT; criterion++)
        g_strfreev(filter->lists[criterion]);
    g_free(filter->time);
}

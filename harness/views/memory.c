#include "harness/views/memory.h"

#include "harness/support/page.h"

#include <inttypes.h>

static double mean_latency(const struct memory_cost *cost)
{
    return (double)cost->latency / (double)cost->samples;
}

void append_latency(GString *out, const struct memory_cost *cost)
{
    if (cost && cost->samples)
        g_string_append_printf(out, " %11" PRIu64 " %9.1f", cost->latency, mean_latency(cost));
    else
        g_string_append_printf(out, "%*s", LATENCY_WIDTH, "");
}

void append_levels(GString *out, const struct memory_cost *cost)
{
    struct memory_cost rest = *cost;

    for (const char *separator = ""; cost->levels[PL_LEVEL_UNKNOWN] < cost->samples;
         separator = ", ") {
        enum pl_memory_level most = PL_LEVEL_UNKNOWN;

        for (unsigned i = 0; i < PL_LEVEL_COUNT; i++)
            if (rest.levels[i] > rest.levels[most])
                most = i;
        if (!rest.levels[most])
            break;
        g_string_append_printf(out, "%s%s %.0f%%", separator, pl_memory_level_name(most),
                               percent_of((double)rest.levels[most], (double)cost->samples));
        rest.levels[most] = 0;
    }
}

json_t *with_memory_json(json_t *object, const struct memory_cost *cost)
{
    if (!cost->samples)
        return object;

    json_t *levels = json_object();
    for (unsigned i = 0; i < PL_LEVEL_COUNT; i++)
        if (cost->levels[i])
            json_object_set_new(levels, pl_memory_level_name(i),
                                json_integer((json_int_t)cost->levels[i]));
    json_object_update_new(object, json_pack("{sI sf so}", "latency",
                                             (json_int_t)MIN(cost->latency, INT64_MAX),
                                             "mean_latency", mean_latency(cost), "levels", levels));
    return object;
}

bool has_memory_json(const json_t *object)
{
    return json_object_get(object, "levels") != NULL;
}

void page_add_memory_titles(GString *page, bool boxed)
{
    static const char *const titles[] = {"latency", "mean", "served by"};

    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        page_add(page, boxed ? "<th><div>%s</div></th>" : "<th>%s</th>", titles[i]);
}

void page_add_memory_cells(GString *page, const json_t *object, bool boxed)
{
    const char *format = boxed ? "<td class=\"%s\"><div>%s</div></td>" : "<td class=\"%s\">%s</td>";
    struct memory_cost cost = {.latency = field_count(object, "latency")};
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < PL_LEVEL_COUNT; i++) {
        cost.levels[i] = field_count(json_object_get(object, "levels"), pl_memory_level_name(i));
        cost.samples += cost.levels[i];
    }
    if (!cost.samples) {
        g_string_append(page, "<td></td><td></td><td></td>");
        return;
    }
    g_string_printf(text, "%" PRIu64, cost.latency);
    page_add(page, format, "number latency", text->str);
    g_string_printf(text, "%.1f", mean_latency(&cost));
    page_add(page, format, "number mean", text->str);
    append_levels(g_string_truncate(text, 0), &cost);
    page_add(page, format, "levels", text->str);
}

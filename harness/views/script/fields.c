#include "harness/views/script/fields.h"

#include "harness/support/text.h"

/* In the order of their bits. */
static const char *const names[] = {"comm",  "pid",     "tid",   "cpu", "time",   "period",
                                    "event", "addr",    "ip",    "sym", "symoff", "dso",
                                    "dsoff", "srcline", "trace", NULL};

static bool find_field(const char *name, unsigned *field, struct pl_error *error)
{
    for (unsigned i = 0; names[i]; i++)
        if (strcmp(names[i], name) == 0) {
            *field = 1U << i;
            return true;
        }

    const char *meant = closest_name(name, names);
    if (meant)
        return pl_fail(error, "there is no field %s; did you mean %s?", name, meant);
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return pl_fail(error, "there is no field \"%s\"; the fields are %s", name, all);
}

static bool has_sign(const char *item)
{
    return item[0] == '+' || item[0] == '-';
}

bool parse_fields(const char *list, unsigned *fields, struct pl_error *error)
{
    g_auto(GStrv) items = g_strsplit(list, ",", 0);
    unsigned field = 0;

    if (!items[0])
        return pl_fail(error, "--fields names no field");
    if (!has_sign(list))
        *fields = 0;
    for (GStrv item = items; *item; item++) {
        if (has_sign(*item) != has_sign(list))
            return pl_fail(error, "--fields %s: give every field a sign, or none", list);
        if (!find_field(*item + has_sign(*item), &field, error))
            return false;
        *fields = **item == '-' ? *fields & ~field : *fields | field;
    }
    return true;
}

#include "harness/support/text.h"

#include "harness/support/progress.h"

#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdio.h>

void append_printable(GString *out, const char *text)
{
    while (*text) {
        size_t plain = 0;
        while (g_ascii_isprint(text[plain]))
            plain++;
        g_string_append_len(out, text, (gssize)plain);
        text += plain;
        if (!*text)
            break;

        gunichar character = g_utf8_get_char_validated(text, -1);
        if (g_unichar_validate(character) && g_unichar_isgraph(character)) {
            g_string_append_unichar(out, character);
            text = g_utf8_next_char(text);
        } else {
            g_string_append_printf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
}

char *printable(const char *text)
{
    GString *out = g_string_new(NULL);

    append_printable(out, text);
    return g_string_free(out, FALSE);
}

static int character_width(const char *at)
{
    gunichar character = g_utf8_get_char(at);
    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

long text_width(const char *text)
{
    long width = 0;

    for (; *text; text = g_utf8_next_char(text))
        width += character_width(text);
    return width;
}

char *shortened(const char *text)
{
    enum {
        HEAD = 60,
        TAIL = 37
    };
    const char *cut = text, *rest = text + strlen(text);

    if (text_width(text) <= HEAD + TAIL + (long)strlen("..."))
        return g_strdup(text);
    for (long width = 0; (width += character_width(cut)) <= HEAD;)
        cut = g_utf8_next_char(cut);
    for (long width = 0; (width += character_width(g_utf8_prev_char(rest))) <= TAIL;)
        rest = g_utf8_prev_char(rest);
    return g_strdup_printf("%.*s...%s", (int)(cut - text), text, rest);
}

char *demangled(const char *name)
{
    char *readable = cplus_demangle(name, DMGL_AUTO | DMGL_PARAMS | DMGL_ANSI);
    return readable ? readable : g_strdup(name);
}

/* Not G_REGEX_OPTIMIZE: the code that it makes reads past the end of the text, which valgrind
 * reports. */
GRegex *raw_regex(const char *pattern)
{
    return g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
}

char *without(const GRegex *regex, const char *text)
{
    return g_regex_replace_literal(regex, text, -1, 0, "", 0, NULL) ?: g_strdup(text);
}

json_t *json_text(const char *text)
{
    g_autofree char *valid = text ? g_utf8_make_valid(text, -1) : NULL;
    return valid ? json_string(valid) : json_null();
}

json_t *json_address(uint64_t address)
{
    return json_sprintf("0x%" PRIx64, address);
}

json_t *json_known(uint64_t number)
{
    return number ? json_integer((json_int_t)number) : json_null();
}

static int append_bytes(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

void append_json(GString *out, json_t *value)
{
    json_dump_callback(value, append_bytes, out, JSON_ENCODE_ANY);
    json_decref(value);
}

void print_json(json_t *value)
{
    g_autoptr(GString) line = g_string_new(NULL);

    append_json(line, value);
    puts(line->str);
}

gboolean parse_address(const char *text, uint64_t *address)
{
    if (g_ascii_strncasecmp(text, "0x", 2) == 0)
        text += 2;
    return g_ascii_string_to_unsigned(text, 16, 0, G_MAXUINT64, address, NULL);
}

void say(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = printable(message);
    progress_clear();
    fprintf(stderr, "plumbline: %s\n", line);
}

/* Levenshtein's. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t length = strlen(b);
    g_autofree size_t *row = g_new(size_t, length + 1);

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t best = MIN(diagonal + (*a != b[j - 1]), MIN(row[j], row[j - 1]) + 1);
            diagonal = row[j];
            row[j] = best;
        }
    }
    return row[length];
}

const char *closest_name(const char *name, const char *const *candidates)
{
    size_t length = strlen(name), best = MIN(length, 3 + length / 6);
    const char *closest = NULL;

    for (; *candidates; candidates++) {
        size_t other = strlen(*candidates);
        if (MAX(other, length) - MIN(other, length) >= best)
            continue;
        size_t distance = edit_distance(name, *candidates);
        if (distance < best) {
            best = distance;
            closest = *candidates;
        }
    }
    return closest;
}

/* Folded stacks: a line such as "app;_start;main;parse 12" for each, with the outermost frame
 * first. A frame is a name, an address, or FILE+ADDRESS. */
#include "harness/profilers/lines.h"
#include "harness/profilers/profile/profile.h"

static struct profile_frame read_frame(struct peer_profile *profile, char *text)
{
    struct profile_frame frame = {0};
    char *plus = g_strrstr(g_strstrip(text), "+0x");
    size_t length = strlen(text);
    uint64_t address;

    if (g_str_has_prefix(text, "0x") && parse_address(text, &frame.address)) {
        frame.has_address = true;
        return frame;
    }
    if (plus && parse_address(plus + 1, &address)) {
        *plus = '\0';
        const struct elf_file *file = peer_profile_file(profile, text);
        *plus = '+';
        /* A program and one of its functions may have the same name. */
        if (file && strpbrk(text, "/.")) {
            set_relative_address(&frame, file, address);
            return frame;
        }
    }
    /* FlameGraph's scripts mark inlined, jitted and kernel frames with "_[i]" and the like. */
    if (length > 4 && g_str_has_prefix(text + length - 4, "_[") && text[length - 1] == ']')
        text[length - 4] = '\0';
    frame.name = peer_profile_text(profile, text);
    return frame;
}

/* Such as "app", "app-1234" or "app 1234/1236". */
static bool starts_with_thread(const struct peer_profile *profile, const char *line)
{
    g_autofree char *name = g_strdelimit(g_strndup(line, strcspn(line, ";")), " ", '_');
    g_autofree char *bare = without(REGEX("[-_][0-9?]+(/[0-9]+)?$"), name);

    return g_hash_table_contains(profile->thread_names, name) ||
           g_hash_table_contains(profile->thread_names, bare);
}

/* Cuts each line before its count. */
static bool cut_counts(GStrv lines, GArray *counts, struct pl_error *error)
{
    for (unsigned i = 0; lines[i]; i++) {
        char *end = g_strstrip(lines[i]) + strlen(lines[i]), *digits = end;
        guint64 count = 0;
        while (digits > lines[i] && !g_ascii_isspace(digits[-1]))
            digits--;
        if (lines[i][0] && lines[i][0] != '#' &&
            !g_ascii_string_to_unsigned(digits, 10, 0, G_MAXINT64, &count, NULL))
            return pl_fail(error, "line %u does not end in a count", i + 1);
        *digits = '\0';
        g_strchomp(lines[i]);
        g_array_append_val(counts, count);
    }
    return true;
}

static bool read_folded(struct peer_profile *profile, char *bytes, size_t size,
                        struct pl_error *error)
{
    g_auto(GStrv) lines =
        g_strsplit(bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0), "\n", -1);
    g_autoptr(GArray) counts = g_array_new(FALSE, FALSE, sizeof(guint64));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct profile_frame));
    bool has_threads = true;

    if (strlen(bytes) != size)
        return pl_fail(error, "it is not text");
    if (!cut_counts(lines, counts, error))
        return false;
    for (unsigned i = 0; lines[i]; i++)
        has_threads &= !g_array_index(counts, guint64, i) || starts_with_thread(profile, lines[i]);
    for (unsigned i = 0; lines[i]; i++) {
        if (!g_array_index(counts, guint64, i))
            continue;
        g_auto(GStrv) words = g_strsplit(lines[i], ";", -1);
        frames->len = 0;
        for (unsigned depth = g_strv_length(words); depth > has_threads; depth--) {
            struct profile_frame frame = read_frame(profile, words[depth - 1]);
            g_array_append_val(frames, frame);
        }
        if (!peer_profile_add(profile, frames, g_array_index(counts, guint64, i), error))
            return false;
    }
    return true;
}

static const struct profile_format folded = {"folded", read_folded};
REGISTER(profile_format, folded);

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

struct folded_line {
    char *frames;
    guint64 count;
};

/* Cuts the text up where it lies, since a copy of each line could take fifty times its size. */
static bool cut_lines(char *text, GArray *lines, struct pl_error *error)
{
    for (unsigned number = 1; text; number++) {
        struct folded_line line = {.frames = g_strstrip(strsep(&text, "\n"))};
        char *digits = line.frames + strlen(line.frames);

        if (!line.frames[0] || line.frames[0] == '#')
            continue;
        while (digits > line.frames && !g_ascii_isspace(digits[-1]))
            digits--;
        if (!g_ascii_string_to_unsigned(digits, 10, 0, G_MAXINT64, &line.count, NULL))
            return pl_fail(error, "line %u does not end in a count", number);
        *digits = '\0';
        g_strchomp(line.frames);
        if (line.count)
            g_array_append_val(lines, line);
    }
    return true;
}

/* Stops one past the deepest stack that a profile may have. */
static void read_frames(struct peer_profile *profile, char *text, bool has_thread, GArray *frames)
{
    frames->len = 0;
    for (char *end = text[0] ? text + strlen(text) : NULL;
         end && frames->len <= MAX_PROFILE_DEPTH;) {
        *end = '\0';
        end = memrchr(text, ';', end - text);
        if (!end && has_thread)
            break;
        struct profile_frame frame = read_frame(profile, end ? end + 1 : text);
        g_array_append_val(frames, frame);
    }
}

static bool read_folded(struct peer_profile *profile, char *bytes, size_t size,
                        struct pl_error *error)
{
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(struct folded_line));
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct profile_frame));
    bool has_threads = true;

    if (strlen(bytes) != size)
        return pl_fail(error, "it is not text");
    if (!cut_lines(bytes + (g_str_has_prefix(bytes, "\xef\xbb\xbf") ? 3 : 0), lines, error))
        return false;
    for (unsigned i = 0; i < lines->len && has_threads; i++)
        has_threads =
            starts_with_thread(profile, g_array_index(lines, struct folded_line, i).frames);
    for (unsigned i = 0; i < lines->len; i++) {
        const struct folded_line *line = &g_array_index(lines, struct folded_line, i);
        read_frames(profile, line->frames, has_threads, frames);
        if (!peer_profile_add(profile, frames, line->count, error))
            return false;
    }
    return true;
}

static const struct profile_format folded = {"folded", read_folded};
REGISTER(profile_format, folded);

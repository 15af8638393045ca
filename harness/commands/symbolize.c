/* plumbline symbolize: addr2line's job. */
#include "harness/commands/command.h"

#include <inttypes.h>
#include <stdio.h>

struct style {
    gboolean addresses, functions, inlines, demangle, pretty, basenames, json;
};

static const char *shown_file(const struct style *style, const struct pl_location *location)
{
    const char *slash = style->basenames && location->file ? strrchr(location->file, '/') : NULL;
    return slash ? slash + 1 : location->file;
}

static void append_frames_json(GString *out, const struct style *style, uint64_t address,
                               const struct pl_place *place)
{
    json_t *frames = json_array();

    for (size_t i = 0; i < place->count; i++) {
        const struct pl_location *location = &place->locations[i];
        json_array_append_new(
            frames,
            json_pack("{so sb so so so}", "function", json_text(location->function), "inlined",
                      location->inlined, "file", json_text(shown_file(style, location)), "line",
                      json_known(location->line), "column", json_known(location->column)));
    }
    append_json(out, json_pack("{so so so}", "address", json_address(address), "symbol",
                               json_text(place->symbol), "frames", frames));
    g_string_append_c(out, '\n');
}

static void append_location(GString *out, const struct style *style,
                            const struct pl_location *location)
{
    const char *function = style->demangle ? location->function : location->mangled;

    if (style->functions) {
        append_printable(out, function ? function : "??");
        g_string_append(out, !style->pretty ? "\n" : function ? " at " : " ");
    }
    append_printable(out, location->file ? shown_file(style, location) : "??");
    if (location->line)
        g_string_append_printf(out, ":%u", location->line);
    else
        g_string_append(out, location->file || function ? ":?" : ":0");
    if (location->line && location->discriminator)
        g_string_append_printf(out, " (discriminator %u)", location->discriminator);
    g_string_append_c(out, '\n');
}

/* Returns whether text was an address. One that is not still gets an answer, so that a program on
 * the other end of a pipe stays in step. */
static bool answer(struct pl_image *image, const struct style *style, const char *text,
                   GString *out)
{
    uint64_t address = 0;
    bool valid = parse_address(text, &address);
    const struct pl_place *place = pl_frame_place(
        &(struct pl_frame){.image = valid ? image : NULL, .image_address = address}, true);

    if (!valid)
        say("not a hexadecimal address: %s", text);
    if (style->json) {
        append_frames_json(out, style, address, place);
        return valid;
    }
    if (style->addresses)
        g_string_append_printf(out, "0x%0*" PRIx64 "%s", 2 * pl_image_address_size(image), address,
                               style->pretty ? ": " : "\n");
    for (size_t i = 0; i < (style->inlines ? place->count : 1); i++) {
        if (i && style->pretty)
            g_string_append(out, " (inlined by) ");
        append_location(out, style, &place->locations[i]);
    }
    return valid;
}

static bool answer_lines(struct pl_image *image, const struct style *style, GString *out)
{
    char line[4096];
    bool all_valid = true;

    while (fgets(line, sizeof(line), stdin) && !ferror(stdout)) {
        if (g_strstrip(line)[0])
            all_valid &= answer(image, style, line, g_string_truncate(out, 0));
        else
            continue;
        fputs(out->str, stdout);
        fflush(stdout);
    }
    return all_valid;
}

static enum exit_status run(const struct command *command, char **arguments)
{
    struct style style = {0};
    g_autofree char *path = NULL;
    g_autofree char *sysroot = NULL;
    const GOptionEntry entries[] = {
        {"exe", 'e', 0, G_OPTION_ARG_FILENAME, &path, "The program or library", "BINARY"},
        {"addresses", 'a', 0, G_OPTION_ARG_NONE, &style.addresses, "Show each address", NULL},
        {"functions", 'f', 0, G_OPTION_ARG_NONE, &style.functions, "Show function names", NULL},
        {"inlines", 'i', 0, G_OPTION_ARG_NONE, &style.inlines, "Show the callers of inlined code",
         NULL},
        {"demangle", 'C', 0, G_OPTION_ARG_NONE, &style.demangle, "Demangle C++ and Rust names",
         NULL},
        {"pretty-print", 'p', 0, G_OPTION_ARG_NONE, &style.pretty, "One line for each frame", NULL},
        {"basenames", 's', 0, G_OPTION_ARG_NONE, &style.basenames, "Leave out folders", NULL},
        {"json", 0, 0, G_OPTION_ARG_NONE, &style.json, "One JSON object for each address", NULL},
        {"sysroot", 0, 0, G_OPTION_ARG_FILENAME, &sysroot, "Also look for debug files under DIR",
         "DIR"},
        {0},
    };
    g_auto(GStrv) addresses = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!addresses)
        return EXIT_TROUBLE;
    if (!path)
        return fail_usage(command, "name the binary with -e");
    struct pl_image *image = pl_image_open(path, sysroot, &error);
    if (!image)
        return fail_with(&error);

    g_autoptr(GString) out = g_string_new(NULL);
    bool all_valid = addresses[0] || answer_lines(image, &style, out);
    for (GStrv address = addresses; *address; address++) {
        all_valid &= answer(image, &style, *address, g_string_truncate(out, 0));
        fputs(out->str, stdout);
    }
    pl_image_close(image);
    return all_valid ? EXIT_FINE : EXIT_TROUBLE;
}

static const struct command symbolize = {
    .name = "symbolize",
    .summary = "Name the function, file, line and inlined frames of addresses",
    .operands = "[ADDRESS...]",
    .examples = "  plumbline symbolize -e ./app -fiCp 0x1139\n"
                "  plumbline symbolize -e ./app --json < addresses.txt\n",
    .run = run,
};
REGISTER(command, symbolize);

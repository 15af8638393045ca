#include "engine/kernel/kallsyms.h"

#include "engine/base/file.h"
#include "engine/base/sorted.h"
#include "engine/image/elf_writer.h"

enum {
    MAX_LIST_SIZE = 128 << 20,
    /* The list gives no sizes: a function ends at the next symbol, but the last of a run can't. */
    LAST_FUNCTION_SIZE = 4096,
    MAX_FUNCTION_SIZE = 1 << 20,
};

struct kallsyms_entry {
    uint64_t address;
    const char *name;
    const char *module; /* NULL for the kernel proper */
    bool is_code;
};

struct kallsyms {
    char *text;
    GArray *entries; /* in order of address, and aliases in that of the file */
};

/* "ADDRESS TYPE NAME", and for a module a tab and "[MODULE]". */
static bool parse_line(char *line, struct kallsyms_entry *entry)
{
    char *at = line;

    entry->address = 0;
    for (int digit; (digit = g_ascii_xdigit_value(*at)) >= 0; at++)
        entry->address = entry->address << 4 | digit;
    if (!entry->address || at - line > 16 || at[0] != ' ' || !at[1] || at[2] != ' ')
        return false;
    entry->is_code = strchr("tTwW", at[1]) != NULL;
    entry->name = at + 3;
    at += 3 + strcspn(at + 3, " \t\r");
    entry->module = *at ? strchr(at + 1, '[') : NULL;
    *at = '\0';
    /* Names with a dollar sign only mark where instructions or data begin. */
    return entry->name[0] && entry->name[0] != '$';
}

struct kallsyms *pl_kallsyms_open(const char *path, struct pl_error *error)
{
    size_t size;
    char *text = pl_read_file(path, MAX_LIST_SIZE, &size, error);
    bool is_sorted = true;
    uint64_t last = 0;

    if (!text)
        return NULL;
    struct kallsyms *list = g_new(struct kallsyms, 1);
    *list = (struct kallsyms){text, g_array_new(FALSE, FALSE, sizeof(struct kallsyms_entry))};
    for (char *line = text, *end; line < text + size; line = end + 1) {
        struct kallsyms_entry entry;
        end = strchrnul(line, '\n');
        *end = '\0';
        if (!parse_line(line, &entry))
            continue;
        is_sorted &= entry.address >= last;
        last = entry.address;
        g_array_append_val(list->entries, entry);
    }
    if (!is_sorted)
        g_array_sort(list->entries, compare_addresses);
    if (list->entries->len)
        return list;
    pl_kallsyms_close(list);
    pl_fail(error, "%s: no list of kernel symbols, or one whose addresses kptr_restrict has hidden",
            path);
    return NULL;
}

void pl_kallsyms_close(struct kallsyms *list)
{
    if (!list)
        return;
    g_array_unref(list->entries);
    g_free(list->text);
    g_free(list);
}

uint64_t pl_kallsyms_address(const struct kallsyms *list, const char *name)
{
    for (unsigned i = 0; i < list->entries->len; i++) {
        const struct kallsyms_entry *entry =
            &g_array_index(list->entries, struct kallsyms_entry, i);
        if (!entry->module && strcmp(entry->name, name) == 0)
            return entry->address;
    }
    return 0;
}

struct pl_image *pl_kallsyms_image(const struct kallsyms *list, const char *module, uint64_t start,
                                   uint64_t end, const char *image_name)
{
    const struct kallsyms_entry *entries = (const struct kallsyms_entry *)list->entries->data,
                                *best = NULL;
    unsigned count = list->entries->len;
    struct elf_writer symbols;

    pl_symbol_image_init(&symbols);
    for (unsigned i = start ? sorted_count_up_to(list->entries, start - 1) : 0;
         i < count && entries[i].address < end; i++) {
        uint64_t gap = i + 1 < count ? entries[i + 1].address - entries[i].address : UINT64_MAX;
        /* Of aliases, perf shows the last. */
        if (entries[i].is_code && g_strcmp0(entries[i].module, module) == 0)
            best = &entries[i];
        if (gap && best) {
            pl_elf_add_symbol(&symbols, best->name, best->address - start,
                              gap <= MAX_FUNCTION_SIZE ? gap : LAST_FUNCTION_SIZE);
            best = NULL;
        }
    }
    return pl_symbol_image_finish(&symbols, image_name);
}

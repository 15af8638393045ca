/* Finds functions by address and by name. */
#include "engine/base/sorted.h"
#include "engine/flow/graph.h"
#include "engine/flow/stubs.h"
#include "engine/image/frame_table.h"
#include "engine/plumbline.h"

bool pl_image_function_at(struct pl_image *image, uint64_t address, struct pl_function *function)
{
    struct function found;

    if (!image->arch || !pl_function_at(image, address, &found))
        return false;
    *function = (struct pl_function){found.entry, found.symbol ? found.symbol->name : NULL};
    return true;
}

/* Whether text is name, or goes on after it with one of some characters. */
static bool begins_with(const char *text, const char *name, const char *followers)
{
    return g_str_has_prefix(text, name) && strchr(followers, text[strlen(name)]);
}

/* The demangled name of a template function starts with its return type. */
static bool is_demangled_name(const char *symbol, const char *name)
{
    g_autofree char *bare = g_strndup(symbol, strcspn(symbol, "@"));
    g_autofree char *readable = pl_demangle(bare);
    const char *parameters = strchrnul(readable, '(');

    for (const char *at = readable; at && at <= parameters; at = strchr(at, ' '), at += !!at)
        if (begins_with(at, name, "(<["))
            return true;
    return false;
}

static bool has_name(const struct symbol *symbol, const char *name)
{
    return begins_with(symbol->name, name, "@") ||
           (symbol->name[0] == '_' && (symbol->name[1] == 'Z' || symbol->name[1] == 'R') &&
            is_demangled_name(symbol->name, name));
}

static bool is_clone(const struct symbol *symbol, const char *name)
{
    return begins_with(symbol->name, name, ".");
}

static void add_symbols(GArray *functions, struct pl_image *image, const char *name,
                        bool (*matches)(const struct symbol *symbol, const char *name))
{
    const GArray *code = pl_image_symbols(image)->code;

    for (unsigned i = 0; i < code->len; i++) {
        const struct symbol *symbol = &g_array_index(code, struct symbol, i);
        struct function found;

        if (name ? !matches(symbol, name)
                 : !symbol->is_function && !symbol->has_size &&
                       pl_image_is_data(image, symbol->address))
            continue;

        struct cursor bytes = pl_image_code(image, symbol->address);
        pl_function_of_symbol(image, symbol, &found);
        struct pl_function function = {found.entry, found.symbol->name};
        if (cursor_left(&bytes) && (name || found.symbol == symbol))
            g_array_append_val(functions, function);
    }
}

static void add_described(GArray *functions, struct pl_image *image)
{
    const GArray *entries = pl_image_eh_frame(image)->entries;
    const GArray *code = pl_image_symbols(image)->code;

    for (unsigned i = 0; i < entries->len; i++) {
        const struct frame_entry *entry = &g_array_index(entries, struct frame_entry, i);
        struct pl_function function = {pl_code_address(image->arch, entry->start), NULL};
        const struct symbol *last = sorted_floor(code, entry->end - 1);
        struct cursor bytes = pl_image_code(image, function.address);

        if (cursor_left(&bytes) && !(last && last->address >= function.address) &&
            !pl_image_code_symbol(image, function.address) && !pl_stub_at(image, entry->end - 1) &&
            !pl_is_stub_section(image, function.address))
            g_array_append_val(functions, function);
    }
}

static void add_stubs(GArray *functions, struct pl_image *image, const char *name)
{
    g_autoptr(GPtrArray) stubs = pl_image_stubs(image);

    for (unsigned i = 0; i < stubs->len; i++) {
        const struct symbol *symbol = &((const struct stub *)stubs->pdata[i])->symbol;
        struct pl_function function = {symbol->address, symbol->name};
        if (strcmp(symbol->name, name) == 0)
            g_array_append_val(functions, function);
    }
}

void pl_image_visit_functions(struct pl_image *image, const char *name, pl_function_visitor *visit,
                              void *data)
{
    g_autoptr(GArray) functions = g_array_new(FALSE, FALSE, sizeof(struct pl_function));

    if (!image->arch)
        return;
    add_symbols(functions, image, name, has_name);
    if (!name)
        add_described(functions, image);
    else if (g_str_has_suffix(name, "@plt"))
        add_stubs(functions, image, name);
    else if (!functions->len)
        add_symbols(functions, image, name, is_clone);
    g_array_sort(functions, compare_addresses);

    /* The best of several names for one address comes last. */
    const struct pl_function *all = (const struct pl_function *)functions->data;
    for (unsigned i = 0; i < functions->len; i++)
        if (i + 1 == functions->len || all[i + 1].address != all[i].address)
            visit(data, &all[i]);
}

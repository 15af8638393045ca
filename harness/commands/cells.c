#include "harness/commands/cells.h"

#include "harness/commands/options.h"
#include "harness/support/installation.h"
#include "harness/support/typed_file.h"

static bool add_compiler(GPtrArray *compilers, const char *name, struct pl_error *error)
{
    const struct compiler *compiler = find_compiler(name, error);

    if (compiler && !g_ptr_array_find(compilers, compiler, NULL))
        g_ptr_array_add(compilers, (void *)compiler);
    return compiler;
}

/* Each value of --cc is a list, or one path that may have commas and spaces in it. */
static bool read_compilers(CellChoice *choice, struct pl_error *error)
{
    GPtrArray *compilers = choice->found_compilers = g_ptr_array_new();

    for (GStrv value = choice->compilers ?: (char *[]){"all", NULL}; *value; value++) {
        g_auto(GStrv) names =
            split_list(*value, g_file_test(*value, G_FILE_TEST_EXISTS) ? "" : ", ");
        for (GStrv name = names; *name; name++) {
            bool is_all = g_ascii_strcasecmp(*name, "all") == 0;
            for (const struct compiler *const *usual = usual_compilers; is_all && *usual; usual++)
                add_compiler(compilers, (*usual)->name, error);
            if (!is_all && !add_compiler(compilers, *name, error))
                return false;
        }
    }
    g_ptr_array_add(compilers, NULL);
    return true;
}

bool choose_cells(CellChoice *choice, struct selection *selection, struct pl_error *error)
{
    if (!read_architectures(&choice->architectures, error) || !read_compilers(choice, error))
        return false;
    *selection =
        (struct selection){.architectures = (const char *const *)choice->architectures,
                           .compilers = (const struct compiler **)choice->found_compilers->pdata,
                           .flags = (const char *const *)choice->flags};
    return true;
}

char *chosen_work_folder(const CellChoice *choice)
{
    return choice->work ? g_canonicalize_filename(choice->work, NULL) : find_work_folder();
}

void cell_choice_clear(CellChoice *choice)
{
    g_strfreev(choice->architectures);
    g_strfreev(choice->compilers);
    g_clear_pointer(&choice->found_compilers, g_ptr_array_unref);
    g_strfreev(choice->flags);
    g_free(choice->work);
}

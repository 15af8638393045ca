/* plumbline new: copies a fixture that passes, for the user to make their own. */
#include "harness/commands/command.h"
#include "harness/support/folder.h"
#include "harness/support/installation.h"
#include "harness/support/process.h"

#include <errno.h>
#include <sys/stat.h>

static char *find_model(const char *name, struct pl_error *error)
{
    g_autofree char *fixtures = find_fixtures();
    g_autofree char *description = g_build_filename(fixtures, name, "fixture.ini", NULL);
    g_auto(GStrv) names = list_folder(fixtures);

    if (g_file_test(description, G_FILE_TEST_IS_REGULAR) &&
        g_strv_contains((const char *const *)names, name))
        return g_path_get_dirname(description);
    pl_fail(error, "there is no fixture %s in %s", name, fixtures);
    return NULL;
}

/* Hidden files, such as .git, do not count: a fixture has none for them to clash with. */
static bool is_vacant(const char *folder, struct pl_error *error)
{
    g_auto(GStrv) names = list_folder(folder);
    struct stat status;

    if (stat(folder, &status) != 0)
        return errno == ENOENT || pl_fail(error, "%s: %s", folder, g_strerror(errno));
    return (S_ISDIR(status.st_mode) && !names[0]) ||
           pl_fail(error, "%s: already exists, and is not an empty folder", folder);
}

static void print_next_steps(const char *folder)
{
    /* A bare name could be taken for an option, or for a fixture that comes with plumbline. */
    g_autofree char *path =
        g_strconcat(strchr(folder, '/') && folder[0] != '-' ? "" : "./", folder, NULL);
    g_autofree char *quoted =
        quote_command((const char *const[]){"plumbline", "check", path, NULL});
    g_autofree char *check = printable(quoted);
    g_autofree char *name = printable(folder);

    printf("Created the fixture %s. Run it:\n\n  %s\n\n"
           "After you change its source or its fixture.ini, store the new goldens:\n\n"
           "  %s --update\n",
           name, check, check);
}

static enum exit_status run(const struct command *command, char **arguments)
{
    g_autofree char *from = NULL;
    const GOptionEntry entries[] = {
        {"from", 0, 0, G_OPTION_ARG_FILENAME, &from,
         "The fixture of plumbline's own to start from (starter)", "FIXTURE"},
        {0},
    };
    g_auto(GStrv) operands = parse_options(command, arguments, entries);
    struct pl_error error;

    if (!operands)
        return EXIT_TROUBLE;
    if (g_strv_length(operands) != 1 || !operands[0][0])
        return fail_usage(command, "name one folder");
    g_autofree char *model = find_model(from ? from : "starter", &error);
    if (!model || !is_vacant(operands[0], &error))
        return fail_with(&error);

    g_autofree char *target = g_canonicalize_filename(operands[0], NULL);
    g_autofree char *inside = g_strconcat(model, "/", NULL);
    if (g_str_has_prefix(target, inside))
        return fail_usage(command, "the folder is inside the fixture that it would copy");
    if (!copy_tree(model, operands[0], &error))
        return fail_with(&error);
    print_next_steps(operands[0]);
    return EXIT_FINE;
}

static const struct command new_command = {
    .name = "new",
    .summary = "Start a fixture in a new folder, with source, fixture.ini and goldens",
    .operands = "DIR",
    .examples = "  plumbline new tests/fixtures/nested\n"
                "  plumbline new --from signals tests/fixtures/my_handler\n",
    .run = run,
};
REGISTER(command, new_command);

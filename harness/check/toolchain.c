#include "harness/check/toolchain.h"

#include "harness/support/installation.h"
#include "harness/support/typed_file.h"
#include "harness/truth/debug_file.h"

/* Debian keeps musl in folders of this name. */
static char *musl_multiarch(const struct pl_arch *arch)
{
    GString *name = g_string_new(arch->guest.multiarch);

    g_string_replace(name, "-gnu", "-musl", 1);
    return g_string_free(name, FALSE);
}

/* The driver finds musl's start-up files and libc before glibc's. musl's libc is its own loader. */
bool add_musl_flags(GStrvBuilder *argv, const struct target *target, struct pl_error *error)
{
    g_autofree char *multiarch = musl_multiarch(target->arch);
    g_autofree char *unpacked = find_unpacked("musl", target->arch->name);
    const char *root = unpacked ? unpacked : "";
    g_autofree char *headers = g_strconcat(root, "/usr/include/", multiarch, NULL);
    g_autofree char *archives = g_strconcat(root, "/usr/lib/", multiarch, NULL);
    g_autofree char *shared = g_strconcat(root, "/lib/", multiarch, NULL);
    g_autofree char *loader = g_strconcat("--dynamic-linker=", shared, "/libc.so", NULL);

    g_strv_builder_add_many(argv, target->compiler->family->without_libc, "-isystem", headers, "-B",
                            archives, "-L", shared, "-L", archives, "-static-libgcc", NULL);
    g_strv_builder_add_many(argv, "-Xlinker", loader, NULL);
    return g_file_test(headers, G_FILE_TEST_IS_DIR) ||
           pl_fail(error, "musl is not installed for %s", target->arch->name);
}

static char *find_libc(const struct pl_arch *arch)
{
    g_autofree char *sysroot = find_sysroot(arch);
    g_autofree char *ours = find_library_path(arch, sysroot);
    g_autofree char *joined =
        g_strconcat(ours, ":/lib/", arch->guest.multiarch, ":/lib64:/lib", NULL);
    g_auto(GStrv) folders = split_list(joined, ":");

    for (GStrv folder = folders; *folder; folder++) {
        g_autofree char *path = g_build_filename(*folder, "libc.so.6", NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* glibc holds the banner that it prints when it is run. */
char *describe_glibc(const struct pl_arch *arch)
{
    static const char banner[] = " release version ";
    g_autofree char *path = find_libc(arch);
    g_autofree char *bytes = NULL;
    size_t size = 0;

    if (path)
        g_file_get_contents(path, &bytes, &size, NULL);
    const char *found = size ? memmem(bytes, size, banner, strlen(banner)) : NULL;
    if (!found)
        return g_strdup("an unknown libc");

    char *rest;
    long major = strtol(found + strlen(banner), &rest, 10);
    g_autofree char *debug_file = find_debug_file(path);
    return g_strdup_printf("glibc %ld.%d %s debug info", major, atoi(rest + (*rest == '.')),
                           debug_file ? "with" : "without");
}

char *describe_toolchain(const struct fixture *fixture, const struct target *target,
                         const char *const *parts)
{
    g_autofree char *compiler = NULL;
    g_autofree char *libc = NULL;

    if (g_strv_contains(parts, "compiler"))
        compiler =
            g_strdup(target->stored_compiler) ?: describe_compiler(target->compiler, target->arch);
    if (g_strv_contains(parts, "libc"))
        libc = fixture_uses_musl(fixture, target)
                   ? g_strdup("musl")
                   : g_strdup(target->stored_libc) ?: describe_glibc(target->arch);
    return g_strconcat(compiler ? compiler : "", compiler && libc ? ", " : "", libc, NULL);
}

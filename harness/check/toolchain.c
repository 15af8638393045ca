#include "harness/check/toolchain.h"

#include "harness/support/installation.h"
#include "harness/support/typed_file.h"
#include "harness/truth/debug_file.h"

#include <gio/gio.h>

static bool is_clang(const struct target *target)
{
    return strcmp(target->compiler, "clang") == 0;
}

static char *gcc_name(const struct target *target, bool is_cpp)
{
    return g_strconcat(target->arch->guest.triplet, is_cpp ? "-g++" : "-gcc", NULL);
}

void add_compiler(GStrvBuilder *argv, const struct target *target, bool is_cpp)
{
    g_autofree char *gcc = gcc_name(target, is_cpp);
    g_autofree char *triplet = g_strconcat("--target=", target->arch->guest.triplet, NULL);

    if (is_clang(target))
        g_strv_builder_add_many(argv, is_cpp ? "clang++" : "clang", triplet, "-Qunused-arguments",
                                NULL);
    else
        g_strv_builder_add(argv, gcc);
}

static bool is_installed(const char *program, struct pl_error *error)
{
    g_autofree char *path = g_find_program_in_path(program);
    return path || pl_fail(error, "%s is not installed", program);
}

bool toolchain_is_installed(const struct target *target, bool is_cpp, struct pl_error *error)
{
    g_autofree char *gcc = gcc_name(target, is_cpp);
    return (!is_clang(target) || is_installed(is_cpp ? "clang++" : "clang", error)) &&
           is_installed(gcc, error);
}

static char *describe_compiler(const struct target *target)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autofree char *version = NULL;

    add_compiler(builder, target, false);
    g_strv_builder_add(builder, "-dumpversion");
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autoptr(GSubprocess) child =
        g_subprocess_newv((const char *const *)argv, G_SUBPROCESS_FLAGS_STDOUT_PIPE, NULL);
    if (child)
        g_subprocess_communicate_utf8(child, NULL, NULL, &version, NULL, NULL);
    return g_strdup_printf("%s %d", target->compiler, version ? atoi(version) : 0);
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
static char *describe_libc(const struct pl_arch *arch)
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

char *describe_toolchain(const struct target *target, const char *const *parts)
{
    g_autofree char *compiler =
        g_strv_contains(parts, "compiler") ? describe_compiler(target) : NULL;
    g_autofree char *libc = g_strv_contains(parts, "libc") ? describe_libc(target->arch) : NULL;

    return g_strconcat(compiler ? compiler : "", compiler && libc ? ", " : "", libc, NULL);
}

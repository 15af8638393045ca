#include "harness/base/installation.h"

#include <glib.h>
#include <sys/utsname.h>

char *find_self(void)
{
    return g_file_read_link("/proc/self/exe", NULL);
}

static char *beside_self(const char *name)
{
    g_autofree char *self = find_self();
    g_autofree char *folder = g_path_get_dirname(self ? self : ".");
    return g_canonicalize_filename(name, folder);
}

static char *find_unpacked(const char *folder, const char *name)
{
    g_autofree char *usual = beside_self("deps");
    const char *deps = g_getenv("PLUMBLINE_DEPS");
    g_autofree char *path = g_build_filename(deps ? deps : usual, folder, name, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_canonicalize_filename(path, NULL) : NULL;
}

char *find_plugin(struct pl_error *error)
{
    g_autofree char *path = beside_self("plumbline-recorder.so");

    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer(&path);
    pl_fail(error, "%s: the recorder plugin is missing; run make", path);
    return NULL;
}

char *find_fixtures(void)
{
    return beside_self("../fixtures");
}

char *find_fixture_support(void)
{
    return beside_self("../fixtures/support");
}

char *find_work_folder(void)
{
    return beside_self("work");
}

char *find_emulator(const struct pl_arch *arch, struct pl_error *error)
{
    char *path = find_unpacked("qemu/bin", arch->guest.qemu);

    if (!path)
        path = g_find_program_in_path(arch->guest.qemu);
    if (!path)
        pl_fail(error, "%s is not installed", arch->guest.qemu);
    return path;
}

const struct pl_arch *host_arch(void)
{
    struct utsname host;
    return uname(&host) == 0 ? pl_arch_by_machine(host.machine) : NULL;
}

static char *cross_root(const struct pl_arch *arch)
{
    return g_build_filename("/usr", arch->guest.triplet, NULL);
}

char *find_sysroot(const struct pl_arch *arch)
{
    char *unpacked = find_unpacked("sysroot", arch->name);

    if (unpacked)
        return unpacked;
    return arch == host_arch() ? g_strdup("/") : cross_root(arch);
}

char *find_library_path(const struct pl_arch *arch, const char *sysroot)
{
    g_autofree char *cross = cross_root(arch);
    /* The cross compiler's folder comes last, for what a bare libc lacks, such as libstdc++. */
    const char *const places[][2] = {
        {sysroot, "lib"},       {sysroot, "usr/lib"}, {sysroot, "lib64"},
        {sysroot, "usr/lib64"}, {cross, "lib"},
    };
    GString *path = g_string_new(NULL);

    if (arch == host_arch() && strcmp(sysroot, "/") == 0)
        return g_string_free(path, FALSE);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *plain = g_build_filename(places[i][0], places[i][1], NULL);
        g_autofree char *own = g_build_filename(plain, arch->guest.multiarch, NULL);
        const char *folder = g_file_test(own, G_FILE_TEST_IS_DIR) ? own : plain;
        if (g_file_test(folder, G_FILE_TEST_IS_DIR))
            g_string_append_printf(path, "%s%s", path->len ? ":" : "", folder);
    }
    return g_string_free(path, FALSE);
}

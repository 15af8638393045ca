/*
 * Everything is found from the program's own path, so an installation can be moved:
 *
 *                       in a checkout    under PREFIX
 *     program           build            bin
 *     plugin and deps   build            lib/plumbline
 *     fixtures          .                share/plumbline
 */
#include "harness/support/installation.h"

#include <glib.h>
#include <sys/utsname.h>
#include <unistd.h>

#define PLUGIN "plumbline-recorder.so"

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

static bool exists_beside_self(const char *name)
{
    g_autofree char *path = beside_self(name);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool is_installed(void)
{
    return !exists_beside_self(PLUGIN) && exists_beside_self("../share/plumbline");
}

/* `make BUILD=build/other` puts the program more than one folder below the checkout. */
static char *in_checkout(const char *name)
{
    bool is_deeper =
        !exists_beside_self("../fixtures/support") && exists_beside_self("../../fixtures/support");
    g_autofree char *path = g_build_filename(is_deeper ? "../.." : "..", name, NULL);
    return beside_self(path);
}

/* The program starts itself in other folders, where a relative path would mean something else. */
__attribute__((constructor)) static void anchor_deps(void)
{
    const char *chosen = g_getenv("PLUMBLINE_DEPS");
    g_autofree char *path = chosen && chosen[0] ? g_canonicalize_filename(chosen, NULL) : NULL;

    if (path)
        g_setenv("PLUMBLINE_DEPS", path, TRUE);
}

static char *find_deps(void)
{
    const char *chosen = g_getenv("PLUMBLINE_DEPS");

    if (chosen && chosen[0])
        return g_strdup(chosen);
    if (is_installed())
        return beside_self("../lib/plumbline/deps");
    return exists_beside_self("deps") ? beside_self("deps") : in_checkout("build/deps");
}

char *find_unpacked(const char *folder, const char *name)
{
    g_autofree char *deps = find_deps();
    g_autofree char *path = g_build_filename(deps, folder, name, NULL);

    return g_file_test(path, G_FILE_TEST_EXISTS) ? g_steal_pointer(&path) : NULL;
}

char *find_plugin(struct pl_error *error)
{
    g_autofree char *path = beside_self(is_installed() ? "../lib/plumbline/" PLUGIN : PLUGIN);

    if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_steal_pointer(&path);
    pl_fail(error, "%s: the recorder plugin is missing; run make%s", path,
            is_installed() ? " install" : "");
    return NULL;
}

char *find_fixtures(void)
{
    return is_installed() ? beside_self("../share/plumbline/fixtures") : in_checkout("fixtures");
}

char *find_fixture_support(void)
{
    g_autofree char *fixtures = find_fixtures();
    return g_build_filename(fixtures, "support", NULL);
}

char *find_guest_sources(void)
{
    return is_installed() ? beside_self("../share/plumbline/guest") : in_checkout("harness/guest");
}

char *find_work_folder(void)
{
    const char *chosen = g_getenv("PLUMBLINE_WORK");
    g_autofree char *build = beside_self(".");

    if (chosen && chosen[0])
        return g_canonicalize_filename(chosen, NULL);
    if (!is_installed() && access(build, W_OK) == 0)
        return beside_self("work");
    g_autofree char *cache = g_build_filename(g_get_user_cache_dir(), "plumbline", NULL);
    return g_canonicalize_filename(cache, NULL);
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

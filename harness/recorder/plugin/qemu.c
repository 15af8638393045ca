/* The plugin's entry point, and the callbacks whose form differs between QEMU's releases. */
#include "harness/recorder/plugin/qemu.h"

#include <dlfcn.h>
#include <glib.h>

#define EXPORTED __attribute__((visibility("default")))

/* This version took the plugin's id from the front of each callback's parameters. It added a word
 * of user data at their end, which we leave unread. */
enum {
    WITHOUT_IDS = 7
};

struct qemu_information {
    const char *target;
    int oldest_version, version;
};

typedef void any_callback(void);

/* Before version 7 only the last of these takes data, and the others ignore it. */
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, any_callback *, void *data);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, any_callback *, void *data);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, any_callback *, void *data);
void qemu_plugin_register_atexit_cb(uint64_t plugin, any_callback *, void *data);

EXPORTED int qemu_plugin_version;
EXPORTED int qemu_plugin_install(uint64_t plugin, const struct qemu_information *information,
                                 int argc, char **argv);

bool qemu_reads_registers(void)
{
    return dlsym(RTLD_DEFAULT, "qemu_plugin_read_register") != NULL;
}

/* Versions 6 (QEMU 11.0) and 7 export the same names, so the release has to tell them apart. The
 * builds that lead to 11.1 are numbered from 11.0.50. */
static bool refuses_older_plugins(void)
{
    const char *const argv[] = {"/proc/self/exe", "--version", NULL};
    g_autofree char *text = NULL;

    return dlsym(RTLD_DEFAULT, "qemu_plugin_set_pc") &&
           g_spawn_sync(NULL, (char **)argv, NULL, G_SPAWN_DEFAULT, NULL, NULL, &text, NULL, NULL,
                        NULL) &&
           !g_regex_match_simple("version (10\\.|11\\.0\\.[1-4]?[0-9]\\b)", text, 0, 0);
}

/* QEMU reads the version before it calls the plugin. 7.2 takes only version 1, and 10.2 takes
 * nothing below 2. */
__attribute__((constructor)) static void choose_version(void)
{
    qemu_plugin_version = !qemu_reads_registers() ? 1 : refuses_older_plugins() ? WITHOUT_IDS : 2;
}

static void entered(unsigned cpu G_GNUC_UNUSED, int64_t number, uint64_t a0, uint64_t a1,
                    uint64_t a2, uint64_t a3, uint64_t a4, uint64_t a5)
{
    syscall_entered(number, (uint64_t[]){a0, a1, a2, a3, a4, a5});
}

static void returned(unsigned cpu G_GNUC_UNUSED, int64_t number, int64_t result)
{
    syscall_returned(number, result);
}

static void translate_with_id(uint64_t plugin G_GNUC_UNUSED, struct qemu_block *block)
{
    plugin_translate(block);
}

static void entered_with_id(uint64_t plugin G_GNUC_UNUSED, unsigned cpu, int64_t number,
                            uint64_t a0, uint64_t a1, uint64_t a2, uint64_t a3, uint64_t a4,
                            uint64_t a5)
{
    entered(cpu, number, a0, a1, a2, a3, a4, a5);
}

static void returned_with_id(uint64_t plugin G_GNUC_UNUSED, unsigned cpu, int64_t number,
                             int64_t result)
{
    returned(cpu, number, result);
}

int qemu_plugin_install(uint64_t plugin, const struct qemu_information *information, int argc,
                        char **argv)
{
    bool ids = information->version < WITHOUT_IDS;

    if (!plugin_start(argv, argc)) {
        g_printerr("this plugin is for `plumbline record` to load\n");
        return 1;
    }
    qemu_plugin_register_vcpu_tb_trans_cb(
        plugin, ids ? (any_callback *)translate_with_id : (any_callback *)plugin_translate, NULL);
    qemu_plugin_register_vcpu_syscall_cb(
        plugin, ids ? (any_callback *)entered_with_id : (any_callback *)entered, NULL);
    qemu_plugin_register_vcpu_syscall_ret_cb(
        plugin, ids ? (any_callback *)returned_with_id : (any_callback *)returned, NULL);
    qemu_plugin_register_atexit_cb(plugin, plugin_end, NULL);
    return 0;
}

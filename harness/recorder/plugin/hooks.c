#include "harness/recorder/plugin/hooks.h"

#include "harness/recorder/hook_roles.h"
#include "harness/recorder/plugin/blocks.h"
#include "harness/recorder/plugin/entered.h"
#include "harness/recorder/plugin/send.h"

static GTree *roles; /* by address; guarded by the channel's lock */

static int compare_addresses(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static uint64_t value_of(uint64_t probe)
{
    return probe & ((UINT64_C(1) << HOOK_ROLE_SHIFT) - 1);
}

void hooks_add(const uint64_t *probes, unsigned count, GArray *rest)
{
    for (unsigned i = 0; i < count; i++) {
        unsigned role = probes[i] >> HOOK_ROLE_SHIFT;
        void *address = GSIZE_TO_POINTER(value_of(probes[i]));

        if (role == HOOK_NONE)
            g_array_append_val(rest, probes[i]);
        if (role == HOOK_THREAD_IMAGE && i + 2 < count)
            blocks_add_thread_image(value_of(probes[i]), value_of(probes[i + 1]),
                                    value_of(probes[i + 2]));
        if (role == HOOK_NONE || role >= HOOK_THREAD_IMAGE)
            continue;
        if (!roles)
            roles = g_tree_new(compare_addresses);
        if (role < HOOK_UNWIND)
            role |= GPOINTER_TO_UINT(g_tree_lookup(roles, address));
        g_tree_insert(roles, address, GUINT_TO_POINTER(role));
    }
}

void hooks_remove(struct range range)
{
    for (GTreeNode *node; roles &&
                          (node = g_tree_lower_bound(roles, GSIZE_TO_POINTER(range.start))) &&
                          GPOINTER_TO_SIZE(g_tree_node_key(node)) < range.end;)
        g_tree_remove(roles, g_tree_node_key(node));
}

static void on_entry(unsigned cpu G_GNUC_UNUSED, void *data)
{
    enum hook_role role = GPOINTER_TO_UINT(data);

    if (role <= HOOK_UNWIND)
        entered_hook(role);
    else
        blocks_hook(role);
}

void hooks_translate(struct qemu_instruction *instruction, uint64_t pc)
{
    channel_lock();
    void *role = roles ? g_tree_lookup(roles, GSIZE_TO_POINTER(pc)) : NULL;
    channel_unlock();
    if (role)
        qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_entry, QEMU_READS_REGISTERS, role);
}

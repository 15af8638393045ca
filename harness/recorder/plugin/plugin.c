/* The plugin's entry point, and what it does at each instruction. */
#include "harness/recorder/plugin/mappings.h"
#include "harness/recorder/plugin/qemu.h"
#include "harness/recorder/plugin/send.h"
#include "harness/recorder/plugin/syscalls.h"
#include "harness/recorder/plugin/thread.h"

/* All that a callback knows of its instruction fits its one word of data. */
enum {
    SIZE_SHIFT = 56,
    PROBE_SHIFT = 63
};

int qemu_plugin_version;

static enum record_mode mode;
static bool waiting;

/* QEMU 7.2 takes only version 1, and 10.2 no longer does. Version 2 brought the register API. */
__attribute__((constructor)) static void choose_version(void)
{
    qemu_plugin_version = registers_have_official_api() ? 2 : 1;
}

static uint64_t pc_of(const void *data)
{
    return (uintptr_t)data & ((UINT64_C(1) << SIZE_SHIFT) - 1);
}

/* Even with no callers in the context, each return address is in some sample. */
static bool is_new(struct thread *thread)
{
    bool new_caller =
        !channel->context && seen_add(&thread->recent, shadow_caller_hash(&thread->shadow));

    return seen_add(&thread->recent, shadow_hash(&thread->shadow) ^ thread->salt) || new_caller;
}

static bool is_due(struct thread *thread, bool probe)
{
    switch (mode) {
    case RECORD_EVERY:
        if (--thread->countdown)
            return false;
        thread->countdown = channel->period;
        return true;
    case RECORD_DISTINCT:
        return shadow_is_settled(&thread->shadow) && is_new(thread);
    default:
        return mode == RECORD_PROBE && probe;
    }
}

static void execute(unsigned cpu, void *data)
{
    if (!this_thread)
        thread_begin(cpu);

    struct thread *thread = this_thread;
    bool direct = shadow_step(&thread->shadow, &thread->registers, pc_of(data),
                              (uintptr_t)data >> SIZE_SHIFT & 0x7f);
    bool probe = (uintptr_t)data >> PROBE_SHIFT;
    if (waiting) {
        if (!probe)
            return;
        waiting = false;
    }
    if (mode == RECORD_STEPS)
        thread_send_step(thread, !direct);
    else if (is_due(thread, probe))
        thread_send_sample(thread);
}

static void access_memory(unsigned cpu G_GNUC_UNUSED, uint32_t access, uint64_t address, void *data)
{
    struct access_event event = {
        .pc = pc_of(data),
        .address = address,
        .size = 1U << qemu_plugin_mem_size_shift(access),
        .store = qemu_plugin_mem_is_store(access),
    };

    if (waiting)
        return;
    if (mode == RECORD_STEPS)
        event.value = guest_number(memory_at(address), MIN(event.size, 8));
    event_send(EVENT_ACCESS, &event, sizeof(event));
}

static void translate(uint64_t plugin G_GNUC_UNUSED, struct qemu_block *block)
{
    static bool started;

    /* Registers are current only at the start of a block. */
    if (qemu_plugin_tb_n_insns(block) != 1)
        plugin_fail("this QEMU ignores the request for one instruction in each block");

    struct qemu_instruction *instruction = qemu_plugin_tb_get_insn(block, 0);
    uint64_t pc = qemu_plugin_insn_vaddr(instruction);
    if (!started) {
        started = true;
        memory_locate(pc, qemu_plugin_insn_haddr(instruction));
        event_send(EVENT_NAME, "", 0);
        mappings_start(pc, qemu_plugin_start_code ? qemu_plugin_start_code() : 0);
    }
    mappings_need_code(pc);

    void *data = GSIZE_TO_POINTER(pc | (uint64_t)qemu_plugin_insn_size(instruction) << SIZE_SHIFT |
                                  (uint64_t)mappings_is_probe(pc) << PROBE_SHIFT);
    qemu_plugin_register_vcpu_insn_exec_cb(instruction, execute, QEMU_READS_REGISTERS, data);
    if (mode == RECORD_MEMORY || mode == RECORD_STEPS)
        qemu_plugin_register_vcpu_mem_cb(instruction, access_memory, QEMU_READS_NO_REGISTERS,
                                         QEMU_LOADS_AND_STORES, data);
}

static void leave(uint64_t plugin G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    if (this_thread)
        event_send(EVENT_EXIT, "", 0);
}

int qemu_plugin_install(uint64_t plugin, const void *info G_GNUC_UNUSED, int argc, char **argv)
{
    static const char key[] = "channel=";
    guint64 descriptor;

    if (argc != 1 || !g_str_has_prefix(argv[0], key) ||
        !g_ascii_string_to_unsigned(argv[0] + strlen(key), 10, 0, INT_MAX, &descriptor, NULL) ||
        !channel_attach((int)descriptor)) {
        g_printerr("this plugin is for `plumbline record` to load\n");
        return 1;
    }
    mode = channel->mode;
    waiting = channel->waits_for_probe;
    threads_start();
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, translate);
    qemu_plugin_register_vcpu_syscall_cb(plugin, syscall_entered);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, syscall_returned);
    qemu_plugin_register_atexit_cb(plugin, leave, NULL);
    return 0;
}

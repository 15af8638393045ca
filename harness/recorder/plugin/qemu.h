/* The part of QEMU's plugin interface that we call, which is the same in versions 1 to 4 of it.
 * Debian ships no header for it. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_QEMU_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORTED __attribute__((visibility("default")))

struct qemu_block;
struct qemu_instruction;

enum {
    QEMU_READS_NO_REGISTERS = 0,
    QEMU_READS_REGISTERS = 1,
    QEMU_LOADS_AND_STORES = 3,
    QEMU_SYSCALL_RESTARTS = -512,
};

typedef void qemu_translate_callback(uint64_t plugin, struct qemu_block *block);
typedef void qemu_execute_callback(unsigned cpu, void *data);
typedef void qemu_access_callback(unsigned cpu, uint32_t access, uint64_t address, void *data);
typedef void qemu_syscall_callback(uint64_t plugin, unsigned cpu, int64_t number, uint64_t,
                                   uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                                   uint64_t);
typedef void qemu_result_callback(uint64_t plugin, unsigned cpu, int64_t number, int64_t result);
typedef void qemu_exit_callback(uint64_t plugin, void *data);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, qemu_translate_callback *);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, qemu_syscall_callback *);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t plugin, qemu_result_callback *);
void qemu_plugin_register_atexit_cb(uint64_t plugin, qemu_exit_callback *, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(struct qemu_instruction *, qemu_execute_callback *,
                                            int registers, void *data);
void qemu_plugin_register_vcpu_mem_cb(struct qemu_instruction *, qemu_access_callback *,
                                      int registers, int directions, void *data);

size_t qemu_plugin_tb_n_insns(const struct qemu_block *);
struct qemu_instruction *qemu_plugin_tb_get_insn(const struct qemu_block *, size_t index);
uint64_t qemu_plugin_insn_vaddr(const struct qemu_instruction *);
void *qemu_plugin_insn_haddr(const struct qemu_instruction *);
size_t qemu_plugin_insn_size(const struct qemu_instruction *);
unsigned qemu_plugin_mem_size_shift(uint32_t access);
bool qemu_plugin_mem_is_store(uint32_t access);
/* QEMU 10.0 does not export this. */
__attribute__((weak)) uint64_t qemu_plugin_start_code(void);

/* What QEMU looks for in a plugin. */
EXPORTED extern int qemu_plugin_version;
EXPORTED int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv);

#endif

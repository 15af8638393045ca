/* The part of QEMU's plugin interface that we use, in versions 1 to 7 of it. Debian ships no header
 * for it. */
#ifndef PLUMBLINE_HARNESS_RECORDER_PLUGIN_QEMU_H
#define PLUMBLINE_HARNESS_RECORDER_PLUGIN_QEMU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct qemu_block;
struct qemu_instruction;

enum {
    QEMU_READS_NO_REGISTERS = 0,
    QEMU_READS_REGISTERS = 1,
    QEMU_LOADS_AND_STORES = 3,
    QEMU_SYSCALL_RESTARTS = -512,
    SYSCALL_ARGUMENTS = 6,
};

typedef void qemu_execute_callback(unsigned cpu, void *data);
typedef void qemu_access_callback(unsigned cpu, uint32_t access, uint64_t address, void *data);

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

/* Whether this QEMU has the interface for registers that came with version 2. */
bool qemu_reads_registers(void);

/* What qemu.c calls, whichever form QEMU's own callbacks have. */
bool plugin_start(char **arguments, int count);
void plugin_translate(struct qemu_block *block);
void plugin_end(void);
void syscall_entered(int64_t number, const uint64_t given[SYSCALL_ARGUMENTS]);
void syscall_returned(int64_t number, int64_t result);

#endif

/*
 * Stands in for qemu-x86_64 11.1, which has version 7 of the plugin interface: callbacks without
 * the plugin's id, and register descriptors of 32 bytes. It pretends to run two instructions at the
 * program's entry point, and a system call that states a note.
 */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

struct descriptor {
    void *handle;
    const char *name, *feature;
    bool is_read_only;
};

static const char *const names[] = {"rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp",
                                    "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};
static uint64_t values[G_N_ELEMENTS(names)], stack[64], pc;

static void (*translate)(void *block, void *data);
static void (*call)(unsigned cpu, int64_t number, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                    uint64_t, uint64_t, uint64_t, void *data);
static void (*come_back)(unsigned cpu, int64_t number, int64_t result, void *data);
static struct fake_instruction {
    void (*execute)(unsigned cpu, void *data);
    void *data;
} instructions[2];

#define REGISTRATION(kind, variable)                                                               \
    void qemu_plugin_register_##kind##_cb(uint64_t plugin G_GNUC_UNUSED, void *callback)           \
    {                                                                                              \
        (variable) = callback;                                                                     \
    }

static void *unused;
REGISTRATION(vcpu_tb_trans, translate)
REGISTRATION(vcpu_syscall, call)
REGISTRATION(vcpu_syscall_ret, come_back)
REGISTRATION(atexit, unused)

void qemu_plugin_register_vcpu_insn_exec_cb(struct fake_instruction *instruction, void *callback,
                                            int flags G_GNUC_UNUSED, void *data)
{
    *instruction = (struct fake_instruction){callback, data};
}

size_t qemu_plugin_tb_n_insns(void)
{
    return G_N_ELEMENTS(instructions);
}

struct fake_instruction *qemu_plugin_tb_get_insn(struct fake_instruction *block, size_t index)
{
    return block + index;
}

uint64_t qemu_plugin_insn_vaddr(const struct fake_instruction *instruction)
{
    return pc + (instruction - instructions);
}

uint64_t qemu_plugin_insn_haddr(const struct fake_instruction *instruction)
{
    return qemu_plugin_insn_vaddr(instruction);
}

size_t qemu_plugin_insn_size(void)
{
    return 1;
}

void qemu_plugin_set_pc(void)
{
}

GArray *qemu_plugin_get_registers(void)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct descriptor));

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        g_array_append_vals(list, &(struct descriptor){&values[i], names[i], "core", false}, 1);
    return list;
}

bool qemu_plugin_read_register(void *handle, GByteArray *buffer)
{
    return g_byte_array_append(buffer, handle, sizeof(uint64_t));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *target;
        int oldest_version, version;
    } information = {"x86_64", 7, 7};
    static const char note[] = "from the future";

    if (argc == 2)
        return puts("qemu-x86_64 version 11.1.0") < 0;

    /* The command is: qemu -L SYSROOT -plugin file=PATH,ARGUMENT... OPTION... -- PROGRAM */
    GStrv option = g_strsplit(argv[4], ",", 0);
    void *plugin = dlopen(option[0] + strlen("file="), RTLD_LAZY);
    int (*install)(uint64_t, const void *, int, char **) = dlsym(plugin, "qemu_plugin_install");
    if (*(int *)dlsym(plugin, "qemu_plugin_version") != information.version ||
        install(1, &information, (int)g_strv_length(option) - 1, option + 1))
        return 1;

    /* The program is position-independent, with addresses that equal its offsets. */
    Elf64_Ehdr *image =
        mmap(NULL, 1 << 16, PROT_READ, MAP_PRIVATE, open(argv[argc - 1], O_RDONLY), 0);
    pc = (uintptr_t)image + image->e_entry;
    values[7] = (uintptr_t)stack;
    translate(instructions, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(instructions); i++)
        instructions[i].execute(0, instructions[i].data);
    call(0, 1, -0x706c, (uintptr_t)note, strlen(note), 0, 0, 0, 0, 0, NULL);
    come_back(0, 1, -9, NULL);
    return 0;
}

#include "harness/recorder/plugin/registers.h"

#include "harness/recorder/plugin/memory.h"
#include "harness/recorder/plugin/send.h"

#include <dlfcn.h>

struct official_descriptor {
    void *handle;
    const char *name;
    const char *feature;
};

static int (*official_read)(void *handle, GByteArray *buffer);
static int (*exported_read)(void *cpu, GByteArray *buffer, int gdb_number);

bool registers_have_official_api(void)
{
    return dlsym(RTLD_DEFAULT, "qemu_plugin_read_register") != NULL;
}

static void init_official(struct registers *registers)
{
    GArray *(*list)(void) = dlsym(RTLD_DEFAULT, "qemu_plugin_get_registers");
    g_autoptr(GArray) descriptors = list();

    official_read = dlsym(RTLD_DEFAULT, "qemu_plugin_read_register");
    for (unsigned i = 0; i < descriptors->len; i++) {
        const struct official_descriptor *found =
            &g_array_index(descriptors, struct official_descriptor, i);
        for (pl_reg reg = 1; reg < guest.register_count; reg++)
            if (g_strcmp0(found->name, guest.registers[reg].name) == 0) {
                registers->handles[reg] = found->handle;
                registers->known |= UINT64_C(1) << reg;
            }
    }
}

/* Where a build of QEMU keeps a CPU's registers is not part of any interface, so it is searched
 * for: the one place that holds the values which the reader gives for the leading registers. */
static const uint8_t *find_state(struct registers *registers)
{
    enum {
        SEARCHED = 2048
    };
    uint64_t values[PL_MAX_REGS];
    size_t size = 0;

    for (pl_reg reg = 1; guest.registers[reg].gdb != PL_NO_NUMBER; reg++, size += sizeof(*values))
        values[reg - 1] = registers_read(registers, reg);
    return memmem(registers->cpu, SEARCHED, values, size);
}

static void init_exported(struct registers *registers, unsigned cpu)
{
    void *(*get_cpu)(int index) = dlsym(RTLD_DEFAULT, "qemu_get_cpu");

    exported_read = dlsym(RTLD_DEFAULT, guest.reader);
    if (!get_cpu || !exported_read)
        plugin_fail("this QEMU does not let plugins read registers");
    registers->cpu = get_cpu((int)cpu);
    for (pl_reg reg = 1; reg < guest.register_count; reg++) {
        if (guest.registers[reg].state_size && !registers->state)
            registers->state = find_state(registers);
        if (guest.registers[reg].gdb != PL_NO_NUMBER ||
            (guest.registers[reg].state_size && registers->state))
            registers->known |= UINT64_C(1) << reg;
    }
}

void registers_init(struct registers *registers, unsigned cpu)
{
    *registers = (struct registers){.buffer = g_byte_array_new()};
    if (registers_have_official_api())
        init_official(registers);
    else
        init_exported(registers, cpu);

    registers->known &= ~(UINT64_C(1) << guest.pc);
    for (pl_reg reg = 1; reg < guest.register_count; reg++)
        if (guest.registers[reg].sampled && reg != guest.pc && !(registers->known >> reg & 1))
            plugin_fail(g_strdup_printf("this QEMU does not let plugins read register %s",
                                        guest.registers[reg].name));
}

void registers_clear(struct registers *registers)
{
    g_byte_array_unref(registers->buffer);
}

uint64_t registers_read(struct registers *registers, pl_reg reg)
{
    const struct guest_register *about = &guest.registers[reg];
    GByteArray *buffer = registers->buffer;

    if (registers->state && about->state_size) {
        const void *value = registers->state + about->state_offset;
        return about->state_size == 8 ? *(const uint64_t *)value : *(const uint32_t *)value;
    }
    buffer->len = 0;
    if (official_read)
        official_read(registers->handles[reg], buffer);
    else
        exported_read(registers->cpu, buffer, about->gdb);
    return buffer->len ? guest_number(buffer->data, MIN(buffer->len, 8)) : 0;
}

#include "harness/recorder/plugin/registers.h"

#include "harness/recorder/plugin/memory.h"
#include "harness/recorder/plugin/qemu.h"
#include "harness/recorder/plugin/send.h"

#include <dlfcn.h>

/* Later versions add members at the end. */
struct official_descriptor {
    void *handle;
    const char *name;
};

typedef int exported_reader(void *cpu, GByteArray *buffer, int number);

/* Its result changed from a size to a truth value in version 6, so the buffer is looked at. */
static void (*official_read)(void *handle, GByteArray *buffer);

/* What is known of QEMU 7.2's registers. The first thread fills it in, before there is another. */
static struct {
    exported_reader *read, *read_extra;
    uint64_t known;
    uint8_t numbers[PL_MAX_REGS];
    ptrdiff_t offsets[PL_MAX_REGS]; /* from the CPU; 0 if unknown */
    uint8_t sizes[PL_MAX_REGS];
} exported;

static void init_official(struct guest_registers *registers)
{
    GArray *(*list)(void) = dlsym(RTLD_DEFAULT, "qemu_plugin_get_registers");
    g_autoptr(GArray) descriptors = list();
    size_t stride = g_array_get_element_size(descriptors);

    official_read = dlsym(RTLD_DEFAULT, "qemu_plugin_read_register");
    for (unsigned i = 0; i < descriptors->len; i++) {
        const struct official_descriptor *found = (const void *)(descriptors->data + i * stride);
        for (pl_reg reg = 1; reg < guest.register_count; reg++)
            if (g_strcmp0(found->name, guest.registers[reg].name) == 0) {
                registers->handles[reg] = found->handle;
                registers->known |= UINT64_C(1) << reg;
            }
    }
}

static void *find_export(const char *verb)
{
    g_autofree char *name =
        g_strdup_printf("%s_cpu_gdb_%s_register", guest.emulation.exports.prefix, verb);

    return dlsym(RTLD_DEFAULT, name);
}

/* Reading memory is much faster than calling the reader. Where a build of QEMU keeps a register is
 * part of no interface, so we write a mark to it, look for the mark, and put the value back. */
static ptrdiff_t find_offset(struct guest_registers *registers, pl_reg reg)
{
    enum {
        SEARCHED = 2048
    };
    static const uint8_t mark[] = {0x70, 0x6c, 0x75, 0x6d, 0x62, 0x6c, 0x69, 0x30};
    int (*write)(void *cpu, const uint8_t *bytes, int number) = find_export("write");
    uint64_t value = guest_number(mark, guest.word_size);

    if (!write || G_BYTE_ORDER != G_LITTLE_ENDIAN)
        return 0;
    registers_ask(registers, reg);
    write(registers->cpu, mark, exported.numbers[reg]);
    const char *found = memmem(registers->cpu, SEARCHED, &value, guest.word_size);
    write(registers->cpu, registers->buffer->data, exported.numbers[reg]);
    return found ? found - (const char *)registers->cpu : 0;
}

static void survey_exports(struct guest_registers *registers)
{
    const struct pl_qemu_exports *table = &guest.emulation.exports;

    for (size_t run = 0; run < G_N_ELEMENTS(table->numbered); run++)
        for (unsigned i = 0; i < table->numbered[run].count; i++) {
            pl_reg reg = table->numbered[run].first + i;
            exported.known |= UINT64_C(1) << reg;
            exported.numbers[reg] = table->numbered[run].number + i;
            exported.sizes[reg] = guest.word_size;
            if (guest.registers[reg].general || reg == guest.emulation.segment.base)
                exported.offsets[reg] = find_offset(registers, reg);
        }
    for (size_t run = 0; run < G_N_ELEMENTS(table->placed) && exported.offsets[1]; run++)
        for (int i = 0; i < table->placed[run].count; i++) {
            pl_reg reg = table->placed[run].first + i;
            exported.known |= UINT64_C(1) << reg;
            exported.sizes[reg] = table->placed[run].size;
            exported.offsets[reg] = exported.offsets[1] + table->placed[run].offset +
                                    (ptrdiff_t)i * table->placed[run].stride;
        }
}

static void init_exported(struct guest_registers *registers, unsigned cpu)
{
    void *(*get_cpu)(int index) = dlsym(RTLD_DEFAULT, "qemu_get_cpu");

    if (!exported.read)
        exported.read = find_export("read");
    if (!get_cpu || !exported.read)
        plugin_fail("this QEMU does not let plugins read registers");
    registers->cpu = get_cpu((int)cpu);
    if (!exported.known)
        survey_exports(registers);
    registers->known = exported.known;
    for (pl_reg reg = 1; reg < guest.register_count; reg++)
        if (exported.offsets[reg])
            registers->places[reg] =
                (struct register_place){(char *)registers->cpu + exported.offsets[reg],
                                        UINT64_MAX >> (64 - 8 * exported.sizes[reg])};
}

void registers_init(struct guest_registers *registers, unsigned cpu)
{
    *registers = (struct guest_registers){.buffer = g_byte_array_new()};
    if (qemu_reads_registers())
        init_official(registers);
    else
        init_exported(registers, cpu);

    registers->known &= ~(UINT64_C(1) << guest.pc);
    for (pl_reg reg = 1; reg < guest.register_count; reg++)
        if (guest.registers[reg].general && !(registers->known >> reg & 1))
            plugin_fail(g_strdup_printf("this QEMU does not let plugins read register %s",
                                        guest.registers[reg].name));
}

void registers_clear(struct guest_registers *registers)
{
    g_byte_array_unref(registers->buffer);
}

void registers_allow(struct guest_registers *registers, uint64_t capabilities)
{
    const struct pl_qemu_exports *table = &guest.emulation.exports;

    if (!(capabilities & table->extra.capability) || !exported.offsets[1])
        return;
    exported.read_extra = dlsym(RTLD_DEFAULT, table->extra.reader);
    if (exported.read_extra)
        registers->known = exported.known |= UINT64_C(1) << table->extra.reg;
}

uint64_t registers_ask(struct guest_registers *registers, pl_reg reg)
{
    const struct pl_qemu_exports *table = &guest.emulation.exports;
    GByteArray *buffer = registers->buffer;

    buffer->len = 0;
    if (official_read)
        official_read(registers->handles[reg], buffer);
    else if (reg == table->extra.reg)
        exported.read_extra((char *)registers->places[1].address + table->extra.offset, buffer,
                            table->extra.number);
    else
        exported.read(registers->cpu, buffer, exported.numbers[reg]);
    return buffer->len ? guest_number(buffer->data, MIN(buffer->len, 8)) : 0;
}

void registers_write(struct guest_registers *registers, pl_reg reg, uint64_t value)
{
    memcpy(registers->places[reg].address, &value, exported.sizes[reg]);
}

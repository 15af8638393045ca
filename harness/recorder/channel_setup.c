#include "harness/recorder/channel_setup.h"

#include "harness/guest/protocol.h"
#include "harness/recorder/vdso.h"
#include "harness/support/installation.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static void describe_guest(const struct pl_arch *arch, struct guest *guest)
{
    *guest = (struct guest){
        .elf_machine = arch->elf_machine,
        .word_size = arch->word_size,
        .big_endian = arch->big_endian,
        .mode_mask = arch->mode_mask,
        .signature_mask = arch->signature_mask,
        .caller_save_area = arch->caller_save_area,
        .register_count = arch->register_count,
        .pc = arch->pc,
        .sp = arch->sp,
        .result = arch->result,
        .link = arch->link,
        .emulation = *pl_emulation_of(arch),
    };
    memcpy(guest->arguments, arch->arguments, sizeof(guest->arguments));
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        const struct pl_register *from = &arch->registers[reg];
        struct guest_register *to = &guest->registers[reg];

        *to = (struct guest_register){
            .signal_slot = from->signal_slot,
            .sampled = from->perf != PL_NO_NUMBER || reg == arch->status,
            .general = from->role == PL_ROLE_SCRATCH || from->role == PL_ROLE_PRESERVED,
        };
        g_strlcpy(to->name, from->name, sizeof(to->name));
    }
}

/* The program may change its folder, and its PATH, before it starts another. */
static bool equip_guest(const struct pl_arch *arch, const char *chosen_sysroot, struct guest *guest,
                        struct pl_error *error)
{
    g_autofree char *found = find_emulator(arch, error);
    g_autofree char *qemu = found ? g_canonicalize_filename(found, NULL) : NULL;
    g_autofree char *sysroot =
        chosen_sysroot ? g_canonicalize_filename(chosen_sysroot, NULL) : find_sysroot(arch);
    g_autofree char *libraries = find_library_path(arch, sysroot);

    if (g_strlcpy(guest->sysroot, sysroot, sizeof(guest->sysroot)) >= sizeof(guest->sysroot) ||
        g_strlcpy(guest->libraries, libraries, sizeof(guest->libraries)) >=
            sizeof(guest->libraries))
        return pl_fail(error, "%s: the path of the sysroot is too long", sysroot);
    return qemu && g_strlcpy(guest->qemu, qemu, sizeof(guest->qemu));
}

static bool describe_guests(const struct emulation *emulation, struct channel *channel,
                            struct pl_error *error)
{
    g_autofree char *plugin = find_plugin(error);
    struct pl_error ignored;

    for (uint8_t index = 0; plugin && index < MAX_GUESTS && pl_architectures[index]; index++) {
        const struct pl_arch *arch = pl_architectures[index];
        struct guest *guest = &channel->guests[index];

        describe_guest(arch, guest);
        guest->index = index;
        if (guest->emulation.vdso.pc_column && !vdso_make(arch, &guest->vdso, error))
            return false;
        if (arch != emulation->arch)
            equip_guest(arch, NULL, guest, &ignored);
        else if (equip_guest(arch, emulation->sysroot, guest, error))
            channel->first_guest = index;
        else
            return false;
    }
    return plugin && g_strlcpy(channel->plugin, plugin, sizeof(channel->plugin));
}

struct channel *channel_open(const struct emulation *emulation, int *descriptor,
                             struct pl_error *error)
{
    struct channel *channel = MAP_FAILED;
    pthread_mutexattr_t attributes;
    off_t size =
        emulation->mode == RECORD_DISTINCT ? sizeof(*channel) : offsetof(struct channel, sampled);

    *descriptor = memfd_create("plumbline", MFD_CLOEXEC);
    if (*descriptor >= 0 && ftruncate(*descriptor, size) == 0)
        channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
    if (channel == MAP_FAILED) {
        pl_fail(error, "cannot share memory with the emulator: %s", g_strerror(errno));
        if (*descriptor >= 0)
            close(*descriptor);
        return NULL;
    }

    if (!describe_guests(emulation, channel, error)) {
        channel_close(channel, *descriptor);
        return NULL;
    }
    /* Inside a block, QEMU does not keep the status register current. */
    channel->needs_single_step = emulation->mode == RECORD_STEPS || emulation->agent;
    g_strlcpy(channel->agent, emulation->agent ?: "", sizeof(channel->agent));
    channel->mode = emulation->mode;
    channel->gathers_objects = emulation->gathers_objects;
    channel->period = emulation->period;
    channel->context = emulation->context;
    channel->seed = emulation->seed;
    channel->stack_size = MIN(emulation->stack_size, MAX_STACK_SIZE);
    channel->recorder_pid = getpid();
    channel->recorder_descriptor = *descriptor;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&channel->lock, &attributes);
    pthread_mutex_init(&channel->recorder_lives, &attributes);
    pthread_mutex_lock(&channel->recorder_lives);
    pthread_mutexattr_destroy(&attributes);
    sem_init(&channel->wake_recorder, 1, 0);
    sem_init(&channel->wake_guest, 1, 0);
    return channel;
}

void channel_close(struct channel *channel, int descriptor)
{
    /* It is not yet held if the channel could not be set up. */
    if (channel->recorder_pid)
        pthread_mutex_unlock(&channel->recorder_lives);
    munmap(channel, sizeof(*channel));
    close(descriptor);
}

static bool is_guest(unsigned index)
{
    for (unsigned i = 0; i < MAX_GUESTS && pl_architectures[i]; i++)
        if (i == index)
            return true;
    return false;
}

bool event_is_sound(const struct event *event, size_t available)
{
    static const size_t fixed_sizes[EVENT_KIND_COUNT] = {
        [EVENT_FORK] = sizeof(struct fork_event),     [EVENT_IMAGE] = sizeof(struct map_event),
        [EVENT_MAP] = sizeof(struct map_event),       [EVENT_CODE] = sizeof(struct code_event),
        [EVENT_SAMPLE] = sizeof(struct sample_event), [EVENT_ACCESS] = sizeof(struct access_event),
        [EVENT_STEP] = sizeof(struct step_event),     [EVENT_FACT] = offsetof(struct fact, numbers),
    };

    if (available < sizeof(*event) || event->kind >= EVENT_KIND_COUNT || !is_guest(event->guest) ||
        event->size % 8 || event->size > available - sizeof(*event) ||
        event->size <= fixed_sizes[event->kind] ||
        ((const char *)event_body(event))[event->size - 1] != '\0')
        return false;

    size_t rest = event->size - fixed_sizes[event->kind];
    if (event->kind == EVENT_CODE)
        return ((const struct code_event *)event_body(event))->size <= rest;
    if (event->kind == EVENT_FACT) {
        const struct fact *fact = event_body(event);
        return fact->kind < FACT_KIND_COUNT && fact->count <= MAX_FACT_NUMBERS &&
               fact->count * sizeof(uint64_t) <= rest;
    }
    if (event->kind == EVENT_SAMPLE) {
        const struct sample_event *sample = event_body(event);
        return sample->stack_size <= MAX_STACK_SIZE && sample->chain_count <= MAX_CHAIN + 1 &&
               (sample->caller_count + sample->chain_count) * sizeof(uint64_t) +
                       sample->stack_size <=
                   rest;
    }
    return true;
}

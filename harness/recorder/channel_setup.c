#include "harness/recorder/channel_setup.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static void describe_guest(const struct pl_arch *arch, struct guest *guest)
{
    *guest = (struct guest){
        .word_size = arch->word_size,
        .big_endian = arch->big_endian,
        .mode_mask = arch->mode_mask,
        .caller_save_area = arch->caller_save_area,
        .register_count = arch->register_count,
        .pc = arch->pc,
        .sp = arch->sp,
        .link = arch->link,
        .signal_base = arch->guest.signal_base,
        .signal_offset = arch->guest.signal_offset,
        .siginfo_offset = arch->guest.siginfo_offset,
        .mmap_arguments_in_memory = arch->guest.mmap_arguments_in_memory,
    };
    memcpy(guest->syscalls, arch->guest.syscalls, sizeof(guest->syscalls));
    g_strlcpy(guest->reader, arch->guest.qemu_reader, sizeof(guest->reader));
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        const struct pl_register *from = &arch->registers[reg];
        struct guest_register *to = &guest->registers[reg];

        *to = (struct guest_register){
            .gdb = from->gdb,
            .signal_slot = from->signal_slot,
            .state_offset = from->qemu_state_offset,
            .state_size = from->qemu_state_size,
            .sampled = from->perf != PL_NO_NUMBER,
        };
        g_strlcpy(to->name, from->name, sizeof(to->name));
    }
}

struct channel *channel_open(const struct emulation *emulation, int *descriptor,
                             struct pl_error *error)
{
    struct channel *channel = MAP_FAILED;
    pthread_mutexattr_t attributes;

    *descriptor = memfd_create("plumbline", MFD_CLOEXEC);
    if (*descriptor >= 0 && ftruncate(*descriptor, sizeof(*channel)) == 0)
        channel = mmap(NULL, sizeof(*channel), PROT_READ | PROT_WRITE, MAP_SHARED, *descriptor, 0);
    if (channel == MAP_FAILED) {
        pl_fail(error, "cannot share memory with the emulator: %s", g_strerror(errno));
        if (*descriptor >= 0)
            close(*descriptor);
        return NULL;
    }

    describe_guest(emulation->arch, &channel->guest);
    channel->mode = emulation->mode;
    channel->waits_for_probe = emulation->waits_for_probe;
    channel->period = emulation->period;
    channel->context = emulation->context;
    channel->seed = emulation->seed;
    channel->stack_size = MIN(emulation->stack_size, MAX_STACK_SIZE);
    channel->recorder_pid = getpid();
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&channel->lock, &attributes);
    pthread_mutexattr_destroy(&attributes);
    sem_init(&channel->wake_recorder, 1, 0);
    sem_init(&channel->wake_guest, 1, 0);
    return channel;
}

void channel_close(struct channel *channel, int descriptor)
{
    munmap(channel, sizeof(*channel));
    close(descriptor);
}

bool event_is_sound(const struct event *event, size_t available)
{
    static const size_t fixed_sizes[EVENT_KIND_COUNT] = {
        [EVENT_FORK] = sizeof(struct fork_event),     [EVENT_IMAGE] = sizeof(struct map_event),
        [EVENT_MAP] = sizeof(struct map_event),       [EVENT_CODE] = sizeof(struct code_event),
        [EVENT_SAMPLE] = sizeof(struct sample_event), [EVENT_ACCESS] = sizeof(struct access_event),
        [EVENT_STEP] = sizeof(struct step_event),
    };

    if (available < sizeof(*event) || event->kind >= EVENT_KIND_COUNT || event->size % 8 ||
        event->size > available - sizeof(*event) || event->size <= fixed_sizes[event->kind] ||
        ((const char *)event_body(event))[event->size - 1] != '\0')
        return false;

    size_t rest = event->size - fixed_sizes[event->kind];
    if (event->kind == EVENT_CODE)
        return ((const struct code_event *)event_body(event))->size <= rest;
    if (event->kind == EVENT_SAMPLE) {
        const struct sample_event *sample = event_body(event);
        return sample->stack_size <= MAX_STACK_SIZE &&
               sample->caller_count * sizeof(uint64_t) + sample->stack_size <= rest;
    }
    return true;
}

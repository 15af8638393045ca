/* A sample's frames: from the call chain that it holds, and from unwinding its copy of the stack.
 */
#include "engine/image/image.h"
#include "engine/recording/recording.h"

static struct pl_frame locate(struct pl_recording *recording, uint64_t address,
                              bool is_return_address)
{
    struct pl_frame frame;

    pl_space_locate(recording->space, address, is_return_address, &frame);
    const struct pl_arch *arch = frame.image ? frame.image->arch : NULL;
    if (arch && pl_code_address(arch, address) != address)
        pl_space_locate(recording->space, pl_code_address(arch, address), is_return_address,
                        &frame);
    frame.via = recording->frames->len ? PL_VIA_CALLCHAIN : PL_VIA_SAMPLE;
    return frame;
}

/* Each context of a chain (the kernel's, the user's) starts with a marker, and then a pc. */
static enum pl_stack_end add_callchain(struct pl_recording *recording, size_t max_frames)
{
    struct cursor chain = recording->sample.callchain;
    bool is_return_address = false;

    while (cursor_left(&chain)) {
        uint64_t entry = cursor_u64(&chain);
        if (entry >= PERF_CONTEXT_MAX) {
            is_return_address = false;
            continue;
        }
        if (recording->frames->len >= max_frames)
            return PL_END_MAX_STACK;
        struct pl_frame frame = locate(recording, entry, is_return_address);
        g_array_append_val(recording->frames, frame);
        is_return_address = true;
    }
    return recording->frames->len ? PL_END_CALLCHAIN : PL_END_NO_STACK;
}

/* The file's header names the machine, unless the recording was cut short. */
static const struct pl_arch *register_arch(struct pl_recording *recording)
{
    const struct pl_frame frame = locate(recording, recording->sample.public.address, false);

    if (frame.image && frame.image->arch)
        return frame.image->arch;
    return recording->file->machine ? pl_arch_by_machine(recording->file->machine) : NULL;
}

static bool read_registers(const struct perf_sample *sample, const struct pl_arch *arch,
                           struct registers *registers)
{
    uint64_t mask = sample->attributes->user_registers;

    registers->known = 0;
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        int number = arch->registers[reg].perf;
        if (number == PL_NO_NUMBER || !(mask >> number & 1))
            continue;
        size_t index = __builtin_popcountll(mask & ((UINT64_C(1) << number) - 1));
        registers->values[reg] =
            load_number(sample->registers.at + 8 * index, 8, sample->registers.big_endian) &
            pl_word_mask(arch);
        registers->known |= register_bit(reg);
    }
    return registers->known & register_bit(arch->pc) && registers->known & register_bit(arch->sp);
}

static enum pl_stack_end walk(struct pl_recording *recording, size_t max_frames)
{
    const struct perf_sample *sample = &recording->sample;
    enum pl_stack_end end = add_callchain(recording, max_frames);
    struct registers registers;

    if (end == PL_END_MAX_STACK || !cursor_left(&sample->registers) ||
        !(sample->attributes->sample_type & PERF_SAMPLE_STACK_USER))
        return end;
    if (recording->frames->len >= max_frames)
        return PL_END_MAX_STACK;

    const struct pl_arch *arch = register_arch(recording);
    if (!arch || !read_registers(sample, arch, &registers))
        return arch ? PL_END_NO_REGISTER : PL_END_NO_IMAGE;
    struct stack_copy stack = {arch, registers.values[arch->sp], sample->stack.at,
                               cursor_left(&sample->stack)};
    return pl_unwind(recording->unwinder, recording->space, &registers, &stack, max_frames,
                     recording->frames);
}

const struct pl_backtrace *pl_recording_backtrace(struct pl_recording *recording, size_t max_frames)
{
    GArray *frames = recording->frames;

    frames->len = 0;
    enum pl_stack_end end = walk(recording, max_frames ? MIN(max_frames, MAX_FRAMES) : MAX_FRAMES);
    if (!frames->len) {
        struct pl_frame frame = locate(recording, recording->sample.public.address, false);
        g_array_append_val(frames, frame);
    }
    recording->backtrace =
        (struct pl_backtrace){frames->len, (const struct pl_frame *)frames->data, end};
    return &recording->backtrace;
}

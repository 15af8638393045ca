/* A sample's frames: from the call chain that it holds, and by unwinding its copy of the stack. */
#include "arch/unwinding.h"
#include "engine/image/image.h"
#include "engine/recording/recording.h"
#include "engine/unwind/leaf_frame.h"

/* The next entry is a cookie, which names a record that holds the user's frames. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

enum {
    PREFETCHED_STACK = 4096
};

enum context {
    IN_USER,
    IN_KERNEL,
    ELSEWHERE, /* in a guest or a hypervisor, of which nothing is known */
};

static enum context context_of_sample(const struct perf_sample *sample)
{
    unsigned mode = cpu_mode_of(sample->misc);

    if (mode == PERF_RECORD_MISC_KERNEL)
        return IN_KERNEL;
    return mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN ? IN_USER
                                                                                     : ELSEWHERE;
}

static enum context context_of_marker(uint64_t marker)
{
    if (marker == PERF_CONTEXT_KERNEL)
        return IN_KERNEL;
    return marker == PERF_CONTEXT_USER ? IN_USER : ELSEWHERE;
}

/* A return address may have mode bits, and a signature that the kernel has left on it. */
static void locate_in_process(struct pl_recording *recording, uint64_t address,
                              bool is_return_address, struct pl_frame *frame)
{
    struct space *space = recording->space;

    if (!pl_space_locate(space, address, is_return_address, frame) && is_return_address &&
        recording->file->machine) {
        const struct pl_arch *machine = pl_arch_by_machine(recording->file->machine);
        struct pl_frame stripped;

        if (machine && machine->signature_mask &&
            pl_space_locate(space, address & ~pl_signature_mask(machine, space, 0), true,
                            &stripped))
            *frame = stripped;
    }

    const struct pl_arch *arch = frame->image ? frame->image->arch : NULL;
    if (arch && frame->address & arch->mode_mask)
        pl_space_locate(space, pl_code_address(arch, address), is_return_address, frame);
}

/* The result lasts until the next call. */
static const struct pl_frame *locate(struct pl_recording *recording, enum context context,
                                     uint64_t address, bool is_return_address)
{
    uint64_t version =
        context == IN_KERNEL ? pl_kernel_version(recording->kernel) : recording->space->version;
    struct located *slot =
        &recording->located[hash_wide_key(GSIZE_TO_POINTER(address)) >> (32 - LOCATED_BITS)];

    if (context == ELSEWHERE) {
        *slot = (struct located){.frame = {.address = address,
                                           .is_return_address = is_return_address,
                                           .file_offset = address}};
    } else if (slot->address != address || slot->version != version ||
               slot->frame.is_return_address != is_return_address) {
        slot->address = address;
        slot->version = version;
        if (context == IN_KERNEL)
            pl_kernel_locate(recording->kernel, address, is_return_address, &slot->frame);
        else
            locate_in_process(recording, address, is_return_address, &slot->frame);
    }
    return &slot->frame;
}

static void add_frame(struct pl_recording *recording, enum context context, uint64_t address,
                      bool is_return_address)
{
    struct pl_frame frame = *locate(recording, context, address, is_return_address);

    frame.via = recording->frames->len ? PL_VIA_CALLCHAIN : PL_VIA_SAMPLE;
    g_array_append_val(recording->frames, frame);
}

static bool read_register(const struct perf_sample *sample, const struct pl_arch *arch, pl_reg reg,
                          uint64_t *value)
{
    uint64_t mask = sample->attributes->user_registers;
    int number = arch->registers[reg].perf;

    if (number == PL_NO_NUMBER || !(mask >> number & 1))
        return false;
    size_t index = __builtin_popcountll(mask & ((UINT64_C(1) << number) - 1));
    *value = load_number(sample->registers.at + 8 * index, 8, sample->registers.big_endian) &
             pl_word_mask(arch);
    return true;
}

static uint64_t peek(struct cursor chain, unsigned ahead)
{
    chain = cursor_from(chain, UINT64_C(8) * ahead);
    return cursor_left(&chain) ? cursor_u64(&chain) : 0;
}

/* Some kernels put the link register after the pc, whatever it holds, and then go on with the
 * slot in which the frame at the head of the chain would have saved it. At most one of the two is
 * the caller, unless that frame is already the caller's. */
static uint64_t choose_caller(struct pl_recording *recording, const struct pl_frame *innermost,
                              struct cursor *chain)
{
    unsigned leaf =
        innermost->image ? pl_leaf_frame(innermost->image, innermost->image_address) : 0;
    uint64_t link = peek(*chain, 0), saved = peek(*chain, 1);

    if (!link || link >= PERF_CONTEXT_MAX)
        return 0;
    cursor_u64(chain);
    if (!leaf)
        return link == saved ? 0 : link;
    if (!(leaf & LEAF_RETURNS_TO_LINK)) {
        if (leaf & LEAF_IN_CHAIN && leaf & LEAF_SAVED_RETURN)
            return 0;

        /* The caller is in no part of the chain, and to go on would skip it unnoticed. */
        uint64_t caller =
            leaf & LEAF_IN_CHAIN || !saved
                ? 0
                : pl_skipped_caller(recording->unwinder, recording->space, innermost, saved);
        if (!caller)
            *chain = (struct cursor){0};
        return caller;
    }
    if (leaf & LEAF_IN_CHAIN && saved < PERF_CONTEXT_MAX && cursor_left(chain))
        cursor_u64(chain);
    return link;
}

/* The caller of the user's innermost frame, if the rest of the chain lacks it; or 0. Takes from the
 * chain what is no frame. */
static uint64_t mend_chain(struct pl_recording *recording, const struct pl_frame *innermost,
                           struct cursor *chain)
{
    const struct perf_sample *sample = &recording->sample;
    struct pl_image *image = innermost->image;
    const char *machine = recording->file->machine;
    const struct pl_arch *arch = image ? image->arch : machine ? pl_arch_by_machine(machine) : NULL;
    uint64_t link;

    if (!arch || !arch->link)
        return 0;
    if (arch->unwinding->chain.starts_with_link)
        return choose_caller(recording, innermost, chain);
    if (!image || !arch->unwinding->chain.lacks_link || !cursor_left(&sample->registers) ||
        !read_register(sample, arch, arch->link, &link))
        return 0;

    unsigned leaf = pl_leaf_frame(image, innermost->image_address);
    return leaf & LEAF_RETURNS_TO_LINK && !(leaf & LEAF_IN_CHAIN) ? link : 0;
}

/* Each context of a chain starts with a marker, and then a pc. Of the user's frames, at most
 * user_limit are taken. Returns whether there was room. */
static bool add_callchain(struct pl_recording *recording, size_t user_limit, size_t max_frames)
{
    struct cursor chain = recording->sample.callchain;
    enum context context = context_of_sample(&recording->sample);
    bool is_return_address = false, is_deferred = false;
    GArray *frames = recording->frames;

    while (cursor_left(&chain)) {
        uint64_t entry = cursor_u64(&chain);
        if (entry == CONTEXT_USER_DEFERRED && !is_deferred) {
            chain = pl_record_order_deferred_chain(recording->order, cursor_u64(&chain));
            is_deferred = true;
            entry = PERF_CONTEXT_USER;
        }
        if (entry >= PERF_CONTEXT_MAX) {
            context = context_of_marker(entry);
            is_return_address = false;
            continue;
        }
        if (context == IN_USER && user_limit-- == 0)
            break;
        if (frames->len >= max_frames)
            return false;
        add_frame(recording, context, entry, is_return_address);

        uint64_t caller =
            context == IN_USER && !is_return_address && user_limit
                ? mend_chain(recording, &g_array_index(frames, struct pl_frame, frames->len - 1),
                             &chain)
                : 0;
        if (caller && frames->len >= max_frames)
            return false;
        if (caller)
            add_frame(recording, context, caller, true);
        is_return_address = true;
    }
    return true;
}

/* With `--call-graph lbr`, the branches are the calls that have not returned, and each comes from
 * the call instruction itself. */
static bool add_branch_calls(struct pl_recording *recording, size_t max_frames)
{
    for (struct cursor branches = recording->sample.branches; cursor_left(&branches);) {
        struct cursor branch = cursor_split(&branches, PERF_BRANCH_SIZE);
        if (recording->frames->len >= max_frames)
            return false;
        add_frame(recording, IN_USER, cursor_u64(&branch), false);
    }
    return true;
}

static bool read_registers(const struct perf_sample *sample, const struct pl_arch *arch,
                           struct registers *registers)
{
    registers->known = 0;
    for (pl_reg reg = 1; reg < arch->register_count; reg++)
        if (read_register(sample, arch, reg, &registers->values[reg]))
            registers->known |= register_bit(reg);
    return registers->known & register_bit(arch->pc) && registers->known & register_bit(arch->sp);
}

static bool pc_is_in_code_of(struct pl_recording *recording, const struct pl_arch *arch)
{
    uint64_t pc;

    if (!read_register(&recording->sample, arch, arch->pc, &pc))
        return false;
    const struct pl_image *image = locate(recording, IN_USER, pc, false)->image;
    return image && image->arch == arch;
}

/* The machine's name is not enough: a 64-bit kernel runs 32-bit processes too, whose registers it
 * numbers as their own kernel would, and a recording that was cut short names no machine. */
static const struct pl_arch *register_arch(struct pl_recording *recording)
{
    struct recorded_process *process = recording->process;

    for (const struct pl_arch *const *arch = pl_architectures; *arch && !process->arch; arch++)
        if (pc_is_in_code_of(recording, *arch))
            process->arch = *arch;
    if (process->arch || !recording->file->machine)
        return process->arch;
    return pl_arch_by_machine(recording->file->machine);
}

static enum pl_stack_end unwind(struct pl_recording *recording, const struct pl_arch *arch,
                                struct registers *registers, size_t max_frames)
{
    const struct perf_sample *sample = &recording->sample;
    struct stack_copy stack = {.arch = arch,
                               .address = registers->values[arch->sp],
                               .bytes = sample->stack.at,
                               .size = cursor_left(&sample->stack)};
    GArray *frames = recording->frames;

    if (!add_callchain(recording, 0, max_frames))
        return PL_END_MAX_STACK;
    if (!frames->len && context_of_sample(sample) != IN_USER)
        add_frame(recording, context_of_sample(sample), sample->public.address, false);

    unsigned first = frames->len;
    if (first >= max_frames)
        return PL_END_MAX_STACK;
    /* Each frame's place depends on the last, so the walk would wait for memory at every one. */
    for (size_t at = 0; max_frames > first + 1 && at < MIN(stack.size, PREFETCHED_STACK); at += 64)
        __builtin_prefetch(stack.bytes + at);
    enum pl_stack_end end =
        pl_unwind(recording->unwinder, recording->space, registers, &stack, max_frames, frames);
    if (first && first < frames->len)
        g_array_index(frames, struct pl_frame, first).via = PL_VIA_CALLCHAIN;
    return end;
}

static enum pl_stack_end walk(struct pl_recording *recording, size_t max_frames)
{
    const struct perf_sample *sample = &recording->sample;
    bool has_stack =
        cursor_left(&sample->registers) && sample->attributes->sample_type & PERF_SAMPLE_STACK_USER;
    const struct pl_arch *arch = has_stack ? register_arch(recording) : NULL;
    struct registers registers;

    if (arch && read_registers(sample, arch, &registers))
        return unwind(recording, arch, &registers, max_frames);

    bool has_calls = cursor_left(&sample->branches) && cursor_left(&sample->callchain) &&
                     sample->attributes->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    if (!add_callchain(recording, has_calls ? 1 : SIZE_MAX, max_frames) ||
        (has_calls && !add_branch_calls(recording, max_frames)))
        return PL_END_MAX_STACK;
    if (has_stack)
        return arch ? PL_END_NO_REGISTER : PL_END_NO_IMAGE;
    return recording->frames->len ? PL_END_CALLCHAIN : PL_END_NO_STACK;
}

const char *pl_recording_user_state(struct pl_recording *recording, struct pl_registers *registers,
                                    struct pl_stack *stack)
{
    const struct perf_sample *sample = &recording->sample;
    const struct pl_arch *arch = cursor_left(&sample->registers) ? register_arch(recording) : NULL;
    struct registers sampled;

    if (!arch || !read_registers(sample, arch, &sampled))
        return NULL;
    *registers = (struct pl_registers){.pc = sampled.values[arch->pc]};
    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        int number = arch->registers[reg].dwarf;
        if (number >= 0 && number < PL_REGISTER_NUMBERS && sampled.known & register_bit(reg)) {
            registers->values[number] = sampled.values[reg];
            registers->known[number] = true;
        }
    }
    *stack = (struct pl_stack){.address = sampled.values[arch->sp],
                               .bytes = sample->stack.at,
                               .size = cursor_left(&sample->stack)};
    return arch->name;
}

const struct pl_backtrace *pl_recording_backtrace(struct pl_recording *recording, size_t max_frames)
{
    const struct perf_sample *sample = &recording->sample;
    GArray *frames = recording->frames;

    frames->len = 0;
    enum pl_stack_end end = walk(recording, max_frames ? MIN(max_frames, MAX_FRAMES) : MAX_FRAMES);
    if (!frames->len)
        add_frame(recording, context_of_sample(sample), sample->public.address, false);
    recording->backtrace =
        (struct pl_backtrace){frames->len, (const struct pl_frame *)frames->data, end};
    pl_dso_set_count_sample(recording->dsos, recording->backtrace.frames[0].image);
    return &recording->backtrace;
}

/*
 * Times the engine's unwinder and elfutils' on each sample of a recording of one process.
 *
 * Each walks a stack a few times, and its best time counts, so both have their tables read and
 * their caches warm. Prints the nanoseconds a frame of each, the frames of each, the number of
 * samples, and of those where the two give the same addresses as far as both get.
 */
#include "engine/plumbline.h"

#include <elfutils/libdwfl.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    WALKS = 3,
    MAX_PEER_FRAMES = 4096,
};

/* What both unwinders are given. */
struct unwind_input {
    struct pl_registers registers;
    struct pl_stack stack;
};

struct peer {
    Dwfl *dwfl;
    GHashTable *reported; /* images */
    unsigned word_size;   /* 0 until it is attached */
    const struct unwind_input *input;
    Dwarf_Addr addresses[MAX_PEER_FRAMES];
    size_t count;
};

struct score {
    uint64_t nanoseconds, frames;
};

static uint64_t now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static bool give_registers(Dwfl_Thread *thread, void *data)
{
    const struct pl_registers *registers = &((const struct peer *)data)->input->registers;

    for (int number = 0; number < PL_REGISTER_NUMBERS; number++)
        if (registers->known[number])
            dwfl_thread_state_registers(thread, number, 1, &registers->values[number]);
    dwfl_thread_state_register_pc(thread, registers->pc);
    return true;
}

/* The recording was made on this machine, so its words have this byte order. */
static bool give_word(Dwfl *dwfl G_GNUC_UNUSED, Dwarf_Addr address, Dwarf_Word *word, void *data)
{
    const struct peer *peer = data;
    const struct pl_stack *stack = &peer->input->stack;
    uint64_t offset = address - stack->address;
    uint32_t narrow;

    if (offset > stack->size || stack->size - offset < peer->word_size)
        return false;
    if (peer->word_size == sizeof(*word)) {
        memcpy(word, (const char *)stack->bytes + offset, sizeof(*word));
    } else {
        memcpy(&narrow, (const char *)stack->bytes + offset, sizeof(narrow));
        *word = narrow;
    }
    return true;
}

static pid_t give_thread(Dwfl *dwfl G_GNUC_UNUSED, void *peer, void **thread)
{
    pid_t next = *thread == NULL;

    *thread = peer;
    return next;
}

static int take_frame(Dwfl_Frame *frame, void *data)
{
    struct peer *peer = data;

    if (!dwfl_frame_pc(frame, &peer->addresses[peer->count], NULL))
        return DWARF_CB_ABORT;
    return ++peer->count < MAX_PEER_FRAMES ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* The peer hears of each file when the engine first has a frame in it. */
static void report_images(struct peer *peer, const struct pl_backtrace *backtrace)
{
    static const Dwfl_Thread_Callbacks threads = {.next_thread = give_thread,
                                                  .memory_read = give_word,
                                                  .set_initial_registers = give_registers};

    for (size_t i = 0; i < backtrace->count; i++) {
        const struct pl_frame *frame = &backtrace->frames[i];
        if (!frame->image || !g_hash_table_add(peer->reported, frame->image))
            continue;
        dwfl_report_begin_add(peer->dwfl);
        dwfl_report_elf(peer->dwfl, frame->dso, pl_image_path(frame->image), -1,
                        frame->address - frame->image_address, true);
        dwfl_report_end(peer->dwfl, NULL, NULL);
        if (!peer->word_size && dwfl_attach_state(peer->dwfl, NULL, 1, &threads, peer))
            peer->word_size = pl_image_address_size(frame->image);
    }
}

static const struct pl_backtrace *time_engine(struct pl_address_space *space,
                                              const struct unwind_input *input, struct score *score)
{
    const struct pl_backtrace *backtrace = NULL;
    uint64_t best = UINT64_MAX;

    for (int i = 0; i < WALKS; i++) {
        uint64_t start = now();
        backtrace = pl_address_space_unwind(space, &input->registers, &input->stack, 0);
        uint64_t took = now() - start;
        best = MIN(best, took);
    }
    score->nanoseconds += best;
    score->frames += backtrace->count;
    return backtrace;
}

static void time_peer(struct peer *peer, struct score *score)
{
    uint64_t best = UINT64_MAX;

    for (int i = 0; i < WALKS; i++) {
        uint64_t start = now();
        peer->count = 0;
        dwfl_getthread_frames(peer->dwfl, 1, take_frame, peer);
        uint64_t took = now() - start;
        best = MIN(best, took);
    }
    score->nanoseconds += best;
    score->frames += peer->count;
}

static bool agrees(const struct peer *peer, const struct pl_backtrace *backtrace)
{
    for (size_t i = 0; i < MIN(peer->count, backtrace->count); i++)
        if (peer->addresses[i] != backtrace->frames[i].address)
            return false;
    return peer->count > 0;
}

static void add_mapping(void *space, const struct pl_mapping *mapping)
{
    struct pl_error error;

    if (!pl_address_space_map(space, mapping, &error))
        fprintf(stderr, "%s\n", error.message);
}

static bool race(struct pl_recording *recording, struct pl_address_space **space, struct peer *peer,
                 struct pl_error *error)
{
    static struct unwind_input input;
    struct score ours = {0}, theirs = {0};
    uint64_t samples = 0, agreed = 0, version = 0;
    const struct pl_sample *sample;

    peer->input = &input;
    while (pl_recording_next(recording, &sample, error)) {
        if (!sample) {
            printf("%.1f %.1f %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
                   (double)ours.nanoseconds / (double)ours.frames,
                   (double)theirs.nanoseconds / (double)theirs.frames, ours.frames, theirs.frames,
                   samples, agreed);
            return true;
        }
        const char *architecture =
            pl_recording_user_state(recording, &input.registers, &input.stack);
        if (!architecture)
            continue;
        if (!*space && !(*space = pl_address_space_new(architecture, NULL, error)))
            return false;
        if (version != pl_recording_mappings_version(recording))
            pl_recording_visit_mappings(recording, add_mapping, *space);
        version = pl_recording_mappings_version(recording);

        const struct pl_backtrace *backtrace = time_engine(*space, &input, &ours);
        report_images(peer, backtrace);
        if (peer->word_size)
            time_peer(peer, &theirs);
        samples++;
        agreed += agrees(peer, backtrace);
    }
    return false;
}

int main(int argc, char **argv)
{
    static const Dwfl_Callbacks files = {.find_debuginfo = dwfl_build_id_find_debuginfo};
    static struct peer peer;
    struct pl_address_space *space = NULL;
    struct pl_error error = {"usage: unwind RECORDING"};
    struct pl_recording *recording = argc == 2 ? pl_recording_open(argv[1], NULL, &error) : NULL;

    peer.dwfl = dwfl_begin(&files);
    peer.reported = g_hash_table_new(NULL, NULL);
    bool raced = recording && race(recording, &space, &peer, &error);
    if (!raced)
        fprintf(stderr, "%s\n", error.message);
    g_hash_table_unref(peer.reported);
    dwfl_end(peer.dwfl);
    pl_address_space_free(space);
    pl_recording_close(recording);
    return raced ? 0 : 2;
}

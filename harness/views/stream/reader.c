#include "harness/views/stream/reader.h"

#include "harness/views/warnings.h"

enum {
    /* Each process has its own addresses, so without a limit the frames would grow with a
     * recording. */
    MAX_NUMBERED_FRAMES = 1 << 17,
    MAX_PARCEL_FRAMES = 1 << 14,
    MAX_PARCEL_READS = 1 << 12, /* so that progress shows while a filter passes nothing */
    FIRST_SLOT_BITS = 10,
};

struct stream_reader {
    struct pl_recording *recording;
    struct sieve *sieve;
    const struct stream_options *options;
    uint64_t samples_read;
    bool failed;
    struct pl_error error;

    /* A table with open addressing. It is probed for every frame, and GHashTable's calls through
     * pointers would take as long as the unwinding. */
    GArray *frames;  /* struct pl_frame, by number */
    uint32_t *slots; /* a number plus one, or 0 */
    unsigned slot_bits;
    unsigned last_count; /* of the last sample's frames */

    /* A later record may add an event or rename one, so samples are given copies. */
    GPtrArray *latest; /* by index */
    const struct pl_event **first_events;
    GPtrArray *copies;
};

struct parcel *parcel_new(void)
{
    struct parcel *parcel = g_new(struct parcel, 1);

    *parcel = (struct parcel){
        .samples = g_array_new(FALSE, FALSE, sizeof(struct packed_sample)),
        .numbers = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .new_frames = g_array_new(FALSE, FALSE, sizeof(struct pl_frame)),
        .warnings = g_ptr_array_new_with_free_func(g_free),
    };
    return parcel;
}

void parcel_free(struct parcel *parcel)
{
    if (!parcel)
        return;
    g_array_unref(parcel->samples);
    g_array_unref(parcel->numbers);
    g_array_unref(parcel->new_frames);
    g_ptr_array_unref(parcel->warnings);
    g_free(parcel);
}

static inline bool is_same_frame(const struct pl_frame *a, const struct pl_frame *b)
{
    return a->address == b->address && a->via == b->via && a->dso == b->dso &&
           a->image == b->image && a->image_address == b->image_address &&
           a->file_offset == b->file_offset && a->is_return_address == b->is_return_address &&
           a->is_kernel == b->is_kernel;
}

/* The slot that holds a frame, or the empty one where it belongs. */
static inline uint32_t *slot_of(const struct stream_reader *reader, const struct pl_frame *frame)
{
    const struct pl_frame *known = (const struct pl_frame *)reader->frames->data;
    uint64_t key = frame->address + (uintptr_t)frame->image + (uintptr_t)frame->dso;
    size_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - reader->slot_bits);

    while (reader->slots[at] && !is_same_frame(&known[reader->slots[at] - 1], frame))
        at = (at + 1) & (((size_t)1 << reader->slot_bits) - 1);
    return &reader->slots[at];
}

static void make_slots(struct stream_reader *reader, unsigned bits)
{
    g_free(reader->slots);
    reader->slot_bits = bits;
    reader->slots = g_new0(uint32_t, (size_t)1 << bits);
    for (unsigned i = 0; i < reader->frames->len; i++)
        *slot_of(reader, &g_array_index(reader->frames, struct pl_frame, i)) = i + 1;
}

static inline uint32_t number_of(struct stream_reader *reader, struct parcel *parcel,
                                 const struct pl_frame *frame)
{
    uint32_t *slot = slot_of(reader, frame);

    if (G_LIKELY(*slot))
        return *slot - 1;
    g_array_append_vals(parcel->new_frames, frame, 1);
    *slot = g_array_append_vals(reader->frames, frame, 1)->len;
    if (reader->frames->len >> (reader->slot_bits - 2))
        make_slots(reader, reader->slot_bits + 1);
    return reader->frames->len - 1;
}

static const struct pl_event *copy_of(struct stream_reader *reader, const struct pl_event *event,
                                      bool *is_new)
{
    if (event->index >= reader->latest->len)
        g_ptr_array_set_size(reader->latest, (int)event->index + 1);

    struct pl_event **copy = (struct pl_event **)&reader->latest->pdata[event->index];
    if (!*copy || (*copy)->name != event->name) {
        *copy = g_memdup2(event, sizeof(*event));
        g_ptr_array_add(reader->copies, *copy);
        *is_new = true;
    }
    return *copy;
}

static void copy_events(struct stream_reader *reader, struct packed_sample *packed)
{
    const struct pl_event *event;
    bool is_new = false;

    packed->sample.event = copy_of(reader, packed->sample.event, &is_new);
    if (is_new) {
        reader->first_events = g_new0(const struct pl_event *, MAX_LISTED_EVENTS + 1);
        g_ptr_array_add(reader->copies, reader->first_events);
        for (size_t i = 0;
             i < MAX_LISTED_EVENTS && (event = pl_recording_event(reader->recording, i)); i++)
            reader->first_events[i] = copy_of(reader, event, &is_new);
    }
    packed->events = reader->first_events;
}

static void pack(struct stream_reader *reader, struct parcel *parcel,
                 const struct pl_sample *sample)
{
    const struct stream_options *options = reader->options;
    const struct pl_backtrace *backtrace = pl_recording_backtrace(
        reader->recording,
        sample->event->has_call_graph ? options->frames_with_graph : options->frames_without);
    struct packed_sample packed = {*sample, NULL, backtrace->count, backtrace->end};
    unsigned first = parcel->numbers->len;
    uint32_t *numbers =
        (uint32_t *)g_array_set_size(parcel->numbers, first + backtrace->count)->data;

    /* The outer frames are mostly those of the sample before, which need no look-up. */
    size_t last = first, count = backtrace->count;
    for (; count && last > first - MIN(first, reader->last_count) &&
           is_same_frame(&g_array_index(reader->frames, struct pl_frame, numbers[last - 1]),
                         &backtrace->frames[count - 1]);
         count--)
        numbers[first + count - 1] = numbers[--last];
    for (size_t i = 0; i < count; i++)
        numbers[first + i] = number_of(reader, parcel, &backtrace->frames[i]);
    reader->last_count = backtrace->count;
    copy_events(reader, &packed);
    g_array_append_val(parcel->samples, packed);
}

struct stream_reader *sample_reader_new(struct pl_recording *recording, struct sieve *sieve,
                                        const struct stream_options *options)
{
    struct stream_reader *reader = g_new0(struct stream_reader, 1);

    reader->recording = recording;
    reader->sieve = sieve;
    reader->options = options;
    reader->frames = g_array_new(FALSE, FALSE, sizeof(struct pl_frame));
    reader->latest = g_ptr_array_new();
    reader->copies = g_ptr_array_new_with_free_func(g_free);
    make_slots(reader, FIRST_SLOT_BITS);
    return reader;
}

void sample_reader_free(struct stream_reader *reader)
{
    g_ptr_array_unref(reader->copies);
    g_ptr_array_unref(reader->latest);
    g_array_unref(reader->frames);
    g_free(reader->slots);
    g_free(reader);
}

void sample_reader_fill(struct stream_reader *reader, struct parcel *parcel, unsigned samples)
{
    uint64_t last_read = reader->samples_read + MAX_PARCEL_READS;
    const struct pl_sample *sample;

    parcel->samples->len = parcel->numbers->len = parcel->new_frames->len = 0;
    g_ptr_array_set_size(parcel->warnings, 0);
    parcel->is_last = false;
    parcel->renumbers = reader->frames->len >= MAX_NUMBERED_FRAMES;
    if (parcel->renumbers) {
        reader->frames->len = 0;
        make_slots(reader, reader->slot_bits);
    }

    hold_warnings(parcel->warnings);
    while (parcel->samples->len < samples && parcel->numbers->len < MAX_PARCEL_FRAMES &&
           reader->samples_read < last_read) {
        reader->failed = !pl_recording_next(reader->recording, &sample, &reader->error);
        if ((parcel->is_last = reader->failed || !sample))
            break;
        reader->samples_read++;
        if (sieve_passes(reader->sieve, reader->recording, sample))
            pack(reader, parcel, sample);
    }
    hold_warnings(NULL);
    parcel->samples_read = reader->samples_read;
    parcel->progress = pl_recording_progress(reader->recording);
}

bool sample_reader_finish(const struct stream_reader *reader, struct pl_error *error)
{
    if (reader->failed)
        *error = reader->error;
    return !reader->failed;
}

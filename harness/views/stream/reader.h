/* The first half of a stream: it reads, filters and unwinds samples, and packs them in parcels. */
#ifndef PLUMBLINE_HARNESS_VIEWS_STREAM_READER_H
#define PLUMBLINE_HARNESS_VIEWS_STREAM_READER_H

#include "harness/views/stream/stream.h"

struct packed_sample {
    struct pl_sample sample;
    const struct pl_event *const *events;
    unsigned frame_count;
    enum pl_stack_end end;
};

/* Some samples in a row. It points to nothing that the reader may change later. */
struct parcel {
    GArray *samples;    /* struct packed_sample */
    GArray *numbers;    /* uint32_t: the frames of one sample after another */
    bool renumbers;     /* the frames of earlier parcels are forgotten, and numbers start again */
    GArray *new_frames; /* struct pl_frame: those that get the next numbers */
    GPtrArray *warnings;
    uint64_t samples_read; /* so far, with those that were filtered out */
    double progress;
    bool is_last;
};

struct parcel *parcel_new(void);
void parcel_free(struct parcel *parcel);

struct stream_reader;

/* The arguments must outlast it. */
struct stream_reader *sample_reader_new(struct pl_recording *recording, struct sieve *sieve,
                                        const struct stream_options *options);
void sample_reader_free(struct stream_reader *reader);

/* Empties a parcel, and fills it with at most that many samples. */
void sample_reader_fill(struct stream_reader *reader, struct parcel *parcel, unsigned samples);

/* After the last parcel: fails if the recording could not be read to its end. */
bool sample_reader_finish(const struct stream_reader *reader, struct pl_error *error);

#endif

/* Turns samples into lines. What repeats, which is nearly everything, is worded once. */
#ifndef PLUMBLINE_HARNESS_VIEWS_SCRIPT_PRINTER_H
#define PLUMBLINE_HARNESS_VIEWS_SCRIPT_PRINTER_H

#include "harness/views/report/frames.h"
#include "harness/views/stream/stream.h"

struct script_options {
    gboolean no_inline, types, skid;
    int max_stack;       /* inlined frames count */
    bool promptly;       /* someone is watching: write each sample at once */
    gboolean abbreviate; /* for JSON only, and without max_stack */
    /* For text only */
    unsigned fields;
    gboolean nanoseconds, hide_call_graph, full_paths;
};

struct printer {
    const struct script_options *options;
    const struct script_format *format;
    GString *out;
    struct frame_cache chains; /* a struct frame_text */
    struct frame_cache alone;  /* a GString */
    GHashTable *names;         /* of threads and events, by their address, to a GString */
    GString *scratch;
    GArray *ends;
    /* For abbreviate: the numbers of the last sample's frames, and their numbering. */
    GArray *last_numbers;
    unsigned last_numbering;
    /* For text: the width of the longest name among these events. */
    const struct pl_event *const *measured_events;
    size_t event_width;
};

struct script_format {
    void (*append_name)(GString *out, const char *name);
    /* One of the locations of a frame in a backtrace. */
    void (*append_location)(GString *out, const struct script_options *options,
                            const struct pl_frame *frame, const struct pl_place *place,
                            const struct pl_location *location);
    const char *separator; /* between locations */
    /* What a sample says of its own instruction, outside its backtrace. */
    void (*append_alone)(GString *out, const struct script_options *options,
                         const struct pl_frame *frame);
    bool (*needs_source)(const struct script_options *options);
    bool (*shows_frames)(const struct script_options *options, bool has_call_graph);
    void (*append_sample)(struct printer *printer, const struct sampled_stack *stack);
};

extern const struct script_format script_text, script_json;

struct printer *printer_new(const struct script_format *format,
                            const struct script_options *options);

/* Writes to standard output what is left. */
void printer_free(struct printer *printer);

/* A stack_visitor. */
bool printer_print(void *data, const struct sampled_stack *stack);

/* For the formats */

const GString *printer_name(struct printer *printer, const char *name);
void printer_append(struct printer *printer, const GString *text);

/* Takes from the stack the callers that it shares with the last one that was given. Returns how
 * many frames they are in print. */
size_t printer_drop_repeated(struct printer *printer, struct sampled_stack *stack);

/* Returns why the frames end. */
enum pl_stack_end printer_append_frames(struct printer *printer, const struct sampled_stack *stack);

#endif

/*
 * A timer or a counter interrupts after the instruction that held the processor up. So a view that
 * sums types charges such a sample to the instruction before.
 */
#ifndef PLUMBLINE_HARNESS_VIEWS_SKID_H
#define PLUMBLINE_HARNESS_VIEWS_SKID_H

#include "engine/plumbline.h"

#include <glib.h>

struct skid {
    gboolean always, never;
};

/* Entries for a list of GOptionEntry. */
// clang-format off
#define SKID_OPTIONS(skid)                                                                         \
    {"no-skid", 0, 0, G_OPTION_ARG_NONE, &(skid).never,                                            \
     "For types, do not move a timer's or counter's sample to the instruction before", NULL},      \
    {"skid", 0, 0, G_OPTION_ARG_NONE, &(skid).always,                                              \
     "Move the samples of precise events too", NULL}
// clang-format on

#define SKID_CONFLICT "choose one of --skid and --no-skid"

/* What a heading says after an event's name and figures. */
#define SKID_NOTE ", corrected for skid"

static inline bool corrects_skid(struct skid skid, const struct pl_event *event)
{
    return !skid.never && (skid.always || !event->precise);
}

/* The frame of the instruction that is sure to have run just before, or else the same one. */
static inline struct pl_frame frame_before_skid(struct pl_frame frame)
{
    uint64_t back = frame.image_address - pl_image_skid(frame.image, frame.image_address);

    frame.address -= back;
    frame.file_offset -= back;
    frame.image_address -= back;
    return frame;
}

#endif

/* A process's address space at one moment. */
#ifndef PLUMBLINE_ENGINE_SPACE_SPACE_H
#define PLUMBLINE_ENGINE_SPACE_SPACE_H

#include "engine/space/dso.h"

struct mapping {
    uint64_t start, end;
    uint64_t offset;
    struct dso *dso;
    bool executable;
    bool is_jitted; /* the dso's source is a struct jit_code, and its offsets are addresses */
    /* For jitted code: a copy of the recording has been given this mapping, and no record has
     * covered it since. */
    bool is_injected;
};

/* How far a process has got through a jitdump file. */
struct dump_progress {
    const struct jit_dump *dump;
    unsigned next;
    int32_t owner;            /* the process that announced it, which may be a forebear */
    uint64_t inherited_until; /* a child has the owner's code up to this time */
};

struct space {
    GTree *mappings; /* of struct mapping, disjoint, by address */
    /* Never 0, and new whenever an address comes to mean something else. Two spaces with the same
     * version have the same code in them. */
    uint64_t version;
    struct mapping program; /* the first file's code that was mapped; without a dso until then */
    uint64_t start_time;    /* of its process's fork or exec; 0 if that was not recorded */

    /* Runtimes map and protect their memory again and again with the code still in it. So jitted
     * code lies over the mappings, and only other code or a file takes its place. */
    GTree *jitted;
    GArray *dumps;          /* struct dump_progress */
    bool is_being_injected; /* some of the jitted code may have is_injected set */

    bool has_anonymous_code;
    const struct space *named; /* a perf map's jitted code, which shows only where no file is */
    int32_t named_for;         /* the process whose perf map was last looked for, or 0 */
};

/* A copy of parent, or an empty space if that is NULL. */
struct space *pl_space_new(const struct space *parent);
void pl_space_free(struct space *space);

/* Replaces whatever was in its range. */
void pl_space_map(struct space *space, struct mapping mapping);

/* Returns the space's own copy, or NULL if the range is empty. */
struct mapping *pl_space_map_jitted(struct space *space, struct mapping mapping);
void pl_space_set_named(struct space *space, const struct space *named);

/* Whether any of a range is mapped to a file's code. */
bool pl_space_has_file(const struct space *space, uint64_t start, uint64_t end);

/* The code of a jitdump that a frame of pl_space_locate() is in, or NULL. */
struct mapping *pl_space_jitted(const struct space *space, const struct pl_frame *frame);

/* Fills in a frame but for its via. Returns whether the address is in executable memory. */
bool pl_space_locate(struct space *space, uint64_t address, bool is_return_address,
                     struct pl_frame *frame);

#endif

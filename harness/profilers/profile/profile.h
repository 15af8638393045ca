/* A profile in another tool's format: its distinct stacks, and how many samples each has. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_PROFILE_PROFILE_H
#define PLUMBLINE_HARNESS_PROFILERS_PROFILE_PROFILE_H

#include "harness/profilers/profiler.h"
#include "harness/truth/elf_file.h"

enum {
    MAX_PROFILE_SIZE = 1 << 30, /* bytes of a file, once it is decompressed */
    MAX_PROFILE_DEPTH = 65536,
    MAX_PROFILE_FRAMES = 1 << 25, /* in all its distinct stacks */
};

/* Its texts come from peer_profile_text(), and each may be NULL. */
struct profile_frame {
    const char *name;
    const char *source;
    const struct elf_file *file; /* NULL if the address is not one in a file, as it was linked */
    uint64_t address;
    unsigned line;
    bool has_address;
    bool is_inlined;
};

struct profile_stack {
    uint64_t weight;
    unsigned depth;
    struct profile_frame frames[]; /* innermost first */
};

/* One sample, in a format that keeps them apart. */
struct profile_sample {
    const struct profile_stack *stack;
    int32_t tid;
    double time; /* nanoseconds since any moment */
};

typedef struct peer_profile {
    GPtrArray *stacks;
    GArray *samples;
    bool has_names, has_lines, has_inlines;
    /* What the recording says. */
    GHashTable *thread_names;
    GHashTable *paths; /* of its files of code, by base name */
    uint64_t sample_count, period;
    /* The rest is profile.c's own. */
    GHashTable *distinct, *files;
    GStringChunk *texts;
    uint64_t frame_count;
} PeerProfile;

struct peer_profile *peer_profile_new(const struct question *question, struct pl_error *error);
void peer_profile_free(struct peer_profile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PeerProfile, peer_profile_free)

/* Equal texts give the same pointer. NULL for NULL, and for an empty text. */
const char *peer_profile_text(struct peer_profile *profile, const char *text);

/* The file that a profile means by a path or a base name; NULL if there is none such. */
const struct elf_file *peer_profile_file(struct peer_profile *profile, const char *path);

/* Sets a frame's address from one that counts from where a file's first segment is loaded. */
void set_relative_address(struct profile_frame *frame, const struct elf_file *file,
                          uint64_t address);

/* frames is an array of struct profile_frame. Returns NULL past the limits. */
const struct profile_stack *peer_profile_add(struct peer_profile *profile, const GArray *frames,
                                             uint64_t weight, struct pl_error *error);

/* A format. Its file names it to REGISTER(profile_format, ...). */
struct profile_format {
    const char *name;
    /* Adds to the profile. The bytes are followed by a zero. */
    bool (*read)(struct peer_profile *profile, char *bytes, size_t size, struct pl_error *error);
};

/* The file may be compressed with gzip. The limit is on its bytes once they are decompressed. */
bool peer_profile_read(struct peer_profile *profile, const struct profile_format *format,
                       const char *path, uint64_t limit, struct pl_error *error);

/*
 * Shares the stacks out among the recording's samples so that as many as can be are right, and
 * writes the result as the answer to the question. A stack that was invented goes to a sample whose
 * true stack is missing, so the judge shows the two side by side.
 */
enum reply answer_from_profile(struct peer_profile *profile, const struct question *question,
                               struct pl_error *error);

#endif

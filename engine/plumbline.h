/*
 * libplumbline: reads profiles, unwinds their stacks and names their addresses, for any supported
 * architecture on any host.
 *
 * Handles are opaque, and each serves one thread at a time. The library never prints or exits.
 */
#ifndef PLUMBLINE_H
#define PLUMBLINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PL_VERSION "0.1.0"

#pragma GCC visibility push(default)

/* Errors and warnings */

/* A call that can fail takes one of these, and fills it in when it returns false or NULL. */
struct pl_error {
    char message[2048]; /* names the file and the cause */
};

/* Sets the message, which may be among the arguments, and returns false. */
bool pl_fail(struct pl_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Warnings go to the handler, from any thread, or nowhere if there is none. */
typedef void pl_log_handler(void *data, const char *message);
void pl_set_log_handler(pl_log_handler *handler, void *data);

/* Images: programs and libraries. Their addresses are link-time ones, without mode bits. */

struct pl_image;

/* Debug files are looked for under sysroot, which may be NULL, and under each folder above path. */
struct pl_image *pl_image_open(const char *path, const char *sysroot, struct pl_error *error);
void pl_image_close(struct pl_image *image);

const char *pl_image_path(const struct pl_image *image);

/* Such as "aarch64", or NULL for one that can be symbolized but not unwound or decoded. */
const char *pl_image_architecture(const struct pl_image *image);
unsigned pl_image_address_size(const struct pl_image *image);

/* The separate debug file of an ELF file, to be freed, or NULL if it has none. */
char *pl_find_debug_file(const char *path);

/* Symbolizing. What is unknown is NULL or 0, and results live as long as their image. */

struct pl_location {
    const char *function; /* demangled */
    const char *mangled;
    const char *file;
    unsigned line;
    unsigned column;
    unsigned discriminator;
    bool inlined;
};

struct pl_place {
    const char *symbol; /* as the symbol table spells it */
    uint64_t symbol_offset;
    size_t count; /* at least 1 */
    /* Innermost first. The last is the function that holds the code, and the only one not inlined;
     * each but the first has the line from which the one before it was called. */
    const struct pl_location *locations;
};

const struct pl_place *pl_image_symbolize(struct pl_image *image, uint64_t address);

/* The same from the symbol table alone, which is much quicker: one location, and no file. */
const struct pl_place *pl_image_symbol_place(struct pl_image *image, uint64_t address);

/* A C++ or Rust name made readable, or else a copy of name; to be freed. */
char *pl_demangle(const char *name);

/* Backtraces */

/* How a frame was found. */
enum pl_via {
    PL_VIA_SAMPLE,        /* it is the sampled instruction */
    PL_VIA_CALLCHAIN,     /* the recording holds it */
    PL_VIA_CFI,           /* .eh_frame or .debug_frame */
    PL_VIA_SIGNAL,        /* the frame of a signal trampoline that has no CFI */
    PL_VIA_TABLE,         /* an unwind table of the architecture's own */
    PL_VIA_CODE,          /* a rule derived from the instructions */
    PL_VIA_FRAME_POINTER, /* a frame pointer or a back chain */
};

/* Why a backtrace ends where it does. */
enum pl_stack_end {
    PL_END_COMPLETE,
    PL_END_NO_STACK,    /* the sample holds neither a stack nor a call chain */
    PL_END_CALLCHAIN,   /* the recorded call chain ends, which it does wherever its walk failed */
    PL_END_MAX_STACK,   /* the caller asked for no more */
    PL_END_STACK_COPY,  /* the next frame lies beyond the copy of the stack */
    PL_END_NO_IMAGE,    /* the code's file is missing, or is another build */
    PL_END_NO_RULE,     /* nothing says how to leave this frame */
    PL_END_NO_REGISTER, /* the rule needs a register whose value is lost */
    PL_END_IMPLAUSIBLE, /* the rule gives a caller that cannot be one */
};

const char *pl_via_name(enum pl_via via);
const char *pl_stack_end_name(enum pl_stack_end end);

/* A physical frame. */
struct pl_frame {
    uint64_t address; /* at run time: the pc, or for a caller the return address */
    enum pl_via via;
    bool is_return_address;
    const char *dso;        /* NULL if nothing is mapped there */
    struct pl_image *image; /* NULL if there is no such file, or it is another build */
    bool is_kernel;
    uint64_t file_offset;   /* address, in the mapped file; address itself if there is none */
    uint64_t image_address; /* address, in the image */
};

struct pl_backtrace {
    size_t count;                  /* at least 1 */
    const struct pl_frame *frames; /* innermost first */
    enum pl_stack_end end;
};

/* Names a frame; for a caller, its call instruction. Never NULL. with_source chooses between
 * pl_image_symbolize() and pl_image_symbol_place(). */
const struct pl_place *pl_frame_place(const struct pl_frame *frame, bool with_source);

/* Recordings: perf.data files. */

struct pl_recording;

/* All zeros is the default. */
struct pl_recording_options {
    const char *vmlinux;  /* the kernel's image */
    const char *kallsyms; /* a copy of its symbol list */
    bool debuginfod;      /* fetch missing files from the servers in DEBUGINFOD_URLS */
    const char *sysroot;  /* a folder to try before / for each file that the recording maps */
    bool tables_only;     /* unwind by the images' own tables, and neither doubt nor help them */
};

struct pl_event {
    const char *name;
    size_t index;
    bool precise; /* samples name the instruction that caused them, not a later one */
    bool has_call_graph;
};

struct pl_sample {
    const struct pl_event *event;
    const char *comm;
    int32_t pid, tid;
    int32_t cpu;   /* -1 if not recorded */
    uint64_t time; /* nanoseconds; 0 if not recorded */
    uint64_t period;
    uint64_t address;
    uint64_t data_address; /* 0 if not recorded */
};

/* path may be "-" for standard input, and options NULL. */
struct pl_recording *pl_recording_open(const char *path, const struct pl_recording_options *options,
                                       struct pl_error *error);
void pl_recording_close(struct pl_recording *recording);

/* Sets *sample to the next one in time, or to NULL at the end. It lasts until the next call. */
bool pl_recording_next(struct pl_recording *recording, const struct pl_sample **sample,
                       struct pl_error *error);

/* The present sample's frames, at most max_frames of them unless that is 0. They last until the
 * next call on the recording; their images and names, until it is closed. */
const struct pl_backtrace *pl_recording_backtrace(struct pl_recording *recording,
                                                  size_t max_frames);

/* NULL past the last. A piped recording declares its events just before its first sample. */
const struct pl_event *pl_recording_event(const struct pl_recording *recording, size_t index);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

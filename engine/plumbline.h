/*
 * libplumbline: reads profiles, unwinds their stacks and names their addresses, for any supported
 * architecture on any host.
 *
 * Handles are opaque, and each serves one thread at a time. The library never prints or exits.
 */
#ifndef PLUMBLINE_H
#define PLUMBLINE_H

#include "plumbline_base.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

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

/* The share of the input that has been read, from 0 to 1; negative for a pipe. */
double pl_recording_progress(const struct pl_recording *recording);

/* Annotation: an image's functions, and their instructions and basic blocks. */

/* A function with its .cold parts, or a PLT stub. Names live as long as their image. */
struct pl_function {
    uint64_t address;
    const char *symbol; /* NULL for one that only a frame description tells of */
};

/* None of these finds anything in an image whose architecture is not supported. */
bool pl_image_function_at(struct pl_image *image, uint64_t address, struct pl_function *function);

/* Visits, in order of address, the functions of a name; or with NULL, all but the stubs. A name is
 * a symbol's, with or without its version; or a C++ name, with or without its parameters. If no
 * function has it, the compiler's clones of it are taken, such as NAME.isra.0. */
typedef void pl_function_visitor(void *data, const struct pl_function *function);
void pl_image_visit_functions(struct pl_image *image, const char *name, pl_function_visitor *visit,
                              void *data);

/* An address as a symbol and an offset. */
struct pl_reference {
    const char *symbol; /* NULL if there is none */
    uint64_t offset;
    bool through_got; /* what is referred to is the word that holds the symbol's address */
};

struct pl_listed_instruction {
    uint64_t address;
    const char *text;
    const char *part; /* the symbol of the .cold part that it is in, or NULL */
    unsigned size;
    uint32_t block;
    uint32_t jump_sources;  /* direct jumps that lead here from within the function */
    uint32_t table_sources; /* indirect jumps whose table leads here, each once */
    uint64_t target;        /* of a jump or a call; 0 if it has none, or several, or is not known */
    bool is_call;
    struct pl_reference reference; /* the callee, or the global that it uses */
};

struct pl_listed_edge {
    uint32_t block;
    const char *kind; /* "fall-through", "branch", "table" or "landing-pad" */
};

struct pl_listed_block {
    uint32_t first, count; /* instructions */
    size_t successor_count;
    const struct pl_listed_edge *successors;
    /* How it leaves the function: "return", "tail-call", "noreturn-call", "trap", "unresolved" or
     * "runs-off"; or NULL. */
    const char *exit;
    bool reachable;
    bool is_landing_pad;
};

/* The part with the entry comes first, and each part is in order of address. Data is left out. */
struct pl_listing {
    size_t instruction_count, block_count;
    const struct pl_listed_instruction *instructions;
    const struct pl_listed_block *blocks;
};

/* The listing of the function at an address. The image must outlast it. */
struct pl_listing *pl_listing_new(struct pl_image *image, uint64_t address, struct pl_error *error);
void pl_listing_free(struct pl_listing *listing);

/* The instruction that starts at an address, or else one that covers it, or NULL. */
const struct pl_listed_instruction *pl_listing_find(const struct pl_listing *listing,
                                                    uint64_t address);

/* Data types: which type and member an instruction touches. Results live as long as their image. */

/* Types. Within an image, one that many units repeat has one handle. */

struct pl_type;

enum pl_type_kind {
    PL_TYPE_VOID,
    PL_TYPE_FUNCTION,
    PL_TYPE_PSEUDO, /* (stack operation), (stack canary) and the like; its size is 0 */
    PL_TYPE_INTEGER,
    PL_TYPE_FLOAT,
    PL_TYPE_POINTER,
    PL_TYPE_ARRAY,
    PL_TYPE_STRUCT, /* or a class */
    PL_TYPE_UNION,
};

struct pl_member {
    const char *name; /* NULL for an anonymous member or a base class */
    const struct pl_type *type;
    uint64_t offset, size; /* of a bit field: the bytes that hold its bits */
    unsigned bits;         /* 0 unless it is a bit field */
};

/* Without qualifiers: "struct TAG", or else the typedef. */
const char *pl_type_name(const struct pl_type *type);
uint64_t pl_type_size(const struct pl_type *type);
enum pl_type_kind pl_type_kind(const struct pl_type *type);
const char *pl_type_kind_name(enum pl_type_kind kind);

/* In order of offset; NULL past the last. */
const struct pl_member *pl_type_member(const struct pl_type *type, size_t index);

/* What an array holds, or NULL. */
const struct pl_type *pl_type_element(const struct pl_type *type);

/* Accesses */

/* What a type was learnt from. */
enum pl_type_source {
    PL_SOURCE_NONE,
    PL_SOURCE_VARIABLE,  /* a variable points to it */
    PL_SOURCE_LOCAL,     /* it is a variable on the stack */
    PL_SOURCE_GLOBAL,    /* it is a variable at a fixed address */
    PL_SOURCE_THREAD,    /* it is a thread-local variable */
    PL_SOURCE_PER_CPU,   /* it is a per-cpu variable */
    PL_SOURCE_MEMBER,    /* the pointer was loaded from, or stored to, something of known type */
    PL_SOURCE_RESULT,    /* a function returns the pointer */
    PL_SOURCE_ARGUMENT,  /* a function takes the pointer */
    PL_SOURCE_CONTAINER, /* it is the one type that embeds what the pointer is known to point to */
    PL_SOURCE_CODE,      /* the instructions alone: a pseudo-type */
    PL_SOURCE_COUNT,
};

/* Why a type is not known. */
enum pl_type_reason {
    PL_REASON_NONE,
    PL_REASON_NO_IMAGE,
    PL_REASON_NO_ARCHITECTURE,
    PL_REASON_NO_SYMBOL,
    PL_REASON_NO_INSTRUCTION,
    PL_REASON_TOO_LARGE,
    PL_REASON_NO_MEMORY_OPERAND,
    PL_REASON_NO_DEBUG_INFO,
    PL_REASON_NO_VARIABLE,
    PL_REASON_NO_LOCAL,
    PL_REASON_NO_GLOBAL,
    PL_REASON_COMPILER_DATA,
    PL_REASON_VOID_POINTER,
    PL_REASON_INCOMPLETE_TYPE,
    PL_REASON_CYCLIC_TYPE,
    PL_REASON_BEYOND_TYPE,
    PL_REASON_VARIABLE_OFFSET,
    PL_REASON_CONFLICT,
    PL_REASON_SEVERAL_CONTAINERS,
    PL_REASON_COUNT,
};

const char *pl_type_source_name(enum pl_type_source source);
const char *pl_type_reason_name(enum pl_type_reason reason);

struct pl_access {
    /* The outermost type known to hold what is touched; never an array. If NULL, reason says why.
     */
    const struct pl_type *type;
    uint64_t offset;    /* an index known only at run time counts as element 0 */
    const char *member; /* such as "run.next", without subscripts; NULL if there is none */
    uint64_t size;      /* of the member, or else of the access */
    enum pl_type_source source;
    enum pl_type_reason reason;
    bool loads, stores;
    bool on_stack;
    /* With PL_REASON_SEVERAL_CONTAINERS: what it would be in each. */
    size_t candidate_count;
    const struct pl_access *candidates;
};

struct pl_accesses {
    size_t count; /* at least 1, even where no memory is touched */
    /* The first stands for the instruction: the lowest of several members, or a copy's source. */
    const struct pl_access *items;
};

/* Never NULL. The first call for a function analyses all of it, and later ones are look-ups. The
 * image may be NULL, as a frame's may. */
const struct pl_accesses *pl_image_accesses(struct pl_image *image, uint64_t address);

/* The instruction that is sure to have run just before the one at address, or else address. */
uint64_t pl_image_skid(struct pl_image *image, uint64_t address);

/* The accesses of a sampled frame's instruction, or with skid of the one before. It is quicker than
 * pl_image_accesses(), as most instructions need no analysis once it is known where they start. */
const struct pl_accesses *pl_frame_accesses(const struct pl_frame *frame, bool skid);

/* Does the work of pl_frame_accesses() for frames at these addresses ahead of time. It is quicker
 * for many, as it uses a second thread until it returns. The image may be NULL. */
void pl_image_prepare_accesses(struct pl_image *image, const uint64_t *addresses, size_t count,
                               bool skid);

/* The steps to the answer of pl_image_accesses(), as lines of text; to be freed. */
char *pl_image_explain_accesses(struct pl_image *image, uint64_t address);

/* Calls visit for each instruction that touches memory, in every function that has a symbol. The
 * accesses last only until it returns. */
typedef void pl_access_visitor(void *data, uint64_t address, const struct pl_accesses *accesses);
void pl_image_visit_accesses(struct pl_image *image, pl_access_visitor *visit, void *data);

/* In bytes. The image may be NULL. */
unsigned pl_image_cache_line_size(const struct pl_image *image);

/* Code that has no file. */

/* An ELF image, to be freed, that holds size bytes of code as one function. *offset is where in it
 * the code starts. NULL if there is no such architecture. */
void *pl_wrap_code(const char *architecture, const char *name, const void *bytes, size_t size,
                   size_t *image_size, uint64_t *offset);

struct pl_injection {
    const char *input; /* read twice, so not standard input */
    struct pl_recording_options options;
    FILE *output;       /* seekable; errors on it are left for its owner to find */
    const char *folder; /* an absolute path, under which the output names the images */
    bool all;           /* also the code that no sample touches */
    /* Stores an image, whose path is in folder. */
    bool (*save)(const char *path, const void *bytes, size_t size, struct pl_error *error);
};

struct pl_injection_summary {
    size_t dumps, functions, images;
};

/* Copies a recording, adding a mapping of an ELF image for the code that its jitdump files hold.
 * Fails if one of those cannot be read. */
bool pl_inject_jit(const struct pl_injection *injection, struct pl_injection_summary *summary,
                   struct pl_error *error);

/* LLVM's XRay: the instrumentation map of an image, and the logs of its basic mode. */

/* Numbered as in the map, which may hold later kinds too. */
enum pl_sled_kind {
    PL_SLED_ENTRY,
    PL_SLED_EXIT,
    PL_SLED_TAIL,
    PL_SLED_ENTRY_WITH_ARGUMENT,
    PL_SLED_CUSTOM_EVENT,
    PL_SLED_TYPED_EVENT,
};

/* Such as "entry"; "unknown" for a later kind. */
const char *pl_sled_kind_name(enum pl_sled_kind kind);

/* Instructions that the runtime may replace with a call. */
struct pl_sled {
    uint64_t address;
    enum pl_sled_kind kind;
};

struct pl_xray_function {
    uint32_t id;      /* as the runtime counts them, from 1 */
    uint64_t address; /* the function's own, which need not be a sled's */
    bool always_instrumented;
    size_t sled_count;
    const struct pl_sled *sleds;
};

struct pl_xray_map {
    size_t count;                             /* 0 if the image is not instrumented */
    const struct pl_xray_function *functions; /* in order of id */
};

/* Lives as long as the image. NULL if the map is damaged. */
const struct pl_xray_map *pl_image_xray(struct pl_image *image, struct pl_error *error);

/* The sled that starts at an address, or NULL. */
const struct pl_sled *pl_image_sled_at(struct pl_image *image, uint64_t address);

struct pl_xray_log;

/* One call. Times are in ticks of the log's clock. A tail call ends its caller. */
struct pl_xray_call {
    uint32_t id; /* of the function */
    uint32_t pid, tid;
    uint64_t start, ticks;
    uint64_t self_ticks; /* less the logged calls that it made */
    bool is_recursive;   /* it runs inside another call of the same function */
    /* Its exit was not logged. It is taken to end with its caller, or with its thread's log. */
    bool is_unfinished;
};

struct pl_xray_log *pl_xray_log_open(const char *path, struct pl_error *error);
void pl_xray_log_close(struct pl_xray_log *log);

/* Ticks in a second; 0 if the runtime could not tell. */
uint64_t pl_xray_log_frequency(const struct pl_xray_log *log);

/* The time of the earliest record. */
uint64_t pl_xray_log_start(const struct pl_xray_log *log);

/* The next call to end in the file, which lasts until the next; NULL after the last. */
const struct pl_xray_call *pl_xray_log_next(struct pl_xray_log *log);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

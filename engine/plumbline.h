/*
 * libplumbline: reads profiles, unwinds their stacks and names their addresses, for any supported
 * architecture on any host.
 *
 * Handles are opaque, and only one thread may use a handle at a time. The library never prints,
 * and exits only if memory runs out. A result that is "to be freed" is released with free().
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

/* Sets the function that receives warnings. It may be called from any thread. Without a handler,
 * warnings are dropped. */
typedef void pl_log_handler(void *data, const char *message);
void pl_set_log_handler(pl_log_handler *handler, void *data);

/* The library maps the files that it reads, so it relies on their not being written meanwhile. This
 * sets a function, called from any thread, that is told of each, so that it can watch for that.
 * may_grow says that appending does no harm. The descriptor is open only during the call. */
typedef void pl_file_handler(void *data, const char *path, int descriptor, bool may_grow);
void pl_set_file_handler(pl_file_handler *handler, void *data);

/* Sets how many threads one call of pl_image_prepare_accesses() may use. The default is 2. Call it
 * before any other thread uses the library. */
void pl_set_thread_limit(unsigned limit);

/* Images. An image is an ELF program or library, with its debug info. Addresses in an image are
 * the ones that the linker assigned, without mode bits such as Arm's Thumb bit. */

struct pl_image;

/* Besides the usual places, separate debug files are looked for under sysroot, which may be NULL,
 * and under each folder above path, in case the file is part of an unpacked system. */
struct pl_image *pl_image_open(const char *path, const char *sysroot, struct pl_error *error);
void pl_image_close(struct pl_image *image);

/* Returns another handle of an image, for another thread. The handles share the open files, their
 * unpacked debug info and their symbols, and each keeps its own results. This may be called while
 * another thread uses image. Close each handle, in any order. */
struct pl_image *pl_image_share(const struct pl_image *image);

const char *pl_image_path(const struct pl_image *image);

/* Returns a name such as "aarch64", or NULL if the architecture is not supported. Such an image
 * can still be symbolized, but not unwound or disassembled. */
const char *pl_image_architecture(const struct pl_image *image);
unsigned pl_image_address_size(const struct pl_image *image);

/* Returns the path of an ELF file's separate debug file, to be freed, or NULL if it has none. */
char *pl_find_debug_file(const char *path);

/* Symbolizing. A field that is unknown is NULL or 0. Results stay valid until the image closes. */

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
    /* The chain of inlined functions, innermost first. If f() has g() inlined into it, the first
     * location is g with the line of the instruction, and the second is f with the line that calls
     * g. Only the last location is not inlined. */
    const struct pl_location *locations;
};

const struct pl_place *pl_image_symbolize(struct pl_image *image, uint64_t address);

/* Names an address from the symbol table alone, which is much quicker. The place has one location,
 * without a file or a line. */
const struct pl_place *pl_image_symbol_place(struct pl_image *image, uint64_t address);

/* Returns a C++ or Rust name in readable form, or a copy of any other name; to be freed. */
char *pl_demangle(const char *name);

/* Backtraces */

/* How a frame was found. */
enum pl_via {
    PL_VIA_SAMPLE,        /* the frame is the sampled instruction */
    PL_VIA_CALLCHAIN,     /* the sample's recorded call chain */
    PL_VIA_CFI,           /* .eh_frame or .debug_frame */
    PL_VIA_SIGNAL,        /* the frame of a signal trampoline that has no CFI */
    PL_VIA_TABLE,         /* an architecture's own unwind table, such as .ARM.exidx */
    PL_VIA_CODE,          /* a rule derived from the instructions */
    PL_VIA_FRAME_POINTER, /* a frame pointer or a back chain */
    PL_VIA_GO,            /* the frame sizes in Go's .gopclntab */
};

/* Why a backtrace ends where it does. */
enum pl_stack_end {
    PL_END_COMPLETE,
    PL_END_NO_STACK,     /* the sample holds neither a stack nor a call chain */
    PL_END_CALLCHAIN,    /* the recorded call chain ends; it does not say if it is complete */
    PL_END_MAX_STACK,    /* the limit on the number of frames was reached */
    PL_END_STACK_COPY,   /* the next frame is outside the stack memory that can be read */
    PL_END_NO_IMAGE,     /* the code's file is missing, or is another build */
    PL_END_NO_RULE,      /* neither a table nor the code tells how to find the caller */
    PL_END_NO_REGISTER,  /* the rule needs a register whose value is lost */
    PL_END_IMPLAUSIBLE,  /* the rule gives an impossible caller, such as one in data */
    PL_END_OVERWRITTEN,  /* an exception is being raised, and has replaced the return address */
    PL_END_STACK_SWITCH, /* Go's runtime has switched stacks, and the caller is on another one */
};

const char *pl_via_name(enum pl_via via);
const char *pl_stack_end_name(enum pl_stack_end end);

/* A frame of the machine's stack. pl_frame_place() gives the functions that are inlined in it. */
struct pl_frame {
    uint64_t address; /* at run time: the pc, or for a caller the return address */
    enum pl_via via;
    bool is_return_address;
    const char *dso;        /* the name of the mapping; NULL if nothing is mapped there */
    struct pl_image *image; /* NULL if there is no such file, or it is another build */
    bool is_kernel;
    uint64_t file_offset;   /* the offset in the mapped file; equals address if nothing is mapped */
    uint64_t image_address; /* the link-time address, for calls on image */
};

struct pl_backtrace {
    size_t count;                  /* at least 1 */
    const struct pl_frame *frames; /* innermost first */
    enum pl_stack_end end;
};

/* Names a frame, and never returns NULL. For a return address, it names the call instruction
 * before it. It uses pl_image_symbolize() if with_source is set, or else pl_image_symbol_place().
 */
const struct pl_place *pl_frame_place(const struct pl_frame *frame, bool with_source);

/* Address spaces: unwinding for a profiler that takes its own samples. These calls allocate memory
 * and open files, so they are not safe in a signal handler that may have interrupted malloc(). */

struct pl_address_space;

/* Zero in a field selects its default. */
struct pl_address_space_options {
    const char *sysroot; /* a folder in which mapped files are looked for first */
    bool tables_only;    /* use only the unwind tables, with no plausibility check or fallback */
};

/* A range of executable memory, as a line of /proc/PID/maps describes it. */
struct pl_mapping {
    uint64_t start, end; /* end is the first address after the range */
    uint64_t offset;     /* where start is in the ELF file */
    /* The file's path. For memory that has no file, it is NULL or a name such as "[vdso]". */
    const char *name;
    const char *build_id; /* in hexadecimal; if not NULL, a file of another build is refused */
    /* If not NULL, the contents of the ELF file, which are used in place of the file at name. */
    const void *bytes;
    size_t size;
};

enum {
    PL_REGISTER_NUMBERS = 128
};

/* A thread's registers, indexed by the DWARF register numbers of its ABI. The stack pointer must be
 * known. Give all the general registers and the link register if you can, since a rule may need any
 * of them. The pc has a field of its own, because some ABIs give it no number. */
struct pl_registers {
    uint64_t pc;
    uint64_t values[PL_REGISTER_NUMBERS];
    bool known[PL_REGISTER_NUMBERS];
};

/* Copies size bytes of the thread's memory to buffer. Returns false if they cannot be read. A
 * damaged stack can lead to any address, so the function must check it. */
typedef bool pl_memory_reader(void *data, uint64_t address, void *buffer, size_t size);

/* How to read a thread's stack: from a copy, through a function, or both. */
struct pl_stack {
    uint64_t address; /* where the copy was taken from, which is usually the stack pointer */
    const void *bytes;
    size_t size;            /* 0 if there is no copy */
    pl_memory_reader *read; /* reads what the copy does not hold; may be NULL */
    void *data;             /* is passed to read */
};

/* Returns an empty address space for an architecture such as "x86_64". options may be NULL. */
struct pl_address_space *pl_address_space_new(const char *architecture,
                                              const struct pl_address_space_options *options,
                                              struct pl_error *error);

/* Returns a space with the same mappings, as fork() makes one. The two share their images, so each
 * file is read once, and they count as one handle: only one thread may use them at a time. */
struct pl_address_space *pl_address_space_copy(const struct pl_address_space *space);
void pl_address_space_free(struct pl_address_space *space);

/* Adds a mapping, in place of whatever was in its range. Nothing that it points to is needed
 * afterwards. If the ELF file cannot be used, the call fails but the range is still mapped, so
 * frames in it have a name and no image. */
bool pl_address_space_map(struct pl_address_space *space, const struct pl_mapping *mapping,
                          struct pl_error *error);
void pl_address_space_unmap(struct pl_address_space *space, uint64_t start, uint64_t end);

/* Unwinds a stack, and never returns NULL. It gives at most max_frames frames, or 20,000 if that is
 * 0 or larger. The backtrace is valid until the next call on the space. The images and names in
 * it are valid until the space and all its copies are freed. */
const struct pl_backtrace *pl_address_space_unwind(struct pl_address_space *space,
                                                   const struct pl_registers *registers,
                                                   const struct pl_stack *stack, size_t max_frames);

/* Recordings: perf.data files. */

struct pl_recording;

/* Zero in a field selects its default. */
struct pl_recording_options {
    const char *vmlinux;  /* the kernel's image */
    const char *kallsyms; /* a copy of its symbol list */
    bool debuginfod;      /* fetch missing files from the servers in DEBUGINFOD_URLS */
    const char *sysroot;  /* a folder in which mapped files are looked for first */
    bool tables_only;     /* use only the unwind tables, with no plausibility check or fallback */
};

struct pl_event {
    const char *name;
    size_t index;
    bool precise; /* samples name the instruction that caused them, not a later one */
    bool has_call_graph;
};

/* Where a sampled load or store found its data, as `perf mem record` reports it. */
enum pl_memory_level {
    PL_LEVEL_UNKNOWN,
    PL_LEVEL_L0,
    PL_LEVEL_L1,
    PL_LEVEL_FILL_BUFFER, /* the line was already on its way into L1 */
    PL_LEVEL_L2,
    PL_LEVEL_L2_BUFFER, /* the line was already on its way into L2 */
    PL_LEVEL_L3,
    PL_LEVEL_L4,
    PL_LEVEL_CACHE, /* some other cache, or one that the processor does not name */
    PL_LEVEL_RAM,
    PL_LEVEL_REMOTE_CACHE, /* on another node or socket */
    PL_LEVEL_REMOTE_RAM,
    PL_LEVEL_PERSISTENT,
    PL_LEVEL_CXL,
    PL_LEVEL_IO,
    PL_LEVEL_UNCACHED,
    /* For these three, the processor says only where the data was not. */
    PL_LEVEL_L1_MISS,
    PL_LEVEL_L2_MISS,
    PL_LEVEL_L3_MISS,
    PL_LEVEL_COUNT,
};

/* Such as "L1" or "remote RAM". */
const char *pl_memory_level_name(enum pl_memory_level level);

struct pl_sample {
    const struct pl_event *event;
    const char *comm;
    int32_t pid, tid;
    int32_t cpu;   /* -1 if not recorded */
    uint64_t time; /* nanoseconds; 0 if not recorded */
    uint64_t period;
    uint64_t address;
    uint64_t data_address; /* 0 if not recorded */
    uint64_t latency;      /* perf's weight, usually the cycles of an access; 0 if not recorded */
    enum pl_memory_level level;
};

/* path may be "-" for standard input, and options NULL. */
struct pl_recording *pl_recording_open(const char *path, const struct pl_recording_options *options,
                                       struct pl_error *error);
void pl_recording_close(struct pl_recording *recording);

/* Sets *sample to the next sample in order of time, or to NULL at the end. That is now the current
 * sample, and it is valid until the next call. */
bool pl_recording_next(struct pl_recording *recording, const struct pl_sample **sample,
                       struct pl_error *error);

/* Returns the current sample's frames: at most max_frames, or all if that is 0. The backtrace is
 * valid until the next call on the recording. Its images and names are valid until it is closed. */
const struct pl_backtrace *pl_recording_backtrace(struct pl_recording *recording,
                                                  size_t max_frames);

/* Fills in the current sample's user-space registers and its copy of the stack, which is valid
 * until the next sample. Returns the name of the registers' architecture, or NULL if the sample has
 * no usable registers. `perf record --call-graph dwarf` records both. */
const char *pl_recording_user_state(struct pl_recording *recording, struct pl_registers *registers,
                                    struct pl_stack *stack);

/* Calls visit for each executable mapping of the current sample's process: first the ordinary ones
 * in order of address, then the functions of jitdump files, which lie over them. The names are the
 * recorded ones. The vdso and jitted code come with their bytes. */
typedef void pl_mapping_visitor(void *data, const struct pl_mapping *mapping);
void pl_recording_visit_mappings(struct pl_recording *recording, pl_mapping_visitor *visit,
                                 void *data);

/* Two samples for which this returns the same number have the same mappings. */
uint64_t pl_recording_mappings_version(const struct pl_recording *recording);

/* Returns an event, or NULL if index is past the last one. A recording that is read from a pipe
 * has no events until its first sample has been read. */
const struct pl_event *pl_recording_event(const struct pl_recording *recording, size_t index);

/* Returns the share of the input that has been read, from 0 to 1. It is negative for a pipe. */
double pl_recording_progress(const struct pl_recording *recording);

/* Annotation: an image's functions, and their instructions and basic blocks. */

/* A function with its .cold parts, or a PLT stub. Names are valid until the image is closed. */
struct pl_function {
    uint64_t address;
    const char *symbol; /* NULL if the function is known only from an unwind table */
};

/* Finds the function that holds an address. This call and those below find nothing in an image
 * whose architecture is not supported. */
bool pl_image_function_at(struct pl_image *image, uint64_t address, struct pl_function *function);

/* Calls visit for each function that has the name, in order of address. The name may be a symbol,
 * with or without its version, or a C++ name, with or without its parameters. If no function has
 * it, the compiler's clones are visited instead, such as NAME.isra.0. If name is NULL, all
 * functions but PLT stubs are visited. */
typedef void pl_function_visitor(void *data, const struct pl_function *function);
void pl_image_visit_functions(struct pl_image *image, const char *name, pl_function_visitor *visit,
                              void *data);

/* An address as a symbol and an offset. */
struct pl_reference {
    const char *symbol; /* NULL if there is none */
    uint64_t offset;
    bool through_got; /* the reference is to the GOT entry that holds the symbol's address */
};

struct pl_listed_instruction {
    uint64_t address;
    const char *text;
    const char *part; /* the symbol of the .cold part that it is in, or NULL */
    unsigned size;
    uint32_t block;
    uint32_t jump_sources;  /* how many of the function's direct jumps lead here */
    uint32_t table_sources; /* how many indirect jumps have this address in their table */
    uint64_t target;        /* where a jump or call goes; 0 unless there is one known target */
    bool is_call;
    struct pl_reference reference; /* the callee, or the global that it uses */
};

struct pl_listed_edge {
    uint32_t block;
    const char *kind; /* "fall-through", "branch", "table" or "landing-pad" */
};

struct pl_listed_block {
    uint32_t first, count; /* the index of its first instruction, and how many it has */
    size_t successor_count;
    const struct pl_listed_edge *successors;
    /* How the block leaves the function: "return", "tail-call", "noreturn-call", "trap",
     * "unresolved" or "runs-off". It is NULL if the block does not leave it. */
    const char *exit;
    bool reachable;
    bool is_landing_pad;
};

/* A function's instructions and blocks. The part that holds the entry point comes before any .cold
 * part, and each part is in order of address. Data that lies among the code is left out. */
struct pl_listing {
    size_t instruction_count, block_count;
    const struct pl_listed_instruction *instructions;
    const struct pl_listed_block *blocks;
};

/* Lists the function that holds an address. Free the listing before closing the image. */
struct pl_listing *pl_listing_new(struct pl_image *image, uint64_t address, struct pl_error *error);
void pl_listing_free(struct pl_listing *listing);

/* Returns the instruction that starts at an address, or else one that covers it, or else NULL. */
const struct pl_listed_instruction *pl_listing_find(const struct pl_listing *listing,
                                                    uint64_t address);

/* Data types: which type and member an instruction touches. Results are valid until the image is
 * closed. */

/* A type that several compilation units of an image declare has one handle, so handles can be
 * compared. */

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
    uint64_t offset, size; /* in bytes; for a bit field, the bytes that hold its bits */
    unsigned bits;         /* 0 unless it is a bit field */
    /* A virtual base lies at this offset only in a complete object of the class. Where the class is
     * itself a base, the member that stands for it has a size that leaves its virtual bases out. */
    bool is_virtual_base;
};

/* The name has no const or volatile. It is "struct TAG" if there is a tag, or else the typedef. */
const char *pl_type_name(const struct pl_type *type);
uint64_t pl_type_size(const struct pl_type *type);
enum pl_type_kind pl_type_kind(const struct pl_type *type);
const char *pl_type_kind_name(enum pl_type_kind kind);

/* Returns a member, or NULL if index is past the last one. Members are in order of offset. */
const struct pl_member *pl_type_member(const struct pl_type *type, size_t index);

/* Returns the type of an array's elements, or NULL for any other type. */
const struct pl_type *pl_type_element(const struct pl_type *type);

/* Accesses */

/* How the type of the accessed object was found. */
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
    PL_SOURCE_CONTAINER, /* container_of: only this type embeds the pointer's known type */
    PL_SOURCE_CODE,      /* the instructions alone: a pseudo-type */
    PL_SOURCE_CALLERS,   /* every caller passes a pointer into it */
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
    PL_REASON_NO_CODE, /* the image is only a list of symbols, such as kallsyms */
    PL_REASON_COUNT,
};

const char *pl_type_source_name(enum pl_type_source source);
const char *pl_type_reason_name(enum pl_type_reason reason);

/* One of the members that an access may be to. */
struct pl_alternative {
    uint64_t offset;
    const char *member;
    uint64_t size;
    const struct pl_type *type;
};

struct pl_access {
    /* The outermost type that is known to contain the accessed bytes. It is never an array. If it
     * is NULL, reason says why. */
    const struct pl_type *type;
    uint64_t offset;    /* an index known only at run time counts as element 0 */
    const char *member; /* such as "run.next", without subscripts; NULL if there is none */
    uint64_t size;      /* of the member, or else of the access */
    enum pl_type_source source;
    enum pl_type_reason reason;
    bool loads, stores;
    bool on_stack;
    /* With PL_REASON_SEVERAL_CONTAINERS, the access as it would be in each possible container. */
    size_t candidate_count;
    const struct pl_access *candidates;
    /* If the code does not show which of several members is touched (left or right in a tree, or
     * an arm of a union), these are the members, in order of offset. Then offset and size are the
     * first one's, and member holds all the names, as in "left|right".
     * If the members are in different types, the access is to the scalar that they all are. */
    size_t alternative_count;
    const struct pl_alternative *alternatives;
};

struct pl_accesses {
    size_t count; /* at least 1, even where no memory is touched */
    /* Use the first item where one answer is needed. If the instruction touches several members,
     * it is the one at the lowest offset. For a memory-to-memory copy, it is the source. */
    const struct pl_access *items;
};

/* Returns what the instruction at an address accesses, and never NULL. The first call for a
 * function analyses all of it, and later calls only look the answer up. image may be NULL, so that
 * any frame's image can be passed. */
const struct pl_accesses *pl_image_accesses(struct pl_image *image, uint64_t address);

/* Returns the address of the instruction that must have run just before the one at address. If a
 * jump, a call or a return may have come between them, it returns address. */
uint64_t pl_image_skid(struct pl_image *image, uint64_t address);

/* Returns what a sampled frame's instruction accesses; with skid, that of pl_image_skid(). This is
 * quicker than pl_image_accesses(). A sample proves that an instruction starts at its address, so
 * most can be answered without analysing their function. */
const struct pl_accesses *pl_frame_accesses(const struct pl_frame *frame, bool skid);

/* Does the work of pl_frame_accesses() in advance for frames at these addresses. For many frames
 * this is quicker, because it uses more than one thread. image may be NULL. */
void pl_image_prepare_accesses(struct pl_image *image, const uint64_t *addresses, size_t count,
                               bool skid);

/* Returns lines of text that explain how pl_image_accesses() reached its answer; to be freed. */
char *pl_image_explain_accesses(struct pl_image *image, uint64_t address);

/* Calls visit for each instruction that touches memory, in every function that has a symbol. The
 * accesses are valid only until visit returns. */
typedef void pl_access_visitor(void *data, uint64_t address, const struct pl_accesses *accesses);
void pl_image_visit_accesses(struct pl_image *image, pl_access_visitor *visit, void *data);

/* Returns the size in bytes of a cache line on the image's architecture. image may be NULL. */
unsigned pl_image_cache_line_size(const struct pl_image *image);

/* Code that has no file. */

/* Returns the contents of an ELF file, to be freed, that holds size bytes of code as one function.
 * Sets *offset to where the code starts in it. Returns NULL if the architecture is unknown. */
void *pl_wrap_code(const char *architecture, const char *name, const void *bytes, size_t size,
                   size_t *image_size, uint64_t *offset);

struct pl_injection {
    const char *input; /* a file; it is read twice, so it cannot be standard input */
    struct pl_recording_options options;
    FILE *output;       /* must be seekable; the caller checks it for write errors */
    const char *folder; /* the absolute path of the folder that will hold the images */
    bool all;           /* also make images of the code that no sample touches */
    /* Is called to store each image. path is inside folder. */
    bool (*save)(const char *path, const void *bytes, size_t size, struct pl_error *error);
};

struct pl_injection_summary {
    size_t dumps, functions, images;
};

/* Copies a recording. The code in its jitdump files becomes ELF images, and the copy gets mappings
 * of them. Fails if a jitdump file cannot be read. */
bool pl_inject_jit(const struct pl_injection *injection, struct pl_injection_summary *summary,
                   struct pl_error *error);

/* LLVM's XRay: the instrumentation map of an image, and the logs of its basic mode. */

/* The numbers are those in the map. A newer LLVM may use kinds that are not listed here. */
enum pl_sled_kind {
    PL_SLED_ENTRY,
    PL_SLED_EXIT,
    PL_SLED_TAIL,
    PL_SLED_ENTRY_WITH_ARGUMENT,
    PL_SLED_CUSTOM_EVENT,
    PL_SLED_TYPED_EVENT,
};

/* Returns a name such as "entry", or "unknown" for a kind that is not listed. */
const char *pl_sled_kind_name(enum pl_sled_kind kind);

/* A sled is a run of instructions that XRay's runtime may replace with a call to its handler. */
struct pl_sled {
    uint64_t address;
    enum pl_sled_kind kind;
};

struct pl_xray_function {
    uint32_t id;      /* as the runtime counts them, from 1 */
    uint64_t address; /* the function's entry point, which may differ from its first sled */
    bool always_instrumented;
    size_t sled_count;
    const struct pl_sled *sleds;
};

struct pl_xray_map {
    size_t count;                             /* 0 if the image is not instrumented */
    const struct pl_xray_function *functions; /* in order of id */
    bool is_main_object; /* it is a program, or holds the runtime, so logs call it object 0 */
};

/* An id in a log holds the number of an object, and the id of a function in that object's map. The
 * runtime numbers the libraries that were built with -fxray-shared from 1, as it loads them. */
#define PL_XRAY_OBJECT(id) ((id) >> 24)
#define PL_XRAY_FUNCTION(id) ((id) % (1U << 24))
#define PL_XRAY_OBJECT_COUNT 256

/* Returns NULL if the map is damaged. The result is valid until the image is closed. */
const struct pl_xray_map *pl_image_xray(struct pl_image *image, struct pl_error *error);

/* Returns the sled that starts at an address, or NULL. */
const struct pl_sled *pl_image_sled_at(struct pl_image *image, uint64_t address);

struct pl_xray_log;

/* One logged call. Times are in ticks of the log's clock. A function that makes a tail call is
 * taken to end there. */
struct pl_xray_call {
    uint32_t id; /* of the function */
    uint32_t pid, tid;
    uint64_t start, ticks;
    uint64_t self_ticks; /* ticks, minus those of the logged calls that it made */
    bool is_recursive;   /* it runs inside another call of the same function */
    /* Its exit was not logged. It is taken to end with its caller, or with its thread's log. */
    bool is_unfinished;
};

struct pl_xray_log *pl_xray_log_open(const char *path, struct pl_error *error);
void pl_xray_log_close(struct pl_xray_log *log);

/* Returns the number of ticks in a second, or 0 if the runtime could not measure it. */
uint64_t pl_xray_log_frequency(const struct pl_xray_log *log);

/* Returns the time of the earliest record. */
uint64_t pl_xray_log_start(const struct pl_xray_log *log);

/* Returns the highest id among an object's functions in the log, or 0 if the log has none. */
uint32_t pl_xray_log_last_function(const struct pl_xray_log *log, unsigned object);

/* Returns the calls in the order in which they end in the file, and then NULL. Each is valid until
 * the next is read. */
const struct pl_xray_call *pl_xray_log_next(struct pl_xray_log *log);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

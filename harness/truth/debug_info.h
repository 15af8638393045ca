/* What a binary's own DWARF says of an address: its functions, inlined ones included, with their
 * files and lines. It is read through libdw, and not by the engine's code. */
#ifndef PLUMBLINE_HARNESS_TRUTH_DEBUG_INFO_H
#define PLUMBLINE_HARNESS_TRUTH_DEBUG_INFO_H

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct source_line {
    const char *file; /* NULL if unknown */
    unsigned line;    /* 0 if unknown */
};

struct source_frame {
    const char *name;         /* as declared, without scopes or parameters; may be NULL */
    const char *linkage_name; /* mangled; may be NULL */
    bool is_artificial;       /* made by the compiler, or marked to be shown as its caller */
    struct source_line at;
    Dwarf_Die die;
};

struct source_place {
    /* Innermost first; all but the last are inlined. There are none if no function claims it. */
    const struct source_frame *frames;
    unsigned frame_count;
    /* Every row that the line table has for the instruction. The last is that of frames[0]. */
    const struct source_line *rows;
    unsigned row_count;
    /* The frames are only one of several readings, or a part of the debug info is missing. */
    bool is_ambiguous;
    bool is_split; /* its functions are described in a .dwo file */
    /* The name and the linkage name of every function in any reading; ends with NULL. */
    const char *const *names;
};

/* Opens each file once, and keeps each answer. Threads may share it. */
struct debug_info;

struct debug_info *debug_info_new(void);
void debug_info_free(struct debug_info *info);

/* address is as linked. Returns NULL if the file has no debug info for it. The answer lasts as long
 * as info, and the same address gives the same pointer. */
const struct source_place *debug_info_at(struct debug_info *info, const char *path,
                                         uint64_t address);

/* Appends the names of the namespaces, types and functions in which a frame's function is declared,
 * with a space before each. */
void debug_info_scopes(struct debug_info *info, const struct source_frame *frame, GString *names);

typedef struct debug_info DebugInfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DebugInfo, debug_info_free)

#endif

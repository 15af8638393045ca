/* Whether a name is one that an address really has, however a tool spells it. */
#ifndef PLUMBLINE_HARNESS_TRUTH_TRUE_NAMES_H
#define PLUMBLINE_HARNESS_TRUTH_TRUE_NAMES_H

#include "harness/truth/debug_info.h"
#include "harness/truth/true_maps.h"

/* It keeps what it reads of each place's file, so it must not outlast their true_maps. */
typedef struct true_names TrueNames;

struct true_names *true_names_new(void);
void true_names_free(struct true_names *names);

/* The reader that it uses, for others to share. */
struct debug_info *true_names_debug_info(struct true_names *names);

/* Whether name is a symbol of the function that holds the place, an alias of it, or its name in the
 * debug info. Code that is in no file may have any name, and a stand-in claims nothing. */
bool is_name_of_place(struct true_names *names, const struct true_place *place, const char *name);

/* Whether name is a tool's way of giving none, such as "[unknown]" or "fun_1a2b". */
bool is_stand_in(const struct true_place *place, const char *name);

/* The name in the debug info of the function that holds a place in a file, or else its symbol, or
 * NULL. */
const char *source_name_of_place(struct true_names *names, const struct true_place *place);

/* Whether name is that of a function which the debug info has inlined at the place. */
bool is_inlined_at_place(struct true_names *names, const struct true_place *place,
                         const char *name);

/* Whether name is that of one of the place's frames in the debug info. */
bool is_name_of_frame(struct true_names *names, const struct true_place *place,
                      const struct source_frame *frame, const char *name);

/* A new string: the name without an offset, a version, or the suffix of a clone or a cold part. */
char *without_suffixes(const char *name);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrueNames, true_names_free)

#endif

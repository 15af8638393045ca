/* Lists that the linker makes, so that a new command or kind of check is just a new file. */
#ifndef PLUMBLINE_HARNESS_SUPPORT_REGISTRY_H
#define PLUMBLINE_HARNESS_SUPPORT_REGISTRY_H

#include <glib.h>

/* Adds a `const struct kind`, whose first member is its name, to the list of that kind. */
#define REGISTER(kind, object)                                                                     \
    static const void *const registered_##object __attribute__((used, section("list_" #kind))) =   \
        &(object)

/* A new GPtrArray of all that were registered, in order of name. */
#define REGISTERED(kind)                                                                           \
    ({                                                                                             \
        extern const void *const first_##kind[] __asm__("__start_list_" #kind);                    \
        extern const void *const end_##kind[] __asm__("__stop_list_" #kind);                       \
        registry_list(first_##kind, end_##kind);                                                   \
    })

GPtrArray *registry_list(const void *const *first, const void *const *end);

/* Both take over the list. The first returns NULL if nothing has that name. */
const void *registry_find(GPtrArray *list, const char *name);
GStrv registry_names(GPtrArray *list);

#endif

/* A probe with a role in its top byte is a hook: the plugin follows it, and takes no sample. */
#ifndef PLUMBLINE_HARNESS_RECORDER_HOOK_ROLES_H
#define PLUMBLINE_HARNESS_RECORDER_HOOK_ROLES_H

enum {
    HOOK_ROLE_SHIFT = 56
};

enum hook_role {
    HOOK_NONE,
    /* For the functions of -finstrument-functions. glibc's two are one, which has both bits. */
    HOOK_ENTER = 1 << 0,
    HOOK_EXIT = 1 << 1,
    HOOK_UNWIND = 4, /* it leaves functions without calling their exit hooks */
    /* Allocators, by the shape of their arguments. */
    HOOK_MALLOC,
    HOOK_NEW_ARRAY,
    HOOK_CALLOC,
    HOOK_REALLOC,
    HOOK_REALLOCARRAY,
    HOOK_MEMALIGN,
    HOOK_POSIX_MEMALIGN,
    HOOK_FREE,
    /* No function: a module's image of its thread-locals. Its two sizes follow, as probes of the
     * next role: that in the file, and that in memory. */
    HOOK_THREAD_IMAGE,
    HOOK_THREAD_SIZE,
};

#endif

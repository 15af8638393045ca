/* What `git bisect run` makes of an exit status. */
#ifndef PLUMBLINE_HARNESS_COMMANDS_BISECT_H
#define PLUMBLINE_HARNESS_COMMANDS_BISECT_H

enum {
    BISECT_SKIP = 125,
    BISECT_ABORT = 128,
};

// clang-format off
#define BISECT_OPTION(flag)                                                                        \
    {"bisect", 0, 0, G_OPTION_ARG_NONE, &(flag),                                                   \
     "For git bisect run: exit with 125 if there is no verdict, and with 128 on bad usage", NULL}
// clang-format on

#endif

/* The options that choose the profiler to judge. */
#ifndef PLUMBLINE_HARNESS_PROFILERS_CHOICE_H
#define PLUMBLINE_HARNESS_PROFILERS_CHOICE_H

#include "harness/profilers/profiler.h"

typedef struct profiler_choice {
    char *name;
    char *command;
    char *format;
    char *symbolizer;
    char *library;
    char *perf;
    int timeout;
    gboolean valgrind;
} ProfilerChoice;

// clang-format off
#define PROFILER_OPTIONS(choice)                                                                   \
    {"profiler", 0, 0, G_OPTION_ARG_FILENAME, &(choice).name,                                      \
     "plumbline (the default), perf, samply, elfutils, gdb, eu-stack, libunwind, libgcc, glibc, "  \
     "frame-pointer, llvm-symbolizer, addr2line or eu-addr2line", "NAME"},                         \
    {"perf", 0, 0, G_OPTION_ARG_FILENAME, &(choice).perf,                                          \
     "Judge this build of perf, which may be for another architecture", "PATH"},                   \
    {"valgrind", 0, 0, G_OPTION_ARG_NONE, &(choice).valgrind,                                      \
     "Run the profiler under memcheck; an error or a leak is a failure", NULL},                    \
    {"profiler-cmd", 0, 0, G_OPTION_ARG_FILENAME, &(choice).command,                               \
     "Judge a command that reads the recording {}, a {core} of {program}, or a folder of {cores}", \
     "COMMAND"},                                                                                   \
    {"profiler-format", 0, 0, G_OPTION_ARG_FILENAME, &(choice).format,                             \
     "What that command prints, or writes to {out}: json (the default), folded, pprof or firefox", \
     "FORMAT"},                                                                                    \
    {"symbolizer-cmd", 0, 0, G_OPTION_ARG_FILENAME, &(choice).symbolizer,                          \
     "Judge a command that has addr2line's options and output", "COMMAND"},                        \
    {"profiler-lib", 0, 0, G_OPTION_ARG_FILENAME, &(choice).library,                               \
     "Judge plumbline_unwind() in this library, inside the program; {arch} is expanded", "FILE"},  \
    {"profiler-timeout", 0, 0, G_OPTION_ARG_INT, &(choice).timeout,                                \
     "How long the profiler may take for one answer (300)", "SECONDS"}
// clang-format on

/* The profiler points into the choice. */
bool choose_profiler(const ProfilerChoice *choice, struct profiler *profiler,
                     struct pl_error *error);

/* Fails if the profiler's program is not there. */
bool profiler_choice_is_installed(const ProfilerChoice *choice, struct pl_error *error);

/* Adds the options that would make the same choice again. */
void profiler_choice_repeat(const ProfilerChoice *choice, GStrvBuilder *argv);

void profiler_choice_clear(ProfilerChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProfilerChoice, profiler_choice_clear)

#endif

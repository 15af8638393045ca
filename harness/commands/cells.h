/* The options with which `check` and `corpus` choose cells of the matrix, and run them. */
#ifndef PLUMBLINE_HARNESS_COMMANDS_CELLS_H
#define PLUMBLINE_HARNESS_COMMANDS_CELLS_H

#include "harness/check/matrix.h"

typedef struct {
    GStrv architectures, compilers, flags;
    GPtrArray *found_compilers;
    char *work;
    gboolean strict;
    int jobs;
} CellChoice;

// clang-format off
#define CELL_OPTIONS(choice)                                                                       \
    {"arch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(choice).architectures,                           \
     "Only these architectures", "LIST"},                                                          \
    {"cc", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(choice).compilers,                                 \
     "These compilers: gcc, clang, go, rustc, or any name or path such as clang-19", "LIST"},      \
    {"flags", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &(choice).flags,                                  \
     "Only cells with just these flags; may be repeated", "FLAGS"},                                \
    {"strict", 0, 0, G_OPTION_ARG_NONE, &(choice).strict,                                          \
     "A missing compiler or emulator is an error, not a skip", NULL},                              \
    {"jobs", 'j', 0, G_OPTION_ARG_INT, &(choice).jobs,                                             \
     "Cells to run at once (one for each core)", "N"},                                             \
    {"work", 0, 0, G_OPTION_ARG_FILENAME, &(choice).work,                                          \
     "The folder for builds and runs", "DIR"}
// clang-format on

/* The selection points into the choice. */
bool choose_cells(CellChoice *choice, struct selection *selection, struct pl_error *error);

/* As an absolute path; a new string. */
char *chosen_work_folder(const CellChoice *choice);

void cell_choice_clear(CellChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CellChoice, cell_choice_clear)

#endif

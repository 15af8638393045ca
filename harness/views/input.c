#include "harness/views/input.h"

struct pl_recording *input_open(const Input *input, struct pl_error *error)
{
    struct pl_recording_options options = {.vmlinux = input->vmlinux,
                                           .kallsyms = input->kallsyms,
                                           .debuginfod = input->debuginfod,
                                           .sysroot = input->sysroot,
                                           .tables_only = input->tables_only};

    return pl_recording_open(input->path ? input->path : "perf.data", &options, error);
}

void input_abandon(struct pl_recording *recording)
{
    /* What is still pointed to is no leak. */
    static struct pl_recording *volatile abandoned G_GNUC_UNUSED;

    abandoned = recording;
}

void input_clear(Input *input)
{
    g_free(input->path);
    g_free(input->sysroot);
    g_free(input->vmlinux);
    g_free(input->kallsyms);
}

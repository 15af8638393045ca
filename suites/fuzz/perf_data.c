/* A recording, from its header to the names of its frames. */
#include "engine/plumbline.h"
#include "suites/fuzz/fuzz.h"

#include <fcntl.h>

enum {
    PIPE_CAPACITY = 65536,
    MAX_SAMPLES = 2000, /* a small input may rightly unpack to many more */
};

/* ASan cannot see past the end of a mapped file, but can past that of a record from a pipe. */
static const char *pipe_of(const uint8_t *data, size_t size)
{
    int ends[2];

    if (pipe(ends) != 0 || write(ends[1], data, size) != (ssize_t)size)
        g_error("cannot write the input");
    dup2(ends[0], STDIN_FILENO);
    close(ends[0]);
    close(ends[1]);
    return "-";
}

/* With a list of its own, an input seldom waits for that of the running kernel. */
static const char *kernel_symbols(void)
{
    static const char list[] = "ffffffff81000000 T _text\nffffffffc0000000 t f\t[some_module]\n";
    static char *path;

    if (!path) {
        int descriptor = memfd_create("kallsyms", MFD_CLOEXEC);
        if (write(descriptor, list, strlen(list)) < 0)
            g_error("cannot write the list");
        path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    }
    return path;
}

static void read_samples(struct pl_recording *recording)
{
    const struct pl_sample *sample;
    struct pl_error error;

    for (unsigned count = 0;
         count < MAX_SAMPLES && pl_recording_next(recording, &sample, &error) && sample; count++) {
        const struct pl_backtrace *backtrace = pl_recording_backtrace(recording, 0);
        g_assert(strlen(sample->comm) + strlen(sample->event->name) > 0 && backtrace->count > 0);
        for (size_t i = 0; i < backtrace->count; i++)
            g_assert(pl_frame_place(&backtrace->frames[i], false)->count == 1);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool is_piped = size > 16 && size < PIPE_CAPACITY && data[8] + data[15] == 16 && size % 16 < 8;
    struct pl_recording_options options = {.kallsyms = kernel_symbols()};
    struct pl_error error;
    struct pl_recording *recording =
        pl_recording_open(is_piped ? pipe_of(data, size) : fuzz_file(data, size), &options, &error);

    if (recording)
        read_samples(recording);
    pl_recording_close(recording);
    return 0;
}

#include "harness/support/progress.h"

#include "harness/support/text.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

enum {
    WIDTH = 78
};

static gint64 next_time;
static bool shown;

void progress_show(const char *format, ...)
{
    gint64 now = g_get_monotonic_time();
    va_list arguments;

    if (!next_time)
        next_time = isatty(STDERR_FILENO) ? now + 300 * G_TIME_SPAN_MILLISECOND : G_MAXINT64;
    if (now < next_time)
        return;
    next_time = now + 100 * G_TIME_SPAN_MILLISECOND;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = printable(message);
    fprintf(stderr, "\r%.*s\033[K", WIDTH, line);
    shown = true;
}

void progress_clear(void)
{
    if (shown)
        fputs("\r\033[K", stderr);
    shown = false;
}

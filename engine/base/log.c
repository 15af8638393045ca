/* Warnings. */
#include "engine/base/log.h"

#include "engine/plumbline.h"

#include <glib.h>

static pl_log_handler *log_handler;
static void *log_data;

void pl_set_log_handler(pl_log_handler *handler, void *data)
{
    log_handler = handler;
    log_data = data;
}

void pl_warn(const char *format, ...)
{
    va_list arguments;

    if (!log_handler)
        return;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    log_handler(log_data, message);
}

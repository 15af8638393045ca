#ifndef PLUMBLINE_ENGINE_BASE_LOG_H
#define PLUMBLINE_ENGINE_BASE_LOG_H

void pl_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif

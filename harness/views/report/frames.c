#include "harness/views/report/frames.h"

const char *symbol_name(const struct pl_frame *frame)
{
    return pl_frame_place(frame, false)->locations[0].function;
}

uint64_t symbol_offset(const struct pl_frame *frame)
{
    return pl_frame_place(frame, false)->symbol_offset + frame->is_return_address;
}

const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash && slash[1] && path[0] != '[' && !g_str_has_prefix(path, "//") ? slash + 1 : path;
}

const char *or_unknown(const char *name)
{
    return name ? name : "[unknown]";
}

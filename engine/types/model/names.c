#include "engine/plumbline.h"

const char *pl_type_kind_name(enum pl_type_kind kind)
{
    static const char *const names[] = {
        [PL_TYPE_VOID] = "void",     [PL_TYPE_FUNCTION] = "function",
        [PL_TYPE_PSEUDO] = "pseudo", [PL_TYPE_INTEGER] = "integer",
        [PL_TYPE_FLOAT] = "float",   [PL_TYPE_POINTER] = "pointer",
        [PL_TYPE_ARRAY] = "array",   [PL_TYPE_STRUCT] = "struct",
        [PL_TYPE_UNION] = "union",
    };
    return names[kind];
}

const char *pl_type_source_name(enum pl_type_source source)
{
    static const char *const names[PL_SOURCE_COUNT] = {
        [PL_SOURCE_NONE] = "none",           [PL_SOURCE_VARIABLE] = "variable",
        [PL_SOURCE_LOCAL] = "local",         [PL_SOURCE_GLOBAL] = "global",
        [PL_SOURCE_THREAD] = "thread-local", [PL_SOURCE_PER_CPU] = "per-cpu",
        [PL_SOURCE_MEMBER] = "member",       [PL_SOURCE_RESULT] = "result",
        [PL_SOURCE_ARGUMENT] = "argument",   [PL_SOURCE_CONTAINER] = "container",
        [PL_SOURCE_CODE] = "code",           [PL_SOURCE_CALLERS] = "callers",
    };
    return names[source];
}

const char *pl_type_reason_name(enum pl_type_reason reason)
{
    static const char *const names[PL_REASON_COUNT] = {
        [PL_REASON_NONE] = "none",
        [PL_REASON_NO_IMAGE] = "no image",
        [PL_REASON_NO_ARCHITECTURE] = "unsupported architecture",
        [PL_REASON_NO_SYMBOL] = "no symbol",
        [PL_REASON_NO_INSTRUCTION] = "no instruction",
        [PL_REASON_TOO_LARGE] = "function too large",
        [PL_REASON_NO_MEMORY_OPERAND] = "no memory operand",
        [PL_REASON_NO_DEBUG_INFO] = "no debug info",
        [PL_REASON_NO_VARIABLE] = "no variable",
        [PL_REASON_NO_LOCAL] = "no variable in the stack slot",
        [PL_REASON_NO_GLOBAL] = "no variable at the address",
        [PL_REASON_COMPILER_DATA] = "literal, jump table or GOT entry",
        [PL_REASON_VOID_POINTER] = "void pointer",
        [PL_REASON_INCOMPLETE_TYPE] = "incomplete type",
        [PL_REASON_CYCLIC_TYPE] = "type contains itself",
        [PL_REASON_BEYOND_TYPE] = "offset beyond the type",
        [PL_REASON_VARIABLE_OFFSET] = "offset known only at run time",
        [PL_REASON_CONFLICT] = "conflicting types",
        [PL_REASON_SEVERAL_CONTAINERS] = "several containers fit",
        [PL_REASON_NO_CODE] = "symbols only, no code",
    };
    return names[reason];
}

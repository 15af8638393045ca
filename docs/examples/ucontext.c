/*
 * A program that samples itself, and unwinds the sample with libplumbline.
 *
 *     cc -g -O2 ucontext.c $(pkg-config --cflags --libs plumbline) -o ucontext && ./ucontext
 *
 * The signal handler only copies the registers and the stack, which is safe at any moment. The
 * unwinding, which allocates memory and reads files, is done afterwards.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <plumbline.h>

#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <ucontext.h>

static struct pl_registers registers;
static struct pl_stack stack;
static char stack_copy[64 << 10];
static uintptr_t stack_end;

static void set_register(int dwarf_number, uint64_t value)
{
    registers.values[dwarf_number] = value;
    registers.known[dwarf_number] = true;
}

/* Each ABI numbers its registers for DWARF. This returns the stack pointer. */
#if defined(__x86_64__)
#define ARCHITECTURE "x86_64"
static uintptr_t copy_registers(const mcontext_t *context)
{
    static const int in_dwarf_order[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                         REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                         REG_R12, REG_R13, REG_R14, REG_R15};

    for (int i = 0; i < 16; i++)
        set_register(i, context->gregs[in_dwarf_order[i]]);
    registers.pc = context->gregs[REG_RIP];
    return context->gregs[REG_RSP];
}
#elif defined(__aarch64__)
#define ARCHITECTURE "aarch64"
static uintptr_t copy_registers(const mcontext_t *context)
{
    for (int i = 0; i < 31; i++)
        set_register(i, context->regs[i]);
    set_register(31, context->sp);
    registers.pc = context->pc;
    return context->sp;
}
#else
#error "add this architecture's registers"
#endif

static void take_sample(int number, siginfo_t *info, void *context)
{
    uintptr_t sp = copy_registers(&((const ucontext_t *)context)->uc_mcontext);
    size_t size = stack_end - sp < sizeof(stack_copy) ? stack_end - sp : sizeof(stack_copy);

    (void)number;
    (void)info;
    memcpy(stack_copy, (const void *)sp, size); // NOLINT(performance-no-int-to-ptr)
    stack = (struct pl_stack){.address = sp, .bytes = stack_copy, .size = size};
}

static void find_stack_end(void)
{
    pthread_attr_t attributes;
    void *start;
    size_t size;

    if (pthread_getattr_np(pthread_self(), &attributes) != 0 ||
        pthread_attr_getstack(&attributes, &start, &size) != 0)
        abort();
    pthread_attr_destroy(&attributes);
    stack_end = (uintptr_t)start + size;
}

/* Adds the code of one loaded object. The vdso has no file, so it is given from memory. */
static int map_object(struct dl_phdr_info *object, size_t size, void *space)
{
    (void)size;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t start = object->dlpi_addr + segment->p_vaddr;
        struct pl_mapping mapping = {
            .start = start,
            .end = start + segment->p_memsz,
            .offset = segment->p_offset,
            .name = object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe",
        };
        struct pl_error error;

        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        if (start == getauxval(AT_SYSINFO_EHDR)) {
            const ElfW(Ehdr) *header = (const void *)start; // NOLINT(performance-no-int-to-ptr)
            mapping.name = "[vdso]";
            mapping.bytes = header;
            mapping.size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
        }
        if (!pl_address_space_map(space, &mapping, &error))
            fprintf(stderr, "%s\n", error.message);
    }
    return 0;
}

static void print_stack(const struct pl_backtrace *backtrace)
{
    for (size_t i = 0; i < backtrace->count; i++) {
        const struct pl_place *place = pl_frame_place(&backtrace->frames[i], true);

        for (size_t j = 0; j < place->count; j++) {
            const struct pl_location *location = &place->locations[j];
            printf("%s%s\n", location->function ? location->function : "?",
                   location->inlined ? " (inlined)" : "");
        }
    }
    printf("end: %s\n", pl_stack_end_name(backtrace->end));
}

/* The work that is sampled. A real profiler would get its signals from a timer. */
static inline __attribute__((always_inline)) int inner(void)
{
    return raise(SIGPROF) + 1;
}

static __attribute__((noinline)) int outer(void)
{
    return inner() * 2;
}

int main(void)
{
    struct sigaction action = {.sa_sigaction = take_sample, .sa_flags = SA_SIGINFO};
    struct pl_error error;
    struct pl_address_space *space = pl_address_space_new(ARCHITECTURE, NULL, &error);

    if (!space) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    dl_iterate_phdr(map_object, space);
    find_stack_end();
    if (sigaction(SIGPROF, &action, NULL) != 0 || outer() != 2)
        return 1;

    print_stack(pl_address_space_unwind(space, &registers, &stack, 0));
    pl_address_space_free(space);
    return 0;
}

/* What an architecture adds to unwinding, beyond CFI and its instructions. */
#ifndef PLUMBLINE_ARCH_UNWINDING_H
#define PLUMBLINE_ARCH_UNWINDING_H

#include "arch/arch.h"

/* How code that keeps a chain of frames links them. */
struct pl_frame_chain {
    pl_reg head; /* PL_NO_REG if there is no layout that can be relied on */
    /* With a back chain, head is the stack pointer, and the word there is the caller's. Offsets are
     * then from that. Otherwise they are from the head. */
    bool is_back_chain;
    bool is_mandatory; /* the ABI has every function that calls another keep it */
    int16_t return_address;
    int16_t previous;
    int16_t caller_sp;
    bool sp_is_bound; /* the caller's stack pointer may be anywhere above caller_sp */
    /* How the call chains that the kernel records treat the link register: it always comes second,
     * or it is left out even where it holds the caller. */
    bool starts_with_link, lacks_link;
};

/* Reads an image at a link-time address. */
struct pl_image_reader {
    bool (*word)(const void *image, uint64_t address, uint32_t *value);
    const void *image;
};

/* A frame as an architecture's own table describes it. Offsets are from base. */
struct pl_saved_frame {
    pl_reg base;
    int32_t caller_sp;
    uint64_t saved; /* a bit for each register that has a slot */
    int32_t slots[PL_MAX_REGS];
};

/* What Go's calling convention leaves to an architecture whose calls link. */
struct pl_go_convention {
    uint8_t smallest_frame;
    /* A function that needs a larger stack calls morestack before it has a frame. These registers
     * then hold the return address of that call, and the function's own. */
    pl_reg morestack_link, caller_link;
};

/* How the PLT tells the lazy resolver which relocation to bind: by its offset in .rela.plt. */
struct pl_lazy_binding {
    pl_reg first_holder; /* of that offset, at the first instruction of the PLT */
    uint8_t slot;        /* where it is from then on, above the stack pointer of the call */
};

struct pl_unwinding {
    struct pl_frame_chain chain;
    /* Registers are saved below the stack pointer, so a slot there need not have been popped. */
    bool saves_below_sp;
    /* One trampoline serves several layouts of signal frame, so its CFI is to be believed. */
    bool signal_frames_vary;
    /* A register that gives the length of vectors, of which a frame may hold a multiple. */
    pl_reg vector_length;
    struct pl_go_convention go;

    /* The segment that holds its own unwind table, or 0. Such a table is true only in the body of a
     * function. describe() fails where it says nothing, or is damaged. */
    uint32_t table_segment;
    bool (*describe)(const struct pl_image_reader *reader, uint64_t table, uint64_t size,
                     uint64_t address, struct pl_saved_frame *frame);
    /* From the same table: where the function that holds address starts, and where its exception
     * table is. Returns 0 if it has none. */
    uint64_t (*find_handlers)(const struct pl_image_reader *reader, uint64_t table, uint64_t size,
                              uint64_t address, uint64_t *function);

    /* The register through which a profiling hook in another file is called, if not the link. */
    pl_reg hook_link;
    struct pl_lazy_binding lazy_binding; /* needed only with hook_link */
    /* A profiling hook is called with the link register pushed, and pops it again. */
    bool has_popping_hooks;

    /* The likely mode bits of the instruction at address, where no symbol says. May be NULL. */
    uint8_t (*guess_mode)(const struct pl_image_reader *reader, uint64_t address);
};

#endif

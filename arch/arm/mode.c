/*
 * A sample does not say whether it was taken in ARM or in Thumb code, and neither does a stripped
 * file. Each word is weighed by how much likelier it is in the one than in the other. ARM code is
 * then a run of words of high total weight that ends in an unconditional transfer.
 */
#include "arch/arm/mode.h"

enum {
    ARM = 0,
    THUMB = 1,
    ALWAYS = 0xe,
    SWITCH_TO_ARM = 0x46c04778, /* bx pc; nop */
    REACH = 160,
    CONVINCING = 11,
    HOPELESS = -24
};

static bool is_near_branch(uint32_t word)
{
    uint8_t far = word >> 16;
    return (word >> 25 & 7) == 5 && (far <= 1 || far >= 0xfe);
}

/* bx, a pop or a load of the pc, or a branch. */
static bool ends_run(uint32_t word)
{
    return (word & 0xfffffff0) == 0xe12fff10 || (word & 0xffff8000) == 0xe8bd8000 ||
           (word & 0xfc50f000) == 0xe410f000 || (word >> 24 == 0xea && is_near_branch(word));
}

/* Whether a compiler might emit the instruction, whatever its condition. */
static bool is_ordinary(uint32_t word)
{
    unsigned group = word >> 25 & 7;

    if (group == 5)
        return is_near_branch(word);
    if (group >= 6)
        return (word >> 9 & 7) == 5 && (word >> 24 & 0xf) != 0xf; /* floating point */
    return group == 4 || (word >> 12 & 0xf) != 0xf || (word & 0x0ffffff0) == 0x012fff10;
}

/* In halves of a natural logarithm. */
static int weigh(uint32_t word, uint32_t before)
{
    unsigned condition = word >> 28, top = word >> 24;

    if ((word & 0x0fffffd0) == 0x012fff10 || word == 0xe320f000 || word == 0xef000000)
        return 16;        /* bx, blx, nop, svc */
    if (condition == 0xf) /* NEON, preloads, barriers, blx */
        return (word & 0xfd30f000) == 0xf510f000 || word >> 8 == 0xf57ff0 ? 8
               : (top >= 0xf2 && top <= 0xf4) || is_near_branch(word)     ? 0
                                                                          : -9;
    if (condition == ALWAYS)
        return top <= 0xe5 ? 5 : top <= 0xe9 ? 2 : is_ordinary(word) ? 3 : -4;
    if (is_near_branch(word))
        return 5;
    if (!is_ordinary(word))
        return -9;
    /* A conditional instruction follows its like, or one that sets the flags. */
    return condition >> 1 == before >> 29 || (before & 0xfc100000) == 0xe0100000 ? 0 : -4;
}

static uint32_t word_at(const struct pl_image_reader *reader, uint64_t address)
{
    uint32_t word = 0;

    reader->word(reader->image, address, &word);
    return word;
}

static int weight_at(const struct pl_image_reader *reader, uint64_t address)
{
    uint32_t word = word_at(reader, address);
    return word ? weigh(word, word_at(reader, address - 4)) : -6;
}

/* A conditional return and then a call, as after the check of a stack protector. */
static bool returns_or_fails(const struct pl_image_reader *reader, uint64_t address)
{
    uint32_t word = word_at(reader, address) & 0x0fffffff, next = word_at(reader, address + 4);

    return (word == 0x012fff1e || (word & 0x0fff8000) == 0x08bd8000) &&
           (next >> 24 == 0xeb || next >> 25 == 0xfa >> 1);
}

uint8_t arm_guess_mode(const struct pl_image_reader *reader, uint64_t address)
{
    int ahead = 0, lowest = 0, behind = 0, best = 0;
    uint64_t end = address;

    if (address % 4)
        return THUMB;
    if (word_at(reader, address - 4) == SWITCH_TO_ARM)
        return ARM;
    for (uint64_t at = address - 4; address - at < 4 * REACH && behind > HOPELESS; at -= 4) {
        behind += weight_at(reader, at);
        best = behind > best ? behind : best;
    }
    for (;; end += 4) {
        ahead += weight_at(reader, end);
        if (ahead < HOPELESS)
            return THUMB;
        if (ends_run(word_at(reader, end)) || end - address == 4 * REACH ||
            (returns_or_fails(reader, end) && best + ahead >= CONVINCING))
            break;
        lowest = ahead < lowest ? ahead : lowest;
    }
    /* If the run were heavier for starting later, then it does. */
    return best + lowest >= 0 && best + ahead >= CONVINCING ? ARM : THUMB;
}

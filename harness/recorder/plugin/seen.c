#include "harness/recorder/plugin/seen.h"

#include "harness/recorder/plugin/send.h"

#include <string.h>

/* Both this and the channel's set are guarded by the channel's lock. */
static struct seen_set own;

static size_t level_size(unsigned level)
{
    return (size_t)SEEN_FIRST_LEVEL << 2 * level;
}

static struct seen_line *level_start(struct seen_set *set, unsigned level)
{
    return set->lines + (level_size(level) - SEEN_FIRST_LEVEL) / 3;
}

/* The line with this key, or else the free one of the last level where it would go. */
static struct seen_line *find_line(struct seen_set *set, uint64_t key)
{
    struct seen_line *line = NULL;

    for (unsigned level = 0; level <= set->level && level < SEEN_LEVELS; level++) {
        size_t mask = level_size(level) - 1, slot = key >> 32;

        for (size_t tries = 0; tries <= mask; tries++) {
            line = level_start(set, level) + ((slot + tries) & mask);
            if (!line->addresses)
                break;
            if (line->key == key)
                return line;
        }
    }
    return line;
}

static void count_line(struct seen_set *set)
{
    if (++set->count < level_size(set->level % SEEN_LEVELS) / 3 * 2)
        return;
    set->count = 0;
    if (++set->level >= SEEN_LEVELS)
        memset(set, 0, sizeof(*set));
}

static bool add_to(struct seen_set *set, struct recent_lines *recent, uint64_t context,
                   uint64_t address)
{
    uint64_t key = seen_key(context, address), bit = UINT64_C(1) << address % LINE_SIZE;

    channel_lock();
    struct seen_line *line = find_line(set, key);
    uint64_t before = line->addresses;
    *line = (struct seen_line){key, before | bit};
    recent->lines[key >> (64 - RECENT_BITS)] = *line;
    if (!before)
        count_line(set);
    channel_unlock();
    return !(before & bit);
}

bool seen_add_own(struct recent_lines *recent, uint64_t context, uint64_t address)
{
    return add_to(&own, recent, context, address);
}

bool seen_add_sample(struct recent_lines *recent, uint64_t context, uint64_t address)
{
    return !seen_lately(recent, context, address) &&
           add_to(channel->context == CONTEXT_ALL ? &own : &channel->sampled, recent, context,
                  address);
}

bool seen_holds(uint64_t context, uint64_t address)
{
    return find_line(&own, seen_key(context, address))->addresses >> address % LINE_SIZE & 1;
}

bool seen_has(uint64_t context, uint64_t address)
{
    channel_lock();
    bool has = seen_holds(context, address);
    channel_unlock();
    return has;
}

#include "harness/recorder/plugin/touches.h"

#include "harness/recorder/plugin/blocks.h"
#include "harness/recorder/plugin/facts.h"
#include "harness/recorder/plugin/send.h"
#include "harness/recorder/plugin/start.h"

enum {
    /* An instruction's first runs are examined, and then a prime's share of them up to a limit. */
    EARLY_RUNS = 128,
    LATER_STEP = 61,
    LAST_RUN = 1 << 20,
    /* Besides its 1st, 2nd, 4th, 16th, 64th... runs, so many are sampled for a new object. */
    MAX_NEW_OBJECTS = 8, /* of each storage */
    MAX_STORED = 16,     /* addresses that it stores, likewise */
    /* How far a register may be from an access, and still be taken for its base. */
    BASE_REACH = 1024,
    /* How long a new block is watched: in the functions that asked for it, and in all. */
    WATCHED_STEPS = 100,
    WATCHED_STEPS_IN_ALL = 4000,
    MAX_WATCHES = 4,
    MAX_TOUCHES = 4, /* in one run */
};

/* Threads share these without a lock. A lost count costs no more than another sample. */
struct touch_tally {
    uint64_t pc;
    unsigned runs;
    uint8_t new_objects[STORAGE_COUNT], stored[STORAGE_COUNT];
};

/* The registers and stores that a new block's address passes through tell its type. */
struct watch {
    struct range block;
    unsigned depth; /* the outermost that the thread has been since */
    unsigned steps, steps_in_all;
};

/* The instruction that the thread is running. */
struct touch_run {
    struct touch_tally *tally;
    bool is_examined, is_sampled, is_watched;
    uint64_t registers[PL_MAX_REGS];
    struct touch_fact touches[MAX_TOUCHES];
    unsigned touch_count;
};

static __thread struct touch_run run;
static __thread struct watch watches[MAX_WATCHES];
static __thread unsigned watch_count, last_depth;

static void read_registers(void)
{
    for (pl_reg reg = 1; reg < guest.register_count; reg++)
        run.registers[reg] = guest.registers[reg].sampled && reg != guest.pc && reg != guest.sp
                                 ? registers_read(&this_thread->registers, reg)
                                 : 0;
}

/* What tells one object from another, as far as the plugin can. */
static uint64_t object_hash(uint64_t hash, const struct memory_spot *spot)
{
    return mix(hash, spot->storage == STORAGE_STATIC ? spot->address >> 6 : spot->owner);
}

static uint64_t spot_hash(uint64_t hash, const struct memory_spot *spot)
{
    return mix(mix(hash, spot->owner), spot->address - spot->base);
}

static void tell_held(pl_reg reg, struct memory_spot target)
{
    struct held_fact fact = {run.tally->pc, reg, target};

    if (fact_is_new(spot_hash(mix(mix(FACT_HELD, fact.pc), reg), &target)))
        fact_send(FACT_HELD, &fact, sizeof(fact));
}

static void tell_bases(const struct memory_spot *touched)
{
    for (pl_reg reg = 1; reg < guest.register_count; reg++) {
        uint64_t value = run.registers[reg];
        bool is_near = value - (touched->address - BASE_REACH) <= BASE_REACH + BASE_REACH / 8;

        if (!is_near && (touched->storage != STORAGE_HEAP || value != touched->base))
            continue;
        struct memory_spot target = blocks_locate(value);
        if (target.storage == touched->storage && target.base == touched->base)
            tell_held(reg, target);
    }
}

/* No other thread's event may come between them. */
static void send_touches(void)
{
    channel_lock();
    for (unsigned i = 0; i < run.touch_count; i++) {
        const struct touch_fact *touch = &run.touches[i];
        struct access_event access = {.pc = touch->pc,
                                      .address = touch->spot.address,
                                      .size = touch->size,
                                      .store = touch->store};

        memcpy(event_begin(EVENT_ACCESS, sizeof(access)), &access, sizeof(access));
        event_end(sizeof(access));
        fact_append(FACT_TOUCH, touch, sizeof(*touch));
    }
    channel_unlock();
}

static bool is_watched(uint64_t address)
{
    for (unsigned i = 0; i < watch_count; i++)
        if (range_holds(watches[i].block, address))
            return true;
    return false;
}

static void note_pointer_at(uint64_t address)
{
    enum {
        LOWEST_ADDRESS = 1 << 16
    };
    uint64_t value = guest_number(memory_at(address), guest.word_size);
    bool is_young = is_watched(value) || is_watched(address);

    if (value < LOWEST_ADDRESS || !(run.is_examined || is_young))
        return;
    struct stored_fact fact = {blocks_locate(address), blocks_locate(value)};
    uint8_t *count = &run.tally->stored[fact.target.storage];
    bool is_bounded = !is_young || (fact.target.storage != STORAGE_HEAP &&
                                    fact.holder.address != fact.holder.base);

    if ((is_bounded && *count >= MAX_STORED) ||
        !fact_is_new(
            spot_hash(object_hash(mix(FACT_STORED, run.tally->pc), &fact.holder), &fact.target)))
        return;
    *count += is_bounded;
    fact_send(FACT_STORED, &fact, sizeof(fact));
}

static bool is_due(struct touch_tally *tally, const struct memory_spot *spot)
{
    unsigned runs = tally->runs;
    bool is_new = tally->new_objects[spot->storage] < MAX_NEW_OBJECTS &&
                  fact_is_new(object_hash(mix(FACT_TOUCH, tally->pc), spot));

    tally->new_objects[spot->storage] += is_new;
    return is_new || runs == 2 || ((runs & (runs - 1)) == 0 && runs & 0x55555555);
}

/* QEMU splits a wide access into words, in either order. */
static bool joins_touch(uint64_t address, unsigned size, bool store)
{
    for (unsigned i = 0; i < run.touch_count; i++) {
        struct touch_fact *touch = &run.touches[i];
        bool is_before = address + size == touch->spot.address;

        if (touch->store != store || (!is_before && address != touch->spot.address + touch->size))
            continue;
        if (is_before)
            touch->spot = blocks_locate(address);
        touch->size += size;
        return true;
    }
    return false;
}

static void on_access(unsigned cpu G_GNUC_UNUSED, uint32_t access, uint64_t address, void *tally)
{
    if (run.tally != tally || !(run.is_examined || run.is_watched))
        return;

    bool store = qemu_plugin_mem_is_store(access);
    unsigned size = 1U << qemu_plugin_mem_size_shift(access);

    if (store && size == guest.word_size)
        note_pointer_at(address);
    if (!run.is_examined || joins_touch(address, size, store))
        return;
    if (run.touch_count == MAX_TOUCHES) {
        run.is_examined = run.is_sampled = false;
        return;
    }
    struct touch_fact *touch = &run.touches[run.touch_count];
    *touch = (struct touch_fact){run.tally->pc, size, store, run.touch_count > 0,
                                 blocks_locate(address)};
    run.touch_count++;
    run.is_sampled |= is_due(tally, &touch->spot);
    if (!run.is_sampled)
        return;
    tell_bases(&touch->spot);
    /* An argument that is passed on the stack is stored before its variable is there. */
    if (!store && size == guest.word_size && touch->spot.storage == STORAGE_STACK)
        note_pointer_at(address);
}

/* Returns whether the registers are worth a look: in the functions that asked for a watched block,
 * and on entry to those that they call. */
static bool advance_watches(struct range born)
{
    unsigned depth = frame_count();
    bool is_near = false;

    if (born.end) {
        watch_count = MIN(watch_count + 1, MAX_WATCHES);
        memmove(watches + 1, watches, (watch_count - 1) * sizeof(*watches));
        watches[0] = (struct watch){.block = born, .depth = depth};
    }
    for (unsigned i = watch_count; i-- > 0;) {
        struct watch *watch = &watches[i];

        watch->depth = MIN(watch->depth, depth);
        watch->steps += depth == watch->depth;
        is_near |= depth == watch->depth || (depth == watch->depth + 1 && depth > last_depth);
        if (watch->steps > WATCHED_STEPS || ++watch->steps_in_all > WATCHED_STEPS_IN_ALL)
            memmove(watch, watch + 1, (--watch_count - i) * sizeof(*watches));
    }
    /* Where a call is two instructions, as on ppc64le, the debug info still describes the registers
     * of before the call at its second. */
    is_near &= depth >= last_depth && !born.end;
    last_depth = depth;
    return is_near;
}

static void on_instruction(unsigned cpu G_GNUC_UNUSED, void *data)
{
    struct touch_tally *tally = data;
    struct range born = {0};

    /* The rounds of an instruction that repeats itself are one run. */
    if (tally == run.tally)
        return;
    if (run.is_sampled)
        send_touches();
    run.is_examined = run.is_sampled = run.is_watched = false;
    run.touch_count = 0;
    run.tally = tally;
    if (!blocks_step(&born))
        return;

    bool looks = (watch_count || born.end) && advance_watches(born);
    unsigned runs = tally->runs += !is_waiting && tally->runs <= LAST_RUN;
    run.is_watched = watch_count > 0;
    run.is_examined = runs && runs <= LAST_RUN &&
                      (runs <= EARLY_RUNS || runs % LATER_STEP == 0 || (runs & (runs - 1)) == 0);
    if (looks || run.is_examined)
        read_registers();
    for (pl_reg reg = 1; looks && reg < guest.register_count; reg++)
        if (is_watched(run.registers[reg]))
            tell_held(reg, blocks_locate(run.registers[reg]));
}

void touches_translate(struct qemu_instruction *instruction, uint64_t pc)
{
    static GHashTable *tallies; /* QEMU may translate an instruction many times */

    channel_lock();
    if (!tallies)
        tallies = g_hash_table_new(NULL, NULL);
    struct touch_tally *tally = g_hash_table_lookup(tallies, GSIZE_TO_POINTER(pc));
    if (!tally) {
        tally = g_new0(struct touch_tally, 1);
        tally->pc = pc;
        g_hash_table_insert(tallies, GSIZE_TO_POINTER(pc), tally);
    }
    channel_unlock();
    qemu_plugin_register_vcpu_insn_exec_cb(instruction, on_instruction, QEMU_READS_REGISTERS,
                                           tally);
    qemu_plugin_register_vcpu_mem_cb(instruction, on_access, QEMU_READS_NO_REGISTERS,
                                     QEMU_LOADS_AND_STORES, tally);
}

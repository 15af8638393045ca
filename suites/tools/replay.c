#include "suites/tools/replay.h"

#include <glib.h>
#include <inttypes.h>

/* What a register holds. A comparison keeps both its operands. */
struct replayed_value {
    bool known;
    uint64_t bits;
    uint64_t other;
    struct pl_op compare; /* of width 0 unless this is a comparison */
};

/* An access as the lifted form predicts it. */
struct predicted {
    bool store, optional, address_known;
    uint64_t address;
    unsigned size;
};

/* One run of an instruction's operations. */
struct replay_trial {
    struct replayed_value values[PL_REG_LIMIT];
    struct predicted accesses[PL_MAX_OPS];
    unsigned access_count;
    unsigned excused; /* enum gap_kind: the departures of QEMU to let pass */
    bool pc_known;
    uint64_t pc;
    /* Conditions that cannot be worked out are guessed: each takes a bit of guesses. */
    unsigned guesses;
    unsigned guess_count;
    struct guessed {
        enum pl_condition condition;
        pl_reg flags;
    } guessed[4];
};

struct decoded {
    uint8_t code[PL_MAX_INSTRUCTION_SIZE];
    pl_context context;
    struct pl_instruction instruction; /* only as many operations as it has */
};

struct replay {
    const struct pl_arch *arch;
    const GPtrArray *gaps;
    struct pl_decoder *decoder;
    bool has_step;
    struct step_event step, judged;
    GArray *accesses; /* struct access_event */
    bool values_in_doubt;
    struct replayed_value flags[PL_FLAGS_COUNT];
    pl_context context;  /* carried over from the instruction before */
    GHashTable *decoded; /* address to struct decoded */
    const struct pl_instruction *instruction;
    char fault[200];
};

struct replay *replay_new(const struct pl_arch *arch, const GPtrArray *gaps)
{
    struct replay *replay = g_new0(struct replay, 1);

    replay->arch = arch;
    replay->gaps = gaps;
    replay->decoder = pl_decoder_new(arch);
    replay->accesses = g_array_new(FALSE, FALSE, sizeof(struct access_event));
    replay->decoded = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return replay;
}

void replay_free(struct replay *replay)
{
    pl_decoder_free(replay->decoder);
    g_array_unref(replay->accesses);
    g_hash_table_unref(replay->decoded);
    g_free(replay);
}

/* QEMU 10 reports the load of an atomic update after its store, and so with the new value. */
static bool may_end_atomic_update(const struct replay *replay, const struct access_event *access)
{
    if (!access->store || !replay->accesses->len)
        return false;
    const struct access_event *last =
        &g_array_index(replay->accesses, struct access_event, replay->accesses->len - 1);
    return !last->store && last->address == access->address && last->value == access->value;
}

void replay_access(struct replay *replay, const struct access_event *access, bool contended)
{
    replay->values_in_doubt |= contended || may_end_atomic_update(replay, access);
    g_array_append_val(replay->accesses, *access);
}

G_GNUC_PRINTF(2, 3) static bool disagree(struct replay *replay, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!replay->fault[0])
        g_vsnprintf(replay->fault, sizeof(replay->fault), format, arguments);
    va_end(arguments);
    return false;
}

static pl_context mode_of(const struct pl_arch *arch, const struct step_event *step)
{
    return step->registers[arch->status] >> arch->status_mode_bit & arch->mode_mask;
}

static struct replayed_value operand(const struct replay_trial *trial, struct pl_operand operand)
{
    if (operand.kind == PL_OPERAND_REGISTER)
        return trial->values[operand.reg];
    return (struct replayed_value){.known = pl_operand_is_fixed(operand), .bits = operand.value};
}

static bool takes_effect(struct replay_trial *trial, const struct pl_op *op)
{
    const struct replayed_value *flags = &trial->values[op->flags];
    unsigned i = 0;

    if (op->condition == PL_ALWAYS)
        return true;
    if (op->condition != PL_IF_OTHER && flags->known && flags->compare.width)
        return pl_condition_holds(op->condition, &flags->compare, flags->bits, flags->other);
    for (; i < trial->guess_count; i++) {
        if (trial->guessed[i].flags == op->flags && trial->guessed[i].condition == op->condition)
            return trial->guesses >> i & 1;
        if (trial->guessed[i].flags == op->flags && op->condition != PL_IF_OTHER &&
            trial->guessed[i].condition == pl_condition_negate(op->condition))
            return !(trial->guesses >> i & 1);
    }
    g_assert(i < G_N_ELEMENTS(trial->guessed));
    trial->guessed[trial->guess_count++] = (struct guessed){op->condition, op->flags};
    return trial->guesses >> i & 1;
}

static const struct access_event *seen(const struct replay *replay, unsigned index)
{
    return &g_array_index(replay->accesses, struct access_event, index);
}

/* The value of the bytes that QEMU saw loaded or stored at an address. */
static struct replayed_value seen_value(const struct replay *replay, const struct predicted *access)
{
    struct replayed_value value = {.known = access->address_known && access->size - 1 < 8 &&
                                            !replay->values_in_doubt};
    bool big_endian = replay->arch->big_endian;

    for (unsigned byte = 0; value.known && byte < access->size; byte++) {
        value.known = false;
        for (unsigned i = 0; i < replay->accesses->len; i++) {
            const struct access_event *event = seen(replay, i);
            uint64_t at = access->address + byte - event->address;
            unsigned size = MIN(event->size, 8);
            if (event->store != access->store || at >= size)
                continue;
            uint64_t bits = event->value >> 8 * (big_endian ? size - 1 - at : at) & 0xff;
            value.bits |= bits << 8 * (big_endian ? access->size - 1 - byte : byte);
            value.known = true;
            break;
        }
    }
    return value;
}

static const struct predicted *predict(const struct replay *replay, struct replay_trial *trial,
                                       const struct pl_op *op)
{
    const struct pl_memory *memory = &op->memory;
    const struct replayed_value *values = trial->values;
    struct predicted *access = &trial->accesses[trial->access_count++];

    *access = (struct predicted){
        .store = op->kind == PL_OP_STORE,
        .optional = memory->partial || memory->size == 0,
        .address_known = values[memory->segment].known && values[memory->base].known &&
                         values[memory->index].known,
        .address = (values[memory->segment].bits + values[memory->base].bits +
                    values[memory->index].bits * memory->scale + memory->displacement) &
                   pl_word_mask(replay->arch),
        .size = memory->size,
    };
    return access;
}

static void assign(const struct replay *replay, struct replay_trial *trial, const struct pl_op *op,
                   struct replayed_value result)
{
    struct replayed_value *dst = &trial->values[op->dst];

    if (op->dst)
        *dst = (struct replayed_value){
            .known = result.known && (op->fill != PL_FILL_KEEP || dst->known),
            .bits = pl_op_widen(op, result.bits, dst->bits) &
                    (op->dst < PL_FLAGS ? pl_word_mask(replay->arch) : UINT64_MAX),
        };
}

static bool run_op(struct replay *replay, struct replay_trial *trial, const struct pl_op *op)
{
    struct replayed_value a = operand(trial, op->a), b = operand(trial, op->b);

    if (op->kind == PL_OP_LOAD) {
        assign(replay, trial, op, seen_value(replay, predict(replay, trial, op)));
    } else if (op->kind == PL_OP_STORE) {
        struct replayed_value stored = seen_value(replay, predict(replay, trial, op));
        if (a.known && stored.known && pl_cut(a.bits, op->width) != stored.bits)
            return disagree(replay, "stores %#" PRIx64 ", really %#" PRIx64,
                            pl_cut(a.bits, op->width), stored.bits);
    } else if (op->kind == PL_OP_COMPARE || op->kind == PL_OP_COMPARE_UNSIGNED) {
        trial->values[op->dst] = (struct replayed_value){a.known && b.known, a.bits, b.bits, *op};
    } else if (op->kind <= PL_OP_CLOBBER) {
        bool known = op->kind != PL_OP_CLOBBER && a.known && (op->kind == PL_OP_COPY || b.known);
        assign(replay, trial, op,
               (struct replayed_value){.known = known, .bits = pl_op_compute(op, a.bits, b.bits)});
    } else if (op->kind == PL_OP_TRAP) {
        return disagree(replay, "lifted as a trap, but execution went on");
    } else if (op->kind != PL_OP_SYSCALL) {
        trial->pc_known = a.known;
        trial->pc = pl_code_address(replay->arch, a.bits) & pl_word_mask(replay->arch);
    }
    return true;
}

/* Whether a predicted access covers a byte. One of run-time length may run either way. */
static bool covers(const struct predicted *access, bool store, uint64_t address)
{
    return access->store == store &&
           (!access->address_known || !access->size || address - access->address < access->size);
}

static bool was_touched(const struct replay *replay, bool store, uint64_t address)
{
    for (unsigned i = 0; i < replay->accesses->len; i++)
        if (seen(replay, i)->store == store &&
            address - seen(replay, i)->address < seen(replay, i)->size)
            return true;
    return false;
}

static bool was_predicted(const struct replay_trial *trial, bool store, uint64_t address)
{
    for (unsigned i = 0; i < trial->access_count; i++)
        if (covers(&trial->accesses[i], store, address))
            return true;
    return false;
}

static bool excuses_access(const struct replay_trial *trial, bool store, uint64_t address)
{
    enum {
        VECTOR_SIZE = 16
    };

    if (store || trial->excused & GAP_EXTRA)
        return trial->excused & GAP_EXTRA;
    for (unsigned i = 0; trial->excused & GAP_WIDER_LOAD && i < trial->access_count; i++)
        if (!trial->accesses[i].store && address - trial->accesses[i].address < VECTOR_SIZE)
            return true;
    return trial->excused & GAP_RELOAD && was_predicted(trial, true, address);
}

static bool excuses_silence(const struct replay *replay, const struct replay_trial *trial,
                            uint64_t address)
{
    return trial->excused & GAP_UNSEEN ||
           (trial->excused & GAP_UNSEEN_LOAD && was_touched(replay, true, address));
}

static bool check_seen(struct replay *replay, const struct replay_trial *trial,
                       const struct access_event *event)
{
    for (uint64_t at = event->address; at != event->address + event->size; at++)
        if (!was_predicted(trial, event->store, at) && !excuses_access(trial, event->store, at))
            return disagree(replay, "misses a %s of %u bytes at %#" PRIx64,
                            event->store ? "store" : "load", event->size, event->address);
    return true;
}

static bool check_predicted(struct replay *replay, const struct replay_trial *trial,
                            const struct predicted *access)
{
    if (!access->address_known || access->optional)
        return true;
    for (uint64_t at = access->address; at != access->address + access->size; at++)
        if (!was_touched(replay, access->store, at) && !excuses_silence(replay, trial, at))
            return disagree(replay, "%s %u bytes at %#" PRIx64 ", but QEMU reported none",
                            access->store ? "stores" : "loads", access->size, access->address);
    return true;
}

static bool check_accesses(struct replay *replay, const struct replay_trial *trial)
{
    for (unsigned i = 0; i < replay->accesses->len; i++)
        if (!check_seen(replay, trial, seen(replay, i)))
            return false;
    for (unsigned i = 0; i < trial->access_count; i++)
        if (!check_predicted(replay, trial, &trial->accesses[i]))
            return false;
    return true;
}

static bool check_registers(struct replay *replay, const struct replay_trial *trial,
                            const struct step_event *next)
{
    const struct pl_arch *arch = replay->arch;

    for (pl_reg reg = 1; reg < arch->register_count; reg++) {
        const struct replayed_value *value = &trial->values[reg];
        if (reg != arch->pc && reg != arch->status && value->known && next->known >> reg & 1 &&
            value->bits != next->registers[reg])
            return disagree(replay, "leaves %#" PRIx64 " in %s, really %#" PRIx64, value->bits,
                            arch->registers[reg].name, next->registers[reg]);
    }
    /* A repeated string instruction stays where it is. */
    uint64_t pc = next->registers[arch->pc];
    if (trial->pc_known && trial->pc != pc && pc != replay->instruction->address)
        return disagree(replay, "goes to %#" PRIx64 ", really %#" PRIx64, trial->pc, pc);
    return true;
}

static bool run_trial(struct replay *replay, struct replay_trial *trial,
                      const struct step_event *next)
{
    const struct pl_instruction *instruction = replay->instruction;

    trial->values[PL_NO_REG] = (struct replayed_value){.known = true};
    for (pl_reg reg = 1; reg < replay->arch->register_count; reg++) {
        trial->values[reg].known = replay->step.known >> reg & 1;
        trial->values[reg].bits = replay->step.registers[reg];
        trial->values[reg].compare.width = 0;
    }
    memcpy(trial->values + PL_FLAGS, replay->flags, sizeof(replay->flags));
    memset(trial->values + PL_TEMP, 0, PL_TEMP_COUNT * sizeof(struct replayed_value));
    trial->access_count = trial->guess_count = 0;
    trial->pc_known = true;
    trial->pc = instruction->address + instruction->size;

    for (unsigned i = 0; i < instruction->op_count; i++)
        if (takes_effect(trial, &instruction->ops[i]) &&
            !run_op(replay, trial, &instruction->ops[i]))
            return false;
    return check_accesses(replay, trial) && check_registers(replay, trial, next);
}

/* To see whether the next Thumb instruction straddles a page, QEMU reads its first halfword, and
 * counts that in the size of one that ends a halfword before the boundary. */
static bool has_size_of_step(const struct replay *replay)
{
    enum {
        SMALLEST_PAGE = 1024,
        HALFWORD = 2
    };
    const struct pl_instruction *instruction = replay->instruction;
    unsigned size = replay->step.size;

    return instruction->size == size ||
           (mode_of(replay->arch, &replay->step) && size - instruction->size == HALFWORD &&
            (instruction->address + size) % SMALLEST_PAGE == 0);
}

static bool agrees(struct replay *replay, const struct step_event *next, unsigned excused)
{
    struct replay_trial trial;
    unsigned guesses = 0, guess_count = 0;

    replay->fault[0] = '\0';
    trial.excused = excused;
    if (!replay->instruction->decoded)
        return disagree(replay, "not decoded");
    if (!has_size_of_step(replay))
        return disagree(replay, "has %u bytes, really %u", replay->instruction->size,
                        replay->step.size);
    do {
        trial.guesses = ~guesses;
        if (run_trial(replay, &trial, next)) {
            /* Where a guess decided what was compared, another guess might have agreed too. */
            for (unsigned i = 0; i < replay->instruction->op_count && trial.guess_count; i++)
                trial.values[replay->instruction->ops[i].dst].known = false;
            memcpy(replay->flags, trial.values + PL_FLAGS, sizeof(replay->flags));
            return true;
        }
        guess_count = MAX(guess_count, trial.guess_count);
    } while (++guesses < 1U << guess_count);
    return false;
}

static const struct pl_instruction *decode(struct replay *replay, const struct step_event *step,
                                           pl_context context)
{
    uint64_t pc = step->registers[replay->arch->pc];
    struct decoded *known = g_hash_table_lookup(replay->decoded, GSIZE_TO_POINTER(pc));
    struct decoded fresh;

    if (known && known->context == context && memcmp(known->code, step->code, step->size) == 0)
        return &known->instruction;
    fresh.context = context;
    memcpy(fresh.code, step->code, sizeof(fresh.code));
    pl_decode(replay->decoder, step->code, step->size, pc, context, &fresh.instruction);
    known = g_memdup2(&fresh, offsetof(struct decoded, instruction.ops) +
                                  fresh.instruction.op_count * sizeof(struct pl_op));
    g_hash_table_insert(replay->decoded, GSIZE_TO_POINTER(pc), known);
    return &known->instruction;
}

bool replay_step(struct replay *replay, const struct step_event *step,
                 struct replay_verdict *verdict)
{
    const struct pl_arch *arch = replay->arch;
    bool judged = replay->has_step && !step->diverted;
    bool sound = false;

    if (judged) {
        const struct step_event *last = &replay->step;
        pl_context context = (replay->context & ~(pl_context)arch->mode_mask) | mode_of(arch, last);

        replay->instruction = decode(replay, last, context);
        bool strictly = agrees(replay, step, 0);
        sound =
            strictly || agrees(replay, step, gaps_find(replay->gaps, replay->instruction->text));
        replay->judged = *last;
        *verdict = (struct replay_verdict){&replay->judged, replay->instruction, context,
                                           sound ? NULL : replay->fault, sound && !strictly};
    }
    if (!sound)
        memset(replay->flags, 0, sizeof(replay->flags));
    bool sequential = judged && step->registers[arch->pc] ==
                                    replay->instruction->address + replay->instruction->size;
    replay->context = sequential ? replay->instruction->next_context : 0;
    replay->step = *step;
    replay->has_step = true;
    replay->accesses->len = 0;
    replay->values_in_doubt = false;
    return judged;
}

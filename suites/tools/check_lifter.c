/*
 * check_lifter [--gaps FILE] [--show N] [--steps N] [--may-crash] PROGRAM [ARGS] [-- PROGRAM
 * ...]...
 *
 * Runs the programs, all of one architecture, and holds the lifted form of every instruction that
 * they execute against what QEMU did. Instructions that agree but for a departure of QEMU's that
 * the known-gaps file lists are counted apart. Exits 1 if fewer than 99.9% of the distinct
 * instructions agree with those set aside, or if one that disagrees is not listed as a gap, or if a
 * program crashes, which leaves the rest of it unchecked.
 */
#include "harness/recorder/emulator.h"
#include "harness/truth/elf_file.h"
#include "suites/tools/replay.h"

#include <inttypes.h>
#include <stdio.h>

struct distinct {
    char *mnemonic;
    bool wrong;
    bool departs;
    bool mere_clobber;
};

struct lifter_tally {
    const struct pl_arch *arch;
    GHashTable *threads; /* tid to struct replay */
    bool has_threads;
    GHashTable *writers;  /* from then on: a word of memory to its writer's tid, or SEVERAL */
    GHashTable *distinct; /* an instruction's bytes and mode to struct distinct */
    GHashTable *shown;    /* mnemonic to how often it disagreed */
    GHashTable *departed; /* mnemonic to how often QEMU departed */
    GPtrArray *gaps;
    bool has_new_gap;
    int show;
    bool crashed;
    gint64 steps, step_limit;
};

static void distinct_free(void *data)
{
    g_free(((struct distinct *)data)->mnemonic);
    g_free(data);
}

static bool is_mere_clobber(const struct pl_instruction *instruction)
{
    bool clobbers = false;

    for (unsigned i = 0; i < instruction->op_count; i++) {
        if (instruction->ops[i].kind != PL_OP_CLOBBER)
            return false;
        clobbers |= instruction->ops[i].dst < PL_FLAGS;
    }
    return clobbers;
}

static int count_up(GHashTable *counts, char *mnemonic)
{
    int count = GPOINTER_TO_INT(g_hash_table_lookup(counts, mnemonic)) + 1;

    g_hash_table_insert(counts, mnemonic, GINT_TO_POINTER(count));
    return count;
}

static void score(struct lifter_tally *tally, const struct replay_verdict *verdict)
{
    const struct pl_instruction *instruction = verdict->instruction;
    uint8_t name[1 + PL_MAX_INSTRUCTION_SIZE] = {verdict->context & tally->arch->mode_mask};

    memcpy(name + 1, verdict->step->code, instruction->size);
    g_autoptr(GBytes) key = g_bytes_new(name, 1 + instruction->size);
    struct distinct *entry = g_hash_table_lookup(tally->distinct, key);
    if (!entry) {
        entry = g_new0(struct distinct, 1);
        entry->mnemonic = g_strndup(instruction->text, strcspn(instruction->text, " "));
        entry->mere_clobber = is_mere_clobber(instruction);
        g_hash_table_insert(tally->distinct, g_bytes_ref(key), entry);
    }
    if (verdict->departs && !entry->departs)
        count_up(tally->departed, entry->mnemonic);
    entry->departs |= verdict->departs;
    if (!verdict->fault || entry->wrong)
        return;
    entry->wrong = true;
    tally->has_new_gap |= !(gaps_find(tally->gaps, instruction->text) & GAP_LIFTER);
    if (count_up(tally->shown, entry->mnemonic) > tally->show)
        return;
    printf("%" PRIx64 ":", instruction->address);
    for (unsigned i = 0; i < verdict->step->size; i++)
        printf(" %02x", verdict->step->code[i]);
    printf("  %s: %s\n", instruction->text, verdict->fault);
}

/* The plugin reads an access's value just after it, when another thread may have changed it. */
static bool is_contended(struct lifter_tally *tally, const struct event *event)
{
    enum {
        SEVERAL = -1
    };
    const struct access_event *access = event_body(event);
    void *word = GSIZE_TO_POINTER(access->address / 8);

    tally->has_threads |= event->tid != event->pid;
    if (!tally->has_threads)
        return false;
    int writer = GPOINTER_TO_INT(g_hash_table_lookup(tally->writers, word));
    bool contended = writer && writer != event->tid;
    if (access->store)
        g_hash_table_insert(tally->writers, word,
                            GINT_TO_POINTER(contended ? SEVERAL : event->tid));
    return contended;
}

static enum event_outcome on_event(void *data, const struct event *event,
                                   GArray *probes G_GNUC_UNUSED,
                                   struct pl_error *error G_GNUC_UNUSED)
{
    struct lifter_tally *tally = data;
    struct replay *replay = g_hash_table_lookup(tally->threads, GINT_TO_POINTER(event->tid));
    struct replay_verdict verdict;

    if (!replay) {
        replay = replay_new(tally->arch, tally->gaps);
        g_hash_table_insert(tally->threads, GINT_TO_POINTER(event->tid), replay);
    }
    if (event->kind == EVENT_ACCESS)
        replay_access(replay, event_body(event), is_contended(tally, event));
    if (event->kind != EVENT_STEP)
        return GO_ON;
    if (replay_step(replay, event_body(event), &verdict))
        score(tally, &verdict);
    return ++tally->steps < tally->step_limit ? GO_ON : STOP_PROGRAM;
}

static bool run(struct lifter_tally *tally, const char *const *argv, struct pl_error *error)
{
    struct elf_file *file = elf_file_open(argv[0], error);
    struct ending ending;

    if (!file)
        return false;
    tally->arch = file->arch;
    tally->steps = 0;
    elf_file_close(file);
    tally->has_threads = false;
    g_hash_table_remove_all(tally->threads);
    g_hash_table_remove_all(tally->writers);

    struct emulation emulation = {.arch = tally->arch,
                                  .program = {(char *)argv[0], (char *)argv[0], (GStrv)argv},
                                  .mode = RECORD_STEPS,
                                  .timeout = 900,
                                  .handle = on_event,
                                  .data = tally};
    if (!emulate(&emulation, &ending, error))
        return false;
    if (ending.kind == ENDED_BY_TIMEOUT || ending.kind == ENDED_BY_USER)
        return pl_fail(error, "%s: %s", argv[0],
                       ending.kind == ENDED_BY_USER ? "interrupted" : "timed out");
    if (ending.kind == ENDED_BY_SIGNAL)
        g_printerr("check_lifter: %s was killed by signal %d\n", argv[0], ending.code);
    tally->crashed |= ending.kind == ENDED_BY_SIGNAL;
    return true;
}

static void print_counts(const char *label, GHashTable *counts)
{
    g_autoptr(GList) mnemonics = g_list_sort(g_hash_table_get_keys(counts), (GCompareFunc)strcmp);

    for (GList *entry = mnemonics; entry; entry = entry->next)
        printf("%s %s %d%s", entry == mnemonics ? label : ",", (char *)entry->data,
               GPOINTER_TO_INT(g_hash_table_lookup(counts, entry->data)), entry->next ? "" : "\n");
}

static bool report(const struct lifter_tally *tally)
{
    unsigned total = g_hash_table_size(tally->distinct), wrong = 0, departs = 0, clobbers = 0;
    g_autoptr(GList) entries = g_hash_table_get_values(tally->distinct);
    double percent = 100.0 / MAX(total, 1);

    for (GList *link = entries; link; link = link->next) {
        const struct distinct *entry = link->data;
        wrong += entry->wrong;
        departs += entry->departs && !entry->wrong;
        clobbers += entry->mere_clobber;
    }
    print_counts("QEMU departs:", tally->departed);
    print_counts("disagree:", tally->shown);
    if (tally->has_new_gap)
        puts("some that disagree are not in the known-gaps file");
    printf(
        "%s: %u distinct instructions, %u disagree, %u where QEMU departs; %.3f%% agree strictly, "
        "%.3f%% with its departures set aside; %.2f%% mere clobbers\n",
        tally->arch->name, total, wrong, departs, percent * (total - wrong - departs),
        percent * (total - wrong), percent * clobbers);
    return total > 0 && !tally->has_new_gap && wrong * 1000 <= total;
}

int main(int argc, char **argv)
{
    struct lifter_tally tally = {.show = 2, .step_limit = 20000000};
    g_autofree char *gaps_path = NULL;
    gboolean may_crash = FALSE;
    g_autoptr(GPtrArray) gaps = gaps_new();
    const GOptionEntry entries[] = {
        {"gaps", 0, 0, G_OPTION_ARG_FILENAME, &gaps_path, "The known-gaps file", "FILE"},
        {"show", 0, 0, G_OPTION_ARG_INT, &tally.show, "Faults to show for each mnemonic", "N"},
        {"steps", 0, 0, G_OPTION_ARG_INT64, &tally.step_limit, "Stop a program after these", "N"},
        {"may-crash", 0, 0, G_OPTION_ARG_NONE, &may_crash, "A crash is no failure", NULL},
        {0},
    };
    g_autoptr(GOptionContext) options = g_option_context_new("PROGRAM [ARGS] [-- PROGRAM ...]");
    g_autoptr(GError) problem = NULL;
    struct pl_error error;

    g_option_context_set_strict_posix(options, TRUE);
    g_option_context_add_main_entries(options, entries, NULL);
    if (!g_option_context_parse(options, &argc, &argv, &problem) || argc < 2) {
        g_printerr("check_lifter: %s\n", problem ? problem->message : "no program");
        return 2;
    }
    if (gaps_path && !gaps_read(gaps, gaps_path, &error)) {
        g_printerr("check_lifter: %s\n", error.message);
        return 2;
    }

    tally.gaps = gaps;
    tally.threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)replay_free);
    tally.distinct = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                           (GDestroyNotify)g_bytes_unref, distinct_free);
    tally.writers = g_hash_table_new(NULL, NULL);
    tally.shown = g_hash_table_new(g_str_hash, g_str_equal);
    tally.departed = g_hash_table_new(g_str_hash, g_str_equal);
    for (int first = 1, end = 1; first < argc; first = ++end) {
        while (end < argc && strcmp(argv[end], "--") != 0)
            end++;
        argv[end] = NULL;
        if (first < end && !run(&tally, (const char *const *)argv + first, &error)) {
            g_printerr("check_lifter: %s\n", error.message);
            return 2;
        }
    }
    return tally.arch && report(&tally) && (may_crash || !tally.crashed) ? 0 : 1;
}

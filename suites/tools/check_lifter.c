/*
 * check_lifter [--gaps FILE] [--show N] [--steps N] PROGRAM [ARGS] [-- PROGRAM [ARGS]]...
 *
 * Runs the programs, all of one architecture, and holds the lifted form of every instruction that
 * they execute against what QEMU did. Exits 1 if fewer than 99.9% of the distinct instructions
 * agree, or if one that disagrees has a mnemonic that the known-gaps file does not list, or if a
 * program crashes, which leaves the rest of it unchecked.
 *
 * A line of that file is "gap MNEMONIC reason" or "unseen MNEMONIC reason". The second says that
 * QEMU does the instruction's accesses in a helper that reports none; such instructions are counted
 * apart, and are still wrong if anything else disagrees.
 */
#include "harness/recorder/emulator.h"
#include "harness/truth/elf_file.h"
#include "suites/tools/replay.h"

#include <inttypes.h>
#include <stdio.h>

struct distinct {
    char *mnemonic;
    bool wrong;
    bool unseen;
    bool mere_clobber;
};

struct tally {
    const struct pl_arch *arch;
    GHashTable *threads;  /* tid to struct replay */
    GHashTable *distinct; /* an instruction's bytes and mode to struct distinct */
    GHashTable *shown;    /* mnemonic to how often it disagreed */
    const char *gaps;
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

static bool is_listed(const struct tally *tally, const char *kind, const char *mnemonic)
{
    g_autofree char *line = g_strconcat("\n", kind, " ", mnemonic, " ", NULL);
    return tally->gaps && strstr(tally->gaps, line);
}

static void score(struct tally *tally, const struct replay_verdict *verdict)
{
    const struct pl_instruction *instruction = verdict->instruction;
    uint8_t name[1 + PL_MAX_INSTRUCTION_SIZE] = {verdict->context & tally->arch->mode_mask};

    memcpy(name + 1, verdict->step->code, verdict->step->size);
    g_autoptr(GBytes) key = g_bytes_new(name, 1 + verdict->step->size);
    struct distinct *entry = g_hash_table_lookup(tally->distinct, key);
    if (!entry) {
        entry = g_new0(struct distinct, 1);
        entry->mnemonic = g_strndup(instruction->text, strcspn(instruction->text, " "));
        entry->mere_clobber = is_mere_clobber(instruction);
        g_hash_table_insert(tally->distinct, g_bytes_ref(key), entry);
    }
    if (!verdict->fault || entry->wrong)
        return;
    if (verdict->only_unseen && (entry->unseen || is_listed(tally, "unseen", entry->mnemonic))) {
        entry->unseen = true;
        return;
    }
    entry->wrong = true;

    int count = GPOINTER_TO_INT(g_hash_table_lookup(tally->shown, entry->mnemonic)) + 1;
    g_hash_table_insert(tally->shown, entry->mnemonic, GINT_TO_POINTER(count));
    if (count > tally->show)
        return;
    printf("%" PRIx64 ":", instruction->address);
    for (unsigned i = 0; i < verdict->step->size; i++)
        printf(" %02x", verdict->step->code[i]);
    printf("  %s: %s\n", instruction->text, verdict->fault);
}

static enum event_outcome on_event(void *data, const struct event *event,
                                   GArray *probes G_GNUC_UNUSED,
                                   struct pl_error *error G_GNUC_UNUSED)
{
    struct tally *tally = data;
    struct replay *replay = g_hash_table_lookup(tally->threads, GINT_TO_POINTER(event->tid));
    struct replay_verdict verdict;

    if (!replay) {
        replay = replay_new(tally->arch);
        g_hash_table_insert(tally->threads, GINT_TO_POINTER(event->tid), replay);
    }
    if (event->kind == EVENT_ACCESS)
        replay_access(replay, event_body(event));
    if (event->kind != EVENT_STEP)
        return GO_ON;
    if (replay_step(replay, event_body(event), &verdict))
        score(tally, &verdict);
    return ++tally->steps < tally->step_limit ? GO_ON : STOP_PROGRAM;
}

static bool run(struct tally *tally, const char *const *argv, struct pl_error *error)
{
    struct elf_file *file = elf_file_open(argv[0], error);
    struct ending ending;

    if (!file)
        return false;
    tally->arch = file->arch;
    tally->steps = 0;
    elf_file_close(file);
    g_hash_table_remove_all(tally->threads);

    struct emulation emulation = {.arch = tally->arch,
                                  .program = argv[0],
                                  .argv = argv,
                                  .mode = RECORD_STEPS,
                                  .timeout = 120,
                                  .handle = on_event,
                                  .data = tally};
    if (!emulate(&emulation, &ending, error))
        return false;
    if (ending.kind == ENDED_BY_SIGNAL)
        g_printerr("check_lifter: %s was killed by signal %d\n", argv[0], ending.code);
    tally->crashed |= ending.kind == ENDED_BY_SIGNAL;
    return true;
}

static bool report(const struct tally *tally)
{
    unsigned total = g_hash_table_size(tally->distinct), wrong = 0, unseen = 0, clobbers = 0;
    g_autoptr(GList) entries = g_hash_table_get_values(tally->distinct);
    g_autoptr(GList) mnemonics =
        g_list_sort(g_hash_table_get_keys(tally->shown), (GCompareFunc)strcmp);
    bool all_known = true;

    for (GList *entry = entries; entry; entry = entry->next) {
        wrong += ((struct distinct *)entry->data)->wrong;
        unseen += ((struct distinct *)entry->data)->unseen;
        clobbers += ((struct distinct *)entry->data)->mere_clobber;
    }
    for (GList *entry = mnemonics; entry; entry = entry->next) {
        bool known = is_listed(tally, "gap", entry->data);
        printf("%s %s %d\n", known ? "known gap" : "NEW GAP", (char *)entry->data,
               GPOINTER_TO_INT(g_hash_table_lookup(tally->shown, entry->data)));
        all_known &= known;
    }
    printf("%s: %u distinct instructions, %u disagree, %.3f%% agree, %u with unseen accesses, "
           "%.2f%% mere clobbers\n",
           tally->arch->name, total, wrong, 100.0 * (total - wrong) / MAX(total, 1), unseen,
           100.0 * clobbers / MAX(total, 1));
    return total > 0 && all_known && wrong * 1000 <= total;
}

int main(int argc, char **argv)
{
    struct tally tally = {.show = 2, .step_limit = 20000000};
    g_autofree char *gaps_path = NULL;
    g_autofree char *gaps = NULL;
    const GOptionEntry entries[] = {
        {"gaps", 0, 0, G_OPTION_ARG_FILENAME, &gaps_path, "The known-gaps file", "FILE"},
        {"show", 0, 0, G_OPTION_ARG_INT, &tally.show, "Faults to show for each mnemonic", "N"},
        {"steps", 0, 0, G_OPTION_ARG_INT64, &tally.step_limit, "Stop a program after these", "N"},
        {0},
    };
    g_autoptr(GOptionContext) options = g_option_context_new("PROGRAM [ARGS] [-- PROGRAM ...]");
    g_autoptr(GError) problem = NULL;
    struct pl_error error;

    g_option_context_set_strict_posix(options, TRUE);
    g_option_context_add_main_entries(options, entries, NULL);
    if (!g_option_context_parse(options, &argc, &argv, &problem) || argc < 2 ||
        (gaps_path && !g_file_get_contents(gaps_path, &gaps, NULL, &problem))) {
        g_printerr("check_lifter: %s\n", problem ? problem->message : "no program");
        return 2;
    }

    tally.gaps = gaps;
    tally.threads = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)replay_free);
    tally.distinct = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
                                           (GDestroyNotify)g_bytes_unref, distinct_free);
    tally.shown = g_hash_table_new(g_str_hash, g_str_equal);
    for (int first = 1, end = 1; first < argc; first = ++end) {
        while (end < argc && strcmp(argv[end], "--") != 0)
            end++;
        argv[end] = NULL;
        if (first < end && !run(&tally, (const char *const *)argv + first, &error)) {
            g_printerr("check_lifter: %s\n", error.message);
            return 2;
        }
    }
    return tally.arch && report(&tally) && !tally.crashed ? 0 : 1;
}

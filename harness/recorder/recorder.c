#include "harness/recorder/recorder.h"

#include "harness/recorder/code_image.h"
#include "harness/recorder/hooks.h"
#include "harness/recorder/probes.h"
#include "harness/support/same_file.h"
#include "harness/support/text.h"

#include <sys/mman.h>

#define ACCESS_EVENT "memory-accesses"

enum {
    PAGE = 4096
};

/* A signal ends a load-linked sequence, so one at every few instructions would let none finish. */
enum {
    SHORTEST_AGENT_PERIOD = 32
};

struct recorder {
    const struct record_options *options;
    struct record_summary *summary;
    struct perf_description description;
    const char *program;
    uint64_t entry; /* where the program starts, once it is loaded */
    struct output *outputs[MAX_GUESTS];
    /* Those of the event in hand. */
    const struct pl_arch *arch;
    struct output *output;
    unsigned programs;
    struct probes *probes;
    GHashTable *elf_files;
    GArray *frames;
    struct event last;
    int32_t first_pid;
    struct recorder *companion; /* the one that writes objects_output, or NULL */
};

static void add_mapping(struct recorder *recorder, const struct event *event,
                        const struct map_event *map, const char *path, GArray *probes)
{
    struct elf_file *file =
        map->protection & PROT_EXEC && path[0] ? elf_cache_get(recorder->elf_files, path) : NULL;

    output_map(recorder->output, event, map, path);
    if (file) {
        probes_locate(recorder->probes, file, map, probes);
        hooks_locate(recorder->options->mode == RECORD_DISTINCT,
                     recorder->options->mode == RECORD_OBJECTS, file, map, probes);
    }
}

/* The first mapping starts on a page boundary, which can come before the first segment. */
static bool image_address(const struct elf_file *file, uint64_t offset, uint64_t *address)
{
    if (elf_file_address(file, offset, address))
        return true;
    if (!file->segments->len)
        return false;
    const GElf_Phdr *first = &g_array_index(file->segments, GElf_Phdr, 0);
    *address = first->p_vaddr - (first->p_offset - offset);
    return first->p_offset - offset < PAGE;
}

/* From one byte in a file that QEMU loaded, to all that it mapped of the file. */
static bool add_image(struct recorder *recorder, const struct event *event, GArray *probes,
                      struct pl_error *error)
{
    const struct map_event *known = event_body(event);
    const struct elf_file *file = elf_cache_get(recorder->elf_files, known->path);
    uint64_t address;

    if (!file || !image_address(file, known->offset, &address))
        return pl_fail(error, "%s: cannot tell where it was loaded", known->path);
    if (!recorder->entry && is_same_file(known->path, recorder->program)) {
        recorder->entry = known->start - address + file->entry;
        recorder->summary->is_in_loader =
            recorder->options->mode == RECORD_DISTINCT && !recorder->options->probes;
    }
    for (unsigned i = 0; i < file->segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(file->segments, GElf_Phdr, i);
        uint64_t slack = segment->p_vaddr % PAGE;
        struct map_event map = {
            .start = known->start - address + segment->p_vaddr - slack,
            .size = (slack + segment->p_filesz + PAGE - 1) / PAGE * PAGE,
            .offset = segment->p_offset - slack,
            .protection = (segment->p_flags & PF_R ? PROT_READ : 0) |
                          (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                          (segment->p_flags & PF_X ? PROT_EXEC : 0),
        };
        if (segment->p_filesz)
            add_mapping(recorder, event, &map, known->path, probes);
    }
    return true;
}

static bool add_code(struct recorder *recorder, const struct event *event, GArray *probes,
                     struct pl_error *error)
{
    const struct code_event *code = event_body(event);
    struct map_event map = {
        .start = code->start, .size = code->size, .protection = PROT_READ | PROT_EXEC};
    g_autofree char *output = g_canonicalize_filename(recorder->options->output, NULL);
    g_autofree char *folder = g_path_get_dirname(output);
    g_autofree char *path = save_code_image(recorder->arch, code, folder, &map.offset, error);

    if (path)
        add_mapping(recorder, event, &map, path, probes);
    return path != NULL;
}

static uint64_t recorded_size(const struct recorder *recorder)
{
    uint64_t size = 0;

    for (unsigned i = 0; i < MAX_GUESTS; i++)
        size += recorder->outputs[i] ? output_size(recorder->outputs[i]) : 0;
    return size;
}

static enum event_outcome write_sample(struct recorder *recorder, const struct event *event,
                                       const struct sample_event *state, struct truth_record record,
                                       struct pl_error *error)
{
    const struct record_options *options = recorder->options;

    if (!output_sample(recorder->output, event, state, record, error))
        return STOP_FAILED;
    bool is_last = ++recorder->summary->samples == options->max_samples ||
                   (options->max_size && recorded_size(recorder) >= options->max_size);
    return is_last ? STOP_PROGRAM : GO_ON;
}

static enum event_outcome add_sample(struct recorder *recorder, const struct event *event,
                                     struct pl_error *error)
{
    const struct sample_event *sample = event_body(event);
    uint64_t pc = sample->registers[recorder->arch->pc];

    g_array_set_size(recorder->frames, 1 + sample->caller_count);
    struct true_frame *frames = (struct true_frame *)recorder->frames->data;
    frames[0] = (struct true_frame){.address = pc};
    for (unsigned i = 0; i < sample->caller_count; i++)
        frames[1 + i] = (struct true_frame){
            .address = sample->callers[i] % ADDRESS_LIMIT,
            .is_return_address = !(sample->callers[i] & CALLER_INTERRUPTED),
            .is_optional = sample->callers[i] & CALLER_OPTIONAL,
            .may_be_last = sample->callers[i] & CALLER_MAY_BE_LAST,
        };
    if (pc == recorder->entry)
        recorder->summary->is_in_loader = false;
    return write_sample(recorder, event, sample,
                        (struct truth_record){
                            .kind = TRUTH_SAMPLE,
                            .frames = frames,
                            .frame_count = 1 + sample->caller_count,
                            .reachable = 1 + MIN(sample->reachable, sample->caller_count),
                            .extent = sample->flags & SAMPLE_UNSETTLED ? TRUTH_UNSETTLED
                                      : sample->flags & SAMPLE_CUT     ? TRUTH_CUT
                                                                       : TRUTH_WHOLE,
                        },
                        error);
}

static enum event_outcome add_access(struct recorder *recorder, const struct event *event,
                                     struct pl_error *error)
{
    const struct access_event *access = event_body(event);

    return write_sample(recorder, event, NULL,
                        (struct truth_record){
                            .kind = TRUTH_ACCESS,
                            .frames = &(struct true_frame){.address = access->pc},
                            .address = access->address,
                            .size = access->size,
                            .store = access->store != 0,
                        },
                        error);
}

static void add_program(struct recorder *recorder, const struct event *event)
{
    if (!recorder->programs++)
        recorder->first_pid = event->pid;
    for (unsigned i = 0; i < MAX_GUESTS; i++)
        if (recorder->outputs[i] && i != event->guest)
            output_forget(recorder->outputs[i], event);
    output_name(recorder->output, event, event_body(event), true);
}

/* The first program and its libraries are loaded. A run that can never start sampling is refused
 * now, and not after it has taken its time. */
static enum event_outcome check_start(const struct recorder *recorder, struct pl_error *error)
{
    const char *missing = probes_missing(recorder->probes);

    if (recorder->programs > 1 || probes_found_any(recorder->probes))
        return GO_ON;
    if (probes_may_come_later(recorder->probes)) {
        say("%s has no function %s; waiting for a library or a program that has",
            recorder->options->argv[0], missing);
        return GO_ON;
    }
    pl_fail(error,
            "%s: there is no function %s in it or in the libraries that it loaded; `--start entry` "
            "needs no symbol",
            recorder->options->argv[0], missing);
    return STOP_FAILED;
}

char *other_recording(const char *output, const struct pl_arch *arch)
{
    return g_strconcat(output, ".", arch->name, NULL);
}

/* A perf.data holds one architecture. */
static bool choose_output(struct recorder *recorder, unsigned guest, struct pl_error *error)
{
    const struct record_options *options = recorder->options;

    recorder->arch = pl_architectures[guest];
    if (!recorder->outputs[guest]) {
        bool is_other = recorder->arch != recorder->summary->arch;
        g_autofree char *other = other_recording(options->output, recorder->arch);

        recorder->description.arch = recorder->arch;
        recorder->summary->has_other[guest] = is_other;
        recorder->outputs[guest] =
            output_open(is_other ? other : options->output, &recorder->description,
                        options->consumer, recorder->elf_files, error);
    }
    recorder->output = recorder->outputs[guest];
    return recorder->output;
}

static enum event_outcome on_event(void *data, const struct event *event, GArray *probes,
                                   struct pl_error *error)
{
    struct recorder *recorder = data;
    const struct map_event *map = event_body(event);

    recorder->last = *event;
    if (!choose_output(recorder, event->guest, error))
        return STOP_FAILED;
    switch (event->kind) {
    case EVENT_SAMPLE:
        return add_sample(recorder, event, error);
    case EVENT_ACCESS:
        return add_access(recorder, event, error);
    case EVENT_IMAGE:
        return add_image(recorder, event, probes, error) ? GO_ON : STOP_FAILED;
    case EVENT_CODE:
        return add_code(recorder, event, probes, error) ? GO_ON : STOP_FAILED;
    case EVENT_MAP:
        add_mapping(recorder, event, map, map->path, probes);
        break;
    case EVENT_NAME:
        output_name(recorder->output, event, event_body(event), false);
        break;
    case EVENT_FORK:
        output_fork(recorder->output, event, event_body(event));
        break;
    case EVENT_EXIT:
        output_exit(recorder->output, event);
        break;
    case EVENT_EXEC:
        add_program(recorder, event);
        break;
    case EVENT_ESCAPE:
        g_strlcpy(recorder->summary->unrecorded, event_body(event),
                  sizeof(recorder->summary->unrecorded));
        break;
    case EVENT_ENTRY:
        probes_at_entry(recorder->probes, probes);
        return check_start(recorder, error);
    case EVENT_NO_MAIN:
        probes_lack_main(recorder->probes);
        return check_start(recorder, error);
    case EVENT_FACT:
        output_truth(recorder->output, event,
                     (struct truth_record){.kind = TRUTH_FACT, .fact = event_body(event)});
        break;
    case EVENT_NOTE:
        output_truth(recorder->output, event,
                     (struct truth_record){.kind = TRUTH_NOTE, .text = event_body(event)});
        break;
    default:
        break;
    }
    return GO_ON;
}

/* Accesses and the facts about objects are the companion's, and samples are not. */
static enum event_outcome share_event(void *data, const struct event *event, GArray *probes,
                                      struct pl_error *error)
{
    struct recorder *recorder = data;
    const struct fact *fact = event_body(event);

    if (event->kind == EVENT_ACCESS || (event->kind == EVENT_FACT && fact->kind != FACT_ENTERED))
        return on_event(recorder->companion, event, probes, error);

    enum event_outcome outcome = on_event(recorder, event, probes, error);
    bool is_shared = event->kind != EVENT_SAMPLE && event->kind != EVENT_FACT &&
                     event->kind != EVENT_ENTRY && event->kind != EVENT_NO_MAIN;
    return outcome == GO_ON && is_shared ? on_event(recorder->companion, event, probes, error)
                                         : outcome;
}

char *describe_ending(struct ending ending)
{
    static const char *const words[] = {
        [ENDED_BY_EXIT] = "exit",       [ENDED_BY_SIGNAL] = "signal",
        [ENDED_BY_TIMEOUT] = "timeout", [ENDED_BY_USER] = "interrupted",
        [ENDED_BY_HANDLER] = "limit",
    };

    return ending.kind > ENDED_BY_TIMEOUT
               ? g_strdup(words[ending.kind])
               : g_strdup_printf("%s %d", words[ending.kind], ending.code);
}

static bool finish(struct recorder *recorder, struct pl_error *error)
{
    g_autofree char *ending = describe_ending(recorder->summary->ending);
    struct event last = {
        .pid = recorder->first_pid, .tid = recorder->first_pid, .time = recorder->last.time};

    for (unsigned i = 0; i < MAX_GUESTS; i++)
        if (recorder->outputs[i] && !output_finish(recorder->outputs[i], &last, ending, error))
            return false;
    return true;
}

static bool records_accesses(const struct record_options *options)
{
    return options->mode == RECORD_MEMORY || options->mode == RECORD_OBJECTS;
}

static char *event_name(const struct record_options *options)
{
    if (options->mode == RECORD_PROBE) {
        g_autofree char *symbols = g_strjoinv(",", (GStrv)options->probes);
        return g_strconcat("probe:", symbols, NULL);
    }
    return g_strdup(records_accesses(options) ? ACCESS_EVENT : "instructions");
}

static bool run(struct recorder *recorder, const struct program *program, struct pl_error *error)
{
    const struct record_options *options = recorder->options;
    const struct pl_arch *arch = recorder->summary->arch;
    g_autofree char *name = event_name(options);
    struct emulation emulation = {
        .arch = arch,
        .program = *program,
        .sysroot = options->sysroot,
        .mode = options->mode,
        .waits_for_probe = options->probes && options->mode != RECORD_PROBE,
        .gathers_objects = options->mode == RECORD_OBJECTS || recorder->companion,
        .agent = options->agent,
        .period = options->mode != RECORD_EVERY ? 1
                  : options->agent              ? MAX(options->period, SHORTEST_AGENT_PERIOD)
                                                : options->period,
        .context = options->context,
        .seed = options->seed,
        .stack_size =
            records_accesses(options) ? 0 : MIN(options->stack_size, LARGEST_STACK_SIZE) & ~7U,
        .timeout = options->timeout,
        .handle = recorder->companion ? share_event : on_event,
        .data = recorder,
    };

    if (options->agent && strpbrk(options->agent, ", :"))
        return pl_fail(error,
                       "%s: a library cannot be preloaded from a path with a comma, a colon or a "
                       "space; set PLUMBLINE_WORK",
                       options->agent);
    unsigned first = 0;
    while (pl_architectures[first] != arch)
        first++;
    recorder->description =
        (struct perf_description){arch, name, emulation.period, emulation.stack_size};
    if (!choose_output(recorder, first, error) ||
        (recorder->companion && !choose_output(recorder->companion, first, error)) ||
        !emulate(&emulation, &recorder->summary->ending, error))
        return false;
    recorder->summary->has_ended = true;

    /* A run that was cut short may not have got as far as the library that has the symbol. */
    const char *missing = probes_missing(recorder->probes);
    if (missing && recorder->summary->ending.kind == ENDED_BY_EXIT && !recorder->summary->samples)
        return pl_fail(error,
                       "%s: there is no function %s in it or in the libraries that it loaded",
                       options->argv[0], missing);
    if (missing)
        say("warning: no function %s was loaded", missing);
    if (recorder->companion)
        recorder->companion->summary->ending = recorder->summary->ending;
    return (!recorder->companion || finish(recorder->companion, error)) && finish(recorder, error);
}

static struct recorder recorder_for(const struct record_options *options,
                                    struct record_summary *summary, const char *program)
{
    return (struct recorder){
        .options = options,
        .summary = summary,
        .program = program,
        .probes = probes_new(options->probes),
        .elf_files = elf_cache_new(),
        .frames = g_array_new(FALSE, FALSE, sizeof(struct true_frame)),
    };
}

static void recorder_clear(struct recorder *recorder)
{
    for (unsigned i = 0; i < MAX_GUESTS; i++)
        output_close(recorder->outputs[i]);
    probes_free(recorder->probes);
    g_hash_table_unref(recorder->elf_files);
    g_array_unref(recorder->frames);
}

static bool is_script(const char *path)
{
    FILE *stream = fopen(path, "re");
    bool found = stream && fgetc(stream) == '#' && fgetc(stream) == '!';

    if (stream)
        fclose(stream);
    return found;
}

bool record(const struct record_options *options, struct record_summary *summary,
            struct pl_error *error)
{
    const char *name = options->argv[0];
    g_autofree char *found = strchr(name, '/') ? NULL : g_find_program_in_path(name);
    g_auto(Program) program = {0};
    bool is_executable = program_resolve(&program, found ? found : name, options->argv);
    struct elf_file *file = elf_file_open(program.path, error);

    if (!is_executable && g_file_test(program.path, G_FILE_TEST_IS_REGULAR) &&
        !g_file_test(program.path, G_FILE_TEST_IS_EXECUTABLE) && (file || is_script(program.path)))
        pl_fail(error, "%s: not executable", program.path);
    if (!file || !is_executable) {
        struct pl_error cause = *error;
        elf_file_close(file);
        return strcmp(program.path, found ? found : name) != 0 &&
               pl_fail(error, "%s: cannot run its interpreter: %s", name, cause.message);
    }
    *summary = (struct record_summary){.arch = file->arch};
    elf_file_close(file);
    if (options->sysroot && !g_file_test(options->sysroot, G_FILE_TEST_IS_DIR))
        return pl_fail(error, "%s: the sysroot is not a folder", options->sysroot);

    struct record_options objects = {
        .output = options->objects_output, .argv = options->argv, .mode = RECORD_OBJECTS};
    struct record_summary objects_summary = *summary;
    struct recorder recorder = recorder_for(options, summary, program.path);
    struct recorder companion = recorder_for(&objects, &objects_summary, program.path);

    companion.description = (struct perf_description){summary->arch, ACCESS_EVENT, 1, 0};
    recorder.companion = objects.output ? &companion : NULL;
    bool recorded = run(&recorder, &program, error);
    recorder_clear(&recorder);
    recorder_clear(&companion);
    return recorded;
}

void say_how_it_ended(const struct record_options *options, const struct record_summary *summary)
{
    const char *program = options->argv[0];
    int code = summary->ending.code;

    if (summary->unrecorded[0])
        say("warning: %s was not recorded: no emulator here can run it as the kernel would",
            summary->unrecorded);
    if (summary->ending.kind == ENDED_BY_EXIT && code)
        say("%s exited with status %d", program, code);
    else if (summary->ending.kind == ENDED_BY_SIGNAL)
        say("%s was killed by signal %d (%s); the samples so far are kept", program, code,
            g_strsignal(code));
    else if (summary->ending.kind == ENDED_BY_TIMEOUT)
        say("%s timed out after %d s (see --timeout); the samples so far are kept", program, code);
    else if (summary->ending.kind == ENDED_BY_USER)
        say("interrupted; the samples so far are kept");
    else if (summary->ending.kind == ENDED_BY_HANDLER)
        say("%s was stopped at the limit of %s; the samples so far are kept", program,
            summary->samples == options->max_samples ? "--max-samples" : "--max-size");
}

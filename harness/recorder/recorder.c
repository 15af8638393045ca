#include "harness/recorder/recorder.h"

#include "harness/recorder/code_image.h"
#include "harness/recorder/probes.h"
#include "harness/support/same_file.h"
#include "harness/support/text.h"

#include <sys/mman.h>

enum {
    PAGE = 4096
};

struct recorder {
    const struct record_options *options;
    struct record_summary *summary;
    const char *program;
    uint64_t entry; /* where the program starts, once it is loaded */
    struct output *output;
    struct probes *probes;
    GHashTable *elf_files;
    GArray *frames;
    struct event last;
    int32_t first_pid;
};

static void add_mapping(struct recorder *recorder, const struct event *event,
                        const struct map_event *map, const char *path, GArray *probes)
{
    struct elf_file *file =
        map->protection & PROT_EXEC && path[0] ? elf_cache_get(recorder->elf_files, path) : NULL;

    output_map(recorder->output, event, map, path);
    if (file)
        probes_locate(recorder->probes, file, map, probes);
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
    g_autofree char *path =
        save_code_image(recorder->summary->arch, code, folder, &map.offset, error);

    if (path)
        add_mapping(recorder, event, &map, path, probes);
    return path != NULL;
}

static enum event_outcome write_sample(struct recorder *recorder, const struct event *event,
                                       const struct sample_event *state, struct truth_record record,
                                       struct pl_error *error)
{
    const struct record_options *options = recorder->options;

    if (!output_sample(recorder->output, event, state, record, error))
        return STOP_FAILED;
    bool is_last = ++recorder->summary->samples == options->max_samples ||
                   (options->max_size && output_size(recorder->output) >= options->max_size);
    return is_last ? STOP_PROGRAM : GO_ON;
}

static enum event_outcome add_sample(struct recorder *recorder, const struct event *event,
                                     struct pl_error *error)
{
    const struct sample_event *sample = event_body(event);
    uint64_t pc = sample->registers[recorder->summary->arch->pc];

    g_array_set_size(recorder->frames, 1 + sample->caller_count);
    struct true_frame *frames = (struct true_frame *)recorder->frames->data;
    frames[0] = (struct true_frame){pc, false};
    for (unsigned i = 0; i < sample->caller_count; i++)
        frames[1 + i] = (struct true_frame){sample->callers[i] & ~CALLER_INTERRUPTED,
                                            !(sample->callers[i] & CALLER_INTERRUPTED)};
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
                            .frames = &(struct true_frame){access->pc, false},
                            .address = access->address,
                            .size = access->size,
                            .store = access->store != 0,
                        },
                        error);
}

static void add_name(struct recorder *recorder, const struct event *event)
{
    g_autofree char *program = g_path_get_basename(recorder->options->argv[0]);
    bool first = !recorder->first_pid;

    if (first)
        recorder->first_pid = event->pid;
    output_name(recorder->output, event, first ? program : event_body(event), first);
}

static enum event_outcome on_event(void *data, const struct event *event, GArray *probes,
                                   struct pl_error *error)
{
    struct recorder *recorder = data;
    const struct map_event *map = event_body(event);

    recorder->last = *event;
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
        add_name(recorder, event);
        break;
    case EVENT_FORK:
        output_fork(recorder->output, event, event_body(event));
        break;
    case EVENT_EXIT:
        output_exit(recorder->output, event);
        break;
    case EVENT_EXEC:
        recorder->summary->called_exec = true;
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

    return output_finish(recorder->output, &last, ending, error);
}

static char *event_name(const struct record_options *options)
{
    if (options->mode == RECORD_PROBE) {
        g_autofree char *symbols = g_strjoinv(",", (GStrv)options->probes);
        return g_strconcat("probe:", symbols, NULL);
    }
    return g_strdup(options->mode == RECORD_MEMORY ? "memory-accesses" : "instructions");
}

static bool run(struct recorder *recorder, const char *program, struct pl_error *error)
{
    const struct record_options *options = recorder->options;
    const struct pl_arch *arch = recorder->summary->arch;
    g_autofree char *name = event_name(options);
    struct emulation emulation = {
        .arch = arch,
        .program = program,
        .argv = options->argv,
        .sysroot = options->sysroot,
        .mode = options->mode,
        .waits_for_probe = options->probes && options->mode != RECORD_PROBE,
        .period = options->mode == RECORD_EVERY ? options->period : 1,
        .context = options->context,
        .seed = options->seed,
        .stack_size =
            options->mode == RECORD_MEMORY ? 0 : MIN(options->stack_size, LARGEST_STACK_SIZE) & ~7U,
        .timeout = options->timeout,
        .handle = on_event,
        .data = recorder,
    };

    recorder->output =
        output_open(options->output,
                    &(struct perf_description){arch, name, emulation.period, emulation.stack_size},
                    options->consumer, recorder->elf_files, error);
    if (!recorder->output || !emulate(&emulation, &recorder->summary->ending, error))
        return false;
    recorder->summary->has_ended = true;

    /* A run that was cut short may not have got as far as the library that has the symbol. */
    const char *missing = probes_missing(recorder->probes);
    if (missing && recorder->summary->ending.kind == ENDED_BY_EXIT && !recorder->summary->samples)
        return pl_fail(error,
                       "%s: there is no function %s in it or in the libraries that it loaded",
                       program, missing);
    if (missing)
        say("warning: no function %s was loaded", missing);
    return finish(recorder, error);
}

static bool is_script(const char *path)
{
    FILE *stream = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "re") : NULL;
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
    const char *program = found ? found : name;
    struct elf_file *file = elf_file_open(program, error);

    if (!file && is_script(program))
        return pl_fail(error, "%s: a script; record its interpreter, with it as an argument",
                       program);
    if (!file)
        return false;
    *summary = (struct record_summary){.arch = file->arch};
    elf_file_close(file);
    if (options->sysroot && !g_file_test(options->sysroot, G_FILE_TEST_IS_DIR))
        return pl_fail(error, "%s: the sysroot is not a folder", options->sysroot);
    if (!g_file_test(program, G_FILE_TEST_IS_EXECUTABLE))
        return pl_fail(error, "%s: not executable", program);

    struct recorder recorder = {
        .options = options,
        .summary = summary,
        .program = program,
        .probes = probes_new(options->probes),
        .elf_files = elf_cache_new(),
        .frames = g_array_new(FALSE, FALSE, sizeof(struct true_frame)),
    };
    bool recorded = run(&recorder, program, error);
    output_close(recorder.output);
    probes_free(recorder.probes);
    g_hash_table_unref(recorder.elf_files);
    g_array_unref(recorder.frames);
    return recorded;
}

void say_how_it_ended(const struct record_options *options, const struct record_summary *summary)
{
    const char *program = options->argv[0];
    int code = summary->ending.code;

    if (summary->called_exec)
        say("warning: %s called execve; another program that it starts is not recorded", program);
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

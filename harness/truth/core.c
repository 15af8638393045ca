/*
 * A sample has the registers, the stack and the mappings. The rest of what debuggers look for
 * follows from the mapped files: the first page of each, the auxiliary vector, and the dynamic
 * linker's list of libraries, which they reach through DT_DEBUG in the program's dynamic section.
 */
#include "harness/truth/core.h"

#include "arch/process.h"
#include "harness/support/output_file.h"
#include "harness/support/process.h"

#include <signal.h>

enum {
    PAGE = 4096,
    LOWEST_ADDRESS = 0x10000,
};

struct load {
    uint64_t start, end;
    uint32_t flags;
    GByteArray *bytes; /* its first ones; a debugger takes the rest from the file */
};

/* A mapped ELF file. */
struct object {
    const char *path;
    uint64_t bias;
    Elf *elf;
    GElf_Ehdr header;
    GElf_Phdr dynamic;
    bool has_interpreter;
};

struct core_writer {
    const struct pl_arch *arch;
    GHashTable *files;
    /* What the samples with one set of mappings share. */
    unsigned maps_serial;
    GArray *loads;
    GByteArray *notes;
    uint32_t flags;
};

/* Bytes in the guest's order. */
struct out {
    const struct pl_arch *arch;
    GByteArray *bytes;
};

static uint64_t page_start(uint64_t address)
{
    return address & ~(uint64_t)(PAGE - 1);
}

static uint64_t page_end(uint64_t address)
{
    return page_start(address + PAGE - 1);
}

static void pad_to(GByteArray *bytes, size_t size)
{
    size_t before = bytes->len;

    g_byte_array_set_size(bytes, size);
    if (size > before)
        memset(bytes->data + before, 0, size - before);
}

static void put(struct out out, unsigned size, uint64_t value)
{
    pad_to(out.bytes, out.bytes->len + size);
    write_number(out.arch, out.bytes->data + out.bytes->len - size, size, value);
}

static void put_words(struct out out, const uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put(out, out.arch->word_size, words[i]);
}

#define PUT_WORDS(out, ...)                                                                        \
    put_words(out, (const uint64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((const uint64_t[]){__VA_ARGS__})))

static void put_text(GByteArray *bytes, const char *text)
{
    g_byte_array_append(bytes, (const uint8_t *)text, strlen(text) + 1);
}

/* Takes over the body. */
static void put_note(struct out out, const char *owner, uint32_t type, GByteArray *body)
{
    put(out, 4, strlen(owner) + 1);
    put(out, 4, body->len);
    put(out, 4, type);
    put_text(out.bytes, owner);
    pad_to(out.bytes, (out.bytes->len + 3) & ~3U);
    g_byte_array_append(out.bytes, body->data, body->len);
    pad_to(out.bytes, (out.bytes->len + 3) & ~3U);
    g_byte_array_unref(body);
}

static void object_clear(void *object)
{
    elf_end(((struct object *)object)->elf);
}

static bool is_listed(const GArray *objects, const struct object *object)
{
    for (unsigned i = 0; i < objects->len; i++)
        if (g_array_index(objects, struct object, i).bias == object->bias &&
            strcmp(g_array_index(objects, struct object, i).path, object->path) == 0)
            return true;
    return false;
}

static GArray *list_objects(struct core_writer *writer, const GArray *maps)
{
    GArray *objects = g_array_new(FALSE, FALSE, sizeof(struct object));
    struct pl_error ignored;
    GElf_Phdr segment;

    g_array_set_clear_func(objects, object_clear);
    for (unsigned i = 0; i < maps->len; i++) {
        const struct raw_map *map = &g_array_index(maps, struct raw_map, i);
        const struct elf_file *file = elf_cache_get(writer->files, map->path);
        struct object object = {.path = map->path};
        if (!file || !elf_file_bias(file, map->start, map->size, map->offset, &object.bias) ||
            is_listed(objects, &object))
            continue;
        object.elf = open_elf(map->path, &ignored);
        if (!object.elf)
            continue;
        gelf_getehdr(object.elf, &object.header);
        for (int index = 0; gelf_getphdr(object.elf, index, &segment); index++) {
            object.has_interpreter |= segment.p_type == PT_INTERP;
            if (segment.p_type == PT_DYNAMIC)
                object.dynamic = segment;
        }
        g_array_append_val(objects, object);
    }
    return objects;
}

static GByteArray *file_bytes(const struct object *object, uint64_t offset, uint64_t size)
{
    size_t whole = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(object->elf, &whole);
    GByteArray *bytes = g_byte_array_new();

    if (offset < whole)
        g_byte_array_append(bytes, file + offset, MIN(size, whole - offset));
    pad_to(bytes, page_end(bytes->len));
    return bytes;
}

static void add_load(struct core_writer *writer, struct load load)
{
    if (load.start < load.end)
        g_array_append_val(writer->loads, load);
    else
        g_byte_array_unref(load.bytes);
}

/* Adds an object's segments, and its entries for the two parts of NT_FILE. The program's dynamic
 * section gets pages of its own, whose bytes are returned. */
static GByteArray *add_object(struct core_writer *writer, const struct object *object,
                              bool is_program, struct out ranges, GByteArray *paths)
{
    const GArray *segments = elf_cache_get(writer->files, object->path)->segments;
    uint64_t dynamic = object->bias + object->dynamic.p_vaddr;
    GByteArray *dynamic_pages = NULL;

    for (unsigned i = 0; i < segments->len; i++) {
        const GElf_Phdr *segment = &g_array_index(segments, GElf_Phdr, i);
        uint64_t start = page_start(object->bias + segment->p_vaddr);
        uint64_t end = page_end(object->bias + segment->p_vaddr + segment->p_filesz);
        uint64_t offset = page_start(segment->p_offset), cut = end;
        if (!segment->p_filesz)
            continue;
        /* The emulator's own code was never mapped from its file. Like a vdso, it is dumped. */
        if (object->bias % PAGE) {
            add_load(writer, (struct load){start, end, segment->p_flags,
                                           file_bytes(object, segment->p_offset, end - start)});
            continue;
        }
        if (is_program && object->dynamic.p_filesz && dynamic >= start && dynamic < end) {
            cut = page_start(dynamic);
            uint64_t resumed = MIN(end, page_end(dynamic + object->dynamic.p_filesz));
            dynamic_pages = file_bytes(object, offset + cut - start, resumed - cut);
            add_load(writer, (struct load){cut, resumed, segment->p_flags, dynamic_pages});
            add_load(writer, (struct load){resumed, end, segment->p_flags, g_byte_array_new()});
        }
        add_load(writer, (struct load){start, cut, segment->p_flags,
                                       file_bytes(object, 0, offset ? 0 : PAGE)});
        PUT_WORDS(ranges, start, end, offset / PAGE);
        put_text(paths, object->path);
    }
    return dynamic_pages;
}

static int by_start(const void *left, const void *right)
{
    const struct load *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static int by_bias(const void *left, const void *right)
{
    const struct object *a = left, *b = right;
    return (a->bias > b->bias) - (a->bias < b->bias);
}

static uint64_t find_gap(GArray *loads, uint64_t size)
{
    uint64_t start = LOWEST_ADDRESS;

    g_array_sort(loads, by_start);
    for (unsigned i = 0; i < loads->len; i++) {
        const struct load *load = &g_array_index(loads, struct load, i);
        if (start + size <= load->start)
            break;
        start = MAX(start, load->end);
    }
    return start;
}

static uint64_t interpreter_base(const GArray *objects)
{
    return objects->len > 1 && g_array_index(objects, struct object, 0).has_interpreter
               ? g_array_index(objects, struct object, 1).bias
               : 0;
}

/* Adds a struct r_debug, with a struct link_map for each object, and returns its address. */
static uint64_t add_library_list(struct core_writer *writer, const GArray *objects)
{
    g_autoptr(GByteArray) names = g_byte_array_new();
    struct out out = {writer->arch, g_byte_array_new()};
    uint64_t entry = 5UL * writer->arch->word_size; /* the size of both structs */
    uint64_t size = entry * (objects->len + 1);

    for (unsigned i = 0; i < objects->len; i++)
        size += strlen(g_array_index(objects, struct object, i).path) + 1;
    uint64_t start = find_gap(writer->loads, page_end(size));
    put(out, 4, 1); /* r_version */
    pad_to(out.bytes, writer->arch->word_size);
    PUT_WORDS(out, start + entry, 0, 0, interpreter_base(objects));
    for (unsigned i = 0; i < objects->len; i++) {
        const struct object *object = &g_array_index(objects, struct object, i);
        uint64_t self = start + entry * (i + 1);
        PUT_WORDS(out, object->bias, start + entry * (objects->len + 1) + names->len,
                  object->dynamic.p_vaddr ? object->bias + object->dynamic.p_vaddr : 0,
                  i + 1 < objects->len ? self + entry : 0, i ? self - entry : 0);
        put_text(names, i ? object->path : "");
    }
    g_byte_array_append(out.bytes, names->data, names->len);
    pad_to(out.bytes, page_end(size));
    add_load(writer, (struct load){start, start + out.bytes->len, PF_R | PF_W, out.bytes});
    return start;
}

static void set_debug_entry(const struct pl_arch *arch, const struct object *program,
                            GByteArray *pages, uint64_t list)
{
    size_t word = arch->word_size, first = program->dynamic.p_vaddr % PAGE;

    for (size_t at = first; at + 2 * word <= MIN(pages->len, first + program->dynamic.p_filesz);
         at += 2 * word)
        if (read_number(arch, pages->data + at, word) == DT_DEBUG)
            write_number(arch, pages->data + at + word, word, list);
}

static GByteArray *auxiliary_vector(struct core_writer *writer, const GArray *objects)
{
    const struct object *program = &g_array_index(objects, struct object, 0);
    struct out out = {writer->arch, g_byte_array_new()};
    const GElf_Phdr *first =
        (GElf_Phdr *)elf_cache_get(writer->files, program->path)->segments->data;
    uint64_t headers = first->p_vaddr - first->p_offset + program->header.e_phoff;

    PUT_WORDS(out, AT_HWCAP, pl_process_of(writer->arch)->capabilities, AT_PAGESZ, PAGE);
    PUT_WORDS(out, AT_PHDR, program->bias + headers, AT_PHENT, program->header.e_phentsize);
    PUT_WORDS(out, AT_PHNUM, program->header.e_phnum, AT_BASE, interpreter_base(objects));
    PUT_WORDS(out, AT_ENTRY, program->bias + program->header.e_entry, AT_NULL, 0);
    return out.bytes;
}

/* Sets the loads and the notes that depend only on the mappings. */
static bool describe_process(struct core_writer *writer, const struct raw_sample *sample,
                             struct pl_error *error)
{
    g_autoptr(GArray) objects = list_objects(writer, sample->maps);
    g_autoptr(GByteArray) ranges = g_byte_array_new();
    g_autoptr(GByteArray) paths = g_byte_array_new();
    const struct pl_arch *arch = writer->arch;
    const struct object *program = (const struct object *)objects->data;
    GByteArray *dynamic_pages = NULL;

    if (!objects->len || program->path != sample_program(sample))
        return pl_fail(error, "%s: cannot read the program to write a core",
                       sample_program(sample));
    g_array_set_size(writer->loads, 0);
    g_byte_array_set_size(writer->notes, 0);
    writer->maps_serial = sample->maps_serial;
    writer->flags = program->header.e_flags;
    g_autoptr(GArray) in_order = g_array_copy(objects);
    g_array_sort(in_order, by_bias);
    for (unsigned i = 0; i < in_order->len; i++) {
        const struct object *object = &g_array_index(in_order, struct object, i);
        dynamic_pages = add_object(writer, object, object->elf == program->elf,
                                   (struct out){arch, ranges}, paths)
                            ?: dynamic_pages;
    }
    if (dynamic_pages)
        set_debug_entry(arch, program, dynamic_pages, add_library_list(writer, objects));
    g_array_sort(writer->loads, by_start);

    struct out files = {arch, g_byte_array_new()}, notes = {arch, writer->notes};
    PUT_WORDS(files, ranges->len / (3 * arch->word_size), PAGE);
    g_byte_array_append(files.bytes, ranges->data, ranges->len);
    g_byte_array_append(files.bytes, paths->data, paths->len);
    put_note(notes, "CORE", NT_AUXV, auxiliary_vector(writer, objects));
    put_note(notes, "CORE", NT_FILE, files.bytes);
    return true;
}

static void put_registers(struct out out, const struct pl_core_note *note,
                          const struct raw_sample *sample)
{
    size_t start = out.bytes->len, word = out.arch->word_size;

    pad_to(out.bytes, start + note->size * word);
    for (const struct pl_core_words *words = note->words; words->count; words++)
        for (unsigned i = 0; i < words->count; i++)
            write_number(out.arch, out.bytes->data + start + (words->index + i) * word, word,
                         words->first ? sample->registers[words->first + i] : words->constant);
}

/* struct elf_prstatus. lldb waits for ever on a core whose signal it would not stop at, as with
 * SIGPROF. */
static GByteArray *thread_status(const struct pl_arch *arch, const struct raw_sample *sample)
{
    struct out out = {arch, g_byte_array_new()};

    put(out, 4, SIGQUIT);
    pad_to(out.bytes, 12);
    put(out, 2, SIGQUIT);
    pad_to(out.bytes, 16 + 2UL * arch->word_size); /* the pending and the blocked signals */
    put(out, 4, sample->tid);
    pad_to(out.bytes, 32 + 10UL * arch->word_size); /* three more ids, and four times */
    put_registers(out, &pl_process_of(arch)->notes[0], sample);
    PUT_WORDS(out, 0);
    return out.bytes;
}

/* struct elf_prpsinfo, whose user and group ids take half a word each. */
static GByteArray *process_status(const struct pl_arch *arch, const struct raw_sample *sample)
{
    enum {
        NAME_SIZE = 16,
        COMMAND_SIZE = 80
    };
    g_autofree char *name = g_path_get_basename(sample_program(sample));
    struct out out = {arch, g_byte_array_new()};
    size_t names = 3UL * arch->word_size + 16;

    put(out, 1, 0);
    put(out, 1, 'R');
    pad_to(out.bytes, 3UL * arch->word_size);
    put(out, 4, sample->pid);
    pad_to(out.bytes, names + NAME_SIZE + COMMAND_SIZE);
    g_strlcpy((char *)out.bytes->data + names, name, NAME_SIZE);
    g_strlcpy((char *)out.bytes->data + names + NAME_SIZE, name, COMMAND_SIZE);
    return out.bytes;
}

static GByteArray *all_notes(const struct core_writer *writer, const struct raw_sample *sample)
{
    struct out out = {writer->arch, g_byte_array_new()};

    put_note(out, "CORE", NT_PRSTATUS, thread_status(writer->arch, sample));
    put_note(out, "CORE", NT_PRPSINFO, process_status(writer->arch, sample));
    g_byte_array_append(out.bytes, writer->notes->data, writer->notes->len);
    for (const struct pl_core_note *note = pl_process_of(writer->arch)->notes + 1; note->owner;
         note++) {
        struct out body = {writer->arch, g_byte_array_new()};
        put_registers(body, note, sample);
        put_note(out, note->owner, note->type, body.bytes);
    }
    return out.bytes;
}

/* It ends where the copy does, so that no reader takes padding for the stack's contents. */
static struct load stack_load(const struct pl_arch *arch, const struct raw_sample *sample)
{
    uint64_t sp = sample->registers[arch->sp];
    unsigned below = sample->below && sp >= BELOW_STACK_SIZE ? BELOW_STACK_SIZE : 0;
    struct load load = {page_start(sp - below), sp + sample->stack_size, PF_R | PF_W,
                        g_byte_array_new()};

    pad_to(load.bytes, sp - below - load.start);
    g_byte_array_append(load.bytes, sample->below, below);
    g_byte_array_append(load.bytes, sample->stack, sample->stack_size);
    return load;
}

static void put_file_header(struct out out, uint32_t flags, unsigned segments)
{
    bool wide = out.arch->word_size == 8;
    unsigned size = wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);

    g_byte_array_append(out.bytes, (const uint8_t *)ELFMAG, SELFMAG);
    put(out, 1, wide ? ELFCLASS64 : ELFCLASS32);
    put(out, 1, out.arch->big_endian ? ELFDATA2MSB : ELFDATA2LSB);
    put(out, 1, EV_CURRENT);
    pad_to(out.bytes, EI_NIDENT);
    put(out, 2, ET_CORE);
    put(out, 2, out.arch->elf_machine);
    put(out, 4, EV_CURRENT);
    PUT_WORDS(out, 0, size, 0);
    put(out, 4, flags);
    put(out, 2, size);
    put(out, 2, wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
    put(out, 2, segments);
    pad_to(out.bytes, size);
}

static void put_segment(struct out out, uint32_t type, const struct load *load, uint64_t offset)
{
    put(out, 4, type);
    if (out.arch->word_size == 8)
        put(out, 4, load->flags);
    PUT_WORDS(out, offset, load->start, 0, load->bytes->len, load->end - load->start);
    if (out.arch->word_size == 4)
        put(out, 4, load->flags);
    PUT_WORDS(out, type == PT_LOAD ? PAGE : 4);
}

static GByteArray *assemble(const struct core_writer *writer, const struct raw_sample *sample)
{
    g_autoptr(GByteArray) notes = all_notes(writer, sample);
    g_autoptr(GByteArray) contents = g_byte_array_new();
    const struct load *loads = (const struct load *)writer->loads->data;
    struct load stack = stack_load(writer->arch, sample);
    struct out out = {writer->arch, g_byte_array_new()};
    unsigned count = writer->loads->len;

    put_file_header(out, writer->flags, count + 2);
    uint64_t notes_offset =
        out.bytes->len +
        (count + 2) * (out.arch->word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr));
    uint64_t first = page_end(notes_offset + notes->len), stack_offset = first;
    for (unsigned i = 0; i < count; i++)
        stack_offset += loads[i].bytes->len;

    /* Segments are in order of address, but the stack's bytes come last. */
    put_segment(out, PT_NOTE, &(struct load){.bytes = notes}, notes_offset);
    for (unsigned i = 0; i <= count; i++) {
        if ((i == 0 || loads[i - 1].start <= stack.start) &&
            (i == count || stack.start < loads[i].start))
            put_segment(out, PT_LOAD, &stack, stack_offset);
        if (i < count) {
            put_segment(out, PT_LOAD, &loads[i], first + contents->len);
            g_byte_array_append(contents, loads[i].bytes->data, loads[i].bytes->len);
        }
    }
    g_byte_array_append(out.bytes, notes->data, notes->len);
    pad_to(out.bytes, first);
    g_byte_array_append(out.bytes, contents->data, contents->len);
    g_byte_array_append(out.bytes, stack.bytes->data, stack.bytes->len);
    g_byte_array_unref(stack.bytes);
    return out.bytes;
}

bool core_write(struct core_writer *writer, const struct raw_sample *sample, const char *path,
                uint64_t *size, struct pl_error *error)
{
    if (writer->maps_serial != sample->maps_serial && !describe_process(writer, sample, error))
        return false;
    if (writer->loads->len + 2 >= PN_XNUM)
        return pl_fail(error, "%s: a core can hold at most %d mappings", path, PN_XNUM - 3);

    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    g_autoptr(GByteArray) bytes = assemble(writer, sample);
    if (size)
        *size += bytes->len;
    if (!output_file_open_private(&file, path, error))
        return false;
    fwrite(bytes->data, 1, bytes->len, file.stream);
    return output_file_commit(&file, error);
}

static void load_clear(void *load)
{
    g_byte_array_unref(((struct load *)load)->bytes);
}

struct core_writer *core_writer_new(const struct pl_arch *arch)
{
    struct core_writer *writer = g_new(struct core_writer, 1);

    *writer = (struct core_writer){.arch = arch,
                                   .files = elf_cache_new(),
                                   .loads = g_array_new(FALSE, FALSE, sizeof(struct load)),
                                   .notes = g_byte_array_new()};
    g_array_set_clear_func(writer->loads, load_clear);
    return writer;
}

void core_writer_free(struct core_writer *writer)
{
    g_hash_table_unref(writer->files);
    g_array_unref(writer->loads);
    g_byte_array_unref(writer->notes);
    g_free(writer);
}

const char *sample_program(const struct raw_sample *sample)
{
    return sample->maps->len ? g_array_index(sample->maps, struct raw_map, 0).path : "";
}

char *save_core(const char *recording, const struct pl_arch *arch, uint64_t time, const char *path,
                struct pl_error *error)
{
    g_autoptr(SampleReader) reader = sample_reader_open(recording, arch, error);
    g_autoptr(CoreWriter) writer = core_writer_new(arch);
    const struct raw_sample *sample;

    do {
        if (!reader || !sample_reader_next(reader, &sample, error))
            return NULL;
    } while (sample && sample->time != time);
    if (!sample) {
        pl_fail(error, "%s: there is no sample of that time", recording);
        return NULL;
    }
    const char *command[] = {"gdb-multiarch", sample_program(sample), path, NULL};
    return core_write(writer, sample, path, NULL, error) ? quote_command(command) : NULL;
}

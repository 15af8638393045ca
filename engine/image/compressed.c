#include "engine/image/compressed.h"

#include "engine/base/cursor.h"
#include "engine/base/log.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <zstd.h>

enum {
    FORMAT_ZLIB = 1, /* ELFCOMPRESS_ZLIB */
    FORMAT_ZSTD = 2,
    /* Together, a file's sections may unpack to ALLOWANCE plus MAX_GROWTH times its size. */
    ALLOWANCE = 64 << 20,
    MAX_GROWTH = 32,
    USUAL_GROWTH = 4,
    WORTH_A_THREAD = 1 << 20,
    HUGE_PAGE = 2 << 20,
};

struct packed_section {
    Elf_Scn *section;
    const char *name;
    bool is_deferred;
    unsigned format;
    struct cursor packed;
    uint64_t size;
    void *bytes;
    const char *problem;
};

struct packed_sections {
    char *path;
    GArray *jobs; /* in order of size */
};

/* The header is an Elf32_Chdr or an Elf64_Chdr, or in a .zdebug section "ZLIB" and a size. */
static bool read_header(Elf *elf, const GElf_Shdr *header, struct packed_section *job)
{
    bool is_standard = header->sh_flags & SHF_COMPRESSED;
    unsigned word = gelf_getclass(elf) == ELFCLASS64 ? 8 : 4;

    if (!is_standard && !g_str_has_prefix(job->name, ".zdebug_"))
        return false;
    Elf_Data *data = elf_rawdata(job->section, NULL);
    if (!data)
        return false;
    job->packed = cursor_over(data->d_buf, data->d_size,
                              !is_standard || elf_getident(elf, NULL)[EI_DATA] == ELFDATA2MSB);
    if (is_standard) {
        job->format = cursor_u32(&job->packed);
        cursor_take(&job->packed, word - 4);
        job->size = cursor_number(&job->packed, word);
        cursor_take(&job->packed, word);
        return true;
    }
    const uint8_t *magic = cursor_take(&job->packed, 4);
    job->format = FORMAT_ZLIB;
    job->size = cursor_u64(&job->packed);
    return magic && memcmp(magic, "ZLIB", 4) == 0;
}

/* Faulting in small pages takes as long as filling them. */
static void *allocate(size_t size)
{
    char *bytes = g_try_malloc(size);
    size_t skipped = -(uintptr_t)bytes % HUGE_PAGE;

    if (bytes && size > skipped + HUGE_PAGE)
        madvise(bytes + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return bytes;
}

static void *unpack(void *data)
{
    struct packed_section *job = data;
    size_t packed_size = cursor_left(&job->packed);

    if (job->problem)
        return NULL;
    if (!job->bytes) {
        job->problem = "there is not enough memory";
    } else if (job->format == FORMAT_ZLIB) {
        struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
        if (!inflater || libdeflate_zlib_decompress(inflater, job->packed.at, packed_size,
                                                    job->bytes, job->size, NULL))
            job->problem = "it is damaged";
        libdeflate_free_decompressor(inflater);
    } else if (job->format != FORMAT_ZSTD) {
        job->problem = "it is compressed with neither zlib nor zstd";
    } else if (ZSTD_decompress(job->bytes, job->size, job->packed.at, packed_size) != job->size) {
        job->problem = "it is damaged";
    }
    return NULL;
}

void pl_set_section_contents(Elf_Scn *section, void *bytes, size_t size)
{
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};

    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        if (views[i]) {
            views[i]->d_buf = bytes;
            views[i]->d_size = size;
            views[i]->d_type = ELF_T_BYTE;
        }
}

/* Macros and indexes by name. */
static bool is_unused(const char *name)
{
    return strstr(name, "debug_mac") || strstr(name, "_pub") || strstr(name, "debug_names");
}

/* libdw passes over a section of type SHT_NOBITS. */
static void make_plain_and_empty(const struct packed_section *job, GElf_Shdr header)
{
    pl_set_section_contents(job->section, NULL, 0);
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    header.sh_type = is_unused(job->name) ? SHT_NOBITS : header.sh_type;
    gelf_update_shdr(job->section, &header);
}

static void find_jobs(Elf *elf, GArray *jobs)
{
    size_t names, file_size = 0;
    GElf_Shdr header;

    elf_rawfile(elf, &file_size);
    uint64_t room = ALLOWANCE + (uint64_t)MAX_GROWTH * file_size, plain_room = file_size;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return;
    for (struct packed_section job = {0}; (job.section = elf_nextscn(elf, job.section));) {
        if (!gelf_getshdr(job.section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        job.name = elf_strptr(elf, names, header.sh_name);
        if (!job.name || !read_header(elf, &header, &job)) {
            /* Sections that overlap, as only those of a damaged file do, could take any memory. */
            if (header.sh_size <= plain_room && elf_getdata(job.section, NULL))
                plain_room -= header.sh_size;
            continue;
        }
        make_plain_and_empty(&job, header);
        if (is_unused(job.name))
            continue;
        job.is_deferred = strstr(job.name, "debug_") && !strstr(job.name, "debug_frame");
        job.problem = job.size > room ? "it claims a size out of all proportion to the file" : NULL;
        room -= job.problem ? 0 : job.size;
        g_array_append_val(jobs, job);
    }
}

static int compare_sizes(const void *left, const void *right)
{
    const struct packed_section *a = left, *b = right;
    return (a->size > b->size) - (a->size < b->size);
}

/* A third of the time of unpacking goes to the kernel's clearing of new pages, which another core
 * can do. A damaged section may claim far more than it holds, so this trusts only a usual ratio. */
static void clear_pages_ahead(const struct packed_section *job)
{
    char *start = (char *)job->bytes + -(uintptr_t)job->bytes % HUGE_PAGE;
    size_t size = MIN(job->size, USUAL_GROWTH * cursor_left(&job->packed));

    for (char *at = start; at + HUGE_PAGE <= (char *)job->bytes + size; at += HUGE_PAGE)
        madvise(at, HUGE_PAGE, MADV_POPULATE_WRITE);
}

static bool unpack_all(struct packed_sections *sections, bool deferred)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    GThread *helper = NULL;
    bool sound = true;

    for (unsigned i = 0; i < sections->jobs->len; i++)
        if (g_array_index(sections->jobs, struct packed_section, i).is_deferred == deferred)
            g_ptr_array_add(chosen, &g_array_index(sections->jobs, struct packed_section, i));

    for (unsigned i = 0; i < chosen->len; i++) {
        struct packed_section *job = chosen->pdata[i];
        job->bytes = job->problem ? NULL : allocate(job->size + 1);
        /* libdw hands out a section's last string without seeing that it ends. */
        if (job->bytes)
            ((char *)job->bytes)[job->size] = '\0';
    }

    /* .debug_info is at least as large as the rest together. */
    struct packed_section *largest = chosen->len > 1 ? chosen->pdata[chosen->len - 1] : NULL;
    if (largest && largest->size > WORTH_A_THREAD)
        helper = g_thread_try_new("unpack", unpack, largest, NULL);
    if (helper && largest->bytes)
        clear_pages_ahead(largest);
    for (unsigned i = 0; i + (helper != NULL) < chosen->len; i++)
        unpack(chosen->pdata[i]);
    if (helper)
        g_thread_join(helper);

    for (unsigned i = 0; i < chosen->len; i++) {
        const struct packed_section *job = chosen->pdata[i];
        if (!job->problem)
            pl_set_section_contents(job->section, job->bytes, job->size);
        else if (sound)
            pl_warn("%s: cannot unpack %s, as %s", sections->path, job->name, job->problem);
        sound &= !job->problem;
    }
    return sound;
}

struct packed_sections *pl_packed_sections_new(Elf *elf, const char *path)
{
    struct packed_sections *sections = g_new(struct packed_sections, 1);

    sections->path = g_strdup(path);
    sections->jobs = g_array_new(FALSE, FALSE, sizeof(struct packed_section));
    find_jobs(elf, sections->jobs);
    g_array_sort(sections->jobs, compare_sizes);
    unpack_all(sections, false);
    return sections;
}

void pl_packed_sections_free(struct packed_sections *sections)
{
    if (!sections)
        return;
    for (unsigned i = 0; i < sections->jobs->len; i++)
        g_free(g_array_index(sections->jobs, struct packed_section, i).bytes);
    g_array_unref(sections->jobs);
    g_free(sections->path);
    g_free(sections);
}

bool pl_unpack_dwarf(struct packed_sections *sections)
{
    return unpack_all(sections, true);
}

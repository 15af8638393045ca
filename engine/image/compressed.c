#include "engine/image/compressed.h"

#include "engine/base/cursor.h"
#include "engine/base/log.h"

#include <libdeflate.h>
#include <zstd.h>

enum {
    FORMAT_ZLIB = 1, /* ELFCOMPRESS_ZLIB */
    FORMAT_ZSTD = 2,
    /* Together, a file's sections may unpack to ALLOWANCE plus MAX_GROWTH times its size. */
    ALLOWANCE = 64 << 20,
    MAX_GROWTH = 32,
    WORTH_A_THREAD = 1 << 20,
};

struct job {
    Elf_Scn *section;
    const char *name;
    unsigned format;
    struct cursor packed;
    uint64_t size;
    void *bytes;
    const char *problem;
};

/* The header is an Elf32_Chdr or an Elf64_Chdr, or in a .zdebug section "ZLIB" and a size. */
static bool read_header(Elf *elf, const GElf_Shdr *header, struct job *job)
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

static void *unpack(void *data)
{
    struct job *job = data;
    size_t packed_size = cursor_left(&job->packed);

    if (job->problem)
        return NULL;
    job->bytes = g_try_malloc(job->size + 1);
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

/* With no contents, the section is one that libdw passes over. */
static void replace_contents(Elf_Scn *section, void *bytes, size_t size)
{
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};
    GElf_Shdr header;

    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        if (views[i]) {
            views[i]->d_buf = bytes;
            views[i]->d_size = size;
            views[i]->d_type = ELF_T_BYTE;
        }
    gelf_getshdr(section, &header);
    header.sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
    header.sh_type = bytes ? header.sh_type : SHT_NOBITS;
    header.sh_size = size;
    gelf_update_shdr(section, &header);
}

/* Macros and indexes by name. */
static bool is_unused(const char *name)
{
    return strstr(name, "debug_mac") || strstr(name, "_pub") || strstr(name, "debug_names");
}

static GArray *find_jobs(Elf *elf, const char *only)
{
    GArray *jobs = g_array_new(FALSE, FALSE, sizeof(struct job));
    size_t names, file_size = 0;
    GElf_Shdr header;

    elf_rawfile(elf, &file_size);
    uint64_t room = ALLOWANCE + (uint64_t)MAX_GROWTH * file_size;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return jobs;
    for (struct job job = {0}; (job.section = elf_nextscn(elf, job.section));) {
        if (!gelf_getshdr(job.section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        job.name = elf_strptr(elf, names, header.sh_name);
        if (!job.name || (only && strcmp(job.name, only) != 0) || !read_header(elf, &header, &job))
            continue;
        if (is_unused(job.name)) {
            replace_contents(job.section, NULL, 0);
            continue;
        }
        job.problem = job.size > room ? "it claims a size out of all proportion to the file" : NULL;
        room -= job.problem ? 0 : job.size;
        g_array_append_val(jobs, job);
    }
    return jobs;
}

static int compare_sizes(const void *left, const void *right)
{
    const struct job *a = left, *b = right;
    return (a->size > b->size) - (a->size < b->size);
}

bool pl_unpack_sections(Elf *elf, const char *path, const char *only, GPtrArray *buffers)
{
    g_autoptr(GArray) jobs = find_jobs(elf, only);
    struct job *all = (struct job *)jobs->data;
    GThread *helper = NULL;
    bool sound = true;

    if (!jobs->len)
        return true;
    /* .debug_info is about as large as the rest together. */
    g_array_sort(jobs, compare_sizes);
    if (jobs->len > 1 && all[jobs->len - 1].size > WORTH_A_THREAD)
        helper = g_thread_try_new("unpack", unpack, &all[jobs->len - 1], NULL);
    for (unsigned i = 0; i + (helper != NULL) < jobs->len; i++)
        unpack(&all[i]);
    if (helper)
        g_thread_join(helper);

    for (struct job *job = all; job < all + jobs->len; job++) {
        if (job->problem && sound)
            pl_warn("%s: cannot unpack %s, as %s", path, job->name, job->problem);
        sound &= !job->problem;
        g_ptr_array_add(buffers, job->bytes);
        replace_contents(job->section, job->problem ? NULL : job->bytes,
                         job->problem ? 0 : job->size);
    }
    return sound;
}

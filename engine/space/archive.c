#include "engine/space/archive.h"

#include "engine/base/mapped_file.h"
#include "engine/base/sorted.h"
#include "engine/image/image.h"

enum {
    SMALLEST_PAGE = 4096,
    MAX_NESTING = 16, /* ELF files in a member's data that may lie before its code */
};

struct archive_member {
    uint64_t start;
    bool opened;
    struct pl_image *image;
};

struct archive {
    char *path;
    const char *sysroot;
    GBytes *contents;
    uint64_t searched; /* members that start before this offset are known */
    GArray *members;
};

static void member_clear(void *member)
{
    pl_image_close(((struct archive_member *)member)->image);
}

struct archive *pl_archive_open(const char *path, const char *sysroot)
{
    struct pl_error ignored;
    GBytes *contents = pl_map_file(path, &ignored);

    if (!contents)
        return NULL;
    struct archive *archive = g_new(struct archive, 1);
    *archive = (struct archive){g_strdup(path), sysroot, contents, SMALLEST_PAGE,
                                g_array_new(FALSE, FALSE, sizeof(struct archive_member))};
    g_array_set_clear_func(archive->members, member_clear);
    return archive;
}

void pl_archive_close(struct archive *archive)
{
    if (!archive)
        return;
    g_array_unref(archive->members);
    g_bytes_unref(archive->contents);
    g_free(archive->path);
    g_free(archive);
}

static void search_up_to(struct archive *archive, uint64_t offset)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(archive->contents, &size);

    for (; archive->searched <= offset && archive->searched + SELFMAG <= size;
         archive->searched += SMALLEST_PAGE)
        if (memcmp(bytes + archive->searched, ELFMAG, SELFMAG) == 0)
            g_array_append_vals(archive->members,
                                &(struct archive_member){.start = archive->searched}, 1);
}

static struct pl_image *image_of(const struct archive *archive, struct archive_member *member)
{
    struct pl_error ignored;

    if (!member->opened) {
        g_autoptr(GBytes) rest = g_bytes_new_from_bytes(
            archive->contents, member->start, g_bytes_get_size(archive->contents) - member->start);
        member->image = pl_image_open_memory(archive->path, rest, archive->sysroot, &ignored);
        member->opened = true;
    }
    return member->image;
}

struct pl_image *pl_archive_member(struct archive *archive, uint64_t offset, uint64_t *address)
{
    search_up_to(archive, offset);

    unsigned count = sorted_count_up_to(archive->members, offset);
    for (unsigned i = count; i-- > count - MIN(count, MAX_NESTING);) {
        struct archive_member *member = &g_array_index(archive->members, struct archive_member, i);
        struct pl_image *image = image_of(archive, member);
        if (image && pl_image_address_of_offset(image, offset - member->start, address))
            return image;
    }
    return NULL;
}

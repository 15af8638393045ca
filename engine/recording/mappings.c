/* The mappings of the current sample's process, as the public header describes them. */
#include "engine/image/image.h"
#include "engine/recording/recording.h"
#include "engine/space/vdso.h"

static bool has_no_file(const struct dso *dso)
{
    return dso->make_image || strcmp(dso->name, VDSO_NAME) == 0 ||
           strcmp(dso->name, COMPAT_VDSO_NAME) == 0;
}

static struct pl_mapping describe(const struct mapping *mapping)
{
    struct dso *dso = mapping->dso;
    struct pl_image *image = has_no_file(dso) ? pl_dso_image(dso) : NULL;
    struct pl_mapping described = {
        .start = mapping->start, .end = mapping->end, .offset = mapping->offset, .name = dso->name};

    if (!mapping->is_jitted)
        described.build_id = dso->build_id ?: pl_dso_set_build_id_of(dso->set, dso->name);
    if (!image)
        return described;
    described.bytes = elf_rawfile(image->elf, &described.size);

    /* The offset of jitted code is an address in its image. */
    const uint8_t *code = mapping->is_jitted ? pl_image_bytes(image, mapping->offset).at : NULL;
    if (code)
        described.offset = code - (const uint8_t *)described.bytes;
    return described;
}

static void visit_tree(GTree *tree, pl_mapping_visitor *visit, void *data)
{
    for (GTreeNode *node = g_tree_node_first(tree); node; node = g_tree_node_next(node)) {
        struct pl_mapping mapping = describe(g_tree_node_key(node));
        visit(data, &mapping);
    }
}

void pl_recording_visit_mappings(struct pl_recording *recording, pl_mapping_visitor *visit,
                                 void *data)
{
    if (!recording->space)
        return;
    visit_tree(recording->space->mappings, visit, data);
    visit_tree(recording->space->jitted, visit, data);
}

uint64_t pl_recording_mappings_version(const struct pl_recording *recording)
{
    return recording->space ? recording->space->version : 0;
}

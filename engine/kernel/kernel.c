#include "engine/kernel/kernel.h"

#include "engine/base/log.h"
#include "engine/image/debug_file.h"
#include "engine/image/elf_writer.h"
#include "engine/image/symbols.h"
#include "engine/kernel/kallsyms.h"
#include "engine/kernel/module.h"
#include "engine/kernel/vmlinux.h"

#define KERNEL_NAME "[kernel.kallsyms]"

enum {
    MAPPING_SIZE = 256 /* roughly, in memory */
};

/* Where a list of symbols can come from, best first. */
enum list_origin {
    LIST_GIVEN,
    LIST_RECORDED, /* in the folder that `perf record --kcore` makes */
    LIST_CACHED,   /* before the running kernel's, which takes much longer to read */
    LIST_RUNNING,
    LIST_ORIGIN_COUNT,
};

struct symbol_source {
    bool tried;
    struct kallsyms *list;
    uint64_t slide; /* from its addresses to the recorded ones */
};

struct kernel_module {
    struct kernel *kernel;
    char *name, *path;
    struct mapping mapping;
};

struct kernel {
    const struct finder *finder;
    struct dso_set *dsos;
    struct space *space; /* all but the kernel proper */
    GPtrArray *modules;

    /* The kernel is put at a random address, so perf notes where one of its symbols was. */
    uint64_t start, end;
    char *anchor;
    uint64_t anchor_address; /* 0 if unknown */
    char *build_id;

    struct symbol_source sources[LIST_ORIGIN_COUNT];
    bool opened;
    struct pl_image *image; /* until then, the one that the user gave */
    uint64_t slide;
};

static void module_free(void *data)
{
    struct kernel_module *module = data;

    g_free(module->name);
    g_free(module->path);
    g_free(module);
}

struct kernel *pl_kernel_new(const struct finder *finder, struct dso_set *dsos)
{
    struct kernel *kernel = g_new(struct kernel, 1);

    *kernel = (struct kernel){.finder = finder,
                              .dsos = dsos,
                              .space = pl_space_new(NULL),
                              .modules = g_ptr_array_new_with_free_func(module_free),
                              .end = UINT64_MAX};
    return kernel;
}

void pl_kernel_free(struct kernel *kernel)
{
    for (unsigned i = 0; i < LIST_ORIGIN_COUNT; i++)
        pl_kallsyms_close(kernel->sources[i].list);
    pl_image_close(kernel->image);
    g_ptr_array_unref(kernel->modules);
    pl_space_free(kernel->space);
    g_free(kernel->anchor);
    g_free(kernel->build_id);
    g_free(kernel);
}

bool pl_kernel_use_files(struct kernel *kernel, const char *vmlinux, const char *kallsyms,
                         struct pl_error *error)
{
    if (vmlinux && !(kernel->image = pl_image_open(vmlinux, kernel->finder->sysroot, error)))
        return false;
    return !kallsyms || (kernel->sources[LIST_GIVEN].list = pl_kallsyms_open(kallsyms, error));
}

uint64_t pl_kernel_version(const struct kernel *kernel)
{
    return kernel->space->version;
}

size_t pl_kernel_size(const struct kernel *kernel)
{
    return ((size_t)g_tree_nnodes(kernel->space->mappings) + kernel->modules->len) * MAPPING_SIZE;
}

static const char *recorded_build_id(const struct kernel *kernel)
{
    return kernel->build_id ? kernel->build_id : pl_dso_set_build_id_of(kernel->dsos, KERNEL_NAME);
}

/* anchor_address is where a file of symbols has the anchor, or 0. */
static uint64_t slide_from(const struct kernel *kernel, uint64_t anchor_address)
{
    return anchor_address && kernel->anchor_address ? kernel->anchor_address - anchor_address : 0;
}

static bool may_be_running(const struct kernel *kernel)
{
    const char *recorded = recorded_build_id(kernel);
    g_autofree char *running = recorded ? pl_running_kernel_build_id() : NULL;

    return running ? pl_is_recorded_build(recorded, running)
                   : pl_finder_may_be_native(kernel->finder);
}

/* For a recording that says nothing else of its kernel. */
static bool has_recorded_size(const struct kernel *kernel, const struct symbol_source *source)
{
    return pl_kallsyms_address(source->list, "_etext") + source->slide == kernel->end ||
           pl_kallsyms_address(source->list, "_edata") + source->slide == kernel->end;
}

static char *path_of_list(const struct kernel *kernel, enum list_origin origin)
{
    const char *build_id = recorded_build_id(kernel);

    /* Without the anchor, a list may be of another boot. */
    if (!kernel->anchor_address)
        return NULL;
    if (origin == LIST_RECORDED)
        return g_build_filename(kernel->finder->file->name, "kcore_dir", "kallsyms", NULL);
    if (origin == LIST_CACHED && build_id)
        return pl_locate_cached_file(build_id, "kallsyms", kernel->finder->sysroot);
    return origin == LIST_RUNNING && may_be_running(kernel) ? g_strdup("/proc/kallsyms") : NULL;
}

/* NULL if it has no list. */
static const struct symbol_source *source_from(struct kernel *kernel, enum list_origin origin)
{
    struct symbol_source *source = &kernel->sources[origin];
    struct pl_error ignored;

    if (!source->tried) {
        g_autofree char *path = path_of_list(kernel, origin);
        source->tried = true;
        if (path)
            source->list = pl_kallsyms_open(path, &ignored);
        if (source->list && kernel->anchor)
            source->slide = slide_from(kernel, pl_kallsyms_address(source->list, kernel->anchor));
        if (source->list && origin == LIST_RUNNING && !recorded_build_id(kernel) &&
            !kernel->finder->file->os_release && !has_recorded_size(kernel, source))
            g_clear_pointer(&source->list, pl_kallsyms_close);
    }
    return source->list ? source : NULL;
}

static void check_given_image(struct kernel *kernel)
{
    const char *recorded = recorded_build_id(kernel);
    struct pl_image *image = kernel->image;

    if (recorded && image->build_id && !pl_is_recorded_build(recorded, image->build_id)) {
        pl_warn("%s: not used, as its build id is %s, but %s was recorded", image->path,
                image->build_id, recorded);
        g_clear_pointer(&kernel->image, pl_image_close);
    }
}

static void open_kernel_proper(struct kernel *kernel)
{
    const char *release = kernel->finder->file->os_release;

    kernel->opened = true;
    if (kernel->image)
        check_given_image(kernel);
    if (!kernel->image && !kernel->sources[LIST_GIVEN].list && kernel->anchor_address)
        kernel->image = pl_vmlinux_find(kernel->finder, recorded_build_id(kernel));
    if (kernel->image && kernel->anchor)
        kernel->slide = slide_from(kernel, pl_vmlinux_address(kernel->image, kernel->anchor));
    for (unsigned origin = 0; !kernel->image && origin < LIST_ORIGIN_COUNT; origin++) {
        const struct symbol_source *source = source_from(kernel, origin);
        if (source) {
            kernel->image = pl_kallsyms_image(source->list, NULL, 0, UINT64_MAX, KERNEL_NAME);
            kernel->slide = source->slide;
        }
    }
    if (!kernel->image)
        pl_warn(KERNEL_NAME ": no symbols for the recorded kernel%s%s; its code is not named. "
                            "Supply them with --vmlinux or --kallsyms",
                release ? " " : "", release ? release : "");
}

/* Modules move apart from the kernel, so only a list of the recorded boot can place them. */
static struct pl_image *open_module(void *data)
{
    const struct kernel_module *module = data;
    const struct mapping *mapping = &module->mapping;
    struct pl_image *image = NULL;

    for (unsigned origin = 0; !image && origin < LIST_ORIGIN_COUNT; origin++) {
        const struct symbol_source *source = source_from(module->kernel, origin);
        if (source && !source->slide)
            image = pl_kallsyms_image(source->list, module->name, mapping->start, mapping->end,
                                      mapping->dso->name);
    }
    if (!image)
        image = pl_module_open(module->kernel->finder, module->path, mapping->dso->build_id,
                               mapping->dso->name);
    if (!image)
        pl_warn("%s: no symbols for this module; its code is not named. Supply them with "
                "--kallsyms or --symfs",
                module->path);
    return image;
}

static void map_module(struct kernel *kernel, struct mapping mapping, const char *path,
                       const char *build_id)
{
    g_autofree char *name = pl_module_name(path);

    if (!name)
        return;
    if (!build_id)
        build_id = pl_dso_set_build_id_of(kernel->dsos, path);
    mapping.offset = 0;
    /* perf gives a module's path only if it has recorded its build id. */
    mapping.dso = pl_dso_get(kernel->dsos, build_id ? path : name, build_id);
    if (!mapping.dso->make_image) {
        struct kernel_module *module = g_new(struct kernel_module, 1);
        *module = (struct kernel_module){kernel, g_steal_pointer(&name), g_strndup(path, PATH_MAX),
                                         mapping};
        g_ptr_array_add(kernel->modules, module);
        mapping.dso->make_image = open_module;
        mapping.dso->source = module;
    }
    pl_space_map(kernel->space, mapping);
}

void pl_kernel_map(struct kernel *kernel, struct mapping mapping, const char *name,
                   const char *build_id)
{
    mapping.executable = true;
    if (!g_str_has_prefix(name, KERNEL_NAME)) {
        map_module(kernel, mapping, name, build_id);
        return;
    }
    if (kernel->anchor)
        return;
    kernel->anchor = g_strdup(name + strlen(KERNEL_NAME));
    kernel->anchor_address = mapping.offset;
    kernel->build_id = g_strdup(build_id);
    /* kptr_restrict leaves the mapping empty. */
    if (mapping.start < mapping.end) {
        kernel->start = mapping.start;
        kernel->end = mapping.end;
    }
}

static struct pl_image *open_symbol(void *name)
{
    struct elf_writer symbols;

    pl_symbol_image_init(&symbols);
    pl_elf_add_symbol(&symbols, name, 0, UINT32_MAX);
    return pl_symbol_image_finish(&symbols, name);
}

void pl_kernel_map_symbol(struct kernel *kernel, struct mapping mapping, const char *name)
{
    mapping.dso = pl_dso_get(kernel->dsos, name, NULL);
    if (!mapping.dso->make_image) {
        mapping.dso->make_image = open_symbol;
        mapping.dso->source = mapping.dso->name;
    }
    pl_space_map(kernel->space, mapping);
}

void pl_kernel_locate(struct kernel *kernel, uint64_t address, bool is_return_address,
                      struct pl_frame *frame)
{
    bool is_elsewhere = pl_space_locate(kernel->space, address, is_return_address, frame);
    uint64_t instruction = address - is_return_address;

    frame->is_kernel = true;
    if (is_elsewhere)
        return;
    if (!kernel->opened)
        open_kernel_proper(kernel);
    /* The mapping leaves out some code, such as that which runs at boot. */
    if ((instruction < kernel->start || instruction >= kernel->end) &&
        !(kernel->image &&
          pl_symbol_at(pl_image_symbols(kernel->image)->code, instruction - kernel->slide)))
        return;
    frame->dso = KERNEL_NAME;
    frame->image = kernel->image;
    frame->image_address = kernel->image ? address - kernel->slide : 0;
}

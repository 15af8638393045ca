/*
 * The section xray_instr_map has four words for each sled: its address, its function's address, and
 * then a byte each for its kind, whether it was asked for by name, and the entry's version.
 */
#include "engine/plumbline.h"

#include "engine/base/sorted.h"
#include "engine/image/relocations.h"
#include "engine/image/symbols.h"

enum {
    ENTRY_WORDS = 4,
    RELATIVE_VERSION = 2, /* each address is counted from the word that holds it */
};

struct loaded_map {
    struct pl_xray_map public;
    GArray *functions;
    GArray *sleds, *sleds_by_address;
    char *problem;
};

const char *pl_sled_kind_name(enum pl_sled_kind kind)
{
    static const char *const names[] = {
        [PL_SLED_ENTRY] = "entry",
        [PL_SLED_EXIT] = "exit",
        [PL_SLED_TAIL] = "tail",
        [PL_SLED_ENTRY_WITH_ARGUMENT] = "log-args",
        [PL_SLED_CUSTOM_EVENT] = "custom-event",
        [PL_SLED_TYPED_EVENT] = "typed-event",
    };
    return (size_t)kind < G_N_ELEMENTS(names) ? names[kind] : "unknown";
}

/* The code address that the word at place stands for. */
static uint64_t resolve(struct pl_image *image, uint64_t place, uint64_t word, unsigned version)
{
    uint64_t address = place + word;

    /* In a PIE or a library, it is a relocation that holds an absolute address. */
    if (version < RELATIVE_VERSION)
        address = pl_image_word(image, place).value;
    if (pl_image_address_size(image) == 4)
        address = (uint32_t)address;
    return image->arch ? pl_code_address(image->arch, address) : address;
}

/* The runtime gives a new id wherever the function changes from one entry to the next. */
static void add_sled(struct loaded_map *map, struct pl_sled sled, uint64_t function, bool always)
{
    GArray *functions = map->functions;

    if (!functions->len ||
        g_array_index(functions, struct pl_xray_function, functions->len - 1).address != function) {
        struct pl_xray_function next = {functions->len + 1, function, always, 0, NULL};
        g_array_append_val(functions, next);
    }
    g_array_index(functions, struct pl_xray_function, functions->len - 1).sled_count++;
    g_array_append_val(map->sleds, sled);
}

/* Returns what is wrong, or NULL. */
static char *read_entries(struct loaded_map *map, struct pl_image *image)
{
    unsigned word = pl_image_address_size(image), entry_size = ENTRY_WORDS * word;
    uint64_t place = 0;
    GElf_Shdr header;
    struct cursor section = pl_section_bytes(image->elf, "xray_instr_map", &place);

    if (!pl_elf_section(image->elf, "xray_instr_map", &header))
        return NULL;
    if (image->header.e_type == ET_REL)
        return g_strdup("it is an object file, whose XRay map has no addresses until it is linked");
    if (cursor_left(&section) % entry_size || (header.sh_size && !cursor_left(&section)))
        return g_strdup("its XRay map is cut short");
    for (; cursor_left(&section); place += entry_size) {
        struct cursor entry = cursor_split(&section, entry_size);
        uint64_t sled = cursor_number(&entry, word), function = cursor_number(&entry, word);
        uint8_t kind = cursor_u8(&entry), always = cursor_u8(&entry), version = cursor_u8(&entry);

        if (version > RELATIVE_VERSION)
            return g_strdup_printf("version %u of the XRay map is not supported", version);
        add_sled(map, (struct pl_sled){resolve(image, place, sled, version), kind},
                 resolve(image, place + word, function, version), always != 0);
    }
    return NULL;
}

static bool holds_runtime(struct pl_image *image)
{
    const GArray *symbols = pl_image_symbols(image)->code;

    for (unsigned i = 0; i < symbols->len; i++)
        if (strcmp(g_array_index(symbols, struct symbol, i).name, "__xray_init") == 0)
            return true;
    return false;
}

static void *map_load(struct pl_image *image)
{
    struct loaded_map *map = g_new0(struct loaded_map, 1);

    map->functions = g_array_new(FALSE, FALSE, sizeof(struct pl_xray_function));
    map->sleds = g_array_new(FALSE, FALSE, sizeof(struct pl_sled));
    map->problem = read_entries(map, image);
    map->sleds_by_address = g_array_copy(map->sleds);
    g_array_sort(map->sleds_by_address, compare_addresses);

    struct pl_xray_function *functions = (struct pl_xray_function *)map->functions->data;
    for (size_t i = 0, first = 0; i < map->functions->len; first += functions[i++].sled_count)
        functions[i].sleds = &g_array_index(map->sleds, struct pl_sled, first);
    map->public = (struct pl_xray_map){map->functions->len, functions,
                                       pl_image_is_program(image) ||
                                           (map->functions->len && holds_runtime(image))};
    return map;
}

static void map_free(void *part)
{
    struct loaded_map *map = part;

    g_array_unref(map->functions);
    g_array_unref(map->sleds);
    g_array_unref(map->sleds_by_address);
    g_free(map->problem);
    g_free(map);
}

static const struct image_part map_part = {map_load, map_free};

const struct pl_xray_map *pl_image_xray(struct pl_image *image, struct pl_error *error)
{
    const struct loaded_map *map = pl_image_part(image, &map_part);

    if (!map->problem)
        return &map->public;
    pl_fail(error, "%s: %s", image->path, map->problem);
    return NULL;
}

const struct pl_sled *pl_image_sled_at(struct pl_image *image, uint64_t address)
{
    const struct loaded_map *map = pl_image_part(image, &map_part);
    const struct pl_sled *sled = sorted_floor(map->sleds_by_address, address);

    return sled && sled->address == address && !map->problem ? sled : NULL;
}

#include "harness/recorder/plugin/blocks.h"

#include "harness/recorder/plugin/facts.h"
#include "harness/recorder/plugin/send.h"

enum {
    CONTEXT_CALLERS = 6, /* enough to see past the usual wrappers of an allocator */
    WATCHED_BLOCKS = 2,  /* of each group */
    /* Blocks beyond these limits belong to no group, and so they have no truth. */
    MAX_SIZES = 64, /* in a context */
    MAX_GROUPS = 100000,
    RED_ZONE = 512, /* more than any ABI lets a function use below its stack pointer */
};

struct block {
    struct range range;
    enum true_storage storage;
    uint64_t owner;
};

struct thread_image {
    uint64_t address, file_size, size;
};

/* The outermost call to an allocator that the thread is in. */
struct request {
    unsigned depth; /* 0 if there is none */
    uint64_t return_address;
    uint64_t result_at; /* where it will store the block's address, if it does not return that */
    struct blocks_fact about;
    bool allocates;
};

/* These are guarded by the channel's lock. */
static GTree *live;
static GHashTable *counts; /* of each context's sizes, and of each group's blocks */
static GArray *images;

static __thread struct request request;
static __thread unsigned last_depth;

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    const struct range *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

static struct block *block_in(struct range range)
{
    return live ? g_tree_lookup(live, &range) : NULL;
}

static void add_block(struct block block)
{
    if (!live)
        live = g_tree_new_full(compare_ranges, NULL, g_free, NULL);
    while (g_tree_remove(live, &block.range))
        continue;

    struct block *copy = g_memdup2(&block, sizeof(block));
    g_tree_insert(live, &copy->range, copy);
}

static void remove_block(uint64_t address)
{
    channel_lock();
    struct block *block = block_in((struct range){address, address + 1});
    if (block)
        g_tree_remove(live, &block->range);
    channel_unlock();
}

static unsigned count_up(uint64_t key)
{
    unsigned count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, GSIZE_TO_POINTER(key)));

    count += count <= MAX_SIZES;
    g_hash_table_insert(counts, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(count));
    return count;
}

/* Which of its group's blocks this is, from 1; or 0 if it has no group. */
static unsigned join_group(const struct blocks_fact *about)
{
    if (!counts)
        counts = g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(counts, GSIZE_TO_POINTER(about->group)) &&
        (g_hash_table_size(counts) > 2 * MAX_GROUPS || count_up(about->context) > MAX_SIZES))
        return 0;
    return count_up(about->group);
}

static void finish_request(struct range *born)
{
    struct blocks_fact *about = &request.about;
    uint64_t start = registers_read(&this_thread->registers, guest.result);

    if (request.result_at)
        start = (uint32_t)start ? 0 : memory_word(request.result_at);
    if (!start || start + about->size <= start)
        return;
    struct range range = {start, start + about->size};
    about->group = mix(about->context, about->size);

    channel_lock();
    unsigned number = join_group(about);
    add_block((struct block){range, STORAGE_HEAP, number ? about->group : 0});
    channel_unlock();
    if (number == 1)
        fact_send(FACT_BLOCKS, about, sizeof(*about));
    if (number && number <= WATCHED_BLOCKS)
        *born = range;
}

void blocks_hook(enum hook_role role)
{
    if (request.depth || !frame_count())
        return;

    uint64_t first = entry_argument(0), second = entry_argument(1);
    struct blocks_fact about = {.size = first, .is_array = role == HOOK_NEW_ARRAY};

    if (role == HOOK_FREE || role == HOOK_REALLOC || role == HOOK_REALLOCARRAY)
        remove_block(first);
    if (role == HOOK_REALLOC || role == HOOK_MEMALIGN)
        about.size = second;
    else if (role == HOOK_POSIX_MEMALIGN)
        about.size = entry_argument(2);
    else if (role == HOOK_CALLOC)
        about.size = first * (about.element_size = second);
    else if (role == HOOK_REALLOCARRAY)
        about.size = second * (about.element_size = entry_argument(2));
    for (unsigned i = 0; i < MIN(CONTEXT_CALLERS, frame_count()); i++)
        about.context = mix(about.context, frame_outward(i)->address);
    request = (struct request){frame_count(), frame_outward(0)->address,
                               role == HOOK_POSIX_MEMALIGN ? first : 0, about, role != HOOK_FREE};
}

void blocks_add_thread_image(uint64_t address, uint64_t file_size, uint64_t size)
{
    if (!images)
        images = g_array_new(FALSE, FALSE, sizeof(struct thread_image));
    if (size)
        g_array_append_val(images, ((struct thread_image){address, file_size, size}));
}

/* QEMU does not show every architecture's thread pointer. But a C library makes each thread's block
 * by a call like memcpy(block, image, file_size), even of no bytes. */
static void notice_thread_block(void)
{
    uint64_t source = entry_argument(1);

    channel_lock();
    for (unsigned i = 0; images && i < images->len; i++) {
        const struct thread_image *image = &g_array_index(images, struct thread_image, i);

        if (source == image->address && entry_argument(2) == image->file_size) {
            uint64_t start = entry_argument(0);
            if (start + image->size > start)
                add_block((struct block){{start, start + image->size}, STORAGE_THREAD, source});
        }
    }
    channel_unlock();
}

bool blocks_step(struct range *born)
{
    unsigned depth = frame_count();

    if (depth > last_depth)
        notice_thread_block();
    last_depth = depth;
    if (request.depth && depth < request.depth) {
        request.depth = 0;
        if (request.allocates && this_thread->shadow.last.pc == request.return_address)
            finish_request(born);
    }
    return !request.depth;
}

static uint64_t standing_at(unsigned index)
{
    const struct shadow_frame *call = index ? frame_outward(index - 1) : NULL;

    return call ? call->address - (call->kind != FRAME_INTERRUPTED) : this_thread->shadow.last.pc;
}

static bool locate_in_stack(uint64_t address, struct memory_spot *spot)
{
    uint64_t sp = this_thread->shadow.sp;
    unsigned low = 0;

    if (!shadow_is_settled(&this_thread->shadow) || address + RED_ZONE < sp)
        return false;
    for (unsigned high = frame_count(); low < high;) {
        unsigned middle = (low + high) / 2;
        if (frame_outward(middle)->sp <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == frame_count())
        return false;
    *spot = (struct memory_spot){STORAGE_STACK,          address,
                                 standing_at(low),       low ? frame_outward(low - 1)->sp : sp,
                                 frame_outward(low)->sp, low ? standing_at(low - 1) : 0};
    return true;
}

struct memory_spot blocks_locate(uint64_t address)
{
    struct memory_spot spot = {.storage = STORAGE_STATIC, .address = address};

    channel_lock();
    const struct block *block = block_in((struct range){address, address + 1});
    if (block)
        spot =
            (struct memory_spot){block->storage, address, block->owner, block->range.start, 0, 0};
    /* A fiber's stack may be a block. */
    bool may_be_stack = !block || range_holds(block->range, this_thread->shadow.sp);
    channel_unlock();
    if (may_be_stack)
        locate_in_stack(address, &spot);
    return spot;
}

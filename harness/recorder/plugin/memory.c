#include "harness/recorder/plugin/memory.h"

#include <sys/uio.h>
#include <unistd.h>

enum {
    PAGE = 4096
};

uintptr_t memory_base;

size_t memory_read(uint64_t address, void *buffer, size_t size)
{
    /* A short read is only promised between elements, so each page gets one. */
    struct iovec pages[MAX_NOTE_SIZE / PAGE + 1];
    struct iovec whole = {buffer, size};
    size_t count = 0;

    for (size_t done = 0; done < size && count < G_N_ELEMENTS(pages); count++) {
        size_t part = MIN(size - done, PAGE - (address + done) % PAGE);
        pages[count] = (struct iovec){memory_at(address + done), part};
        done += part;
    }
    ssize_t read = process_vm_readv(getpid(), &whole, 1, pages, count, 0);
    return MAX(read, 0);
}

uint64_t memory_word(uint64_t address)
{
    uint8_t bytes[8] = {0};
    memory_read(address, bytes, guest.word_size);
    return guest_number(bytes, guest.word_size);
}

void memory_set_word(uint64_t address, uint64_t value)
{
    value = guest.big_endian ? GUINT64_TO_BE(value << (64 - 8 * guest.word_size))
                             : GUINT64_TO_LE(value);
    memcpy(memory_at(address), &value, guest.word_size);
}

char *memory_string(uint64_t address, size_t limit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char part[256];

    for (size_t size; text->len <= limit;) {
        size = memory_read(address + text->len, part, sizeof(part));
        size_t length = strnlen(part, size);
        if (!size)
            break;
        g_string_append_len(text, part, (gssize)length);
        if (length < size)
            return g_string_free(g_steal_pointer(&text), FALSE);
    }
    return NULL;
}

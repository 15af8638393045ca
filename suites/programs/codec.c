/* An image codec over libc, with a thread, a signal and a longjmp: a program for `verify` to judge.
 */
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION

#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The linter has no business in the library's code. */
#ifdef __clang_analyzer__
#undef STB_IMAGE_IMPLEMENTATION
#undef STB_IMAGE_WRITE_IMPLEMENTATION
#endif
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

enum {
    SIDE = 16,
    CHANNELS = 3
};

static unsigned char encoded[1 << 16];
static int encoded_size;
static volatile sig_atomic_t signalled;

static void keep(void *context, void *bytes, int size)
{
    (void)context;
    memcpy(encoded + encoded_size, bytes, size);
    encoded_size += size;
}

static int decode(void)
{
    int width = 0, height, channels;

    free(stbi_load_from_memory(encoded, encoded_size, &width, &height, &channels, 4));
    encoded_size = 0;
    return width;
}

static void *pass_back(void *argument)
{
    return argument;
}

static void on_signal(int signal)
{
    signalled = signal;
}

int main(void)
{
    static unsigned char pixels[SIDE * SIDE * CHANNELS];
    static jmp_buf landing;
    pthread_t thread;

    for (size_t i = 0; i < sizeof(pixels); i++)
        pixels[i] = i * i >> 3;
    stbi_write_png_to_func(keep, NULL, SIDE, SIDE, CHANNELS, pixels, SIDE * CHANNELS);
    int total = decode();
    stbi_write_jpg_to_func(keep, NULL, SIDE, SIDE, CHANNELS, pixels, 80);
    total += decode();
    printf("%g\n", pow(total, 0.3));

    if (pthread_create(&thread, NULL, pass_back, NULL) == 0)
        pthread_join(thread, NULL);
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    if (!setjmp(landing))
        longjmp(landing, 1);
    return signalled != SIGUSR1;
}

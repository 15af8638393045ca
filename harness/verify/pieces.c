/*
 * The recorder has its own process because it waits for every child that it has, and the profilers
 * are children too. The two share a `struct exchange`, and take turns on it through a socket: the
 * judge sends a byte when it is ready for a piece, and the recorder one when it has described it.
 */
#include "harness/verify/pieces.h"

#include "harness/support/folder.h"
#include "harness/support/process.h"
#include "harness/support/progress.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PIECE_SIZE = 56 << 20,
    ANSWER_SIZE = 32 << 20, /* what a piece's answer is meant to stay under */
    FIRST_PIECE_FRAMES = 40000,
    FEWEST_FRAMES = 1000,
};

struct exchange {
    struct piece_consumer consumer; /* the recorder's alone */
    int recorder_end;
    char path[PATH_MAX];
    const struct pl_arch *arch;
    uint64_t frames;     /* in the piece at path */
    uint64_t max_frames; /* what the judge asks of later pieces */

    struct record_summary summary;
    bool is_recorded;
    struct pl_error error;
};

static bool give_turn(int socket)
{
    return TEMP_FAILURE_RETRY(send(socket, "", 1, MSG_NOSIGNAL)) == 1;
}

static bool await_turn(int socket)
{
    char byte;
    return TEMP_FAILURE_RETRY(recv(socket, &byte, 1, 0)) == 1;
}

static bool hand_over(struct piece_consumer *consumer, const char *path, const struct pl_arch *arch,
                      uint64_t frames)
{
    struct exchange *exchange = (struct exchange *)consumer;

    if (!await_turn(exchange->recorder_end))
        return false;
    g_strlcpy(exchange->path, path, sizeof(exchange->path));
    exchange->arch = arch;
    exchange->frames = frames;
    consumer->max_frames = exchange->max_frames;
    return give_turn(exchange->recorder_end);
}

G_GNUC_NORETURN static void run_recorder(struct exchange *exchange, struct record_options options,
                                         bool in_pieces)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    options.consumer = in_pieces ? &exchange->consumer : NULL;
    exchange->is_recorded = record(&options, &exchange->summary, &exchange->error);
    if (exchange->is_recorded && !in_pieces)
        hand_over(&exchange->consumer, options.output, exchange->summary.arch, 0);
    for (unsigned i = 0; exchange->is_recorded && !in_pieces && i < MAX_GUESTS; i++)
        if (exchange->summary.has_other[i]) {
            g_autofree char *other = other_recording(options.output, pl_architectures[i]);
            hand_over(&exchange->consumer, other, pl_architectures[i], 0);
        }
    _exit(0);
}

static const int soft_signals[] = {SIGINT, SIGTERM};
static struct sigaction usual_actions[G_N_ELEMENTS(soft_signals)];
static const struct exchange *watched;
static pid_t recorder;
static volatile sig_atomic_t is_interrupted;

static void restore_signals(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(soft_signals); i++)
        sigaction(soft_signals[i], &usual_actions[i], NULL);
}

static void on_signal(int signal)
{
    restore_signals();
    /* The terminal signals the recorder too, which may have seen it first. */
    if (watched->summary.has_ended && watched->summary.ending.kind != ENDED_BY_USER)
        raise(signal);
    is_interrupted = 1;
    kill(recorder, SIGTERM);
    interrupt_processes();
}

static void catch_signals(const struct exchange *exchange)
{
    watched = exchange;
    is_interrupted = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(soft_signals); i++)
        sigaction(soft_signals[i],
                  &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                  &usual_actions[i]);
}

struct judging {
    const struct piece_handlers *handlers;
    bool is_kept;
    GThread *thread; /* NULL between pieces */
    struct piece piece;
    atomic_bool wants_more;
};

/* The line is drawn only when it changes, as the program may be using the terminal. */
static bool await_piece(int socket, const struct exchange *exchange, const struct judging *judging,
                        uint64_t *shown)
{
    give_turn(socket);
    do
        if (*shown != exchange->summary.samples) {
            *shown = exchange->summary.samples;
            progress_show("recorded %" PRIu64 " samples, and judging them", *shown);
        }
    while (judging->wants_more &&
           poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, 200) <= 0);
    return judging->wants_more && await_turn(socket);
}

static void piece_clear(struct piece *piece, bool is_kept)
{
    g_autofree char *truth = g_strconcat(piece->recording, ".truth", NULL);
    g_autofree char *answers = g_path_get_dirname(piece->output);

    g_clear_pointer(&piece->answer, answer_close);
    if (!is_kept) {
        unlink(piece->recording);
        unlink(truth);
        remove_folder(answers);
    }
    g_free(piece->recording);
    g_free(piece->output);
}

static void *judge_piece(void *data)
{
    struct judging *judging = data;

    if (judging->wants_more &&
        !judging->handlers->judge(judging->handlers->data, &judging->piece)) {
        judging->wants_more = false;
        interrupt_processes();
    }
    piece_clear(&judging->piece, judging->is_kept);
    return NULL;
}

static void finish_judging(struct judging *judging)
{
    if (judging->thread)
        g_thread_join(g_steal_pointer(&judging->thread));
}

/* An adapter may keep the profiler's own output beside the answer that it makes of it. */
static uint64_t size_of_folder(const char *folder)
{
    g_auto(GStrv) names = list_folder(folder);
    uint64_t size = 0;
    struct stat status;

    for (GStrv name = names; *name; name++) {
        g_autofree char *file = g_build_filename(folder, *name, NULL);
        size += stat(file, &status) == 0 ? status.st_size : 0;
    }
    return size;
}

/* Later pieces are made smaller if the answer is large. */
static struct piece ask_about_piece(struct exchange *exchange, const char *answers,
                                    const struct piece_handlers *handlers)
{
    struct piece piece = {.recording = g_strdup(exchange->path),
                          .arch = exchange->arch,
                          .output = g_build_filename(answers, "perf.data.answer", NULL),
                          .is_interrupted = is_interrupted};

    g_mkdir_with_parents(answers, 0700);
    handlers->ask(handlers->data, &piece);

    uint64_t size = size_of_folder(answers);
    if (size && exchange->frames)
        exchange->max_frames = MAX(exchange->frames * ANSWER_SIZE / size, FEWEST_FRAMES);
    return piece;
}

/* Returns whether the judge took every piece. */
static bool judge_pieces(int socket, struct exchange *exchange, const char *folder, bool is_kept,
                         const struct piece_handlers *handlers)
{
    struct judging judging = {.handlers = handlers, .is_kept = is_kept, .wants_more = true};

    for (uint64_t shown = 0, number = 0; await_piece(socket, exchange, &judging, &shown);
         number++) {
        g_autofree char *answers =
            is_kept ? g_strdup(folder) : g_strdup_printf("%s/answer-%" PRIu64, folder, number);
        struct piece piece = ask_about_piece(exchange, answers, handlers);

        finish_judging(&judging);
        judging.piece = piece;
        judging.thread = g_thread_new("judge", judge_piece, &judging);
        if (piece.reply != REPLY_ANSWERED)
            break;
    }
    finish_judging(&judging);
    return judging.wants_more;
}

static bool supervise(struct exchange *exchange, struct record_options options, const char *folder,
                      bool is_kept, const struct piece_handlers *handlers)
{
    g_autofree char *recording = g_build_filename(folder, "perf.data", NULL);
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0 || (recorder = fork()) < 0)
        return pl_fail(&exchange->error, "cannot start the recorder: %s", g_strerror(errno));
    close(ends[!recorder ? 0 : 1]);
    if (!recorder) {
        exchange->recorder_end = ends[1];
        options.output = recording;
        run_recorder(exchange, options, !is_kept);
    }

    catch_signals(exchange);
    bool took_all = judge_pieces(ends[0], exchange, folder, is_kept, handlers);
    close(ends[0]);
    if (!took_all)
        kill(recorder, SIGTERM);
    TEMP_FAILURE_RETRY(waitpid(recorder, NULL, 0));
    restore_signals();
    progress_clear();

    struct ending *ending = &exchange->summary.ending;
    if (is_interrupted)
        *ending = (struct ending){ENDED_BY_USER, 0};
    else if (!took_all && (!exchange->summary.has_ended || ending->kind == ENDED_BY_USER))
        *ending = (struct ending){ENDED_BY_HANDLER, 0};
    return exchange->is_recorded || !took_all;
}

bool record_in_pieces(struct record_options options, const char *keep,
                      const struct piece_handlers *handlers, struct record_summary *summary,
                      struct pl_error *error)
{
    g_autofree char *kept = keep ? g_canonicalize_filename(keep, NULL) : NULL;
    /* Even with keep, this shows that it can be written to, and starts the cleanup's process here.
     */
    g_autofree char *scratch =
        make_unique_folder(keep ? kept : g_get_tmp_dir(), "plumbline", error);

    if (!scratch)
        return false;

    struct exchange *exchange =
        mmap(NULL, sizeof(*exchange), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    *exchange = (struct exchange){
        .consumer = {PIECE_SIZE, FIRST_PIECE_FRAMES, hand_over},
        .max_frames = FIRST_PIECE_FRAMES,
        .error = {"the recorder ended unexpectedly"},
    };
    bool is_recorded = supervise(exchange, options, keep ? kept : scratch, keep, handlers);
    *summary = exchange->summary;
    *error = exchange->error;
    munmap(exchange, sizeof(*exchange));
    remove_folder(scratch);
    return is_recorded;
}

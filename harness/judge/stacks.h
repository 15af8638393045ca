/* Pairs each true stack with the profiler's, and scores it. */
#ifndef PLUMBLINE_HARNESS_JUDGE_STACKS_H
#define PLUMBLINE_HARNESS_JUDGE_STACKS_H

#include "harness/profilers/profiler.h"
#include "harness/truth/true_names.h"

enum stack_score {
    STACK_EXACT,
    STACK_TRUNCATED, /* a true beginning */
    STACK_WRONG,
    STACK_BEYOND_COPY, /* truncated, but no sooner than the copy of the stack is */
    STACK_UNJUDGED,    /* there is no truth at this instruction */
    STACK_MISSING,     /* the profiler left the sample out */
    STACK_SCORE_COUNT,
};

/* A verdict needs a truth for at least this percentage of the samples, unless it is told otherwise.
 */
enum {
    USUAL_MIN_JUDGED = 50
};

/* As JSON keys. */
extern const char *const stack_score_names[STACK_SCORE_COUNT];

/* For those after STACK_WRONG, which are no part of the percentages. */
extern const char *const stack_score_meanings[STACK_SCORE_COUNT];

/* Valid until the next call on its reader. */
struct stack_case {
    struct truth_record truth;
    const char *note; /* the last that the thread stated since its previous sample, or NULL */
    json_t *line;     /* the profiler's; NULL if it left the sample out */
    json_t *frames;   /* its array of frames, inlined ones included; NULL likewise */
    struct answer_frame *const *given; /* the same frames, in a form that is quicker to read */
    enum stack_score score;
    unsigned agreed;     /* how many physical frames are right before it stops or strays */
    const char *problem; /* for all but an exact or unjudged stack */
    struct true_maps *maps;
    struct true_names *names;
};

struct stack_reader;

/* The answer, which is to `script`, must outlast the reader. Its lines are matched to samples by
 * their time, or else by their order. max_stack is that of the question. */
struct stack_reader *stack_reader_open(const char *truth, struct answer *answer, unsigned max_stack,
                                       struct pl_error *error);

/* Goes on with another piece of the same run, and keeps what was read of its files. */
bool stack_reader_continue(struct stack_reader *reader, const char *truth, struct answer *answer,
                           struct pl_error *error);
void stack_reader_close(struct stack_reader *reader);

/* Has the listener called for each TRUTH_FACT, of whose case only truth, maps and names are set. */
typedef void fact_listener(void *data, const struct stack_case *fact);
void stack_reader_listen(struct stack_reader *reader, fact_listener *listener, void *data);

/* Sets *next to NULL at the end. */
bool stack_reader_next(struct stack_reader *reader, const struct stack_case **next,
                       struct pl_error *error);

typedef struct stack_reader StackReader;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StackReader, stack_reader_close)

bool frame_is_inlined(const json_t *frame);

/* The function or else the symbol that the profiler gives a frame, or NULL. */
const char *given_name(const json_t *frame);

/* For a real frame that is rightly named, perhaps by an alias, the source's name for it. For any
 * other, the given name. depth counts the real frames before it. */
const char *source_name_of_frame(const struct stack_case *stack, const json_t *frame,
                                 unsigned depth);

/* Such as "0x4011a6 main+0x16 (program)", by the truth's symbols alone. */
char *describe_address(const struct stack_case *stack, struct true_frame frame);

/* The physical frames, true or reported, a line each. */
char *describe_true_stack(const struct stack_case *stack);
char *describe_reported_stack(const struct stack_case *stack);

/* The two next to each other. */
void append_stack_case(GString *out, const struct stack_case *stack);

#endif

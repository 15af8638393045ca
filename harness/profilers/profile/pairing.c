/*
 * A stack that is given by name, or that ends early, fits many samples. Giving it the first that is
 * free could take the only sample that another stack fits, and make an honest profiler look wrong.
 * So this is a maximum bipartite matching, by augmenting paths: first over the exact fits, and then
 * over the partial ones too.
 */
#include "harness/profilers/adapter.h"
#include "harness/profilers/normalize.h"
#include "harness/profilers/profile/true_stacks.h"
#include "harness/support/output_file.h"

#include <inttypes.h>
#include <math.h>

enum {
    SAME_MOMENT = 2000, /* nanoseconds */
    SHOWN_FRAMES = 6,
};

struct claimant {
    const struct profile_stack *stack;
    uint64_t wanted;
    GArray *fits;   /* samples; the exact fits come first */
    unsigned exact; /* how many those are */
    unsigned taken; /* so many of the first fits are known to have owners */
    /* In a search for a free sample: which search, who asked, and for which of ours. */
    unsigned search;
    struct claimant *asker;
    unsigned asked_for;
};

struct pairing {
    struct true_stacks *truth;
    unsigned sample_count;
    struct claimant **owners; /* for each sample */
    bool exact_only;
    unsigned search;
};

static unsigned fit_count(const struct pairing *pairing, const struct claimant *claimant)
{
    return pairing->exact_only ? claimant->exact : claimant->fits->len;
}

static unsigned fit_at(const struct claimant *claimant, unsigned index)
{
    return g_array_index(claimant->fits, unsigned, index);
}

static void find_fits(struct pairing *pairing, struct claimant *claimant)
{
    g_autoptr(GArray) candidates = candidate_samples(pairing->truth, claimant->stack);
    g_autoptr(GArray) partial = g_array_new(FALSE, FALSE, sizeof(unsigned));

    claimant->fits = g_array_new(FALSE, FALSE, sizeof(unsigned));
    for (unsigned i = 0; i < candidates->len; i++) {
        unsigned sample = g_array_index(candidates, unsigned, i);
        struct fit fit = fit_of(pairing->truth, claimant->stack, sample);
        if (fit.grade != FIT_WRONG)
            g_array_append_val(fit.grade == FIT_EXACT ? claimant->fits : partial, sample);
    }
    claimant->exact = claimant->fits->len;
    g_array_append_vals(claimant->fits, partial->data, partial->len);
}

/* Takes a free sample, if there is one, and passes one back along the chain of those who asked. */
static bool take_free(struct pairing *pairing, struct claimant *claimant)
{
    while (claimant->taken < fit_count(pairing, claimant) &&
           pairing->owners[fit_at(claimant, claimant->taken)])
        claimant->taken++;
    if (claimant->taken == fit_count(pairing, claimant))
        return false;
    pairing->owners[fit_at(claimant, claimant->taken)] = claimant;
    for (; claimant->asker; claimant = claimant->asker)
        pairing->owners[claimant->asked_for] = claimant->asker;
    return true;
}

/* Whoever a failed search has been through is of no use to the next, so it keeps its mark. */
static bool augment(struct pairing *pairing, struct claimant *first)
{
    g_autoptr(GPtrArray) queue = g_ptr_array_new();

    first->asker = NULL;
    first->search = pairing->search;
    g_ptr_array_add(queue, first);
    for (unsigned next = 0; next < queue->len; next++) {
        struct claimant *claimant = queue->pdata[next];
        if (take_free(pairing, claimant)) {
            pairing->search++;
            return true;
        }
        for (unsigned i = 0; i < fit_count(pairing, claimant); i++) {
            struct claimant *owner = pairing->owners[fit_at(claimant, i)];
            if (owner->search == pairing->search)
                continue;
            owner->search = pairing->search;
            owner->asker = claimant;
            owner->asked_for = fit_at(claimant, i);
            g_ptr_array_add(queue, owner);
        }
    }
    return false;
}

/* An invented stack goes to the free samples that it has most in common with. */
static void take_nearest(struct pairing *pairing, struct claimant *claimant)
{
    g_autoptr(GArray) candidates = candidate_samples(pairing->truth, claimant->stack);
    unsigned best = 0;

    for (unsigned round = 0; round < 3; round++)
        for (unsigned i = 0; i < candidates->len && claimant->wanted; i++) {
            unsigned sample = g_array_index(candidates, unsigned, i);
            if (pairing->owners[sample])
                continue;
            unsigned agreed = fit_of(pairing->truth, claimant->stack, sample).agreed;
            best = MAX(best, agreed);
            if (agreed && round && (agreed == best || round == 2)) {
                pairing->owners[sample] = claimant;
                claimant->wanted--;
            }
        }
}

static void pair_all(struct pairing *pairing, struct claimant *claimants, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        find_fits(pairing, &claimants[i]);
    for (int round = 0; round < 2; round++) {
        pairing->exact_only = round == 0;
        pairing->search++;
        for (unsigned i = 0; i < count; i++)
            while (claimants[i].wanted && augment(pairing, &claimants[i]))
                claimants[i].wanted--;
    }
    for (unsigned i = 0; i < count; i++)
        if (claimants[i].wanted)
            take_nearest(pairing, &claimants[i]);
    for (unsigned i = 0, sample = 0; i < count; i++)
        for (; claimants[i].wanted && sample < pairing->sample_count; sample++)
            if (!pairing->owners[sample]) {
                pairing->owners[sample] = &claimants[i];
                claimants[i].wanted--;
            }
}

static int by_time(const void *left, const void *right)
{
    const struct profile_sample *a = left, *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

/* Whether the profile has each of the recording's samples, with its thread and its time. */
static bool has_every_sample(struct peer_profile *profile, const GArray *truth)
{
    if (profile->samples->len != truth->len)
        return false;
    g_array_sort(profile->samples, by_time);

    const struct profile_sample *given = (struct profile_sample *)profile->samples->data;
    const struct true_sample *recorded = (struct true_sample *)truth->data;
    for (unsigned i = 0; i < truth->len; i++)
        if (given[i].tid != recorded[i].tid || (i && given[i].time == given[i - 1].time) ||
            fabs(given[i].time - given[0].time - (double)(recorded[i].time - recorded[0].time)) >
                SAME_MOMENT)
            return false;
    return true;
}

/* Some tools weigh each sample by its period. */
static uint64_t unit_of(const struct peer_profile *profile)
{
    for (unsigned i = 0; i < profile->stacks->len && profile->period; i++)
        if (((const struct profile_stack *)profile->stacks->pdata[i])->weight % profile->period)
            return 1;
    uint64_t total = 0;
    for (unsigned i = 0; i < profile->stacks->len && total <= profile->sample_count; i++)
        total += MIN(((const struct profile_stack *)profile->stacks->pdata[i])->weight, G_MAXINT64);
    return total > profile->sample_count ? MAX(profile->period, 1) : 1;
}

static enum reply report_surplus(const struct claimant *claimant, unsigned recorded,
                                 struct pl_error *error)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (unsigned i = 0; i < MIN(claimant->stack->depth, SHOWN_FRAMES); i++) {
        const struct profile_frame *frame = &claimant->stack->frames[i];
        g_string_append(text, i ? " < " : "");
        if (frame->name)
            g_string_append(text, frame->name);
        else
            g_string_append_printf(text, "%#" PRIx64, frame->address);
    }
    pl_fail(error,
            "the profile has more samples than the %u that were recorded; it invents %" PRIu64
            " of %s",
            recorded, claimant->wanted, text->str);
    return REPLY_FAILED;
}

/* Sets the stack of each sample that gets one. */
static enum reply share_out(struct peer_profile *profile, struct true_stacks *truth,
                            const struct profile_stack **stacks, struct pl_error *error)
{
    unsigned count = profile->stacks->len, samples = true_samples(truth)->len;
    g_autofree struct claimant *claimants = g_new0(struct claimant, count);
    g_autofree struct claimant **owners = g_new0(struct claimant *, samples);
    enum reply reply = REPLY_ANSWERED;
    uint64_t unit = unit_of(profile), total = 0;

    for (unsigned i = 0; i < count; i++) {
        claimants[i].stack = profile->stacks->pdata[i];
        claimants[i].wanted = claimants[i].stack->weight / unit;
        total += claimants[i].wanted;
    }
    if (total == samples && has_every_sample(profile, true_samples(truth))) {
        for (unsigned i = 0; i < samples; i++)
            stacks[i] = g_array_index(profile->samples, struct profile_sample, i).stack;
        return reply;
    }
    pair_all(&(struct pairing){.truth = truth, .sample_count = samples, .owners = owners},
             claimants, count);
    for (unsigned i = 0; i < samples; i++)
        stacks[i] = owners[i] ? owners[i]->stack : NULL;
    for (unsigned i = 0; i < count; i++) {
        if (claimants[i].wanted && reply == REPLY_ANSWERED)
            reply = report_surplus(&claimants[i], samples, error);
        g_array_unref(claimants[i].fits);
    }
    return reply;
}

enum reply answer_from_profile(struct peer_profile *profile, const struct question *question,
                               struct pl_error *error)
{
    __attribute__((cleanup(output_file_close))) struct output_file file = {0};
    g_autofree char *path = question_truth(question);
    g_autofree char *raw = question_file(question, ".paired");
    g_autoptr(TrueStacks) truth = true_stacks_read(path, profile, error);

    if (!truth || !output_file_open(&file, raw, error))
        return REPLY_TROUBLE;
    unsigned samples = true_samples(truth)->len;
    g_autofree const struct profile_stack **stacks = g_new0(const struct profile_stack *, samples);
    enum reply reply = share_out(profile, truth, stacks, error);
    if (reply != REPLY_ANSWERED)
        return reply;
    for (unsigned i = 0; i < samples; i++)
        if (stacks[i])
            write_json_line(file.stream, line_for(truth, stacks[i], i));
    return output_file_commit(&file, error) ? normalize_stacks(question, raw, error)
                                            : REPLY_TROUBLE;
}

/* Runs a thread's lifted instructions beside the real ones, and says where they part. */
#ifndef PLUMBLINE_SUITES_REPLAY_H
#define PLUMBLINE_SUITES_REPLAY_H

#include "arch/ops.h"
#include "harness/recorder/channel.h"
#include "suites/tools/gaps.h"

struct replay;

/* Valid until the next call. */
struct replay_verdict {
    const struct step_event *step;
    const struct pl_instruction *instruction;
    pl_context context;
    const char *fault; /* NULL if the two agree */
    bool departs;      /* they agree only once QEMU's listed departures are set aside */
};

struct replay *replay_new(const struct pl_arch *arch, const GPtrArray *gaps);
void replay_free(struct replay *replay);

/* An access by the instruction of the last step. If it is contended, its value is not relied on. */
void replay_access(struct replay *replay, const struct access_event *access, bool contended);

/* The next step. Returns whether that lets it judge the instruction of the last one. */
bool replay_step(struct replay *replay, const struct step_event *step,
                 struct replay_verdict *verdict);

#endif

/* The truth file. */
#include "harness/truth/truth.h"

#include "suites/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pl_error error;
    g_autoptr(TruthReader) reader = truth_open(fuzz_file(data, size), &error);
    struct truth_record record;

    while (reader && truth_next(reader, &record, &error) && record.kind != TRUTH_END)
        if (record.kind == TRUTH_SAMPLE)
            g_assert(record.frame_count > 0 && record.reachable <= record.frame_count);
    return 0;
}

#!/usr/bin/env bash
# Unwinding alone, against elfutils' dwfl_getthread_frames.
# shellcheck source=suites/bench/common.bash
source "$(dirname "$0")/common.bash"

program=$(bench_program unwind)
data=$(cpython_recording dwarf)
figures=$("$program" "$data")
read -r ours theirs our_frames their_frames samples agreed <<<"$figures"

awk '{
    ratio = $2 / $1
    verdict = ratio >= 20 ? "met" : "MISSED"
    printf "unwinding, for each frame, warm: %.2f times as fast (target 20: %s)\n", ratio, verdict
    printf "    %-18s %8.1f ns a frame\n    %-18s %8.1f ns a frame\n", "plumbline", $1, "elfutils", $2
}' <<<"$ours $theirs"
add_figures "Unwinding one frame" "elfutils $(pkg-config --modversion libdw)" "$ours ns" "$theirs ns" \
    "$(awk '{ printf "%.3g", $2 / $1 }' <<<"$ours $theirs")"
echo "    plumbline finds $our_frames frames, and elfutils $their_frames"
mostly_agree "stacks, as far as both get" "$agreed" "$samples" 99

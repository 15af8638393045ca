#!/usr/bin/env bash
# type_truth.sh [CHECK-ARGUMENT...]: how well the truth that `verify --types` derives agrees with the
# one that the types fixtures announce. Each row sums every cell of a fixture. It fails unless they
# agree at 99.9% of the instructions where both speak, and the derived one speaks for 80% of them all.
# It names each fixture for which the derived one misses that share.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
plumbline=${PLUMBLINE:-${BUILD:-$root/build}/plumbline}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The same fixtures, with one check in place of theirs.
for fixture in "$root"/fixtures/types_*; do
    grep -rqs objects.h "$fixture" || continue
    copy=$work/${fixture##*/}
    cp -r "$fixture" "$copy"
    rm -rf "$copy/golden"
    sed -i '/^\[check/,$d' "$copy/fixture.ini"
    printf '%s\n' '[check declared-types]' 'objects = true' >>"$copy/fixture.ini"
done

# A cell in which the engine misses a target still has figures.
results=$("$plumbline" check --format json "$@" "$work"/*) || (($? == 1))
jq -rs '
    def percent($part; $whole):
        if $whole == 0 then "-" else 10000 * $part / $whole | floor | "\(. / 100)%" end;
    def sum(f): map(.figures | f) | add;
    def least: map(.figures) | min_by(.derived / .announced);
    def row($name): [$name, length, sum(.announced), percent(sum(.derived); sum(.announced)),
                     (least | percent(.derived; .announced)), percent(sum(.agreed); sum(.derived))]
        | "| \(map(tostring) | join(" | ")) |";
    map(select(.figures.announced))
    | "| Fixture | Cells | Announced instructions | Derived | Least derived | Agreed |",
      "|---|--:|--:|--:|--:|--:|",
      (group_by(.fixture)[] | row(.[0].fixture)), row("all"),
      (group_by(.fixture)[] | select(sum(.derived) < 0.8 * sum(.announced))
       | "\nThe derived truth speaks for under 80% of \(.[0].fixture)."),
      if sum(.agreed) < 0.999 * sum(.derived) or sum(.derived) < 0.8 * sum(.announced)
      then "a target is missed\n" | halt_error(1) else empty end' <<<"$results"

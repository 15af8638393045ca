#!/usr/bin/env bash
# types.sh [FIXTURE...]: prints how accurate the types are in the fixtures of third-party code.
# Each row sums the seven architectures, and then gives the worst share of each kind among them.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
plumbline=${PLUMBLINE:-${BUILD:-$root/build}/plumbline}
(($#)) || set -- types_uthash types_bsd types_rect_pack types_textedit types_components types_tiles types_held_out

# A cell that misses its targets still has figures.
results=$("$plumbline" check --format json "$@") || (($? == 1))
jq -rs '
    def total: .exact + .inner + .unknown + .wrong;
    def percent($part; $whole): 1000 * $part / $whole | round | "\(. / 10 | floor).\(. % 10)%";
    def worst(pick; part): map(.figures | [part, total]) | pick | percent(.[0]; .[1]);
    def sum: reduce (.[].figures | to_entries[]) as $f ({}; .[$f.key] += $f.value);
    "| Fixture | Build | Instructions | Exact | Inner | Unknown | Wrong | Least exact | Least right | Most wrong |",
    "|---|---|--:|--:|--:|--:|--:|--:|--:|--:|",
    (map(select(.figures.exact)) | group_by([.fixture, .cc, .flags])[]
     | sum as $sum | ($sum | total) as $all
     | [.[0].fixture, "\(.[0].cc) \(.[0].flags)", $all,
        percent($sum.exact, $sum.inner, $sum.unknown, $sum.wrong; $all),
        worst(min_by(.[0] / .[1]); .exact), worst(min_by(.[0] / .[1]); .exact + .inner),
        worst(max_by(.[0] / .[1]); .wrong)]
     | "| \(map(tostring) | join(" | ")) |")' <<<"$results"

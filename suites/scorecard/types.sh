#!/usr/bin/env bash
# types.sh [FIXTURE...]: prints the accuracy table of docs/types.md, from the third-party fixtures.
# Each row sums the seven architectures, and gives the lowest share of right answers among them.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
plumbline=${PLUMBLINE:-${BUILD:-$root/build}/plumbline}
(($#)) || set -- types_uthash types_bsd types_held_out

# A cell that misses its targets still has figures.
results=$("$plumbline" check --format json "$@") || (($? == 1))
jq -rs '
    def total: .exact + .inner + .unknown + .wrong;
    def percent($part; $whole): 1000 * $part / $whole | round | "\(. / 10 | floor).\(. % 10)%";
    def sum: reduce (.[].figures | to_entries[]) as $f ({}; .[$f.key] += $f.value);
    "| Fixture | Build | Instructions | Exact | Inner | Unknown | Wrong | Least right |",
    "|---|---|--:|--:|--:|--:|--:|---|",
    (map(select(.figures.exact)) | group_by([.fixture, .cc, .flags])[]
     | (min_by(.figures | (.exact + .inner) / total)) as $least
     | sum as $sum | ($sum | total) as $all
     | [.[0].fixture, "\(.[0].cc) \(.[0].flags)", $all,
        percent($sum.exact, $sum.inner, $sum.unknown, $sum.wrong; $all),
        "\($least.figures | percent(.exact + .inner; total)) (\($least.arch))"]
     | "| \(map(tostring) | join(" | ")) |")' <<<"$results"

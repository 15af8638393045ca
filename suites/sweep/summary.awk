# Sums up the sweep's results, and exits with 1 if any build had a fault. A line holds: number,
# outcome, exact, truncated and wrong stacks, blame, architecture, compiler, linker, program, flags.

BEGIN {
    reason["tables"] = "the binary's own tables fail at each of these places too"
    reason["plumbline"] = "plumbline is to blame: the binary's own tables get past where it does not"
    reason["-"] = "see the log"
}

{
    if (!($7 in judged))
        order[++architectures] = $7
    is_judged = $2 ~ /^(pass|truncated|wrong)$/
    judged[$7] += is_judged
    outcomes[$7, $2]++
    total[$2]++
    for (i = 3; i <= 5; i++)
        stacks[$7, i] += $i
}

$2 ~ /^(truncated|wrong|no-verdict)$/ {
    faults++
    flags = $0
    for (i = 1; i <= 10; i++)
        sub(/^[^ ]+ /, "", flags)
    printf "%s: %s on %s with %s and %s, %s\n", $2, $10, $7, $8, $9, flags
    printf "  %d exact, %d truncated, %d wrong; %s\n", $3, $4, $5, reason[$6]
    printf "  repeat: suites/sweep/sweep.sh --seed %s %s    files: %s/%s.work\n", seed, $1, results, $1
}

END {
    print "| Architecture | Builds | Pass | Too many truncated | Some wrong | Stacks | Exact | Wrong |"
    print "|---|--:|--:|--:|--:|--:|--:|--:|"
    for (i = 1; i <= architectures; i++) {
        a = order[i]
        all = stacks[a, 3] + stacks[a, 4] + stacks[a, 5]
        printf "| %s | %d | %d | %d | %d | %d | %.3f%% | %d |\n", a, judged[a], outcomes[a, "pass"],
               outcomes[a, "truncated"], outcomes[a, "wrong"], all,
               all ? 100 * stacks[a, 3] / all : 0, stacks[a, 5]
    }
    printf "\n%d builds were judged. The toolchain refused %d more, %d did not run to their end, and %d got no verdict.\n",
           total["pass"] + total["truncated"] + total["wrong"], total["not-built"], total["not-run"],
           total["no-verdict"]
    exit faults > 0
}

# Compares instruction boundaries and direct-jump counts with objdump's.
#
#     awk -v arch=ARCH -f compare_objdump.awk OBJDUMP-OUTPUT LISTING
#
# The first file is from `objdump -dz --no-show-raw-insn`, the second from `annotate --no-source`.
# Prints each unexplained difference, and then the totals. An address is kept as "HEX:".

BEGIN {
    jumps["x86_64"] = jumps["i686"] = "^(j|loop|xbegin)"
    jumps["aarch64"] = "^(b|b\\..*|cbn?z|tbn?z)$"
    jumps["arm"] = "^(b(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?(\\.[nw])?|cbn?z)$"
    jumps["s390x"] = "^(j|br[cx]|cl?g?[ri]j)"
    jumps["ppc64le"] = "^b(cl?|d?n?z[tf]?|eq|ne|lt|le|gt|ge|so|ns)?[+-]?$"
    jumps["riscv64"] = "^(j|b(eq|ne|lt|le|gt|ge)[uz]?)$"
    jump = jumps[arch]
}

function differ(what, at) {
    print what " at " at " in " name
    unexplained++
}

FNR == NR {
    if ($1 !~ /:$/ || $0 !~ /^ /)
        next
    # POWER's bcl is a jump, unless it leads to the next instruction and so only fetches the pc.
    if (mnemonic == "bcl" && target[previous] == $1)
        delete target[previous]
    following[previous] = $1
    previous = $1
    mnemonic = $2 ~ /^(bnd|notrack|[cd]s)$/ ? $3 : $2
    # On IBM Z, saving the next address anywhere but in r14 is a jump over constants.
    if (mnemonic == "bras" && $3 !~ /^%r14,/)
        mnemonic = "j"
    if (mnemonic == "lock" || mnemonic ~ /^\./)
        unusual[$1] = mnemonic
    else if (mnemonic ~ jump && $0 !~ / \*/ && match($0, /[0-9a-f]+ </))
        target[$1] = substr($0, RSTART, RLENGTH - 2) ":"
    next
}

# Only data may be left out: what objdump knows for such, or a table after an indirect jump.
function left_out(at, to,    skipped) {
    for (; at != to && at != "" && skipped++ < 4096; at = following[at])
        if (at in unusual || tables)
            data++
        else
            differ("an instruction that is left out", at)
}

# objdump reads straight on, so it has no instruction where a jump skips a lock prefix. And after
# bytes that it cannot decode it may be out of step, and so miss a jump.
function check(i,    at, before) {
    at = order[i]
    before = order[i - 1]
    if (at in following || at == previous) {
        if (!(i in starts) && before in following && !lost)
            left_out(following[before], at)
        lost = at in unusual && unusual[at] != "lock" && !(at in undecoded)
    } else if (before in unusual && unusual[before] == "lock" && sources[at]) {
        prefixes++
    } else if (lost || at in undecoded || before in undecoded) {
        lost = ++bytes
    } else {
        differ("an instruction that objdump lacks", at)
    }
}

function finish(    i, at) {
    for (i = 1; i <= count; i++) {
        at = order[i]
        if (at in target)
            expected[target[at]]++
        else if (at in goes && (at in unusual || !(at in following)))
            expected[goes[at]]++
    }
    for (i = 1; i <= count; i++) {
        at = order[i]
        check(i)
        total += sources[at]
        if (sources[at] != (at in expected ? expected[at] : 0))
            differ(sources[at] " jump sources, not " (expected[at] + 0) ",", at)
    }
    instructions += count
    count = tables = lost = 0
    split("", sources)
    split("", expected)
    split("", starts)
    starts[1]
}

$1 ~ /^[0-9a-f]+:$/ || $2 ~ /^[0-9a-f]+:$/ {
    field = $1 ~ /:/ ? 1 : 2
    at = order[++count] = $field
    sources[at] = field == 2 ? $1 - by_table : 0
    if ($(field + 1) == ".byte")
        undecoded[at]
    else if (!(at in target) && $(field + 1) ~ jump && match($0, /0x[0-9a-f]+ +# /))
        goes[at] = substr($0, RSTART + 2, index(substr($0, RSTART), " ") - 3) ":"
    by_table = 0
    next
}

$1 ~ /^\.L[0-9]+:$/ && $2 == "from" {
    tables += by_table = $3
}

$1 ~ /\.cold[.0-9]*:$/ {
    starts[count + 1]
}

$2 == "at" {
    finish()
    name = $1
    functions++
}

END {
    finish()
    printf "%d functions, %d instructions, %d jumps; explained: %d after a prefix, ", functions,
        instructions, total, prefixes
    printf "%d near undecoded bytes, %d of data; %d unexplained\n", bytes, data, unexplained
}

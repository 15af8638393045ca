# Compares the answers of `plumbline symbolize -afi`, in the first file, with those of
# `llvm-symbolizer --output-style=GNU -a --no-demangle`, in the second. Prints how many addresses
# differ in each way, and last the percentage whose chains of frames are the same.
#
# The file that the variable `symbols` names has nm's listing, to tell which names are aliases.

# The next address's frames, as name, place, name, place... Returns how many strings those are.
function read_answer(file, answer,    count, line) {
    split("", answer)
    if (!(file in started))
        started[file] = (getline line <file)
    while ((getline line <file) > 0 && line !~ /^0x/)
        answer[++count] = line
    return count
}

# llvm-symbolizer puts a relative compilation folder before itself.
function without_repeat(place,    folder) {
    if (!match(place, /^\..*\/\.\//))
        return place
    folder = substr(place, 1, RLENGTH - 2)
    return index(place, folder folder) == 1 ? substr(place, RLENGTH - 1) : place
}

function has_line(place) {
    return place !~ /:[0?]$/
}

function is_alias(ours, theirs) {
    sub(/@.*/, "", theirs)
    if (theirs in addresses_of && ours in addresses_of)
        return shares_address(ours, theirs)
    return 0
}

function shares_address(a, b,    list, count, i) {
    count = split(addresses_of[a], list, " ")
    for (i = 1; i <= count; i++)
        if (index(addresses_of[b], " " list[i]))
            return 1
    return 0
}

function kind_of(count,    i, place, respelt, outer, original) {
    if (count == 2 && !has_line(ours[2]) && !has_line(theirs[2]))
        return ours[1] == theirs[1] ? "same: no line from either" : \
               ours[1] ~ /@plt$/ ? "same: no line from either, and only we name the PLT stub" : \
               theirs[1] == "??" ? "same: no line from either, and only we name the symbol" : \
               is_alias(ours[1], theirs[1]) ? "same: no line from either, and another alias" : \
               "different: no line from either, and another name"
    for (i = 1; i <= count; i += 2) {
        place = without_repeat(theirs[i + 1])
        if (ours[i + 1] != place)
            return "different: a file or line"
        if (i + 1 < count && ours[i] != theirs[i])
            return "different: the name of an inlined function"
        respelt += place != theirs[i + 1]
    }
    outer = count - 1
    original = theirs[outer]
    sub(/\..*/, "", original)
    if (ours[outer] == theirs[outer])
        return respelt ? "same: but for a repeated folder" : "same: to the letter"
    if (ours[outer] == original || is_alias(ours[outer], theirs[outer]) ||
        is_alias(ours[outer], original))
        return "same: but the outermost frame has its DWARF name, not its symbol's"
    return "different: the name of the outermost function"
}

BEGIN {
    while ((getline <symbols) > 0) {
        sub(/@.*/, "", $3)
        addresses_of[$3] = addresses_of[$3] " " $1
    }
    while ((count = read_answer(ARGV[1], ours)) > 0) {
        kind = read_answer(ARGV[2], theirs) == count ? kind_of(count) : "different: the depth"
        if (verbose && kind ~ /^different/)
            print kind, ours[count - 1], ours[2], theirs[count - 1], theirs[2] >"/dev/stderr"
        kinds[kind]++
        same += kind ~ /^same/
        total++
    }
    for (kind in kinds)
        printf "%10d %s\n", kinds[kind], kind | "sort -rn"
    close("sort -rn")
    printf "%.3f\n", total ? 100 * same / total : 0
}

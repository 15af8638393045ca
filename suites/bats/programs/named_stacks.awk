# Reads the output of nm -n and then the truth of escapes.c. Prints a line for each sample whose
# functions, from the caller of leaf to main, are not those that the note before it names.
function padded(address) {
    return substr("0000000000000000", length(address) + 1) address
}
function caller_at(address,    i) {
    for (i = count; i > 1 && starts[i] >= "x" padded(address); i--)
        continue
    return names[i]
}
NR == FNR {
    if ($2 ~ /[Tt]/ && $3 !~ /^[$.]/) {
        starts[++count] = "x" padded($1)
        names[count] = $3
    }
    next
}
$1 == "note" {
    stated = $0
    gsub(/^[^"]*"|"$/, "", stated)
}
$1 == "sample" {
    found = ""
    for (i = 8; i <= NF && found !~ / main$/; i++)
        found = found " " caller_at(substr($i, 1 + ($i ~ /^\?/)))
    if ($5 != "whole")
        print stated ": unjudged"
    else if (found != " " stated)
        print stated ": but the truth is" found
    samples++
}
END {
    print samples " samples"
}

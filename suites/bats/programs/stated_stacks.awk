# Reads the truth of wander.c or shared_stack.c twice, and counts the samples whose frames are those that the note
# before them states. Frames that are in no note are the C library's, or of other functions.
NR == FNR {
    if ($1 == "note")
        for (i = 6; i <= NF; i++) {
            sub(/"/, "", $i)
            known[$i]
        }
    next
}
$1 == "note" {
    stated = $0
    gsub(/^[^"]*"|"$/, "", stated)
}
$1 == "sample" {
    found = ""
    for (i = 7; i <= NF; i++)
        if ($i in known)
            found = found " " $i
    verdict = $5 != "whole" ? "unjudged" : found == stated ? "agree" : "differ"
    if (counts[verdict]++ == 0 && verdict != "agree")
        print "line " FNR ":" stated " is stated, but the truth is " $0
}
END {
    printf "%d agree, %d differ, %d unjudged\n", counts["agree"], counts["differ"], counts["unjudged"]
}

# awk -f ci/layers.awk TABLE FILE: prints each #include of FILE that the table does not allow.

# The longest row that the path lies in.
function layer_of(path) {
    while (path != "" && !(path in rows))
        sub(/\/?[^\/]*$/, "", path)
    return path
}

# A row may list only rows above it, so the table cannot hold a circle.
FNR == NR {
    if (/^#/ || !NF)
        next
    for (i = 2; i <= NF; i++) {
        if (!($i in rows))
            fault = fault sprintf("%s:%d: %s is not a row above\n", FILENAME, FNR, $i)
        for (row in rows)
            if (($i, row) in may_use)
                may_use[$1, row]
    }
    rows[$1]
    may_use[$1, $1]
    next
}

/^#include "/ {
    split($0, quoted, "\"")
    own = layer_of(FILENAME)
    if (index(quoted[2], "/") && !((own, layer_of(quoted[2])) in may_use))
        fault = fault sprintf("%s:%d: %s may not use %s; see ci/layers\n", FILENAME, FNR,
                              own == "" ? "a folder with no row" : own, quoted[2])
}

END {
    printf "%s", fault
    exit fault != ""
}

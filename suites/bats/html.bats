#!/usr/bin/env bats
# The HTML pages, as headless Chromium lays them out. Functions and types have hostile names.

load ../helpers/plumbline

# As long as the names that it replaces in the binary, so that nothing there moves.
HOSTILE='</td>"><img src=x onerror=alert(1)><script>document.title=1</script>&lt;%s'
STAND_IN=${HOSTILE//?/z}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile x86_64 -O2 -static -Dschedule="$STAND_IN" -Dweight="${STAND_IN//z/y}" \
        -Dlist="${STAND_IN//z/x}" "$PLUMBLINE_ROOT/suites/programs/tasks.c" -o tasks
    LC_ALL=C sed -i "s|[xyz]\{${#HOSTILE}\}|${HOSTILE//&/\\&}|g" tasks
    plumbline record --every 1 --start main --stack-size 0 -- ./tasks

    # A profiler that loses the caller of the sampled function.
    cat >lossy <<END
#!/bin/sh
"$PLUMBLINE" script --json --no-inline -i "\$1" | jq -c 'del(.frames[1])'
END
    chmod +x lossy
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
    page=$BATS_TEST_TMPDIR/page.html
}

# inspect PROBE: sets $found to what that function of page_probes.js sees on $page, and asserts
# what holds for every page.
inspect() {
    local browser=${CHROMIUM:-chromium} options=(
        --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
        --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom
        "--user-data-dir=$BATS_TEST_TMPDIR/browser")
    require "$browser"
    ((EUID != 0)) || options+=(--no-sandbox)
    found=$(HOME=$BATS_TEST_TMPDIR timeout 120 "$browser" "${options[@]}" \
        "file://$PLUMBLINE_ROOT/suites/tools/inspect_page.html?probe=$1&page=$page" 2>/dev/null 3>&- |
        sed -n 's|.*<pre id="result">\(.*\)</pre>.*|\1|p')
    assert_found .frame \
        "{title: \"plumbline $1\", styled: true, active: 0, deadLinks: 0, requests: 0, runsScripts: false}"
}

# assert_found FILTER VALUE: both are jq, in which $hostile is the name.
assert_found() {
    assert_equal "$(jq -c --arg hostile "$HOSTILE" "$1" <<<"$found")" \
        "$(jq -nc --arg hostile "$HOSTILE" "$2")"
}

@test "check: a failure is open, with the true and the reported stack side by side" {
    run plumbline check starter --arch arm,s390x --cc gcc --profiler-cmd "$PWD/lossy {}" \
        --work "$BATS_TEST_TMPDIR" --html "$page"
    assert_failure 1
    inspect check
    assert_found .columns '["arm", "s390x"]'
    assert_found '.rows | map(map(split(" ")[0]))' '[["starter", "fail", "fail"]]'
    assert_found '.comparisons[0] | [.headings, .sideBySide]' '[["true", "reported"], true]'
    assert_found '.comparisons[0].differs[0] | map(capture(" (?<f>[a-z]+)\\+").f)' '["middle", "main"]'
}

# shellcheck disable=SC2016 # jq's variables
@test "check: the matrix leads to each square's results, and every text stays text" {
    jq -nc --arg hostile "$HOSTILE" '
        {fixture: $hostile, cc: "gcc", flags: $hostile, check: $hostile, against: "truth"} as $cell
        | ($cell + {arch: "arm", status: "fail", reason: $hostile, folder: $hostile, repeat: $hostile,
                    details: "\($hostile)\ntrue  |  reported\n\($hostile)  !  \($hostile)\n"}),
          ($cell + {arch: "x86_64", status: "pass", figures: {($hostile): 1}}),
          ($cell + {arch: "arm", fixture: "other", status: "skip", reason: $hostile})' >results.json
    run plumbline merge results.json --html "$page"
    assert_failure 1
    inspect check
    assert_found .rows '[[$hostile, "pass 1/1", "fail 1/1"], ["other", "–", "skip 1/1"]]'
    assert_found '.comparisons[0].differs' '[[$hostile, $hostile]]'
    assert_found .shown '["\($hostile) on arm matrix"]'
    assert_found .shownAfterClick '["\($hostile) on x86_64 matrix", "\($hostile) on arm matrix"]'
}

# shellcheck disable=SC2016
@test "verify: the scores are those of the JSON, and a fault opens at its instruction" {
    run --separate-stderr plumbline verify --start "$HOSTILE" --max-samples 20 --json \
        --profiler-cmd "$PWD/lossy {}" --html "$page" -- ./tasks
    assert_failure 1
    inspect verify
    assert_found .scores "$(jq -c .stacks <<<"$output")"
    assert_found '.scores.wrong > 0' true
    assert_found '.comparisons[0] | [.headings, .sideBySide]' '[["true", "reported"], true]'
    assert_found '.comparisons[0].differs[0][0] | test(" main\\+")' true
    assert grep -qF '&lt;script&gt;' "$page"
}

# shellcheck disable=SC2016
@test "annotate: each arrow ends on a jump's target, and heat follows the samples" {
    json=$(plumbline annotate --json --html "$page" "$HOSTILE" main | sed -n 1p)
    inspect annotate
    assert_found .functions '[$hostile, "main"]'
    assert_found '.targets | length > 5' true
    assert_found '.targets | sort' \
        "$(jq -c '[.instructions[] | select(.jump_sources + .table_sources > 0).address] | sort' <<<"$json")"
    assert_found '[.rows[].samples]' "$(jq -c '[.instructions[].samples]' <<<"$json")"
    assert_found '.rows | [max_by(.samples), min_by(.samples)] | map(.colour)' \
        '["rgb(168, 28, 28)", "rgba(0, 0, 0, 0)"]'
}

# shellcheck disable=SC2016
@test "types: members, holes and padding lie at their bytes of each cache line" {
    plumbline types --html "$page" >/dev/null
    inspect types
    assert_found '.types[0].name' '"struct task"'
    assert_found '.types[0].lines | map(map([.name, .column, .size]))' '[
        [["run.next", 0, 8], ["run.previous", 8, 8], ["state", 16, 1], ["hole", 17, 7],
         [$hostile, 24, 8], ["name", 32, 32]],
        [["runtime", 0, 8], ["deadline", 8, 8], ["cpu | core", 16, 4], ["switches", 20, 4],
         ["spare", 24, 40]],
        [["spare", 0, 16], ["faults", 16, 8], ["flags", 24, 4], ["padding", 28, 4]]]'
    assert_found '.types[0].lines[1] | [.[0].heat, .[-1].heat]' '["heat9", "heat0"]'
    # An array of 16 MiB takes one row between its neighbours' lines.
    assert_found '.types[] | select(.lines[0][0].name == "first").lines | map(map(.name))' \
        '[["first", "bulk"], ["bulk"], ["bulk", "last"]]'
}

@test "types: a cache line is as long as the architecture's" {
    compile s390x -O2 -static "$PLUMBLINE_ROOT/suites/programs/tasks.c" -o tasks-s390x
    plumbline types -e tasks-s390x task --html "$page" >/dev/null
    assert grep -q "cache lines of 256" "$page"
    assert_equal "$(grep -c '<b>line' "$page")" 1
}

@test "a page that cannot be written is an error that names it" {
    for command in "annotate main" "types task" "verify --max-samples 1" \
        "check starter --arch x86_64 --cc gcc"; do
        read -r -a words <<<"$command"
        words+=(--html absent/page.html)
        [[ $command != verify* ]] || words+=(-- ./tasks)
        run plumbline "${words[@]}"
        assert_failure 2
        assert_output --partial absent/page.html
    done
}

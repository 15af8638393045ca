#!/usr/bin/env bats
# report: its rows, trees, folded stacks and flame graphs.

load ../helpers/plumbline
load ../helpers/recordings
load ../helpers/reports

setup() {
    enter_test_folder
}

# rows FILTER OPTION...: the rows of the known recording's first event through jq, on one line.
rows() {
    plumbline report --json --event cycles "${@:2}" | jq -r "[$1] | map(tostring) | join(\":\")" |
        paste -sd ' '
}

# tree SYMBOL OPTION...: what is printed under a row, without the margin.
tree() {
    plumbline report --comm app "${@:2}" |
        awk -v name="$1" '/\[\.\]/ { on = $NF == name; next } on && /./ { print substr($0, 13) }'
}

@test "rows are sorted by weight, with a table for each event" {
    make_known_recording
    run --separate-stderr plumbline report --no-children -g none -n
    assert_success
    assert_output "\
# Samples: 10 of event 'cycles:u'
# Event count (approx.): 10
#
# Overhead       Samples  Shared Object  Symbol
# ........  ............  .............  .............
#
    70.00%             7  app            [.] leaf
    10.00%             1  //anon         [.] [unknown]
    10.00%             1  app            [.] left
    10.00%             1  app            [.] right

# Samples: 1 of event 'faults'
# Event count (approx.): 1
#
# Overhead       Samples  Shared Object  Symbol
# ........  ............  .............  ........
#
   100.00%             1  app            [.] main"
}

@test "each sort key groups the samples" {
    make_known_recording
    assert_equal "$(rows .symbol,.samples,.period)" "leaf:7:7 null:1:1 left:1:1 right:1:1"
    assert_equal "$(rows .comm,.samples -s comm)" "app:8 worker:2"
    assert_equal "$(rows .pid,.tid,.cpu,.samples -s pid,tid,cpu)" "10:10:null:8 20:21:null:2"
    assert_equal "$(rows .dso,.samples -s dso)" "$PWD/app:9 //anon:1"
    assert_equal "$(rows .symoff,.samples -s symoff --symbol leaf)" "leaf+0x4:5 leaf+0x8:2"
    assert_equal "$(rows .symbol --percent-limit 20)" leaf
}

@test "a sample counts for the function that holds it, and for its innermost line" {
    make_touching_recording --probe outer
    run plumbline report -i touch.data --json --sort symbol,srcline
    assert_equal "$(jq -c '[.samples, .symbol, .srcline, .line]' <<<"$output")" \
        "[3,\"outer\",\"$PWD/touch.c:9\",9]"
    run plumbline report -i touch.data -g none
    assert_line --regexp '^ +100.00% +0.00% +touch +\[\.\] inner \(inlined\)$'
    assert_line --regexp '^ +100.00% +100.00% +touch +\[\.\] outer$'
}

@test "the type keys name the member and its cache line" {
    make_touching_recording --memory
    run plumbline report -i touch.data --json --sort type,typeoff,typecln
    assert_equal "$(jq -c 'select(.type == "struct pair")
                           | [.samples, .typeoff, .offset, .member, .typecln]' <<<"$output")" \
        '[3,"struct pair +0x0 (near)",0,"near","struct pair: cache-line 0"]
[3,"struct pair +0x80 (far)",128,"far","struct pair: cache-line 2"]'
}

@test "children count a sample once, however often a function recurs in it" {
    make_known_recording
    assert_equal "$(rows .symbol,.children_samples,.samples --children)" \
        "main:10:0 leaf:7:7 left:6:1 right:3:1 null:1:1"
}

@test "the tree of callees" {
    make_known_recording
    assert_equal "$(tree main)" "\
|
---main
   |
   |--75.00%--left
   |          |
   |          |--50.00%--leaf
   |          |
   |           --12.50%--left
   |                     left
   |                     leaf
   |
    --25.00%--right
              leaf"
    assert_equal "$(tree main -g caller,30)" "\
|
---main
   |
    --75.00%--left
              |
               --50.00%--leaf"
    assert_equal "$(tree left --no-children --callees)" $'|\n---main\n   left'
}

@test "the tree of callers" {
    make_known_recording
    assert_equal "$(tree leaf --no-children)" "\
|
---leaf
   |
   |--62.50%--left
   |          |
   |          |--50.00%--main
   |          |
   |           --12.50%--left
   |                     left
   |                     main
   |
    --25.00%--right
              main"
    assert_equal "$(tree left --callers)" $'|\n---left\n   main'
}

@test "folded stacks are those of one event" {
    make_known_recording
    run --separate-stderr plumbline report --folded
    assert_output "\
app;main;left 1
app;main;left;leaf 4
app;main;left;left;left;leaf 1
app;main;right;leaf 2
worker;main;[//anon] 1
worker;main;right 1"
    assert_stderr "showing only cycles:u"
    run plumbline report --folded --event faults
    assert_output "worker;main 1"
    run plumbline report --folded --comm app --max-stack 1
    assert_output $'app;leaf 7\napp;left 1'
}

@test "hostile names stay text in folded stacks and flame graphs" {
    make_hostile_recording
    run plumbline report -i hostile.data --folded
    assert_equal "$(awk -F ';' '{ print NF }' <<<"$output" | paste -sd ' ')" "3 3"
    plumbline report -i hostile.data --flamegraph out.svg
    assert_equal "$(xmllint --xpath 'count(//*[name() = "script"])' out.svg)" 1
    run xmllint --xpath '//*[name() = "g"]/*[name() = "title"]/text()' out.svg
    assert_equal "${#lines[@]}" 5
    assert_line --partial '\x1b[31m\x0a\xff'"'%s (3 samples, 75.00%)"
}

@test "a flame graph zooms and searches in a browser" {
    require chromium
    make_known_recording
    plumbline report --event cycles --flamegraph out.svg
    local as_root=()
    ((EUID)) || as_root=(--no-sandbox)
    # In preorder the frames are all, app, main, left, leaf...
    timeout 120 chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update --user-data-dir="$PWD/profile" \
        "${as_root[@]}" --dump-dom "file://$PWD/out.svg#frame=3&search=leaf" >page.svg 2>/dev/null
    run grep -o '<g [^>]*><title>[^<]*</title><rect [^>]*>' page.svg
    assert_line --regexp 'left \(6 samples.* x="0%" .* width="100%"'
    assert_line --regexp 'class="match"><title>leaf \(4 samples.* width="66.66'
    assert_line --regexp 'display: none.*worker'
    grep -q '>leaf: 70.00%<' page.svg
}

@test "a flame graph of very many stacks leaves out the narrowest frames" {
    { echo 'event e' && seq -f 'comm thread%g' 7000 | sed 'a user 1' && echo 'repeat 9 user 1'; } |
        make_recording perf.data
    plumbline report --flamegraph out.svg
    assert_equal "$(grep -o '<title>[^<]*' out.svg | cut -c 8- | paste -sd '|')" \
        "all (7009 samples, 100.00%)|thread7000 (10 samples, 0.14%)|[unknown] (10 samples, 0.14%)"
}

@test "bad options are refused, and an earlier flame graph is kept" {
    make_known_recording
    echo earlier >out.svg
    local options message
    while IFS='|' read -r options message; do
        # shellcheck disable=SC2086
        run --separate-stderr plumbline report --event cycles $options
        assert_failure 2
        assert_stderr "$message"
    done <<'END'
--sort symbl|did you mean symbol?
--sort overhead|the keys are comm, pid
--json --folded|choose one of
--folded --sort dso|show whole stacks
--json --callers|--json has no trees
-g fractal|--call-graph takes
--percent-limit 101|from 0 to 100
--sort type --children|cannot go with a type key
--flamegraph missing/out.svg|missing/out.svg: cannot write
--flamegraph out.svg --time 9,|there are no samples
END
    assert_equal "$(<out.svg)" earlier
}

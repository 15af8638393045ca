# shellcheck shell=bash
# Runs a page of the manual as its reader would.

# split_page PAGE FOLDER: saves each listing in the current folder, under the name in its first
# line. Each command of a console block goes to FOLDER/N.command, and its output to FOLDER/N.output.
split_page() {
    awk -v steps="$2" '
        /^```/ { kind = kind ? "" : substr($0, 4); file = ""; next }
        !kind { next }
        kind == "console" && /^\$ / {
            file = sprintf("%s/%03d", steps, ++count)
            print substr($0, 3) >(file ".command")
            file = file ".output"
            printf "" >file
            next
        }
        !file { file = $2; system("mkdir -p \"$(dirname " file ")\"") }
        { print >file }' "$1"
}

# follow_page PAGE: runs its commands in order. Each must succeed, and print what the page shows, if
# it shows anything. A line "..." stands for any lines.
follow_page() {
    local steps=$BATS_TEST_TMPDIR/steps step line pattern
    mkdir "$steps"
    split_page "$1" "$steps"
    for step in "$steps"/*.command; do
        echo "\$ $(<"$step")"
        run env -i HOME="$HOME" PATH="${PATH//$BATS_LIBEXEC:/}" PKG_CONFIG_PATH="$PKG_CONFIG_PATH" \
            GIT_{AUTHOR,COMMITTER}_{NAME=test,EMAIL=test@localhost} bash -e "$step"
        assert_success
        pattern=
        while IFS= read -r line; do
            [[ $line == ... ]] && pattern+='*' || printf -v pattern %s%q "$pattern" "$line"$'\n'
        done <"${step%.*}.output"
        # shellcheck disable=SC2154 # bats sets it
        [[ -z $pattern ]] || eval "[[ \$output\$'\\n' == $pattern ]]" ||
            assert_output "$(<"${step%.*}.output")"
    done
}

#!/usr/bin/env bats
# An installation made from the tarball, with its source gone, as the manual describes it.

load ../helpers/plumbline

# The objects are borrowed, and newer than the tarball's files, so that nothing is compiled again.
setup_file() {
    local build=${PLUMBLINE%/*} source=$BATS_FILE_TMPDIR/source
    export PREFIX=$BATS_FILE_TMPDIR/prefix
    unset MAKEFLAGS MAKELEVEL BUILD
    cd "$BATS_FILE_TMPDIR" || return
    SOURCE_DATE_EPOCH=1 make -s -C "$PLUMBLINE_ROOT" dist BUILD="$PWD/dist"
    mkdir -p "$source/build"
    tar -xf dist/plumbline-*.tar.gz -C "$source" --strip-components 1
    cp -Rp "$build/objects" "$source/build"
    find "$source/build" -name '*.d' -delete
    ln -s "$PLUMBLINE_ROOT/build/deps" "$source/build/deps"
    make -s -C "$source" -j2 install PREFIX="$PREFIX"
    make -s -C "$source" install DESTDIR="$PWD/a stage" PREFIX=/opt/p
    (cd "a stage" && find . ! -type d | sort) >staged
    cp "a stage/opt/p/lib/pkgconfig/plumbline.pc" staged.pc
    touch "a stage/opt/p/bin/neighbour"
    make -s -C "$source" uninstall DESTDIR="$PWD/a stage" PREFIX=/opt/p
    SOURCE_DATE_EPOCH=1 make -s -C "$source" dist
    mv "$source"/build/plumbline-*.tar.gz again.tar.gz
    rm -rf "$source"
}

setup() {
    mkdir "$BATS_TEST_TMPDIR"/{home,here}
    cd "$BATS_TEST_TMPDIR/here" || return
    export HOME=$BATS_TEST_TMPDIR/home PATH=$PREFIX/bin:$PATH PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
    unset XDG_CACHE_HOME PLUMBLINE_WORK PLUMBLINE_DEPS
    PLUMBLINE=$PREFIX/bin/plumbline
}

# example PAGE LANGUAGE: the first block of code in that language.
example() {
    awk -v fence="\`\`\`$2" 'inside && /^```/ { exit } inside; $0 == fence { inside = 1 }' \
        "$PREFIX/share/doc/plumbline/docs/$1"
}

commands() {
    plumbline --help | awk '/^  [a-z]/ { print $1 }'
}

# completions WORD...: what Tab offers at the end of these words.
completions() {
    COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
    # shellcheck source=/dev/null
    source "$PREFIX/share/bash-completion/completions/plumbline"
    _plumbline "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
    echo "${COMPREPLY[*]}"
}

@test "check runs from any folder with the installed libcs, and writes only to the cache" {
    touch ../before
    run plumbline check inet_pton --arch s390x --cc gcc --flags -O2 --strict
    assert_success
    assert_line --regexp '^[1-9][0-9]* passed, 0 failed, 0 skipped$'
    assert_equal "$(find "$PREFIX" . -newer ../before)" ""
    assert_equal "$(cd "$HOME" && find . -mindepth 1 -maxdepth 2)" $'./.cache\n./.cache/plumbline'
}

@test "the work folder follows XDG_CACHE_HOME and PLUMBLINE_WORK, and a link to the program works" {
    ln -s "$PLUMBLINE" link
    XDG_CACHE_HOME=$PWD/cache ./link check starter --arch x86_64 --cc gcc
    PLUMBLINE_WORK=work ./link check starter --arch x86_64 --cc gcc
    assert [ -d cache/plumbline/builds ]
    assert [ -d work/builds ]
    assert_equal "$(ls -A "$HOME")" ""
}

@test "DESTDIR stages the same files, and uninstall removes just those" {
    assert_equal "$(sed 's|^./opt/p|.|' "$BATS_FILE_TMPDIR/staged")" \
        "$(cd "$PREFIX" && find . ! -type d | sort)"
    assert grep -qx prefix=/opt/p "$BATS_FILE_TMPDIR/staged.pc"
    assert_equal "$(find "$BATS_FILE_TMPDIR/a stage" ! -type d -printf %f)" neighbour
}

@test "the tarball holds no build, and makes itself again byte for byte" {
    run tar -tf "$BATS_FILE_TMPDIR/again.tar.gz"
    assert_line --regexp '^plumbline-[0-9.]+/ci/bootstrap$'
    refute_line --regexp '^[^/]*/(build|\.git)/'
    cmp "$BATS_FILE_TMPDIR"/dist/plumbline-*.tar.gz "$BATS_FILE_TMPDIR/again.tar.gz"
}

@test "the library's example builds against the installed header, as C and as C++" {
    example library.md c >stacks.c
    read -r -a flags < <(pkg-config --cflags --libs plumbline)
    cc -std=c11 -Wall -Wextra -Wpedantic -Werror stacks.c "${flags[@]}" -o stacks
    c++ -Wall -Werror -x c++ stacks.c "${flags[@]}" -o stacks++
    compile s390x -O2 -static "$PREFIX/share/plumbline/fixtures/starter/main.c" -o program
    plumbline record --probe mark -- ./program
    run ./stacks perf.data
    assert_success
    assert_output --regexp $'^mark\nhelper \\(inlined\\)\nmiddle\nmain\n.*end: complete'
    run ./stacks++ absent.data
    assert_failure 1
    assert_output --partial absent.data
}

@test "the installed example unwinds a ucontext_t, with the shared library and with the static one" {
    for package in plumbline plumbline-static; do
        read -r -a flags < <(pkg-config --cflags --libs "$package")
        cc -g -O2 -Wall -Wextra -Werror "$PREFIX/share/doc/plumbline/docs/examples/ucontext.c" \
            "${flags[@]}" -o "$package"
        run "./$package"
        assert_success
        assert_output --regexp $'raise\ninner \\(inlined\\)\nouter\nmain\n.*\n_start\nend: complete$'
    done
    assert grep -qF '[libplumbline.so.0]' <(readelf -d plumbline)
    refute grep -q libplumbline <(readelf -d plumbline-static)
}

@test "the shared library exports just the functions of the header, with a version" {
    assert_equal "$(nm -D --defined-only --just-symbols "$PREFIX/lib/libplumbline.so" |
        grep -vx PLUMBLINE_0 | sort)" \
        "$(grep -v '^typedef' "$PREFIX/include/plumbline.h" | grep -oP '^\w.*\b\Kpl_\w+(?=\()' |
            sed 's/$/@@PLUMBLINE_0/' | sort)"
}

@test "the library defines no global name outside pl_" {
    run nm --defined-only --extern-only --just-symbols "$PREFIX/lib/libplumbline.a"
    assert_line pl_recording_open
    assert_equal "$(grep -v -e '^pl_' -e '^$' -e ':$' <<<"$output")" ""
}

@test "the manual's bats suite passes with the installed helpers" {
    example bats.md bash >profile.bats
    run env -i HOME="$HOME" PATH="${PATH//$BATS_LIBEXEC:/}" PKG_CONFIG_PATH="$PKG_CONFIG_PATH" \
        bats --tap profile.bats
    assert_success
    assert_line "ok 1 an inlined frame shows on s390x"
}

@test "the tutorial does what it says" {
    follow_page "$PREFIX/share/doc/plumbline/docs/tutorial.md"
    assert_equal "$(git rev-list --count HEAD)" 1
}

@test "the man page is sound, and has every command and option" {
    require groff
    run --separate-stderr groff -man -ww -Tascii -P-cbou "$PREFIX/share/man/man1/plumbline.1"
    # shellcheck disable=SC2154 # bats sets it
    assert_equal "$stderr" ""
    for command in $(commands); do
        section=$(sed -n "/^   $command\$/,/^ \{0,3\}[a-zA-Z]/p" <<<"$output")
        assert grep -q "plumbline $command" <<<"$section"
        for option in $(plumbline "$command" --help | grep -oP '^  (-., )?\K--(?!help)\S+'); do
            assert grep -qF -e "$option" <<<"$section"
        done
    done
}

@test "bash completes commands, options, their values and fixtures" {
    assert_equal "$(completions plumbline '')" "--help --version $(commands | xargs)"
    assert_equal "$(completions plumbline record --pro)" --probe
    assert_equal "$(completions plumbline record --out)" --output
    assert_equal "$(completions plumbline check --arch '')" "${ARCHITECTURES[*]}"
    assert_equal "$(completions plumbline check --arch = arm,s)" arm,s390x
    assert_equal "$(completions plumbline check --format j)" "junit json"
    assert_equal "$(completions plumbline verify --profiler llvm)" llvm-symbolizer
    assert_equal "$(completions plumbline check --strict inet_p)" inet_pton
    assert_equal "$(completions plumbline check --work inet_p)" ""
    assert_equal "$(completions plumbline record -- ./app --pro)" ""
}

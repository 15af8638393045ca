#!/usr/bin/env bats
# Dumps and maps as `script` reads them, and the files that `inject` writes.

load ../helpers/plumbline
load ../helpers/jit

setup_file() {
    mkdir "$BATS_FILE_TMPDIR/recorded"
    cd "$BATS_FILE_TMPDIR/recorded" || return
    record_jit x86_64
}

# A test may change its copy of the dump, which --sysroot then finds first.
setup() {
    cd "$BATS_TEST_TMPDIR" || return
    recorded=$(realpath "$BATS_FILE_TMPDIR/recorded")
    data=$recorded/perf.data
    mkdir -p "root$recorded"
    cp "$recorded"/jit-*.dump "root$recorded"
    dump=$(echo "root$recorded"/jit-*.dump)
}

names() {
    jitted_frames "$@" | cut -d' ' -f1 | uniq | xargs
}

# Records a program that only announces the dump with the given path.
record_announcer() {
    compile x86_64 -static -o announcer -x c - <<'END'
#include <fcntl.h>
#include <sys/mman.h>
int main(int count, char **arguments)
{
    int descriptor = open(arguments[1], O_RDONLY);
    return mmap(0, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, descriptor, 0) == MAP_FAILED;
}
END
    plumbline record --probe exit -- ./announcer "$1"
}

need_samples() {
    samples=$PLUMBLINE_ROOT/../shared/samples/jit
    [[ -d $samples ]] || skip "the public samples are not in ../shared/samples"
}

# The first mapping of each image in ./out.data points at the code that the dump holds.
assert_sound_images() {
    local range offset image size code count=0
    local pattern='s/.*\[\(.*\) @ \(0x[0-9a-f]*\) .*p \(.*jitted-.*\)/\1 \2 \3/p'
    local whole
    whole=$(bytes_of jit-*.dump 0 1000000)
    while read -r range offset image; do
        size=$(readelf -sW "$image" | awk '$4 == "FUNC" { print $3 }')
        [[ $range =~ \((.*)\) ]]
        assert [ $((BASH_REMATCH[1])) -ge "$size" ]
        code=$(bytes_of "$image" "$offset" "$size")
        # In a load record, the code follows the name and its terminator.
        [[ $whole == *$(readelf -sW "$image" | awk '$4 == "FUNC" { printf "%s", $8 }' |
            od -An -v -tx1 | tr -d ' \n')00$code* ]] || fail "$image has no code at $offset"
        assert_equal $((offset % 16)) 0
        run eu-elflint --strict "$image"
        assert_output "No errors"
        run addr2line -f -e "$image" "$offset"
        assert_output --regexp $'^(outer|packed|inner|reuser)\nscript.toy:[1-5]0$'
        run readelf -nSW "$image"
        assert_output --regexp 'eh_frame_hdr.*debug_aranges.*Build ID: [0-9a-f]{40}'
        count=$((count + 1))
    done < <(perf script -i out.data -G --show-mmap-events 2>/dev/null | sed -n "$pattern" |
        awk '!seen[$3]++')
    assert_equal $count 5
}

@test "ELF64 images hold the code at their mappings' offsets, and pass elflint and addr2line" {
    require perf eu-elflint
    cp "$dump" .
    plumbline inject --jit -i "$data" -o out.data
    assert_sound_images
}

@test "so do ELF32 images" {
    require perf eu-elflint
    record_jit i686
    plumbline inject --jit -o out.data
    assert_sound_images
    run readelf -h jitted-*-1.so
    assert_output --partial ELF32
}

@test "so do big-endian images" {
    require perf eu-elflint
    record_jit s390x
    plumbline inject --jit -o out.data
    assert_sound_images
}

@test "the dump's own tables unwind its code" {
    run backtraces "$data" --tables
    assert_line --partial "native_leaf; inner; native_caller; packed; outer; native_caller; run; main"
    assert_line --partial "native_leaf; inner; packed; reuser; native_caller; run; main"
}

@test "perf unwinds tightly packed, moved and overwritten functions after inject" {
    require perf
    [[ $(uname -m) == x86_64 ]] || skip "perf unwinds only its host's recordings"
    plumbline inject --jit -i "$data" -o out.data
    perf script -i out.data --no-inline -F ip,sym,dso |
        awk 'BEGIN { RS = ""; ORS = "\n\n" } /jitted-/' >stacks
    expected=$(plumbline script --json -i "$data" | grep -c '\.dump"')
    assert [ "$expected" -gt 100 ]
    assert_equal "$(count_whole_stacks <stacks)" "$expected"
}

@test "inject writes only touched code, beside its output, and leaves its input alone" {
    before=$(cksum "$recorded"/*)
    mkdir folder
    plumbline inject --jit -i "$data" -o folder/out.data
    assert_equal "$(cksum "$recorded"/*)" "$before"
    assert_equal "$(find folder -name 'jitted-*.so' | wc -l)" 5
    run ! grep -l idle folder/*.so
    assert_equal "$(plumbline script -i folder/out.data | grep -c :\ $)" \
        "$(plumbline script -i "$data" | grep -c :\ $)"
}

@test "inject takes --all, --jit-dir and standard input" {
    plumbline inject --jit --all --jit-dir new/images -i - -o out.data <"$data"
    assert_equal "$(grep -l idle new/images/*.so | wc -l)" 1
    assert_equal "$(jitted_frames out.data)" "$(jitted_frames "$data")"
}

@test "the injected recording needs no dump, and can be injected again" {
    record_jit x86_64
    expected=$(jitted_frames perf.data)
    plumbline inject --jit -o once.data
    plumbline inject --jit -i once.data -o twice.data
    rm jit-*.dump
    assert_equal "$(jitted_frames once.data 2>/dev/null)" "$expected"
    assert_equal "$(jitted_frames twice.data 2>/dev/null)" "$expected"
}

@test "inject refuses to replace its input, and keeps an old output when it fails" {
    cp "$data" copy.data
    ln copy.data link.data
    run -2 plumbline inject --jit -i copy.data -o link.data
    assert_output --partial "would replace an input"
    run -2 plumbline inject -i copy.data -o out.data
    assert_output --partial -- "--jit"
    echo old >out.data
    run -2 plumbline inject --jit -i copy.data -o out.data --jit-dir copy.data/images
    assert_output --partial "Not a directory"
    assert_equal "$(<out.data)" old
}

@test "a dump that is cut short gives what it holds, with a warning" {
    truncate -s -30 "$dump"
    run -0 --separate-stderr names "$data" --sysroot root
    refute_output --partial reuser
    assert_output --partial "inner"
    # shellcheck disable=SC2154 # run sets it
    assert_regex "$stderr" "jit-[0-9]*.dump: the dump is cut short at byte"
}

@test "a dump on another clock is reported, and names only addresses that were never reused" {
    overwrite "$dump" 32 '\001'
    run -0 --separate-stderr names "$data" --sysroot root
    assert_output "inner packed"
    assert_regex "$stderr" "the recording's clock does not match the dump's"
}

@test "a damaged dump is a warning to script and an error to inject" {
    overwrite "$dump" 0 'junk'
    run -0 plumbline script -i "$data" --sysroot root
    assert_output --regexp "jit-[0-9]*.dump: not a jitdump file"
    run -2 plumbline inject --jit -i "$data" --sysroot root -o out.data
    assert_output --regexp "jit-[0-9]*.dump: not a jitdump file"
    assert [ ! -e out.data ]
}

@test "a dump is found beside a recording that has moved" {
    mkdir old
    (cd old && record_jit x86_64)
    mv old new
    assert_equal "$(names new/perf.data 2>/dev/null)" "inner outer packed reuser"
    rm new/jit-*.dump
    run -0 plumbline script -i new/perf.data
    assert_output --regexp "jit-[0-9]*.dump: No such file"
}

@test "a perf map names code, with the later of two lines for one address" {
    record_jit x86_64 map
    echo "not a line" >>"$(echo perf-*.map)"
    run -0 --separate-stderr jitted_frames perf.data
    assert_output $'inner null\nouter null\npacked null\nreuser null'
    assert_regex "$stderr" "perf-[0-9]*.map: left out 1 bad line, the first at line 7"
}

@test "sample: Julia's dump gives images whose lines are where LLVM meant them" {
    need_samples
    cp "$samples/jit-simple-julia.dump" jit-1.dump
    record_announcer jit-1.dump
    plumbline inject --jit --all -o out.data
    image=$(grep -l julia_include_0 jitted-*.so)
    start=$(readelf -sW "$image" | awk '$4 == "FUNC" { print "0x" $2 }')
    run addr2line -f -e "$image" "$start" "$(printf %x $((start + 0x1b)))"
    assert_output $'julia_include_0\n./client.jl:474\njulia_include_0\n./client.jl:476'
    for image in jitted-*.so; do eu-elflint -q "$image"; done
}

@test "sample: the mangled dump gets a clear error" {
    need_samples
    cp "$samples/jit-julia-partial.dump" jit-1.dump
    record_announcer jit-1.dump
    run -2 plumbline inject --jit -o out.data
    assert_output --partial "jit-1.dump: the jitdump header is damaged"
}

@test "sample: the good lines of a map with bad ones are kept" {
    need_samples
    compile x86_64 -static -o caller -x c - <<'END'
#include <sys/mman.h>
int main(void)
{
    char *code = mmap((void *)0x7fb06149e000, 0x10000, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    code[0x6a0] = code[0x9be0] = 0xc3;
    ((void (*)(void))(code + 0x6a0))();
    ((void (*)(void))(code + 0x9be0))();
}
END
    plumbline record --every 1 --start main --stack-size 0 -- ./caller
    cp "$samples/perf-1.map" "perf-$(plumbline script --json | jq -s '.[0].pid').map"
    run -0 --separate-stderr jitted_frames perf.data
    assert_output "$(head -n 2 "$samples/perf-1.map" | cut -d' ' -f3- | sed 's/$/ null/' | sort)"
    assert_regex "$stderr" "left out 3 bad lines"
}

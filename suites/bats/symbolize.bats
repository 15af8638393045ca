#!/usr/bin/env bats
# symbolize: addr2line's flags, and the same names and inlined frames whatever the build.
# shellcheck disable=SC2030,SC2031 # each test sets its own $mark

load ../helpers/plumbline
load ../helpers/recordings

# A label marks an instruction that is inlined twice over, from two headers.
setup() {
    enter_test_folder
    mkdir include
    cat >include/inner.h <<'END'
static inline __attribute__((always_inline)) void inner(void)
{
    __asm__ volatile(".globl mark\nmark: nop");
}
END
    cat >include/middle.h <<'END'
#include "inner.h"
static inline __attribute__((always_inline)) void middle(volatile int *count)
{
    inner();
    ++*count;
}
END
    cat >app.c <<'END'
#include "include/middle.h"
int puts(const char *);
volatile int count;
__attribute__((noinline)) void outer(void)
{
    middle(&count);
    count += 2;
}
int main(void)
{
    outer();
    return puts("");
}
END
    CHAIN="inner at inner.h:3
 (inlined by) middle at middle.h:4
 (inlined by) outer at app.c:6"
}

# build COMPILER OPTION...: makes app, and sets $mark.
build() {
    require "$1"
    "$1" -g -O2 app.c -o app "${@:2}"
    mark=$(address_of app mark)
}

# assert_chain [BINARY [OPTION...]]
assert_chain() {
    run --separate-stderr plumbline symbolize -fips -e "${@:-app}" "$mark"
    assert_success
    assert_output "$CHAIN"
    assert_stderr
}

# assert_no_chain WARNING...
assert_no_chain() {
    run_capped symbolize -fips -e app "$mark"
    assert_success
    assert_equal "${#lines[@]}" 1
    refute_output --partial "inner at"
    assert_stderr "$@"
}

# split_off: moves app's debug info and symbols to app.debug.
split_off() {
    objcopy --only-keep-debug app app.debug
    strip app
}

@test "each combination of flags prints what addr2line does" {
    build gcc
    local flags
    for flags in "" -a -f -i -s -p -fi -afi -fp -aip -afipsC; do
        # shellcheck disable=SC2086
        diff <(plumbline symbolize $flags -e app "$mark" "${mark#0x}" 0xfffffff) \
            <(addr2line $flags -e app "$mark" "${mark#0x}" 0xfffffff)
    done
}

@test "--json has every frame" {
    build gcc
    run plumbline symbolize --json -se app "$mark" 0xfffffff
    assert_equal "$(jq -c '[.symbol, (.frames[] | [.function, .inlined, .file, .line])]' <<<"$output")" \
        '["outer",["inner",true,"inner.h",3],["middle",true,"middle.h",4],["outer",false,"app.c",6]]
[null,[null,false,null,null]]'
}

@test "each line of a pipe is answered before the next is sent, even a bad one" {
    build gcc
    local answer status=0
    mkfifo questions answers
    plumbline symbolize -se app <questions >answers 2>errors 3>&- &
    exec 7>questions 8<answers
    echo "$mark" >&7
    read -r -t 60 answer <&8
    assert_equal "$answer" inner.h:3
    echo nonsense >&7
    read -r -t 60 answer <&8
    assert_equal "$answer" "??:0"
    exec 7>&- 8<&-
    wait $! || status=$?
    assert_equal "$status $(<errors)" "2 plumbline: not a hexadecimal address: nonsense"
}

@test "a large batch is answered in its order" {
    build gcc
    seq 20000 | awk '{ printf "%x\n", 4096 + $1 * 7919 % 400 }' >many
    head -n 400 many | xargs "$PLUMBLINE" symbolize -afip -e app >few
    grep -q inner few
    assert_equal "$(plumbline symbolize -afip -e app <many | cksum)" \
        "$(for _ in $(seq 50); do cat few; done | cksum)"
}

@test "bfd, gold and lld; PIE, not PIE and static" {
    local linker kind
    for linker in bfd gold lld; do
        for kind in -pie -no-pie -static; do
            build gcc -fuse-ld=$linker $kind
            assert_chain
        done
    done
}

@test "gcc and clang; DWARF 4, 5 and 64-bit; split DWARF; LTO" {
    local compiler options
    for compiler in gcc clang; do
        for options in -gdwarf-4 -gdwarf-5 "-gdwarf-5 -gdwarf64" "-gdwarf-4 -gsplit-dwarf" \
            "-gdwarf-5 -gsplit-dwarf" -flto; do
            echo "$compiler $options"
            # shellcheck disable=SC2086
            $compiler -g -O2 $options -c app.c
            # shellcheck disable=SC2046,SC2086
            $compiler -g -O2 $options $([[ $compiler == gcc ]] || echo -fuse-ld=lld) app.o -o app
            mark=$(address_of app mark)
            assert_chain
        done
    done
}

@test "other word sizes and byte orders, compressed" {
    local arch
    for arch in arm s390x riscv64; do
        build "$(triplet $arch)-gcc" -gz
        assert_chain
    done
}

@test "a missing split unit is named" {
    build gcc -gsplit-dwarf
    rm ./*.dwo
    assert_no_chain "inlined frames are unknown for want of"
}

@test "the lines of a discarded function are not given to real code" {
    { echo 'void unused(void) {' && seq -f 'count += %g;' 1500 && echo '}'; } >>app.c
    local linker
    for linker in bfd gold lld; do
        build gcc -O1 -ffunction-sections -Wl,--gc-sections -fuse-ld=$linker
        assert_chain
        run plumbline symbolize -se app < <(printf '%x\n' $(seq $((mark)) $((mark + 30))))
        refute_line --regexp ':[0-9]{3}'
    done
}

@test "two programs through dwz -m" {
    require dwz
    build gcc
    cp app other
    dwz -m "$PWD/shared.debug" app other
    assert_chain
    assert_chain other
    rm shared.debug
    assert_no_chain "for want of the shared part"
}

@test "sections compressed with zlib, in the GNU way, and with zstd" {
    build gcc
    local format
    for format in zlib zlib-gnu zstd; do
        objcopy --compress-debug-sections=$format app $format
        run ! cmp -s app $format
        assert_chain $format
    done
}

@test "a compressed section that is damaged, or claims to be huge, is refused" {
    build gcc -gz
    local offset
    offset=0x$(readelf -SW app | sed -n 's/.* \.debug_info  *PROGBITS  *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
    printf 'rubbish' | dd of=app bs=1 seek=$((offset + 40)) conv=notrunc status=none
    assert_no_chain "cannot unpack .debug_info, as it is damaged"
    printf '\x7f' | dd of=app bs=1 seek=$((offset + 11)) conv=notrunc status=none
    assert_no_chain "out of all proportion"
}

@test "a stripped file names only its exports and PLT stubs, and MiniDebugInfo the rest" {
    build gcc -Wl,--export-dynamic-symbol=main
    local main stub
    main=$(address_of app main)
    stub=$(objdump -d app | sed -n 's/ <puts@plt>:$//p')
    objcopy --only-keep-debug app mini
    strip --strip-debug mini
    strip app
    assert_equal "$(plumbline symbolize -fpe app "$mark" "$main" "$stub")" \
        $'?? ??:0\nmain at ??:?\nputs@plt at ??:?'
    xz -0 mini
    objcopy --add-section .gnu_debugdata=mini.xz app
    assert_equal "$(plumbline symbolize -fpe app "$mark")" "outer at ??:?"
}

@test "a debug file is found by build id under a sysroot" {
    build gcc -Wl,--build-id=0x0123456789abcdef
    split_off
    assert_no_chain
    install -D app.debug root/usr/lib/debug/.build-id/01/23456789abcdef.debug
    assert_chain app --sysroot root
    install -D app root/bin/app
    assert_chain root/bin/app
}

@test "a debug file is found by its link: beside the program, and under a sysroot" {
    build gcc -Wl,--build-id=none
    split_off
    objcopy --add-gnu-debuglink=app.debug app
    assert_chain
    install -D app root/opt/app
    install -D app.debug root/usr/lib/debug/opt/app.debug
    assert_chain root/opt/app --sysroot "$PWD/root"
}

@test "a debug file of another build is refused, by build id or by checksum" {
    local id
    for id in sha1 none; do
        build gcc -O1 -Wl,--build-id=$id
        mv app other
        build gcc -Wl,--build-id=$id
        split_off
        objcopy --add-gnu-debuglink=app.debug app
        objcopy --only-keep-debug other app.debug
        assert_no_chain "app.debug: not used, as it belongs to another build"
    done
}

@test "an object file's debug info, which is not relocated, is not used" {
    build gcc -c
    assert_no_chain "the file is not linked"
}

@test "C++ names are demangled, inlined and static ones too" {
    cat >app.cc <<'END'
#include "include/inner.h"
namespace space {
template <typename T> struct box {
    __attribute__((always_inline)) T get(T value) const { inner(); return value; }
};
__attribute__((noinline, used)) static long hidden(long value) { return box<long>().get(value); }
}
int main() {}
END
    local compiler
    for compiler in g++ clang++; do
        $compiler -g -O1 app.cc -o app
        run plumbline symbolize -fipsC -e app "$(address_of app mark)"
        assert_line -n 1 " (inlined by) space::box<long>::get(long) const at app.cc:4"
        assert_line -n 2 " (inlined by) space::hidden(long) at app.cc:6"
        run plumbline symbolize -fips -e app "$(address_of app mark)"
        assert_line -n 1 --partial _ZNK5space3boxIlE3getEl
    done
}

@test "Rust names of both manglings are demangled" {
    build gcc -g0
    objcopy --redefine-sym outer=_ZN3app5parse5token17h0123456789abcdefE \
        --redefine-sym main=_RNvNtCs1234_3app5parse4line app
    run plumbline symbolize -fCp -e app "$mark" "$(address_of app _RNvNtCs1234_3app5parse4line)"
    assert_output $'app::parse::token at ??:?\napp::parse::line at ??:?'
}

@test "chains are llvm-symbolizer's on every 16th byte of libc" {
    require llvm-symbolizer
    local libc id debug start size
    libc=$(gcc -print-file-name=libc.so.6)
    id=$(build_id_of "$libc")
    debug=/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug
    [[ -f $debug ]] || skip "libc6-dbg is not installed"
    read -r size start < <(size -A -d "$libc" | awk '$1 == ".text" { print $2, $3 }')
    seq "$start" 16 $((start + size - 1)) | awk '{ printf "0x%x\n", $1 }' >addresses
    plumbline symbolize -afi -e "$libc" <addresses >ours
    llvm-symbolizer --output-style=GNU -a --no-demangle -e "$libc" <addresses >theirs
    nm "$debug" >symbols
    run awk -v symbols=symbols -f "$PLUMBLINE_ROOT/suites/bench/llvm-differences.awk" ours theirs
    assert_line --partial "same: to the letter"
    assert_line -n $((${#lines[@]} - 1)) --regexp '^(100|99\.9)'
}

@test "what is no ELF file is refused" {
    run --separate-stderr plumbline symbolize -e app.c 0
    assert_failure 2
    assert_stderr "app.c: not an ELF file"
    run --separate-stderr plumbline symbolize 0
    assert_failure 2
    assert_stderr "name the binary with -e"
}

@test "folded functions keep one function's symbol, frames and lines" {
    cat >app.c <<'END'
volatile int s;
static inline int in_a(int x) { s = x; return x * 7 + s; }
__attribute__((noinline)) int a(int x) { return in_a(x) + 1; }
static inline int in_longer(int x) { s = x; return x * 7 + s; }
__attribute__((noinline)) int longer(int x) { return in_longer(x) + 1; }
static inline int in_z(int x) { s = x; return x * 7 + s; }
__attribute__((noinline)) int z(int x) { return in_z(x) + 1; }
int main(int count, char **words) { return a(count) + longer(count) + z(count); }
END
    local compiler linker
    for compiler in "gcc -fno-ipa-icf" clang; do
        for linker in gold lld; do
            require "${compiler% *}" "ld.$linker"
            $compiler -g -O2 -fcf-protection=none -ffunction-sections -fuse-ld=$linker -Wl,--icf=all app.c -o app
            assert_equal "$(address_of app a)" "$(address_of app z)"
            run jq -r '[.symbol, (.frames[] | .function, .line)] | join(" ")' \
                <(plumbline symbolize -e app --json "$(address_of app a)")
            assert_output --regexp '^(a in_a 2 a 3|longer in_longer 4 longer 5|z in_z 6 z 7)$'
        done
    done
}

@test "an inlined C++ function without a linkage name has its namespaces and classes" {
    require g++
    cat >app.cc <<'END'
volatile int s;
namespace geo { namespace flat { static inline void step(int x) { s = x; } } }
namespace { struct Shape { void draw(int x); }; void Shape::draw(int x) { s = x + 1; } }
static inline void plain(int x) { s = x + 2; }
int main(int n, char **) { geo::flat::step(n); Shape().draw(n); plain(n); }
END
    local options main
    for options in "" -flto "-gsplit-dwarf -fdebug-types-section"; do
        # shellcheck disable=SC2086
        g++ -g -O2 $options app.cc -o app
        main=$(address_of app main)
        run jq -sr '[.[].frames[] | select(.inlined).function] | unique | join(", ")' \
            <(printf '%x\n' $(seq $((main)) $((main + 30))) | plumbline symbolize -e app --json)
        assert_output "(anonymous namespace)::Shape::draw, geo::flat::step, plain"
    done
}

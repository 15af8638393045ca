# shellcheck shell=bash
# The programs whose backtraces the scorecards judge.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=arch/names.sh
source "$root/arch/names.sh"

# build_program ARCH PROGRAM BINARY: PROGRAM is codec, stripped or parser. Sets options to those that
# verify needs for it.
# shellcheck disable=SC2034
build_program() {
    local triplet programs=$root/suites/programs
    triplet=$(arch_name "$1" triplet)
    options=()
    case $2 in
    codec) "$triplet-gcc" -O2 -g -idirafter /usr/include "$programs/codec.c" -lm -o "$3" ;;
    parser)
        "$triplet-g++" -O2 -g "$programs/parser.cc" -o "$3"
        options=(--start main) # or relocating libstdc++ would use up the samples
        ;;
    stripped)
        "$triplet-gcc" -O2 -s -fno-asynchronous-unwind-tables -fno-unwind-tables \
            -idirafter /usr/include "$programs/codec.c" -lm -o "$3"
        [[ ! -e /usr/$triplet/lib/libc.so.6 ]] || options=(--sysroot "/usr/$triplet")
        ;;
    esac
}

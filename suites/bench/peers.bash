# shellcheck shell=bash disable=SC2154,SC2034 # common.bash and the benchmarks share the variables
# The programs that benchmarks measure and measure against. Each is fetched once, into $deps.

# need_perf [VERSION]: makes $PERF run perf 7.3, or 6.12.
# shellcheck disable=SC2120 # most benchmarks take the default
need_perf() {
    need_packages linux-perf binutils
    PERF=$("$root/suites/peers.sh" "perf-${1:-7.3}")
}

# Prints the path of samply. It fails if that is not on PATH and micromamba cannot install it.
find_samply() {
    command -v samply && return
    [[ -x $deps/samply/bin/samply ]] || { command -v micromamba >/dev/null &&
        micromamba create -q -y -p "$deps/samply" -c conda-forge samply >&2; } || return
    echo "$deps/samply/bin/samply"
}

# Prints the path of gimli's addr2line, which it builds from Debian 13's source packages. Debian
# leaves the program out of the crate's manifest, so it gets one here. It fails without a recent cargo.
find_gimli() {
    local folder=$deps/gimli crates=$deps/gimli/crates/usr/share/cargo/registry
    if [[ ! -x $folder/addr2line ]]; then
        command -v cargo >/dev/null || return
        say "building gimli's addr2line in $folder"
        mkdir -p "$folder/src"
        [[ -d $crates ]] || unpack_with_dependencies "$folder/crates" trixie \
            "$(dpkg --print-architecture)" librust-addr2line-dev librust-clap-dev >&2 || return
        cp "$crates"/addr2line-*/src/bin/addr2line.rs "$folder/src/main.rs"
        printf '%s\n' '[package]' 'name = "peer"' 'edition = "2018"' '[workspace]' '[dependencies]' \
            'addr2line = "*"' 'clap = "*"' 'gimli = { version = "*", default-features = false }' \
            'fallible-iterator = "*"' \
            '[profile.release.package.clap_builder]' 'opt-level = 0' >"$folder/Cargo.toml"
        (cd "$folder" && cargo build --quiet --release --offline \
            --config 'source.crates-io.replace-with="debian"' \
            --config "source.debian.directory=\"$crates\"") >&2 || return
        mv "$folder/target/release/peer" "$folder/addr2line"
        rm -rf "$folder/target"
    fi
    echo "$folder/addr2line"
}

# peer_name PROGRAM: such as "perf 7.3".
peer_name() {
    local version
    case $1 in
    */gimli/addr2line) echo "gimli's addr2line $(basename "${1%/*}"/crates/usr/share/cargo/registry/addr2line-* |
        grep -oP '\d+\.\d+')" ;;
    *)
        version=$("$1" --version 2>/dev/null | grep -oP -m 1 '\d+\.\d+' | sed -n 1p) || true
        echo "${1##*/}${version:+ $version}"
        ;;
    esac
}

# interpreter_of PYTHON: prints the file that holds its interpreter loop, if it is an optimized
# CPython with DWARF of its own.
interpreter_of() {
    local file
    file=$("$1" -c "
import sys
assert sys.implementation.name == 'cpython' and not hasattr(sys, 'gettotalrefcount')
print(next((line.split(None, 5)[5].strip() for line in open('/proc/self/maps')
            if '/libpython' in line), sys.executable))" 2>/dev/null) &&
        [[ $(readelf -SW "$file") == *.debug_info* ]] && realpath "$file"
}

# Sets CPYTHON to an optimized CPython with debug info, and INTERPRETER to the file that holds its
# code. It is BENCH_CPYTHON, or python3 on PATH if that will do, as pyenv's does. Otherwise it is
# Debian's, whose debug info is in the package python3-dbg.
need_cpython() {
    need_packages libc6-dbg binutils
    CPYTHON=${BENCH_CPYTHON:-python3}
    if INTERPRETER=$(interpreter_of "$CPYTHON"); then
        CPYTHON=$("$CPYTHON" -c 'import sys; print(sys.executable)')
    else
        [[ -z ${BENCH_CPYTHON:-} ]] || die "$CPYTHON is not an optimized CPython with debug info"
        need_packages python3 python3-dbg
        CPYTHON=/usr/bin/python3 INTERPRETER=$(realpath /usr/bin/python3)
    fi
}

# Sets JAVA to Debian's OpenJDK, unpacked with the debug file of its virtual machine beside it. The
# system's own is left without, since that file slows down every tool that meets it.
need_jvm() {
    local folder=$deps/jvm host name library id
    if [[ ! -d $folder/root ]]; then
        say "unpacking OpenJDK and its debug info into $folder"
        need_packages default-jre-headless
        host=$(dpkg --print-architecture)
        name=openjdk-$(/usr/lib/jvm/default-java/bin/java --version | awk -F '[ .]' 'NR == 1 { print $2 }')
        mkdir -p "$folder"
        unpack_packages "$folder/root" "$codename" "$host" "$name-jre-headless" "$name-dbg" >&2
    fi
    library=$(find "$folder/root" -type f -path '*/server/libjvm.so')
    id=$(readelf -n "$library" | awk '/Build ID/ { print $3 }')
    ln -f "$folder/root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug" "${library%.so}.debuginfo"
    JAVA=${library%/lib/server/*}/bin/java
}

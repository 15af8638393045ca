# shellcheck shell=bash disable=SC2154
# A QEMU that the recorder can use, for ci/bootstrap, which sets $deps and $host.

# The recorder needs plugins and a way to read registers: the official call, or 7.2's exports.
# A static QEMU has no dynamic symbols, and loads no plugin.
qemu_serves() {
    local program symbols
    program=$(command -v "qemu-$1") || return 1
    symbols=$(nm -D --defined-only "$program" 2>/dev/null) || return 1
    grep -q ' qemu_plugin_read_register$' <<<"$symbols" ||
        { grep -q ' qemu_plugin_tb_vaddr$' <<<"$symbols" &&
            grep -q '_cpu_gdb_read_register$' <<<"$symbols"; }
}

# build_qemu TARGET-LIST: Debian 13's source is the first with the official register API.
build_qemu() {
    local work=$deps/qemu.partial
    say "building QEMU from Debian 13's source into build/deps/qemu (some minutes)"
    install_packages ninja-build python3-venv python3-pip python3-setuptools python3-wheel \
        dpkg-dev flex bison bzip2
    rm -rf "$work"
    mkdir -p "$work/objects" "$work/tree/bin"
    (cd "$work" && fetch deb-src trixie "$host" source --download-only qemu)
    unpack_packages "$work/meson" trixie "$host" meson # Debian 12's is too old
    (
        export PATH=$work/meson/usr/bin:$PATH PYTHONPATH=$work/meson/usr/lib/python3/dist-packages
        dpkg-source -x "$work"/qemu_*.dsc "$work/source" &&
            cd "$work/objects" &&
            ../source/configure --python=/usr/bin/python3 --without-default-features \
                --enable-plugins --enable-tcg --disable-docs --disable-download \
                --disable-install-blobs --disable-werror --disable-debug-info --target-list="$1" &&
            ninja "${@:2}" &&
            cp "${@:2}" ../tree/bin
    ) >"$work/log" 2>&1 || die "building QEMU failed; see $work/log"
    mv "$work/tree" "$deps/qemu"
    rm -rf "$work"
}

# PLUMBLINE_BUILD_QEMU=1 builds one even where the system's would serve.
provide_qemu() {
    local arch name targets='' programs=() needed=${PLUMBLINE_BUILD_QEMU:-}
    [[ -d $deps/qemu ]] && return
    for arch in $(arch_list); do
        name=$(arch_name "$arch" qemu) name=${name#qemu-}
        targets+=${targets:+,}$name-linux-user
        programs+=("qemu-$name")
        qemu_serves "$name" || needed=1
    done
    [[ -z $needed ]] || build_qemu "$targets" "${programs[@]}"
}

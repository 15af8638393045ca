# shellcheck shell=bash disable=SC2154
# A QEMU that the recorder can use, for ci/bootstrap, once it has built plumbline.

# qemu_records ARCH: whether a small program can be recorded. Leaves the reason in $qemu_problem.
qemu_records() {
    local work status=0
    work=$(mktemp -d)
    "$(arch_name "$1" triplet)-gcc" "$root/fixtures/support/empty.c" -o "$work/empty" ||
        die "the compiler for $1 cannot build an empty program"
    qemu_problem=$(PLUMBLINE_DEPS=$deps "$(built_program)" record --probe main --stack-size 0 \
        -o "$work/perf.data" -- "$work/empty" 2>&1) || status=$?
    rm -rf "$work"
    return $status
}

built_program() {
    local setting folder=${BUILD:-build}
    for setting in "${settings[@]}"; do
        [[ $setting != BUILD=* ]] || folder=${setting#*=}
    done
    (cd "$root" && realpath "$folder/plumbline")
}

# Debian 13's is static. It can load no plugin, and is too large to install just to find that out.
install_packaged_qemu() {
    [[ -n $(missing_packages qemu-user) ]] || return 0
    update_package_lists
    if [[ $(apt-cache depends qemu-user) == *libglib* ]]; then
        install_packages qemu-user
    fi
}

# build_qemu PROGRAM...: Debian 13's source is the first with the official register API.
build_qemu() {
    local work=$deps/qemu.partial program targets=''
    # With these the plugin can send a signal ahead of an instruction, for unwinders in the process.
    local export=--export-dynamic-symbol
    local exports=-Wl,$export=cpu_loop_exit_restore,$export=qemu_get_cpu,$export=set_sigmask
    say "building $* from Debian 13's source into build/deps/qemu (some minutes)"
    install_packages ninja-build python3-venv python3-pip python3-setuptools python3-wheel \
        dpkg-dev flex bison bzip2
    for program in "$@"; do
        targets+=${targets:+,}${program#qemu-}-linux-user
    done
    rm -rf "$work"
    mkdir -p "$work/objects" "$deps/qemu/bin"
    (cd "$work" && fetch deb-src trixie "$host" source --download-only qemu)
    unpack_packages "$work/meson" trixie "$host" meson # Debian 12's is too old
    (
        unset ARCH MAKEFLAGS
        export PATH=$work/meson/usr/bin:$PATH PYTHONPATH=$work/meson/usr/lib/python3/dist-packages
        dpkg-source --no-copy -x "$work"/qemu_*.dsc "$work/source" &&
            rm "$work"/qemu_*.tar.* &&
            cd "$work/objects" &&
            ../source/configure --python=/usr/bin/python3 --without-default-features \
                --enable-plugins --enable-tcg --disable-docs --disable-download \
                --disable-install-blobs --disable-werror --disable-debug-info \
                --extra-ldflags="$exports" --target-list="$targets" &&
            ninja "$@"
    ) >"$work/log" 2>&1 || die "building QEMU failed; see $work/log"
    cp "$work/source/debian/copyright" "$deps/qemu/copyright"
    (cd "$work/objects" && mv "$@" "$deps/qemu/bin")
    rm -rf "$work"
}

# PLUMBLINE_BUILD_QEMU=1 builds one even where the system's would serve.
provide_qemu() {
    local arch program lacking=() programs=()
    for arch in "${architectures[@]}"; do
        program=$(arch_name "$arch" qemu)
        if [[ -n ${PLUMBLINE_BUILD_QEMU:-} && ! -x $deps/qemu/bin/$program ]]; then
            lacking+=("$arch") programs+=("$program")
            continue
        fi
        qemu_records "$arch" && continue
        [[ ! -x $deps/qemu/bin/$program ]] || die "recording with $program fails: $qemu_problem"
        install_packaged_qemu
        qemu_records "$arch" && continue
        say "this system's QEMU does not record $arch: ${qemu_problem##*$'\n'}"
        lacking+=("$arch") programs+=("$program")
    done
    ((${#lacking[@]})) || return 0
    build_qemu "${programs[@]}"
    for arch in "${lacking[@]}"; do
        qemu_records "$arch" || die "the new QEMU does not record $arch either: $qemu_problem"
    done
}

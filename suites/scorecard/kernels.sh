#!/usr/bin/env bash
# kernels.sh: judges backtraces from recordings that real kernels made. It boots Debian's kernel
# under qemu-system, and has Debian's perf record suites/programs/family.c there, with call chains
# and with copies of the stack. It downloads both into build/deps/kernel, once.
# ARCHITECTURES narrows the run, and KEEP=FOLDER keeps the recordings.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
deps=$root/build/deps
# shellcheck source=arch/names.sh
source "$root/arch/names.sh"
# shellcheck source=ci/bootstrap.d/apt.sh
source "$root/ci/bootstrap.d/apt.sh"
plumbline=${PLUMBLINE:-$root/build/plumbline}
codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The kernel's package, the compiler's flags, and the emulator.
declare -A kernel=([aarch64]=cloud-arm64 [ppc64le]=powerpc64le)
declare -A builds=([aarch64]='-O2 -mbranch-protection=standard' [ppc64le]='-O2 -Os')
declare -A machine=([aarch64]='qemu-system-aarch64 -M virt -cpu max,pauth-impdef=on,sve=off'
    [ppc64le]='qemu-system-ppc64 -M pseries,x-vof=on,cap-cfpc=broken,cap-sbbc=broken,cap-ibs=broken,cap-ccf-assist=off -vga none')

say() {
    printf 'kernels: %s\n' "$*" >&2
}

download() {
    local debian image
    debian=$(arch_name "$arch" debian)
    [[ -d $folder/tools ]] || unpack_with_dependencies "$folder/tools" "$codename" "$debian" linux-perf busybox-static
    [[ -d $folder/image ]] && return
    image=$(fetch deb "$codename" "$debian" --simulate -o quiet=1 install "linux-image-${kernel[$arch]}" |
        awk '/^Inst linux-image-[0-9]/ { print $2 }')
    unpack_packages "$folder/image" "$codename" "$debian" "$image"
}

make_guest() {
    local flags multiarch
    multiarch=$(arch_name "$arch" multiarch)
    mkdir -p "$guest"/{proc,sys,dev,out,bin,usr/lib}
    cp -a "$folder"/tools/lib* "$guest"
    cp -a "$folder/tools/usr/lib/$multiarch" "$guest/usr/lib"
    find "$folder/tools" -path '*/bin/*' \( -name perf -o -name busybox \) -exec cp {} "$guest/bin" \;
    for flags in ${builds[$arch]}; do
        "$(arch_name "$arch" triplet)-gcc" -O2 "$flags" -fno-ipa-ra -static "$root/suites/programs/family.c" -o "$guest/family$flags"
    done
    cat >"$guest/init" <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t proc proc /proc; mount -t sysfs sysfs /sys; mount -t devtmpfs dev /dev
for program in /family*; do
    for graph in fp dwarf,2048; do
        perf record -N --no-bpf-event -e cpu-clock:u -c 200003 --call-graph $graph -o /out$program.${graph%,*} $program
    done
done
echo BEGIN; tar cz out | base64; echo END; poweroff -f
END
    chmod +x "$guest/init"
    (cd "$guest" && find . | cpio --quiet -o -H newc) >"$work/initrd"
}

# Without -icount, a timer interrupts only at the start of a basic block.
boot() {
    # shellcheck disable=SC2086 # the emulator and its options
    timeout 1800 ${machine[$arch]} -m 1G -nic none -nographic -no-reboot -icount shift=2,sleep=off \
        -kernel "$folder"/image/boot/vmlinu* -initrd "$work/initrd" -append 'quiet panic=-1' </dev/null |
        tr -d '\r' >"$work/console"
    [[ -z ${KEEP:-} ]] || cp "$work/console" "$guest"
    sed -n '/^BEGIN$/,/^END$/{//!p}' "$work/console" | base64 -d | tar xz -C "$guest" ||
        { tail "$work/console" >&2 && exit 2; }
}

# A stack is cut if it ends before main, and wrong if any frame is not its callee's one caller.
judge() {
    "$plumbline" script --json --no-inline --sysroot "$guest" -i "$1" 2>/dev/null | jq -rs '
        def truth: if . == "f" then [., "main"] else [.] + (sub("_[a-z]+$"; "") | truth) end;
        map([.frames[].function] | select(.[0] // "" | test("^f(_|$)")) | (.[0] | truth) as $true
            | .[:$true | length] | if . == $true then 0 elif . == $true[:length] then 1 else 2 end)
        | [range(3) as $score | map(select(. == $score)) | length] | join(" | ")'
}

echo '| Architecture | Flags | Call graph | Exact | Truncated | Wrong |'
echo '|---|---|---|--:|--:|--:|'
for arch in ${ARCHITECTURES:-aarch64 ppc64le}; do
    folder=$deps/kernel/$arch guest=${KEEP:-$work}/$arch
    if ! type "${machine[$arch]%% *}" cpio &>/dev/null; then
        say "$arch is skipped, as it needs ${machine[$arch]%% *} and cpio"
        continue
    fi
    download >&2
    make_guest
    boot
    for recording in "$guest"/out/*; do
        name=${recording##*/family}
        echo "| $arch | \`${name%.*}\` | ${name##*.} | $(judge "$recording") |"
    done
done

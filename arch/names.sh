# shellcheck shell=bash
# The architectures and their names, for scripts. Nothing needs to be built first.

ARCH_FOLDER=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

# arch_list: the name of each architecture, one on a line.
arch_list() {
    sed -n 's/^ARCHITECTURE(\(.*\))$/\1/p' "$ARCH_FOLDER/list.def"
}

# arch_name ARCH KIND: one of its other names. KIND is debian, triplet, multiarch, qemu, go or rust.
arch_name() {
    sed -n "s/^\.$2 = \"\(.*\)\",$/\1/p" "$ARCH_FOLDER/$1/names.def"
}

# arch_find NAME: the architecture that has this name or Debian name, in any letter case.
arch_find() {
    local arch
    for arch in $(arch_list); do
        if [[ ${1,,} == "$arch" || ${1,,} == "$(arch_name "$arch" debian)" ]]; then
            echo "$arch"
            return
        fi
    done
    return 1
}

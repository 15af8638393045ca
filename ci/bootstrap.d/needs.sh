# shellcheck shell=bash disable=SC2154,SC2034
# What a run of ci/bootstrap has to install. It sets $root, $host and $system.

readonly NEED_BUILD=1 NEED_CHECK=2 NEED_TESTS=3

need_of_target() {
    case $1 in
    all | clean | distclean | dist | uninstall | fresh | fresh-deb) echo $NEED_BUILD ;;
    check | install | deb) echo $NEED_CHECK ;;
    *) echo $NEED_TESTS ;;
    esac
}

# read_architectures LIST
read_architectures() {
    local name names
    read -r -a names <<<"${1//,/ }"
    architectures=()
    for name in "${names[@]}"; do
        case ${name,,} in
        all) mapfile -t architectures < <(arch_list) && return ;;
        host) name=$host ;;
        esac
        architectures+=("$(arch_find "$name")") ||
            die "ARCH: there is no architecture $name; there are: host, $(arch_list | paste -sd ' ')"
    done
}

# read_needs ARGUMENT...: sets $need, $architectures and $languages, and $settings to the arguments
# that give make a variable.
read_needs() {
    local argument level name arch=${ARCH:-}
    need=0 settings=() languages=${LANGUAGES:-} extra_packages=()
    for argument in "$@"; do
        case $argument in
        -* | [0-9]*) ;;
        *=*) settings+=("$argument") ;;&
        ARCH=*) arch=${argument#*=} ;;
        LANGUAGES=*) languages=${argument#*=} ;;
        *=*) ;;
        deb) extra_packages+=(dpkg-dev) ;;&
        fresh*) extra_packages+=(debootstrap) ;;&
        *)
            level=$(need_of_target "$argument")
            need=$((level > need ? level : need))
            ;;
        esac
    done
    ((need)) || need=$NEED_CHECK
    read_architectures "${arch:-all}"

    # Go and Rust together are as large as all the rest of a light start.
    if [[ -z $languages && -n $arch ]] && ((need < NEED_TESTS)); then
        languages=c
    fi
    languages=${languages:-all} languages=${languages,,} languages=${languages//,/ }
    for name in $languages; do
        [[ $name =~ ^(all|c|go|rust)$ ]] || die "LANGUAGES: there is no $name; there are: c, go, rust"
    done
}

wants_language() {
    [[ " $languages " == *" $1 "* || " $languages " == *" all "* ]]
}

packages_in() {
    sed 's/#.*//' "$@"
}

# Those without which the build or the matrix cannot run.
needed_packages() {
    local arch debian triplet
    packages_in "$root/ci/packages.d/build"
    echo "${extra_packages[*]}"
    ((need >= NEED_CHECK)) || return 0
    packages_in "$root/ci/packages.d/check"
    wants_language go && echo golang-go
    wants_language rust && echo rustc
    for arch in "${architectures[@]}"; do
        debian=$(arch_name "$arch" debian) triplet=$(arch_name "$arch" triplet)
        if [[ $debian != "$host" ]]; then
            echo "gcc-${triplet//_/-} g++-${triplet//_/-} libc6-dev-$debian-cross"
        fi
    done
}

# Another distribution has other names for some. A test skips without its tool.
install_test_packages() {
    local package all
    read -r -d '' -a all < <(packages_in "$root"/ci/packages.d/*) || true
    if [[ $system == debian ]]; then
        install_packages "${all[@]}"
        return
    fi
    for package in $(missing_packages "${all[@]}"); do
        optionally "the tests that need $package will be skipped" install_packages "$package"
    done
}

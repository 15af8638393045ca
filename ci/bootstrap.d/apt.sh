# shellcheck shell=bash disable=SC2154
# Getting Debian packages, for ci/bootstrap, which sets $deps and $codename.

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "installing packages needs root or sudo"
        sudo "$@"
    fi
}

# missing_packages PACKAGE...: those that nothing installed is, or provides under a newer name.
missing_packages() {
    dpkg-query -W -f '${db:Status-Status} ${Package},${Provides}\n' | awk -F '[ ,]+' -v wanted="$*" '
        $1 == "installed" { for (i = 2; i <= NF; i++) present[$i] }
        END {
            count = split(wanted, names, " ")
            for (i = 1; i <= count; i++)
                if (!(names[i] in present)) { print names[i]; present[names[i]] }
        }'
}

# Once in a run. One broken source of the system's need not stop it: the installation will tell.
update_package_lists() {
    [[ -n ${lists_are_new:-} ]] || as_root apt-get -qq update || say "apt-get update failed"
    lists_are_new=1
}

# install_packages PACKAGE...: installs those that are missing.
install_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0
    say "installing ${missing[*]}"
    update_package_lists
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends \
        -o Acquire::Retries=3 -o APT::Keep-Downloaded-Packages=false "${missing[@]}" >&2 ||
        die "apt could not install these; docs/setup.md says what each kind of package is for"
}

# The Debian mirror that the system itself uses. Another distribution's has none of Debian's suites.
mirror() {
    local uri=${PLUMBLINE_MIRROR:-}
    if [[ -z $uri ]] && grep -qx ID=debian /etc/os-release; then
        # shellcheck disable=SC2016 # apt expands these
        uri=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(COMPONENT) $(REPO_URI)' |
            awk -v codename="$codename" '
                !found && $2 == "main" && ($1 == codename || $1 ~ /^(old)*stable$/) { found = $3 }
                END { print found }')
    fi
    if [[ -z $uri ]]; then
        uri=http://deb.debian.org/debian
        say "apt's sources name no Debian mirror, so this comes from $uri;" \
            "PLUMBLINE_MIRROR names another"
    fi
    echo "$uri"
}

# fetch TYPE SUITE ARCH APT-ARGUMENT...: runs apt-get in the current folder, with a state of its
# own that knows one architecture and one suite, with its release if it is of backports. TYPE is deb
# or deb-src.
fetch() {
    local type=$1 suite=$2 arch=$3 state=$deps/apt/$1-$2-$3 uri
    shift 3
    local options=(
        -qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$state/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$state"
        -o "APT::Architecture=$arch" -o "APT::Architectures=$arch" -o Acquire::Languages=none
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Retries=3 -o APT::Update::Error-Mode=any
    )
    uri=$(mirror)
    mkdir -p "$state/lists/partial" "$state/archives/partial"
    printf "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] %s %s main\n" \
        "$uri" "$suite" "$uri" "${suite%-backports}" | uniq >"$state/sources.list"
    if [[ -z $(find "$state" -maxdepth 1 -name updated -mmin -30) ]]; then
        apt-get "${options[@]}" update
        touch "$state/updated"
    fi
    apt-get "${options[@]}" -t "$suite" "$@"
}

# unpack_packages FOLDER SUITE ARCH PACKAGE...: FOLDER appears whole or not at all.
unpack_packages() {
    unpack_fetched "$1" "$2" "$3" download "${@:4}"
}

# The same, with every package that those depend on.
unpack_with_dependencies() {
    unpack_fetched "$1" "$2" "$3" -o "Dir::Cache::Archives=$1.partial" \
        install --download-only --no-install-recommends "${@:4}"
}

# unpack_fetched FOLDER SUITE ARCH APT-ARGUMENT...
unpack_fetched() {
    local folder=$1 suite=$2 arch=$3 work=$1.partial file
    shift 3
    rm -rf "$work"
    mkdir -p "$work/tree" "$work/partial"
    (cd "$work" && fetch deb "$suite" "$arch" "$@")
    for file in "$work"/*.deb; do
        dpkg-deb -x "$file" "$work/tree"
    done
    # An absolute link would lead out of the folder.
    while IFS= read -r -d '' file; do
        ln -sfnr "$work/tree$(readlink "$file")" "$file"
    done < <(find "$work/tree" -type l -lname '/*' -print0)
    # Packages for a merged /usr count on links that they do not ship.
    for file in lib lib64; do
        [[ -e $work/tree/$file || ! -d $work/tree/usr/$file ]] || ln -s "usr/$file" "$work/tree/$file"
    done
    mv "$work/tree" "$folder"
    rm -rf "$work"
}

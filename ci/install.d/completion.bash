# shellcheck shell=bash
# Bash completion for plumbline. Commands, options and their values come from the program itself.

# _plumbline_choices PROGRAM OPTION: `check` answers a value that it does not know with a list.
_plumbline_choices() {
    "$1" check "$2" '?' 2>&1 | sed -n 's/.*there are: //p' | tr -d ,
}

_plumbline_fixtures() {
    local folder file
    folder=$(readlink -f "$(type -P "$1")")
    for file in "${folder%/*}"/../{.,share/plumbline}/fixtures/*/fixture.ini; do
        file=${file%/*}
        [[ -d $file ]] && echo "${file##*/}"
    done
}

# Without an answer from here, bash completes file names.
_plumbline() {
    local program=${1/#\~\//$HOME/} word=$2 previous=$3 command=${COMP_WORDS[1]} words='' before=''
    COMPREPLY=()
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]] && return

    # Bash splits --arch=arm into three words.
    [[ $word == = ]] && word=''
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)); then
        words="--help --version $("$program" --help | sed -n '/^Commands:$/,/^$/s/^  \([^ ]*\) .*/\1/p')"
    elif [[ $previous =~ ^--(arch|cc|format|profiler)$ ]]; then
        words=$(_plumbline_choices "$program" "$previous")
        [[ $word == *,* ]] && before=${word%,*},
    elif [[ $word == -* ]]; then
        words=$("$program" "$command" --help 2>/dev/null |
            sed -n 's/^  \(-., \)\?\(--[a-z0-9-]*\).*/\2/p')
    elif [[ $command == check ]] &&
        ! "$program" check --help | grep -qE -e "^  (-., )?$previous(=|, --[a-z-]*=)" 2>/dev/null; then
        words=$(_plumbline_fixtures "$program")
        compopt -o plusdirs 2>/dev/null
    fi
    mapfile -t COMPREPLY < <(compgen -P "$before" -W "$words" -- "${word#"$before"}")
}

complete -o default -F _plumbline plumbline

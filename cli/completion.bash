# Bash completion for quern. Subcommands and options come from its own help.
# shellcheck shell=bash

_quern() {
    local program=$1 word=$2 previous=$3 choices
    # Bash splits words at '=', so in a=FILE and --option=VALUE the name lies further back.
    [[ $word == = ]] && word=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

    if ((COMP_CWORD == 1)); then
        choices="--help --version $("$program" --help 2>/dev/null | sed -n 's/^  \([a-z]\{1,\}\) .*/\1/p')"
    elif [[ $word == -* ]]; then
        choices="--help $("$program" "${COMP_WORDS[1]}" --help 2>/dev/null |
            grep -E '^(Usage:|  -)' | grep -oE -- '--[a-z][a-z-]*' | sort -u)"
    else
        case $previous in
        --device) choices="gpu cpu accelerator" ;;
        --delimiter | --output-delimiter) choices="tab space" ;;
        --table-dtype) choices=$(echo bool {,u}int{8,16,32,64} float{16,32,64}) ;;
        --method)
            choices=$("$program" solve --help 2>/dev/null | sed -n 's/^  --method.*  //p' |
                sed 's/([^)]*)//g; s/[;:].*//; s/,/ /g; s/ or / /')
            ;;
        *) return ;; # file names
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _quern quern

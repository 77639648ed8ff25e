# Records the exit statuses that a shell would otherwise drop. Bash loads this file through BASH_ENV.
#
# It decides nothing: shell_records.py reads the records, and crashes.py judges them. The script that it watches must
# not notice it, so all of it has to work under `set -eux`, print nothing, and keep $?, $_ and BASH_REMATCH.
# Local variables start with an underscore, because bash cannot shadow one that the script has made `readonly`.

{ _autolab_flags=$-; set +xva; } 2>/dev/null

_autolab_as_sh=${AUTOLAB_AS_SH-}
unset AUTOLAB_AS_SH
if [[ $_autolab_as_sh ]]; then
    shopt -s expand_aliases
    shopt -s inherit_errexit 2>/dev/null || :
    if [[ ! ${AUTOLAB_SH_IS_BASH-} ]]; then
        set +B
        shopt -s xpg_echo
        if type -P time >/dev/null; then alias time='command time'; fi
    fi
elif [[ ${AUTOLAB_OWN_BASH_ENV-} ]]; then
    eval "_autolab_own=\"$AUTOLAB_OWN_BASH_ENV\""  # Bash expands the value of BASH_ENV too.
    if [[ -r $_autolab_own ]]; then . "$_autolab_own"; fi
fi

# Sets _autolab_path to a script's path within the project. Fails for anyone else's script.
_autolab_locate() {
    local _folder=.
    [[ -f $1 ]] || return 1
    [[ $1 != */* ]] || _folder=${1%/*}/
    _folder=$(CDPATH='' builtin cd -P -- "$_folder" && builtin pwd)/
    [[ $_folder == "$AUTOLAB_WATCHED_TREE"/* && ! -e $_folder../pyvenv.cfg && ! -e $_folder../conda-meta ]] || return 1
    _autolab_path=${_folder#"$AUTOLAB_WATCHED_TREE"/}${1##*/}
    case /$_autolab_path in
        */configure | */config.status | */config.guess | */libtool | */site-packages/* | */node_modules/*) return 1 ;;
    esac
}

# One record is one line, so that shells can append at the same time.
_autolab_write() {
    local IFS=$'\x1f'
    local _record="$*"
    builtin printf '%s\n' "${_record//$'\n'/$'\x1e'}" 2>/dev/null >>"$AUTOLAB_WATCH/records" || :
}

# Runs before each command, and at the end of each function and shell. It is given $?, PIPESTATUS and the line.
_autolab_observe() {
    local _kind=$1 _status=$2 _statuses=$3 _line=$4 _file=${BASH_SOURCE[1]-} _command=$BASH_COMMAND
    [[ $_file != "${BASH_SOURCE[0]}" ]] || return 0
    if [[ $_autolab_is_strict ]]; then
        _autolab_is_strict=
        set +o posix
        shopt -s expand_aliases
    fi
    if [[ ! ${_autolab_sources[/$_file]+known} ]]; then
        if _autolab_locate "$_file"; then
            _autolab_sources[/$_file]=$_autolab_path
        elif [[ ! -f $_file || $_file == "$0" ]]; then
            _autolab_sources[/$_file]=-c
        else
            _autolab_sources[/$_file]=
        fi
    fi
    local _source=${_autolab_sources[/$_file]} _is_simple='' _program=''
    [[ $_source ]] || return 0
    _autolab_count=$((_autolab_count + 1))
    [[ $_kind == command ]] || _command=
    case $_command in
        *'$('[!\(]* | *'`'*) ;;
        '' | : | 'echo '* | 'printf '* | 'read '* | 'cd '* | 'export '* | 'local '* | 'for '* | '['* | '(('*) _is_simple=1 ;;
        *' '*) ;;
        *=*) _is_simple=1 ;;
    esac
    [[ ! $_autolab_polled || $BASHPID != "$_autolab_pid" ]] || _autolab_after_poll
    case $_command in 'kill -0 '* | 'ps '* | 'tail '*--pid*) _autolab_polled=$_command ;; esac
    if [[ $_autolab_replaced ]]; then
        unset -f -- "$_autolab_replaced"
        _autolab_replaced=
    fi
    if [[ $BASHPID != "$_autolab_pid" ]]; then
        _autolab_pid=$BASHPID _autolab_jobs='' _autolab_last_job=${!-} _autolab_sees_exit=''
        _autolab_write subshell "$BASHPID" "$AUTOLAB_CALLER"
        builtin printf '%s ' "$BASHPID" >>"$AUTOLAB_WATCH/subshells-of-${AUTOLAB_CALLER%:*}" || :
    elif [[ ${!-} != "$_autolab_last_job" ]]; then
        _autolab_last_job=$! _autolab_jobs+=" $!"
        _autolab_write job "$BASHPID" "$!"
    elif [[ $_is_simple && $_statuses != *[1-9]* && $_kind != exit && $_autolab_count != 1 && $_autolab_was_simple ]]; then
        return 0
    fi
    _autolab_was_simple=$_is_simple  # What follows a program is recorded, or a subshell would seem to end with that.
    [[ $_is_simple ]] || _autolab_before_program
    _autolab_write "$_kind" "$BASHPID" "$_autolab_count" "${#BASH_SOURCE[@]}" "$-" "$_status" "$_statuses" \
        "$_source" "$_line" "$_program" "$_command"
    export AUTOLAB_CALLER=$BASHPID:$_autolab_count
}

_autolab_before_program() {
    case $_command in
        'trap '*' DEBUG'* | 'trap '*' RETURN'*) set +T ;;  # Or functions would inherit the script's own trap.
        'trap '*) _autolab_sees_exit='' _autolab_trapper=$BASHPID ;;
        '. '*) if [[ $_autolab_as_sh && ! -o posix ]]; then _autolab_is_strict=1; set -o posix; fi ;;  # sh ends if this fails.
        *) [[ $_autolab_sees_exit ]] || _autolab_watch_exit ;;
    esac
    _autolab_find_program
    case $_program in
        sh | dash | /bin/sh | /bin/dash | /usr/bin/sh) ;;
        env | timeout | nohup | nice | ionice | stdbuf | setsid | taskset | xargs | uv | exec | command | /usr/bin/env | /usr/bin/time)
            [[ $_command == *sh\ * || $_command == *.sh* || $_command == *./* ]] || return 0 ;;
        */*) _autolab_is_sh_script "$_program" || return 0 ;;
        *) return 0 ;;
    esac
    if [[ $_program != *[![:alnum:]_./+-]* ]] && ! declare -F -- "$_program" >/dev/null; then
        _autolab_replaced=$_program
        eval "function $_program { { _autolab_quiet; } 2>/dev/null; _autolab_start $_program \"\$@\" && :; { _autolab_resume; } 2>/dev/null; }"
    fi
}

# Only an EXIT trap sees the statuses of a shell's last pipeline. But with one, a subshell no longer replaces itself
# with its last program, and `kill $!` would miss that program. So a subshell gets it only where a pipe is near.
_autolab_watch_exit() {
    if [[ $BASHPID != "$$" || ($_source == -c && $_autolab_origin) ]]; then
        local _lines=() _near='' _at=$((_line > 1 ? _line - 2 : 0))
        if [[ $_source == -c ]]; then
            _near=${BASH_EXECUTION_STRING-}
        else
            mapfile -t -s "$_at" _lines <"$AUTOLAB_WATCHED_TREE/$_source" || :
            for ((_at = 0; _at < ${#_lines[@]}; _at++)); do
                _near+=${_lines[_at]}
                ((_at == 0)) || [[ $_near == *\\ ]] || break
            done
        fi
        [[ ${_near//||/} == *\|* ]] || return 0
    fi
    _autolab_sees_exit=1
    # A subshell still lists the EXIT trap of its parent, which it will not run.
    if [[ $_autolab_trapper != "$BASHPID" || ! $(trap -p EXIT) ]]; then trap "${_autolab_trap/KIND/exit}" EXIT; fi
}

# Sets `_program` to the command's first word after any assignments, expanded if that has no side effects.
_autolab_find_program() {
    local _rest="$_command " _word='' _quotes _opened _closed
    while [[ $_rest ]]; do
        _word+=${_rest%% *} _rest=${_rest#* }
        _quotes=${_word//[!\"\']/} _opened=${_word//[!(]/} _closed=${_word//[!)]/}
        if ((${#_quotes} % 2 || ${#_opened} != ${#_closed})); then
            _word+=' '
        elif [[ $_word == *=* && ${_word%%=*} != *[![:alnum:]_+]* ]]; then
            _word=
        else
            break
        fi
    done
    _rest=${_word//'$(dirname '/} _rest=${_rest//'$(pwd)'/}
    if [[ $_word != *[\$\"\']* ]]; then
        _program=$_word
    elif [[ $_rest != *[\(\`\<\>\;\&\|@*]* && $_rest != *\$[1-9]* && $_rest != *\$\{[1-9]* ]]; then
        _program=$(set +eu; eval "set -- $_word" && builtin printf %s "$1") || :
    fi
}

# Sets _autolab_options to those of the script's #! line. A text file without that line is run by the calling shell.
_autolab_is_sh_script() {
    local _first=''
    [[ -f $1 && -x $1 ]] && IFS= read -r -n 80 _first <"$1" 2>/dev/null || return 1
    _first=${_first/#'#! '/'#!'}
    case "$_first " in
        '#!/bin/sh '* | '#!/bin/dash '* | '#!/usr/bin/sh '* | '#!/usr/bin/env sh '*) _autolab_options=${_first#*sh} ;;
        '#!'*) return 1 ;;
        *) [[ ${_first:0:4} != *[![:print:][:space:]]* ]] || return 1; _autolab_options=none ;;
    esac
    _autolab_locate "$1"
}

# Runs a command with bash in the place of sh, where that starts a script of the project's.
_autolab_start() {
    local _before=() _word IFS=' ' _bash=(/usr/bin/env AUTOLAB_AS_SH=1 "$BASH" --norc)
    while (($#)); do
        case $1 in
            sh | dash | /bin/sh | /bin/dash | /usr/bin/sh)
                for _word in "${@:2}"; do
                    if [[ $_word == -c || $_word == -[a-z]*c ]] || _autolab_locate "$_word"; then
                        set -- "${_bash[@]}" "${@:2}"
                    fi
                    [[ $_word == -* && $1 != /usr/bin/env ]] || break
                done
                break ;;
            -[vV]) [[ ${_before[0]-} != command ]] || break ;;
            python* | */python* | bash | */bash | cp | mv | cat | chmod) break ;;
            */*)
                if _autolab_is_sh_script "$1"; then
                    [[ $_autolab_options != none ]] || _autolab_options='' _bash[1]=AUTOLAB_AS_SH=$_autolab_as_sh
                    set -- "${_bash[@]}" $_autolab_options "$@"
                    break
                fi ;;
        esac
        _before+=("$1")
        shift
    done
    set -- ${_before[@]+"${_before[@]}"} "$@"
    unset -f -- "$_autolab_replaced"
    # In a pipeline or in the background this process is there only for the command, and $! must be the command.
    if [[ $BASHPID != "$_autolab_pid" && $1 != exec && $1 != command ]]; then exec "$@"; fi
    "$@"
}

# The wrapper functions hide their own commands from `set -x`, and leave `set -e` to their caller.
_autolab_quiet() {
    _autolab_traced=${-//[!x]/}
    set +x
}

_autolab_resume() {
    local _status=$?
    [[ ! $_autolab_traced ]] || set -x
    return "$_status"
}

# `wait` returns the status of one job at most, so this waits for each in turn.
_autolab_wait() {
    local _job _status=0 IFS=$' \n' _listed='' _subshells=''
    if [[ ${1-} == -* ]]; then
        builtin wait "$@" || _status=$?
        _autolab_write wait "$BASHPID" '' "$_status"
        return "$_status"
    fi
    if (($# == 0)); then
        # $! shows only the latest job, so subshells also leave their ids in a file.
        _listed=$(builtin jobs -p)
        { read -r _subshells <"$AUTOLAB_WATCH/subshells-of-$BASHPID"; : >|"$AUTOLAB_WATCH/subshells-of-$BASHPID"; } 2>/dev/null
    fi
    for _job in ${@:-$_autolab_jobs $_listed $_subshells}; do
        _status=0
        if (($#)); then
            builtin wait "$_job" || _status=$?
        elif [[ $'\n'$_listed$'\n' == *$'\n'$_job$'\n'* ]] || ! builtin kill -0 "$_job" 2>/dev/null; then
            builtin wait "$_job" 2>/dev/null || _status=$?
        else
            continue  # It is no job of ours: `disown`, or `>(...)`.
        fi
        if ((_status > 128)) && builtin kill -0 "$_job" 2>/dev/null; then return "$_status"; fi  # A trap interrupted it.
        _autolab_write wait "$BASHPID" "$_job" "$_status"
    done
    (($# == 0)) || return "$_status"
    _autolab_jobs=
    builtin wait
}

# A script may also wait for a job by polling, as with `kill -0 $pid`. Bash keeps its status for a later `wait`.
_autolab_after_poll() {
    local _rest=$_autolab_polled _name _job _status
    _autolab_polled=
    while [[ $_rest == *\$* ]]; do
        _rest=${_rest#*\$} _rest=${_rest#\{} _name=${_rest%%[![:alnum:]_]*} _job='' _status=0
        if [[ $_rest == '!'* ]]; then _job=${!-}; elif [[ $_name == [[:alpha:]_]* ]]; then _job=${!_name-}; fi
        if [[ $_job && "$_autolab_jobs ${!-} " == *" $_job "* ]] && ! builtin kill -0 "$_job"; then
            builtin wait "$_job" || _status=$?
            # 127: a subshell is asking about its parent's job.
            ((_status == 127)) || _autolab_write wait "$BASHPID" "$_job" "$_status"
        fi
    done
}

_autolab_kill() {
    local IFS=' '
    builtin kill "$@" || return
    _autolab_write kill "$BASHPID" "$*"
}

if [[ ${BASH_EXECUTION_STRING+given} ]] || _autolab_locate "$0"; then
    declare -A _autolab_sources=()
    [[ ${BASH_EXECUTION_STRING+given} ]] || _autolab_sources[/$0]=$_autolab_path
    _autolab_pid=$$ _autolab_count=0 _autolab_was_simple='' _autolab_polled='' _autolab_jobs='' _autolab_last_job=${!-}
    _autolab_replaced='' _autolab_sees_exit='' _autolab_trapper='' _autolab_is_strict='' _autolab_origin=${AUTOLAB_CALLER-}
    _autolab_write shell $$ "$_autolab_origin" "${BASH_EXECUTION_STRING-}"
    export AUTOLAB_CALLER=$$:0
    wait() { { _autolab_quiet; } 2>/dev/null; _autolab_wait "$@" && :; { _autolab_resume; } 2>/dev/null; }
    kill() { { _autolab_quiet; } 2>/dev/null; _autolab_kill "$@" && :; { _autolab_resume; } 2>/dev/null; }
    _autolab_trap='{ _autolab_observe KIND "$?" "${PIPESTATUS[*]-}" "$LINENO" "$_"; } 2>/dev/null'
    if [[ ! ${BASH_EXECUTION_STRING+given} ]]; then trap "${_autolab_trap/KIND/exit}" EXIT; fi
    set -T
    trap "${_autolab_trap/KIND/return}" RETURN
    trap "${_autolab_trap/KIND/command}" DEBUG
fi
{ set "-${_autolab_flags//[!xva]/}h"; } 2>/dev/null

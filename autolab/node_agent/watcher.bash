# Records the exit statuses that a shell would otherwise drop. Bash loads this file through BASH_ENV.
#
# It decides nothing: shell_records.py reads the records, and crashes.py judges them. The script that it watches must
# not notice it, so all of it has to work under `set -eux`, print nothing, and keep $?, $_ and BASH_REMATCH.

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
    local folder=.
    [[ -f $1 ]] || return 1
    [[ $1 != */* ]] || folder=${1%/*}/
    folder=$(CDPATH='' builtin cd -P -- "$folder" && builtin pwd)/
    [[ $folder == "$AUTOLAB_WATCHED_TREE"/* && ! -e $folder../pyvenv.cfg && ! -e $folder../conda-meta ]] || return 1
    _autolab_path=${folder#"$AUTOLAB_WATCHED_TREE"/}${1##*/}
    case /$_autolab_path in
        */configure | */config.status | */config.guess | */libtool | */site-packages/* | */node_modules/*) return 1 ;;
    esac
}

# One record is one line, so that shells can append at the same time.
_autolab_write() {
    local IFS=$'\x1f'
    local record="$*"
    builtin printf '%s\n' "${record//$'\n'/$'\x1e'}" 2>/dev/null >>"$AUTOLAB_WATCH/records" || :
}

# Runs before each command, and at the end of each function and shell. It is given $?, PIPESTATUS and the line.
_autolab_observe() {
    local kind=$1 status=$2 statuses=$3 line=$4 file=${BASH_SOURCE[1]-} command=$BASH_COMMAND
    [[ $file != "${BASH_SOURCE[0]}" ]] || return 0
    if [[ $_autolab_is_strict ]]; then
        _autolab_is_strict=
        set +o posix
        shopt -s expand_aliases
    fi
    if [[ ! ${_autolab_sources[/$file]+known} ]]; then
        if _autolab_locate "$file"; then
            _autolab_sources[/$file]=$_autolab_path
        elif [[ ! -f $file || $file == "$0" ]]; then
            _autolab_sources[/$file]=-c
        else
            _autolab_sources[/$file]=
        fi
    fi
    local source=${_autolab_sources[/$file]} is_simple='' program=''
    [[ $source ]] || return 0
    _autolab_count=$((_autolab_count + 1))
    [[ $kind == command ]] || command=
    case $command in
        *'$('[!\(]* | *'`'*) ;;
        '' | : | 'echo '* | 'printf '* | 'read '* | 'cd '* | 'export '* | 'local '* | 'for '* | '['* | '(('*) is_simple=1 ;;
        *' '*) ;;
        *=*) is_simple=1 ;;
    esac
    [[ ! $_autolab_polled || $BASHPID != "$_autolab_pid" ]] || _autolab_after_poll
    case $command in 'kill -0 '* | 'ps '* | 'tail '*--pid*) _autolab_polled=$command ;; esac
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
    elif [[ $is_simple && $statuses != *[1-9]* && $kind != exit && $_autolab_count != 1 && $_autolab_was_simple ]]; then
        return 0
    fi
    _autolab_was_simple=$is_simple  # What follows a program is recorded, or a subshell would seem to end with that.
    [[ $is_simple ]] || _autolab_before_program
    _autolab_write "$kind" "$BASHPID" "$_autolab_count" "${#BASH_SOURCE[@]}" "$-" "$status" "$statuses" \
        "$source" "$line" "$program" "$command"
    export AUTOLAB_CALLER=$BASHPID:$_autolab_count
}

_autolab_before_program() {
    case $command in
        'trap '*' DEBUG'* | 'trap '*' RETURN'*) set +T ;;  # Or functions would inherit the script's own trap.
        'trap '*) _autolab_sees_exit='' _autolab_trapper=$BASHPID ;;
        '. '*) if [[ $_autolab_as_sh && ! -o posix ]]; then _autolab_is_strict=1; set -o posix; fi ;;  # sh ends if this fails.
        *) [[ $_autolab_sees_exit ]] || _autolab_watch_exit ;;
    esac
    _autolab_find_program
    case $program in
        sh | dash | /bin/sh | /bin/dash | /usr/bin/sh) ;;
        env | timeout | nohup | nice | ionice | stdbuf | setsid | taskset | xargs | uv | exec | command | /usr/bin/env | /usr/bin/time)
            [[ $command == *sh\ * || $command == *.sh* || $command == *./* ]] || return 0 ;;
        */*) _autolab_is_sh_script "$program" || return 0 ;;
        *) return 0 ;;
    esac
    if [[ $program != *[![:alnum:]_./+-]* ]] && ! declare -F -- "$program" >/dev/null; then
        _autolab_replaced=$program
        eval "function $program { { _autolab_quiet; } 2>/dev/null; _autolab_start $program \"\$@\" && :; { _autolab_resume; } 2>/dev/null; }"
    fi
}

# Only an EXIT trap sees the statuses of a shell's last pipeline. But with one, a subshell no longer replaces itself
# with its last program, and `kill $!` would miss that program. So a subshell gets it only where a pipe is near.
_autolab_watch_exit() {
    if [[ $BASHPID != "$$" || ($source == -c && $_autolab_origin) ]]; then
        local lines=() near='' at=$((line > 1 ? line - 2 : 0))
        if [[ $source == -c ]]; then
            near=${BASH_EXECUTION_STRING-}
        else
            mapfile -t -s "$at" lines <"$AUTOLAB_WATCHED_TREE/$source" || :
            for ((at = 0; at < ${#lines[@]}; at++)); do
                near+=${lines[at]}
                ((at == 0)) || [[ $near == *\\ ]] || break
            done
        fi
        [[ ${near//||/} == *\|* ]] || return 0
    fi
    _autolab_sees_exit=1
    # A subshell still lists the EXIT trap of its parent, which it will not run.
    if [[ $_autolab_trapper != "$BASHPID" || ! $(trap -p EXIT) ]]; then trap "${_autolab_trap/KIND/exit}" EXIT; fi
}

# Sets `program` to the command's first word after any assignments, expanded if that has no side effects.
_autolab_find_program() {
    local rest="$command " word='' quotes opened closed
    while [[ $rest ]]; do
        word+=${rest%% *} rest=${rest#* }
        quotes=${word//[!\"\']/} opened=${word//[!(]/} closed=${word//[!)]/}
        if ((${#quotes} % 2 || ${#opened} != ${#closed})); then
            word+=' '
        elif [[ $word == *=* && ${word%%=*} != *[![:alnum:]_+]* ]]; then
            word=
        else
            break
        fi
    done
    rest=${word//'$(dirname '/} rest=${rest//'$(pwd)'/}
    if [[ $word != *[\$\"\']* ]]; then
        program=$word
    elif [[ $rest != *[\(\`\<\>\;\&\|@*]* && $rest != *\$[1-9]* && $rest != *\$\{[1-9]* ]]; then
        program=$(set +eu; eval "set -- $word" && builtin printf %s "$1") || :
    fi
}

# Sets _autolab_options to those of the script's #! line. A text file without that line is run by the calling shell.
_autolab_is_sh_script() {
    local first=''
    [[ -f $1 && -x $1 ]] && IFS= read -r -n 80 first <"$1" 2>/dev/null || return 1
    first=${first/#'#! '/'#!'}
    case "$first " in
        '#!/bin/sh '* | '#!/bin/dash '* | '#!/usr/bin/sh '* | '#!/usr/bin/env sh '*) _autolab_options=${first#*sh} ;;
        '#!'*) return 1 ;;
        *) [[ ${first:0:4} != *[![:print:][:space:]]* ]] || return 1; _autolab_options=none ;;
    esac
    _autolab_locate "$1"
}

# Runs a command with bash in the place of sh, where that starts a script of the project's.
_autolab_start() {
    local before=() word IFS=' ' bash=(/usr/bin/env AUTOLAB_AS_SH=1 "$BASH" --norc)
    while (($#)); do
        case $1 in
            sh | dash | /bin/sh | /bin/dash | /usr/bin/sh)
                for word in "${@:2}"; do
                    if [[ $word == -c || $word == -[a-z]*c ]] || _autolab_locate "$word"; then
                        set -- "${bash[@]}" "${@:2}"
                    fi
                    [[ $word == -* && $1 != /usr/bin/env ]] || break
                done
                break ;;
            -[vV]) [[ ${before[0]-} != command ]] || break ;;
            python* | */python* | bash | */bash | cp | mv | cat | chmod) break ;;
            */*)
                if _autolab_is_sh_script "$1"; then
                    [[ $_autolab_options != none ]] || _autolab_options='' bash[1]=AUTOLAB_AS_SH=$_autolab_as_sh
                    set -- "${bash[@]}" $_autolab_options "$@"
                    break
                fi ;;
        esac
        before+=("$1")
        shift
    done
    set -- ${before[@]+"${before[@]}"} "$@"
    unset -f -- "$_autolab_replaced"
    # In a pipeline or in the background this process is there only for the command, and $! must be the command.
    if [[ $BASHPID != "$_autolab_pid" && $1 != exec && $1 != command ]]; then exec "$@"; fi
    "$@"
}

# The functions that stand in for commands hide their insides from `set -x`, and leave `set -e` to their caller.
_autolab_quiet() {
    _autolab_traced=${-//[!x]/}
    set +x
}

_autolab_resume() {
    local status=$?
    [[ ! $_autolab_traced ]] || set -x
    return "$status"
}

# `wait` returns the status of one job at most, so this waits for each in turn.
_autolab_wait() {
    local job status=0 IFS=$' \n' listed='' subshells=''
    if [[ ${1-} == -* ]]; then
        builtin wait "$@" || status=$?
        _autolab_write wait "$BASHPID" '' "$status"
        return "$status"
    fi
    if (($# == 0)); then
        # $! shows only the latest job, so subshells also leave their ids in a file.
        listed=$(builtin jobs -p)
        { read -r subshells <"$AUTOLAB_WATCH/subshells-of-$BASHPID"; : >|"$AUTOLAB_WATCH/subshells-of-$BASHPID"; } 2>/dev/null
    fi
    for job in ${@:-$_autolab_jobs $listed $subshells}; do
        status=0
        if (($#)); then
            builtin wait "$job" || status=$?
        elif [[ $'\n'$listed$'\n' == *$'\n'$job$'\n'* ]] || ! builtin kill -0 "$job" 2>/dev/null; then
            builtin wait "$job" 2>/dev/null || status=$?
        else
            continue  # It is no job of ours: `disown`, or `>(...)`.
        fi
        if ((status > 128)) && builtin kill -0 "$job" 2>/dev/null; then return "$status"; fi  # A trap interrupted it.
        _autolab_write wait "$BASHPID" "$job" "$status"
    done
    (($# == 0)) || return "$status"
    _autolab_jobs=
    builtin wait
}

# A script may also wait for a job by asking whether it is still there. Bash keeps its status for a later `wait`.
_autolab_after_poll() {
    local rest=$_autolab_polled name job status
    _autolab_polled=
    while [[ $rest == *\$* ]]; do
        rest=${rest#*\$} rest=${rest#\{} name=${rest%%[![:alnum:]_]*} job='' status=0
        if [[ $rest == '!'* ]]; then job=${!-}; elif [[ $name == [[:alpha:]_]* ]]; then job=${!name-}; fi
        if [[ $job && "$_autolab_jobs ${!-} " == *" $job "* ]] && ! builtin kill -0 "$job"; then
            builtin wait "$job" || status=$?
            # 127: a subshell is asking about its parent's job.
            ((status == 127)) || _autolab_write wait "$BASHPID" "$job" "$status"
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

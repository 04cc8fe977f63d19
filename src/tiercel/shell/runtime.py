"""The shell functions that a strict line calls. They use nothing beyond POSIX sh."""

import re

_FUNCTIONS = {
    # CODE STEP [HINT]. Silent without a step, and about SIGPIPE, which the pipe around it excuses.
    "_tiercel_failed": r"""
        _tiercel_code=$1;
        case $1:$2 in
            (*:|141:*) ;;
            (127:*) printf 'tiercel: %s failed with exit 127 (command not found)\n' "$2" >&2;;
            (*) printf 'tiercel: %s failed with exit %s\n' "$2" "$1${3-}" >&2;;
        esac;
        return 0;
    """,
    "_tiercel_status": 'return "$_tiercel_code";',
    # STAGE... Reads "NUMBER CODE" from each stage. The last failure counts, unless a program is missing.
    "_tiercel_pipe": """
        set +e; _tiercel_left=$# _tiercel_rank=0 _tiercel_code=0;
        while [ "$_tiercel_left" != 0 ]; do
            IFS=' ' read -r _tiercel_at _tiercel_got || return 1;
            _tiercel_left=$((_tiercel_left - 1));
            case $_tiercel_got in
                (0) continue;;
                (141) [ "$_tiercel_at" = "$#" ] || continue;;
                (127) _tiercel_at=$((_tiercel_at + $#));;
            esac;
            [ "$_tiercel_at" -lt "$_tiercel_rank" ] || _tiercel_rank=$_tiercel_at _tiercel_code=$_tiercel_got;
        done;
        [ "$_tiercel_code" != 0 ] || return 0;
        shift "$(((_tiercel_rank - 1) % $#))";
        _tiercel_failed "$_tiercel_code" "$1";
        return "$_tiercel_code";
    """,
    # LIST PID... Like `wait`, but fails if any job did. LIST names the variable with the jobs not waited for.
    "_tiercel_wait": r"""
        _tiercel_list=$1 _tiercel_worst=0 _tiercel_given=$#; shift;
        eval "_tiercel_all=\"\${$_tiercel_list-} \"";
        [ "$#" != 0 ] || eval "set -- $_tiercel_all";
        for _tiercel_job in "$@"; do
            wait "$_tiercel_job" || _tiercel_worst=$?;
            case $_tiercel_all in (*" $_tiercel_job "*)
                _tiercel_all="${_tiercel_all%% $_tiercel_job *} ${_tiercel_all#* $_tiercel_job }";;
            esac;
        done;
        eval "$_tiercel_list=\$_tiercel_all";
        [ "$_tiercel_given" != 1 ] || wait;
        return "$_tiercel_worst";
    """,
    # CODE. A job that nobody waited for counts if it has failed by now, unless a signal ended it.
    "_tiercel_finish": """
        [ "$1" = 0 ] || return "$1";
        eval "set -- ${_tiercel_jobs-}";
        for _tiercel_job in "$@"; do
            kill -0 "$_tiercel_job" 2>/dev/null || wait "$_tiercel_job" || {
                _tiercel_code=$?;
                [ "$_tiercel_code" -le 128 ] || continue;
                _tiercel_failed "$_tiercel_code" 'a job in the background';
                return "$_tiercel_code";
            };
        done;
    """,
    # Starts an EXIT trap, and leaves $? as it was.
    "_tiercel_trapped": '_tiercel_ended=$?; return "$_tiercel_ended";',
    # [CODE]. Stands for `exit` in a line with an EXIT trap, which so cannot turn a failure into 0.
    "_tiercel_exit": """
        set -- "${1-${_tiercel_ended-$?}}";
        [ "$1" = 0 ] || exit "$1";
        exit "${_tiercel_ended-0}";
    """,
    # NAME. We cannot see the steps of a function that came from another file, so the shell must watch them.
    "_tiercel_watch": """
        case $(LC_ALL=C; type "$1" 2>&1) in (*" is a "*function*) set -e;; (*) set +e;; esac;
    """,
}


def definitions_for(line: str) -> str:
    """Those that the line needs, with no line break, so that the shell's errors name the right line."""
    used = [name for name in _FUNCTIONS if name in line]
    needed = (name for name in _FUNCTIONS if name in used or any(name in _FUNCTIONS[user] for user in used))
    return "".join(re.sub(r"\s*\n\s*", " ", f"{name}() {{ {_FUNCTIONS[name]} }}; ") for name in needed)

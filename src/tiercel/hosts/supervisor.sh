# The functions that Tiercel calls on a POSIX host. They need only sh, tar and the usual small tools.
#
# One session, the supervisor, lasts as long as the connection and cleans up everything below $root.
# A place is a folder "$root/N". A step is one command in a place, named "N.M.", in a session of its own.
# shellcheck shell=sh

# SECONDS KEEP [ROOT]: make the root, or adopt it after a reconnection, and print it.
t_open() {
    cd / || return
    root=${3:-$(mktemp -d "${TMPDIR:-/tmp}/tiercel-XXXXXXXX")}
    mkdir -p "$root/steps" || return
    # macOS's TMPDIR would leave a program no room for the path of a socket.
    [ "${#root}" -le 48 ] || [ -e "/tmp/${root##*/}" ] || { ln -s "$root" /tmp/ && true >"$root/linked"; } 2>/dev/null
    trap '' HUP PIPE
    [ -n "$2" ] || trap t_close EXIT
    if [ -f "$root/supervisor" ]; then
        read -r earlier <"$root/supervisor"
        kill -s KILL -- "-$earlier" 2>/dev/null
    fi
    t_end_tunnels
    echo $$ >"$root/supervisor"
    t_beat
    t_watch "$1" "$2" </dev/null >/dev/null 2>&1 &
    printf %s "$root"
}

t_beat() {
    true >"$root/beat"
}

# A cut link closes no stream, so silence has to mean the end too.
t_watch() {
    while sleep "$1" && [ -e "$root/beat" ]; do
        rm -f "$root/beat"
    done
    [ -n "$2" ] || kill "$PPID" # sshd's end of the dead connection
    t_close
}

# ROOT: note sshd's end of a connection that holds one forward. After a cut link, it would keep its port.
t_tunnel() {
    note="$1/tunnel.$PPID"
    trap 'rm -f "$note"' EXIT
    echo $$ >"$note"
}

# If the shell that wrote a note has gone, so has its sshd, and the number may be another process's by now.
t_end_tunnels() {
    for note in "$root"/tunnel.*; do
        read -r writer <"$note" && kill -0 "$writer" && kill "${note##*.}"
        rm -f "$note"
    done 2>/dev/null
}

t_close() {
    t_end_tunnels
    t_sweep "" 0 >/dev/null 2>&1
    [ ! -e "$root/linked" ] || rm -f "/tmp/${root##*/}"
    t_remove ""
    kill -s KILL 0
}

t_make() {
    mkdir "$root/$1" "$root/$1/work" "$root/$1/tmp" "$root/$1/temp" "$root/$1/home" "$root/$1/evidence"
}

t_remove() {
    [ -n "$root" ] || return
    rm -rf "${root:?}/$1" 2>/dev/null || { chmod -R u+rwx "$root/$1" && rm -rf "${root:?}/$1"; }
}

# PLACE NAME...: print those that are files, or folders with something in them.
t_existing() {
    place=$1
    shift
    for name; do
        for found in "$root/$place/$name" "$root/$place/$name"/* "$root/$place/$name"/.[!.]*; do
            if [ -f "$found" ] || { [ -e "$found" ] && [ "$found" != "$root/$place/$name" ]; }; then
                printf '%s\n' "$name"
                break
            fi
        done
    done
}

# PATH: print its SHA-256, or nothing if there is no such file. A relative one starts at HOME.
t_hash() {
    cd || return
    file=${1#\~/}
    [ -e "$file" ] || return 0
    if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$file"
}

t_has_proc() {
    [ -d /proc/self ] && [ -z "${TIERCEL_PORTABLE:-}" ]
}

# PORT: print "yes" if something listens on it.
t_listening() {
    if t_has_proc && [ -r /proc/net/tcp ]; then
        grep -qs ":$(printf %04X "$1") [0-9A-F:]* 0A " /proc/net/tcp /proc/net/tcp6
    else
        netstat -an | grep -q "[.:]$1 .*LISTEN"
    fi && printf yes
    return 0
}

# ROOT STEP FOLDER MODE COUNT NAME=VALUE... PROGRAM ARGUMENT...: all that a step's session does.
t_run() {
    root=$1 step=$2 folder=$3 mode=$4 count=$5
    shift 5
    echo $$ >"$root/steps/${step}pid" || return
    trap : INT TERM HUP PIPE # these are meant for the command
    case $mode in
    merged) exec 2>&1 ;;
    detached) exec >>"$root/steps/${step}log" 2>&1 ;;
    esac
    (
        no_proxy="${no_proxy:-${NO_PROXY:-}}"
        export no_proxy="${no_proxy:+$no_proxy,}127.0.0.1,localhost,::1"
        export NO_PROXY="$no_proxy" TIERCEL_STEP="$root/$step" TMPDIR="$root/${step%%.*}/temp"
        [ ! -e "$root/linked" ] || TMPDIR="/tmp/${root##*/}/${step%%.*}/temp"
        while [ "$count" -gt 0 ]; do
            export "${1?}"
            shift
            count=$((count - 1))
        done
        cd "$folder" && exec "$@"
    ) </dev/null
    code=$?
    t_sweep "$step" 0.25 >"$root/steps/${step}leaks"
    : >"$root/steps/${step}pid"
    echo "$code" >"$root/steps/${step}code"
}

# STEP SIGNAL
t_signal() {
    read -r leader 2>/dev/null <"$root/steps/${1}pid" && kill -s "$2" -- "-$leader" 2>/dev/null
    return 0
}

# STEP OFFSET: print whether a detached step has ended, and then more of its output.
t_follow() {
    if [ -s "$root/steps/${1}code" ] || { read -r leader 2>/dev/null <"$root/steps/${1}pid" && ! kill -0 "$leader" 2>/dev/null; }; then
        printf 1
    else
        printf 0
    fi
    tail -c "+$(($2 + 1))" "$root/steps/${1}log" 2>/dev/null | head -c 1048576
}

# STEP: print its exit code, and a line for each process that it left.
t_finish() {
    if [ -s "$root/steps/${1}code" ]; then
        cat "$root/steps/${1}code" "$root/steps/${1}leaks"
    else
        t_sweep "$1" 0 >/dev/null
        : >"$root/steps/${1}pid"
        echo -9
    fi
}

# STEP: set $alive to the processes of all steps whose names start so. A process belongs to a step by
# its session or, if it made a new one, by the mark in its environment.
t_alive() {
    leaders=none
    for file in "$root/steps/$1"*pid; do
        read -r leader 2>/dev/null <"$file" && leaders="$leaders|$leader"
    done
    if t_has_proc; then
        found=$(
            grep -lsF "TIERCEL_STEP=$root/$1" /proc/[0-9]*/environ
            grep -lsE "\) [^Z] [0-9]+ [0-9]+ ($leaders) " /proc/[0-9]*/stat
        )
    else
        found=$(ps axeww -o pid= -o pgid= -o state= -o command= | LC_ALL=C awk -v leaders="^($leaders)\$" -v step="/${root##*/}/$1" '
            { mark = match($0, / TIERCEL_STEP=[^=]*/) ? substr($0, RSTART, RLENGTH) : "" }
            $3 !~ /^Z/ && ($2 ~ leaders || index(mark, step)) { print $1 }')
    fi
    alive=" "
    for pid in $found; do
        pid=${pid#/proc/}
        pid=${pid%%/*}
        case "$alive$$ " in *" $pid "*) continue ;; esac
        kill -0 "$pid" 2>/dev/null && alive="$alive$pid "
    done
    [ "$alive" != " " ]
}

# STEP SECONDS: give them that long to leave, then name and end those that stay.
# shellcheck disable=SC2086
t_sweep() {
    t_alive "$1" && sleep "$2" && t_alive "$1" || return 0
    for pid in $alive; do
        printf '%s %s\n' "$pid" "$(t_has_proc && tr '\0\n' '  ' 2>/dev/null <"/proc/$pid/cmdline" || ps -ww -o args= -p "$pid")"
    done
    kill -s TERM $alive 2>/dev/null
    for round in 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20; do
        sleep 0.1
        t_alive "$1" || break
        [ "$round" -lt 10 ] || kill -s KILL $alive 2>/dev/null
    done
    return 0
}

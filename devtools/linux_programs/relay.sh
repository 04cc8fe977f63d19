# The Linux half of bridge.c: relay.sh PORT COUNT. It is sent a folder, variables and a command, and answers
# with the exit code. The command and its children are killed when the Windows half ends.
link=/dev/tcp/127.0.0.1/$1
exec 3<>"$link" <"$link" >"$link" 2>"$link"
mapfile -d '' -n "$2" -u 3 words

windows_path="([CZ]):([\\/][^'\";"$'\n'"]*)"
for at in "${!words[@]}"; do
    word=${words[at]}
    while [[ $word =~ $windows_path ]]; do
        [[ ${BASH_REMATCH[1]} = C ]] && drive=$WINEPREFIX/drive_c || drive=
        word=${word/"${BASH_REMATCH[0]}"/"$drive${BASH_REMATCH[2]//\\//}"}
    done
    [[ ${word^^} = PATH=* ]] && word=${word:5} && word=PATH=${word//;/:}:/usr/bin:/bin
    words[at]=$word
done

setsid env --default-signal -i -C "${words[0]}" PATH=/usr/bin:/bin "${words[@]:1}" <&0 3>&- &
command=$!
exec <&- >&- 2>&-
{ read -r -u 3; kill -KILL -- "-$command"; } &
wait "$command"
echo $? >&3

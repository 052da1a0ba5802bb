# Finds a folder from which diag can safely run. push.sh and the standalone file both begin with it.

# For a subshell: the caller's environment is not to choose the tools, or their output.
plain_tools() {
    export PATH=/usr/bin:/bin:/usr/sbin:/sbin LC_ALL=C
    unset CDPATH GZIP TAR_OPTIONS
    me=$(id -u)
    # Under sudo, HOME can be another user's.
    if [ "$me" = 0 ]; then home=~root; else home=${HOME:-/nonexistent}; fi
    umask 077
}

# Makes the folder if need be and prints its real path. Fails if another user could change it.
private_folder() (
    cd -P -- "$(dirname -- "$1")" || exit
    folder=${PWD%/}/$(basename -- "$1")
    set -- "$PWD"
    while [ "$1" != / ]; do
        parent=${1%/*}
        set -- "${parent:-/}" "$@"
    done
    ls -ldn "$@" | while read -r mode _ owner _; do
        case $owner in 0 | "$me") ;; *) exit 1 ;; esac
        case $mode in d????????[tT]* | d????-??-*) ;; *) exit 1 ;; esac
    done || exit
    [ -e "$folder" ] || mkdir -m 700 "$folder"
    ls -ldn "$folder" | {
        read -r mode _ owner _
        case $owner$mode in "$me"d???--[-S]---*) printf '%s\n' "$folder" ;; *) exit 1 ;; esac
    }
) 2>/dev/null

# Whether a new folder takes that many kilobytes and allows programs. A full disk may be the fault.
suits() {
    df -Pk "$1" | {
        read -r _
        read -r _ _ _ free _
        [ "${free:-$2}" -ge "$2" ]
    } && true >"$1/program" && chmod 700 "$1/program" && "$1/program"
} 2>/dev/null

# Runs on a node: TOKEN SHA256 KILOBYTES ARGUMENT..., with the standalone file on standard input.

receive() (
    plain_tools
    for parent in /var/tmp /tmp /dev/shm "$home"; do
        folder=$(private_folder "$parent/diag-pushed-$1-$(uname -n)-$$") || continue
        if suits "$folder" "$3"; then
            if [ "$(tee "$folder/diag" | sha256sum)" = "$2  -" ]; then
                printf '%s\n' "$folder"
                exit
            fi
            rm -rf "$folder"
            echo "diag: The pushed copy does not have the right SHA-256, so it was not run." >&2
            exit 1
        fi
        rm -rf "$folder"
    done
    echo "diag: No folder in /var/tmp, /tmp, /dev/shm or the home folder is safe," \
        "has $(($3 / 1024)) MB free and allows programs." >&2
    exit 1
)

pushed=
trap 'command -p rm -rf "$pushed"' EXIT
trap 'exit 2' HUP INT PIPE TERM
pushed=$(receive "$@") || exit 2
shift 3
DIAG_UNPACK_DIR=$pushed /bin/sh "$pushed/diag" "$@" </dev/null

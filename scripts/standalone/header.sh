give_up() {
    printf 'diag: %s\n' "$*" >&2
    exit 2
}

# A cleaner of /tmp takes the oldest unread files first, and nothing ever reads `whole`.
is_unpacked() {
    [ -e "$folder/$build/whole" ]
}

# Nodes that share a folder let one of them unpack. It may have died, so they wait only a while.
wait_for_others() {
    for _ in 1 2 3 4 5 6 7 8 9 10; do
        is_unpacked && return
        mkdir "$folder/$build.turn" 2>/dev/null && return
        [ -d "$folder/$build.turn" ] || return
        sleep 1
    done
}

archive() {
    tail -c "+$archive_at" <"$file"
}

unpack() (
    scratch=$folder/$build.$(uname -n).$$
    while [ -e "$scratch" ]; do scratch=$scratch+; done
    mkdir "$scratch" 2>/dev/null || exit 1
    trap 'rm -rf "$scratch" "$folder/$build.turn"' EXIT
    trap 'exit 2' HUP INT TERM
    suits "$scratch" "$kilobytes" || exit 1
    wait_for_others
    is_unpacked && exit
    if ! archive | tar -xmozf - -C "$scratch"; then
        archive | tar -tzf - >/dev/null 2>&1 || give_up "$file is damaged, or tar or gzip is missing."
        exit 1
    fi
    "$scratch/$build/bin/python3" -I -S -c '' </dev/null || give_up "It needs glibc 2.17 or later."
    is_unpacked || mv "$folder/$build" "$scratch/damaged" 2>/dev/null
    mv "$scratch/$build" "$folder" 2>/dev/null # in one step, and not over another node's
    is_unpacked
)

# Prints where this build is unpacked.
find_or_unpack() (
    file=$1
    about_this_build
    plain_tools
    [ "$(uname -m)" = "$machine" ] || give_up "This file is for $machine, not $(uname -m)."
    own=diag-unpacked-$me
    set -- "$home/.diag-unpacked" "/var/tmp/$own" "/tmp/$own" "/dev/shm/$own"
    [ -z "${DIAG_UNPACK_DIR-}" ] || set -- "$DIAG_UNPACK_DIR"
    for candidate; do
        folder=$(private_folder "$candidate") || continue
        is_unpacked || unpack || [ $? = 1 ] || exit
        if is_unpacked && "$folder/$build/program" 2>/dev/null; then
            printf '%s\n' "$folder/$build"
            exit
        fi
    done
    give_up "Cannot unpack to any of: $*. Set DIAG_UNPACK_DIR to a folder of mode 700 that no" \
        "other user can replace, with $((kilobytes / 1024)) MB free, that allows programs."
)

diag_unpacked=$(find_or_unpack "$0") || exit 2
exec "$diag_unpacked/bin/python3" -I -B -X "diag_file=$0" -m diag "$@"

from tests.support import ids


def test_names_the_file_that_cannot_be_written(analyze):
    diagnosis = analyze("""
        openat(AT_FDCWD, "/srv/state/jobs.new", O_WRONLY|O_CREAT, 0600) = 7
        write(7, "data", 4) = -1 ENOSPC (No space left on device)
    """)
    assert ids(diagnosis) == ["disk-full"]
    assert diagnosis.findings[0].subject.path == "/srv/state/jobs.new"


def test_inotify_is_not_a_disk(analyze):
    trace = 'inotify_add_watch(3, "/srv", IN_MODIFY) = -1 ENOSPC (No space left on device)'
    assert "disk-full" not in ids(analyze(trace))

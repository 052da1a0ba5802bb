"""Leads from pasted backtraces and kernel stacks."""

import pytest

IDLE = """
    Thread 3 (Thread 0x7f00 (LWP 703)):
    #0  0x00007f0000001000 in epoll_wait () from /lib64/libc.so.6
    #1  0x0000560000001000 in event_loop ()
"""
LOCKED = """
    Thread 2 (Thread 0x7f01 (LWP 702)):
    #0  futex_wait (private=0, expected=2, futex_word=0x5600) at ../sysdeps/nptl/futex.h:146
    #1  __GI___lll_lock_wait (futex=0x5600, private=0) at ./nptl/lowlevellock.c:49
    #2  0x00007f0000002000 in ___pthread_mutex_lock (mutex=0x5600) at ./nptl/mutex_lock.c:93
    #3  0x0000560000002000 in _flush_queue (queue=0x5600) at queue.c:12
"""
ABORTED = """
    #0  0x00007f0000003000 in raise () from /lib64/libc.so.6
    #1  0x00007f0000004000 in abort () from /lib64/libc.so.6
    #2  0x00007f0000005000 in ?? () from /usr/lib64/libsite.so.1
"""
IN_A_DRIVER = """
    [<0>] schedule_timeout+0x1a/0x90
    [<0>] tape_wait_ready+0x2b/0x80
    [<0>] entry_SYSCALL_64_after_hwframe+0x44/0xa9
"""


@pytest.mark.parametrize(
    ("stack", "summary"),
    [
        (IDLE, "Thread 703 waits for work, in event_loop."),
        (IDLE + LOCKED, "Thread 702 waits for a lock, in _flush_queue."),
        (ABORTED, "A thread aborted, in libsite.so.1+0x"),
        (IN_A_DRIVER, "A thread waits in the kernel, in tape_wait_ready."),
    ],
)
def test_the_first_frame_that_is_the_programs_own(analyze, stack, summary):
    (lead,) = analyze(stack).leads
    assert lead.summary.startswith(summary)


def test_idle_threads_beside_a_healthy_trace_are_no_lead(analyze):
    work = 'read(7, "job", 64) = 3\nwrite(8, "done", 4) = 4\n' * 30
    assert analyze(IDLE, work).verdict == "clear"


def test_start_thread_is_no_read(analyze):
    (lead,) = analyze("""
        #0  0x00007f0000001000 in write () from /lib64/libc.so.6
        #1  0x0000560000001000 in ?? ()
        #2  0x00007f0000002000 in start_thread () from /lib64/libc.so.6
    """).leads
    assert "waits for data" not in lead.summary

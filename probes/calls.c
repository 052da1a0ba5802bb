/* SPDX-License-Identifier: MIT OR GPL-2.0-only
 * Counts every system call of the followed tasks and records a sample of them.
 * Upper-case names that are not defined here come from diag/_live/ebpf/protocol.py. */

#define BPF_LICENSE Dual MIT/GPL

#include "tasks.h"
#include "events.h"
#include "sampling.h"

#define CLONE_THREAD 0x10000
#define MOST_ERRNO 4095
#define SENT_BY_KERNEL 0x80
#define SIGNAL_QUEUED 0
#define SIGNAL_IGNORED 1

struct count {
    u64 calls, errors, nanoseconds;
};

struct counts {
    struct count of[MOST_NUMBERS];
};

BPF_PERCPU_ARRAY(counts, struct counts, DAEMONS);

INLINE void submit_plain(void *ctx, struct task *task, u16 kind, u64 began, s64 result)
{
    struct head head = {.time = bpf_ktime_get_ns(), .began = began, .result = result, .kind = kind};
    submit(ctx, &head, sizeof head, task);
}

/* A new task's id is known only once it runs. diag joins it to the fork by the fork's time. */
INLINE void christen(void *ctx, struct task *task)
{
    struct settings *set = the_settings();
    if (set)
        name_task(task, set);
    task->newborn = 0;
    if (task->fork_time)
        submit_plain(ctx, task, EVENT_BORN, task->fork_time, 0);
}

int on_sys_enter(struct bpf_raw_tracepoint_args *ctx)
{
    struct task *task = followed();
    if (!task)
        return 0;
    if (task->newborn)
        christen(ctx, task);
    u32 number = ctx->args[1], zero = 0;
    task->number = number;
    task->in_call = 1;
    task->began = bpf_ktime_get_ns();
    struct plan *plan = plans.lookup(&number);
    if (!plan || !(plan->traits & (TRAIT_EARLY | TRAIT_ENDS)))
        return 0;
    struct event *event = event_space.lookup(&zero);
    if (!event)
        return 0;
    read_arguments(&event->head, ctx->args[0]);
    if (plan->traits & TRAIT_EARLY) {
        task->first_argument = event->head.args[0];
        task->early_size = copy_argument(task->early, EARLY_BYTES - 1, plan->copies, &event->head);
    } else if (task->announced || task->tid == task->pid || plan->traits & TRAIT_RARE) {
        event->head.kind = EVENT_ENDING;
        event->head.number = number;
        event->head.time = event->head.began = task->began;
        submit(ctx, &event->head, sizeof event->head, task);
    }
    return 0;
}

INLINE void record(void *ctx, struct task *task, struct plan *plan, struct event *event,
                   u64 registers)
{
    struct head *head = &event->head;
    struct shared *all = shared_of(task->lineage.daemon);
    u64 first = 0;
    read_arguments(head, registers);
    /* A program's path may not have been paged in on entry. It is now, unless the exec worked. */
    int lacks_path = plan->traits & TRAIT_EXECUTES && !(task->in_call && task->early_size);
    if (lacks_path && !head->result) {
        first = sizeof(struct program);
        bpf_get_current_comm(&event->data, sizeof(struct program));
    } else if (lacks_path || !(plan->traits & TRAIT_EARLY)) {
        first = bounded(copy_argument(event->data, COPY_MASK, plan->copies, head), COPY_MASK);
    } else if (task->in_call) {
        first = bounded(task->early_size, EARLY_BYTES - 1);
        read_kernel(&event->data, first, &task->early);
    }
    u64 second = copy_argument(event->data + first, COPY_MASK, plan->copies + 1, head);
    second = bounded(second, COPY_MASK);
    head->sizes[0] = first;
    head->sizes[1] = second;
    if (all && plan->traits & TRAIT_BULKY)
        all->burst -= (first + second) / 64;
    submit(ctx, head, sizeof *head + first + second, task);
}

/* Why a task that has executed a program is no longer followed, or 0. */
INLINE u32 reason_to_leave(struct task *task, struct settings *set, u64 registers)
{
    name_task(task, set); /* a thread takes its leader's id */
    task->dormant = 0;
    if (!runs_part_of_daemon(task, set))
        return LEFT_FOREIGN;
    return (kernel_word(registers, REGISTER_MODE) & MODE_MASK) == MODE_32_BIT ? LEFT_FOR_32_BIT : 0;
}

int on_sys_exit(struct bpf_raw_tracepoint_args *ctx)
{
    struct task *task = followed();
    if (!task)
        return 0;
    if (task->newborn) { /* this is its parent's fork returning */
        christen(ctx, task);
        return 0;
    }
    u64 registers = ctx->args[0];
    s64 result = ctx->args[1], now = bpf_ktime_get_ns(), began = task->began ?: now;
    /* No entry is seen for a call that began before the probes, or that seccomp refused. */
    u32 number = task->in_call ? task->number : kernel_word(registers, REGISTER_NUMBER);
    u32 daemon = task->lineage.daemon, one = 1, leaves = 0;
    struct plan *plan = plans.lookup(&number);
    struct counts *counted = counts.lookup(&daemon);
    struct shared *all = shared_of(daemon);
    struct settings *set = the_settings();
    if (!plan || !counted || !all || !set)
        goto done;
    u64 traits = plan->traits;
    if (task->dormant && !(traits & TRAIT_EXECUTES))
        goto done;

    struct interest interest = {};
    struct count *count = &counted->of[bounded(number, MOST_NUMBERS - 1)];
    int failed = result < 0 && result >= -MOST_ERRNO;
    count->calls++;
    count->nanoseconds += now - began;
    if (failed) {
        count->errors++;
        weigh_error(&interest, daemon, number, -result, now);
    } else if (traits & TRAIT_FORKS) {
        goto done; /* recorded by on_sched_process_fork */
    } else if (traits & TRAIT_EXECUTES) {
        leaves = reason_to_leave(task, set, registers);
        raise_interest(&interest, task->announced ? ALWAYS : UNUSUAL, 0);
    } else if (traits & TRAIT_CLOSES) {
        weigh_close(&interest, all, task->pid, kernel_word(registers, REGISTER_ARG0), now);
    } else if (traits & TRAIT_RARE) {
        raise_interest(&interest, UNUSUAL, 0);
    }
    if (traits & TRAIT_REPLACES && !failed) {
        struct descriptor replaced = {task->pid, result};
        if (known.lookup(&replaced))
            raise_interest(&interest, ALWAYS, 0);
    }
    if (now < (s64)all->haunted_until) {
        if (traits & TRAIT_WRITES)
            weigh_reuse(&interest, all, task->pid, kernel_word(registers, REGISTER_ARG0), 1);
        else if (traits & TRAIT_CREATES && !failed)
            weigh_reuse(&interest, all, task->pid, result, 0);
    }
    if (now - began >= SLOW) /* what a thread does on waking tells what it waited for */
        raise_interest(&interest, now - began >= SECOND / 2 ? UNUSUAL : NOTABLE, 256);
    if (!is_recorded(all, &interest, now))
        goto leave;

    struct event *event = event_space.lookup(&one);
    if (!event)
        goto leave;
    if (traits & TRAIT_CREATES && !failed)
        remember_descriptor(task->pid, result, traits, now);
    if (set->stacks && wants_stack(&interest, traits, number, now))
        submit_stack(ctx, task, registers, now);
    event->head.kind = EVENT_CALL;
    event->head.number = number;
    event->head.time = now;
    event->head.began = began;
    event->head.result = result;
    record(ctx, task, plan, event, registers);
leave:
    if (leaves) {
        if (task->announced)
            submit_plain(ctx, task, EVENT_LEFT, 0, leaves);
        forget_current();
        return 0;
    }
done:
    task->in_call = 0;
    task->began = 0;
    return 0;
}

int on_sched_process_fork(struct bpf_raw_tracepoint_args *ctx)
{
    struct task *parent = followed();
    u64 address = ctx->args[1];
    tasks.delete(&address); /* should the exit of the last task at this address have been missed */
    if (!parent)
        return 0;
    struct shared *all = shared_of(parent->lineage.daemon);
    struct task *child = add_task(address, parent->lineage);
    if (!all || !child)
        return 0;
    child->newborn = 1;
    u32 number = parent->number;
    struct plan *plan = plans.lookup(&number);
    if (!parent->in_call || !plan || !(plan->traits & TRAIT_FORKS))
        return 0;
    struct head head = {.time = bpf_ktime_get_ns(), .began = parent->began, .kind = EVENT_FORK};
    head.number = number;
    if (plan->traits & TRAIT_EARLY) /* clone3 points to its flags, and clone has them as they are */
        head.args[0] = parent->early_size ? *(u64 *)parent->early : parent->first_argument;
    struct interest interest = {head.args[0] & CLONE_THREAD ? ORDINARY : UNUSUAL};
    if (is_recorded(all, &interest, head.time)) {
        child->fork_time = head.time;
        submit(ctx, &head, sizeof head, parent);
    }
    return 0;
}

int on_sched_process_exit(struct bpf_raw_tracepoint_args *ctx)
{
    struct task *task = followed();
    if (!task)
        return 0;
    if (task->newborn)
        christen(ctx, task);
    if (task->announced)
        submit_plain(ctx, task, EVENT_EXIT, 0, 0);
    u32 tid = task->tid;
    seeds.delete(&tid);
    forget_current();
    return 0;
}

/* A sleeping thread runs no probe, but the kernel names it here when diag reads its
 * /proc/PID/syscall. That is how a signal that kills it in its sleep is seen. */
int on_sched_wait_task(struct bpf_raw_tracepoint_args *ctx)
{
    struct settings *set = the_settings();
    if (set && set->introduced_tid && (u32)ids_in(set->own_namespace) == set->own_tid)
        adopt(ctx->args[0], set->introduced_tid, set->introduced_pid, set);
    return 0;
}

INLINE void submit_signal(void *ctx, struct task *task, struct head *head, int may_be_fatal)
{
    struct shared *all = shared_of(task->lineage.daemon);
    struct interest interest = {may_be_fatal ? ALWAYS : NOTABLE};
    head->kind = EVENT_SIGNAL;
    head->time = head->began = bpf_ktime_get_ns();
    if (all && is_recorded(all, &interest, head->time))
        submit(ctx, head, sizeof *head, task);
}

/* The first four words of a siginfo. In its place the kernel may pass 0 or 1. */
INLINE void describe_signal(u64 *words, u32 signal, u64 info)
{
    struct settings *set = the_settings();
    read_kernel(words, 4 * sizeof *words, (void *)info);
    words[0] = signal;
    if (info == 1)
        words[1] = SENT_BY_KERNEL;
    else if (info == 0 && set)
        words[2] = ids_in(set->namespace) >> 32 | bpf_get_current_uid_gid() << 32;
}

int on_signal_generate(struct bpf_raw_tracepoint_args *ctx)
{
    u64 address = ctx->args[2], info = ctx->args[1];
    struct task *task = tasks.lookup(&address);
    if (!task)
        return 0;
    if ((int)ctx->args[4] == SIGNAL_QUEUED) {
        task->signal = ctx->args[0];
        describe_signal(task->siginfo, ctx->args[0], info);
    } else if ((int)ctx->args[4] == SIGNAL_IGNORED && !task->newborn) {
        struct head head = {.number = ctx->args[0], .result = 1 /* SIG_IGN */};
        describe_signal(head.args, ctx->args[0], info);
        submit_signal(ctx, task, &head, 0);
    }
    return 0;
}

int on_signal_deliver(struct bpf_raw_tracepoint_args *ctx)
{
    struct task *task = followed();
    if (!task)
        return 0;
    if (task->newborn)
        christen(ctx, task);
    u64 info = ctx->args[1];
    struct head head = {.number = ctx->args[0]};
    if (info) {
        head.result = kernel_word(ctx->args[2], 0); /* the handler */
        read_kernel(&head.args, sizeof task->siginfo, (void *)info);
    } else { /* the kernel has turned a fatal signal into a bare SIGKILL for every thread */
        head.number = task->signal;
        __builtin_memcpy(head.args, task->siginfo, sizeof task->siginfo);
    }
    task->signal = 0;
    if (head.number)
        submit_signal(ctx, task, &head, !head.result);
    return 0;
}

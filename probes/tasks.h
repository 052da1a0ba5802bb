/* Which tasks are followed. They are known by address, so a reused PID is never taken for one. */

#define INLINE static inline __attribute__((always_inline))
#define MS 1000000LL
#define SECOND (1000 * MS)
#define EARLY_BYTES 512

struct haunt { /* the number of a long-lived file that was closed */
    u32 pid, fd, writes, creations;
};

/* diag writes this. */
struct settings {
    u64 attached;
    u64 bytes_allowed; /* how far bytes_sent may run before diag is behind */
    u64 namespace[2];     /* device and inode of the target's PID namespace; 0 for the host's */
    u64 own_namespace[2]; /* and of diag's */
    u32 own_tid;
    u32 follow_all, dormant, stacks;
    u32 adopting; /* seeds remain */
    u32 introduced_tid, introduced_pid;
};

/* The probes write one of these for each daemon, so that a busy one starves no other. */
struct shared {
    u64 lost, unfollowed, has_sampled;
    u64 bytes_sent;              /* for all daemons, in the first one's */
    s64 burst;                   /* events that may still be recorded in a row */
    s64 regular_until, rare_until; /* up to when each budget is spent */
    u64 haunted_until;
    u32 gap; /* why calls are missing since the last event */
    struct haunt haunts[8];
};

/* What a task inherits. */
struct lineage {
    u32 daemon;    /* which of the DAEMONS it belongs to */
    u32 root_pid;  /* that daemon's own process */
    u32 in_script; /* it runs a site's script, all of whose commands are followed */
};

struct task {
    u64 began; /* of the call that it is in, else 0 */
    u32 tid, pid;
    struct lineage lineage;
    u32 number;
    u8 in_call, newborn, announced, dormant;
    u64 fork_time, first_argument;
    u64 siginfo[4]; /* of the last signal sent to it */
    u32 signal, early_size;
    u8 early[EARLY_BYTES]; /* arguments that the call will overwrite */
};

struct program {
    char name[16];
};

BPF_ARRAY(settings, struct settings, 1);
BPF_ARRAY(shared, struct shared, DAEMONS);
BPF_ARRAY(blank, struct task, 1);
BPF_HASH(tasks, u64, struct task, MOST_TASKS);
BPF_HASH(seeds, u32, struct lineage, MOST_TASKS); /* threads from before the probes */
BPF_HASH(programs, struct program, u32, 64 * DAEMONS); /* part of a daemon: is it a script? */

INLINE struct settings *the_settings(void)
{
    u32 zero = 0;
    return settings.lookup(&zero);
}

INLINE struct shared *shared_of(u32 daemon)
{
    return shared.lookup(&daemon);
}

/* The process and thread ids of the current task; 0 if it is in another namespace. */
INLINE u64 ids_in(u64 *namespace)
{
#if IN_CONTAINER
    u64 ids = 0;
    bpf_get_ns_current_pid_tgid(namespace[0], namespace[1], (void *)&ids, sizeof ids);
    return ids;
#else
    return bpf_get_current_pid_tgid();
#endif
}

INLINE void name_task(struct task *task, struct settings *set)
{
    u64 ids = ids_in(set->namespace);
    if (!ids)
        ids = bpf_get_current_pid_tgid() | (u64)UNNAMED << 32 | UNNAMED;
    task->tid = ids;
    task->pid = ids >> 32;
}

INLINE struct task *add_task(u64 address, struct lineage lineage)
{
    u32 zero = 0;
    struct task *empty = blank.lookup(&zero);
    struct shared *all = shared_of(lineage.daemon);
    if (!empty || !all)
        return NULL;
    tasks.insert(&address, empty);
    struct task *task = tasks.lookup(&address);
    if (task)
        task->lineage = lineage;
    else
        __sync_fetch_and_add(&all->unfollowed, 1);
    return task;
}

INLINE struct task *adopt(u64 address, u32 tid, u32 pid, struct settings *set)
{
    struct lineage *seed = seeds.lookup(&tid);
    if (!seed)
        return NULL;
    struct task *task = add_task(address, *seed);
    seeds.delete(&tid);
    if (task) {
        task->tid = tid;
        task->pid = pid;
        task->began = set->attached;
        task->announced = 1;
        task->dormant = set->dormant;
    }
    return task;
}

/* Every task on the host runs this twice a call, so it does as little as it can. */
INLINE struct task *followed(void)
{
    u64 address = bpf_get_current_task();
    struct task *task = tasks.lookup(&address);
    if (task)
        return task;
    struct settings *set = the_settings();
    if (!set || !set->adopting)
        return NULL;
    u64 ids = ids_in(set->namespace);
    return adopt(address, ids, ids >> 32, set);
}

INLINE void forget_current(void)
{
    u64 address = bpf_get_current_task();
    tasks.delete(&address);
}

INLINE int runs_part_of_daemon(struct task *task, struct settings *set)
{
    struct program program = {};
    if (set->follow_all || task->pid == task->lineage.root_pid || task->lineage.in_script)
        return 1;
    bpf_get_current_comm(&program.name, sizeof program.name);
    u32 *is_script = programs.lookup(&program);
    if (!is_script)
        return 0;
    task->lineage.in_script = *is_script;
    return 1;
}

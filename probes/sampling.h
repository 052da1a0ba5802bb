/* Which calls are recorded. All are, until the regular budget is spent; then it buys bursts of
 * consecutive calls, and a second budget buys the rare ones in between. */

#define REGULAR_COST (SECOND / 2000)
#define BURST 2048
#define REGULAR_SAVINGS (5 * BURST * REGULAR_COST)
#define RARE_COST (SECOND / 1000)
#define LONE_COST (4 * RARE_COST) /* of an event between two gaps */
#define RARE_SAVINGS SECOND
#define SLOW (10 * MS)
#define LONG_LIVED (100 * MS)
#define HAUNTING (3600 * SECOND)
#define ERROR_SLOTS 4096

/* How far a rare event may overdraw its budget, so that the commoner cannot starve the rarer. */
#define ORDINARY 0
#define NOTABLE (SECOND / 4)
#define UNUSUAL SECOND
#define DECISIVE (10 * SECOND)
#define ALWAYS (1LL << 60)

struct interest {
    s64 overdraft;
    u32 burst; /* calls to record after it */
    u32 stack;
};

struct descriptor {
    u32 pid, fd;
};

/* The descriptors that diag knows of, whose close it must hear. The value is since when, with the
 * lowest bit set for a file. diag adds those that it finds in /proc. */
BPF_TABLE("lru_hash", struct descriptor, u64, known, 65536);
BPF_ARRAY(error_clocks, s64, ERROR_SLOTS * DAEMONS);
BPF_ARRAY(stack_clocks, s64, MOST_NUMBERS + 2);

/* A budget is the time up to which it is spent. */
INLINE int spend(s64 *until, s64 now, s64 cost, s64 savings, s64 overdraft)
{
    s64 from = *until > now - savings ? *until : now - savings;
    if (from + cost > now + overdraft)
        return 0;
    *until = from + cost;
    return 1;
}

INLINE void raise_interest(struct interest *interest, s64 overdraft, u32 burst)
{
    if (overdraft > interest->overdraft)
        interest->overdraft = overdraft;
    if (burst > interest->burst)
        interest->burst = burst;
}

/* Then the rest of the buffer is kept for what is decisive. */
INLINE int diag_is_behind(void)
{
    struct settings *set = the_settings();
    struct shared *first = shared_of(0);
    return set && first && first->bytes_sent > set->bytes_allowed;
}

INLINE int is_recorded(struct shared *all, struct interest *interest, s64 now)
{
    s64 overdraft = interest->overdraft < DECISIVE ? interest->overdraft : DECISIVE;
    int has_room = overdraft == DECISIVE || !diag_is_behind();
    if (all->burst <= 0 && has_room &&
        spend(&all->regular_until, now, BURST * REGULAR_COST, REGULAR_SAVINGS, 0))
        all->burst = BURST;
    if (interest->burst && has_room && all->burst < (s64)interest->burst) {
        s64 more = interest->burst - (all->burst > 0 ? all->burst : 0);
        if (spend(&all->rare_until, now, more * RARE_COST, RARE_SAVINGS, overdraft / 2))
            all->burst = interest->burst;
    }
    if (all->burst > 0) {
        all->burst--;
        return 1;
    }
    if (interest->overdraft == ALWAYS)
        return 1;
    if ((overdraft >= UNUSUAL || (overdraft && has_room)) &&
        spend(&all->rare_until, now, LONE_COST, RARE_SAVINGS, overdraft))
        return 1;
    /* Only written when they change, so that CPUs do not fight over them. */
    if (!all->gap)
        all->gap = GAP_SAMPLING;
    if (!all->has_sampled)
        all->has_sampled = 1;
    return 0;
}

INLINE void weigh_error(struct interest *interest, u32 daemon, u32 number, u32 error, s64 now)
{
    u32 slot = daemon * ERROR_SLOTS + (number * 137 + error) % ERROR_SLOTS;
    s64 *until = error_clocks.lookup(&slot);
    if (!until)
        return;
    int is_new = *until < now - 60 * SECOND;
    if (!spend(until, now, SECOND, 3 * SECOND, 0))
        return;
    raise_interest(interest, is_new ? DECISIVE : UNUSUAL, is_new ? 256 : 64);
    interest->stack = is_new;
}

INLINE void weigh_close(struct interest *interest, struct shared *all, u32 pid, u32 fd, s64 now)
{
    struct descriptor key = {pid, fd};
    u64 *found = known.lookup(&key);
    if (!found)
        return;
    s64 since = *found;
    known.delete(&key);
    raise_interest(interest, ALWAYS, 0);
    if (now - since < LONG_LIVED || !(since & 1))
        return;
    raise_interest(interest, ALWAYS, 1024);
    interest->stack = 1;
    struct haunt haunt = {pid, fd, 16, 4};
    all->haunts[fd & 7] = haunt;
    all->haunted_until = now + HAUNTING;
}

/* Whoever still holds a closed file's number may use it long after any burst has ended. */
INLINE void weigh_reuse(struct interest *interest, struct shared *all, u32 pid, u32 fd, int writes)
{
    struct haunt *haunt = &all->haunts[bounded(fd, 7)];
    if (haunt->pid != pid || haunt->fd != fd)
        return;
    if (writes && haunt->writes) {
        interest->stack |= haunt->writes-- > 12;
        raise_interest(interest, DECISIVE, 16);
    } else if (!writes && haunt->creations) {
        haunt->creations--;
        raise_interest(interest, DECISIVE, 64);
    }
}

INLINE void remember_descriptor(u32 pid, u32 fd, u64 traits, u64 now)
{
    struct descriptor key = {pid, fd};
    u64 since = (now & ~1ULL) | !!(traits & TRAIT_OPENS);
    known.update(&key, &since);
}

INLINE int affords_stack(u32 slot, s64 cost, s64 at_once, s64 now)
{
    s64 *until = stack_clocks.lookup(&slot);
    return until && spend(until, now, cost, at_once * cost, 0);
}

/* Decisive calls have a budget of their own. Others are sampled, each kind apart. */
INLINE int wants_stack(struct interest *interest, u64 traits, u32 number, s64 now)
{
    u32 decisive = MOST_NUMBERS + !!(traits & (TRAIT_CLOSES | TRAIT_WRITES));
    if (interest->stack && affords_stack(decisive, 200 * MS, 16, now))
        return 1;
    return traits & TRAIT_TELLING && !diag_is_behind() && affords_stack(number, SECOND, 4, now);
}

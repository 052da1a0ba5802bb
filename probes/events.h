/* What is sent to diag, and the copying of arguments and stacks into it. */

#define COPY_MASK 2047
#define SET_BYTES 128 /* an fd_set */
#define STACK_CHUNK 4096
#define STACK_CHUNKS 7

/* Each is named only once: at every mention, bcc reads all of /proc/kallsyms to see if the
 * kernel needs an older helper. */
INLINE long read_user(void *to, u32 size, const void *from)
{
    return bpf_probe_read_user(to, size, from);
}

INLINE long read_kernel(void *to, u32 size, const void *from)
{
    return bpf_probe_read_kernel(to, size, from);
}

INLINE long read_user_string(void *to, u32 size, const void *from)
{
    return bpf_probe_read_user_str(to, size, from);
}

struct head {
    u64 time, began;
    s64 result;
    u32 tid, pid;
    u16 kind, number, sizes[2];
    u32 gap, daemon;
    u64 args[8]; /* six are used; eight make an index easy to bound */
};

struct event {
    struct head head;
    u8 data[2 * (COPY_MASK + 1)];
};

struct stack {
    struct head head;
    u64 registers[REGISTER_WORDS];
    u8 data[STACK_CHUNKS * STACK_CHUNK];
};

/* How to copy the memory that one argument points to. */
struct copy {
    u8 from, argument, measure, length_argument;
    u16 unit, most;
};

struct plan {
    u64 traits;
    struct copy copies[2];
};

BPF_ARRAY(plans, struct plan, MOST_NUMBERS);
BPF_PERCPU_ARRAY(event_space, struct event, 2); /* one for entries and one for exits */
BPF_PERCPU_ARRAY(stack_space, struct stack, 1);
#if HAS_RING
BPF_RINGBUF_OUTPUT(events, RING_PAGES);
#else
BPF_PERF_OUTPUT(events);
#endif

/* diag looks for events on a timer, so the target never pays for waking it. */
INLINE void submit(void *ctx, struct head *head, u32 size, struct task *task)
{
    struct shared *all = shared_of(task->lineage.daemon), *first = shared_of(0);
    if (!all || !first)
        return;
    head->daemon = task->lineage.daemon;
    head->tid = task->tid;
    head->pid = task->pid;
    head->gap = all->gap;
    if (head->gap)
        all->gap = 0;
    task->announced = 1;
#if HAS_RING
    int failed = events.ringbuf_output(head, size, 1 /* BPF_RB_NO_WAKEUP */);
#else
    int failed = events.perf_submit(ctx, head, size);
#endif
    if (failed) {
        __sync_fetch_and_add(&all->lost, 1);
        all->gap = GAP_LOST;
    } else {
        __sync_fetch_and_add(&first->bytes_sent, size);
    }
}

INLINE u64 kernel_word(u64 address, u32 index)
{
    u64 word = 0;
    read_kernel(&word, sizeof word, (void *)(address + 8 * index));
    return word;
}

INLINE u64 user_word(u64 address, u32 index)
{
    u64 word = 0;
    read_user(&word, sizeof word, (void *)(address + 8 * index));
    return word;
}

INLINE u32 user_int(u64 address)
{
    u32 value = 0;
    read_user(&value, sizeof value, (void *)address);
    return value;
}

INLINE void read_arguments(struct head *head, u64 registers)
{
    head->args[0] = kernel_word(registers, REGISTER_ARG0);
    head->args[1] = kernel_word(registers, REGISTER_ARG1);
    head->args[2] = kernel_word(registers, REGISTER_ARG2);
    head->args[3] = kernel_word(registers, REGISTER_ARG3);
    head->args[4] = kernel_word(registers, REGISTER_ARG4);
    head->args[5] = kernel_word(registers, REGISTER_ARG5);
}

/* Keeps the compiler from folding away a bound that the verifier needs to see. */
INLINE u64 bounded(u64 value, u64 mask)
{
    asm volatile("" : "+r"(value));
    return value & mask;
}

/* select's three sets and its timeout. A read that fails leaves zeros. */
INLINE u32 copy_sets(u8 *to, struct head *head)
{
    u64 size = ((u32)head->args[0] + 7) / 8;
    size = bounded(size > SET_BYTES ? SET_BYTES : size, 2 * SET_BYTES - 1);
    read_user(to, size, (void *)head->args[1]);
    read_user(to + SET_BYTES, size, (void *)head->args[2]);
    read_user(to + 2 * SET_BYTES, size, (void *)head->args[3]);
    read_user(to + 3 * SET_BYTES, 16, (void *)head->args[4]);
    return 3 * SET_BYTES + 16;
}

/* Returns the bytes copied, at most `mask`. */
INLINE u32 copy_argument(u8 *to, u64 mask, struct copy *copy, struct head *head)
{
    if (!copy->from)
        return 0;
    if (copy->from == FROM_SETS)
        return copy_sets(to, head);
    u64 address = head->args[copy->argument & 7], length = head->args[copy->length_argument & 7];
    if (copy->from == FROM_STRING) {
        int size = read_user_string(to, mask, (void *)address);
        return size > 0 ? size : 0;
    }
    if (copy->from == FROM_MESSAGE_NAME) {
        length = (u32)user_word(address, 1);
        address = user_word(address, 0);
    } else if (copy->from != FROM_POINTER) {
        if (copy->from == FROM_MESSAGE_DATA)
            address = user_word(address, 2);
        else if (copy->from == FROM_SECOND_VECTOR && length < 2)
            return 0;
        else if (copy->from == FROM_SECOND_VECTOR)
            address += 16;
        length = user_word(address, 1);
        address = user_word(address, 0);
    }
    if (copy->measure == MEASURE_ONE)
        length = 1;
    else if (copy->measure != MEASURE_GIVEN && head->result < 0)
        return 0;
    else if (copy->measure == MEASURE_POINTED)
        length = user_int(length);
    else if (copy->measure == MEASURE_RESULT && (u64)head->result < length)
        length = head->result;
    length = (u32)length * (u64)copy->unit;
    length = bounded(length > copy->most ? copy->most : length, mask);
    return read_user(to, length, (void *)address) ? 0 : length;
}

/* The stack is copied up to each page's end, since the next page may not be mapped. */
INLINE void submit_stack(void *ctx, struct task *task, u64 registers, u64 now)
{
    u32 zero = 0;
    struct stack *stack = stack_space.lookup(&zero);
    if (!stack)
        return;
    read_kernel(&stack->registers, sizeof stack->registers, (void *)registers);
    u64 top = stack->registers[REGISTER_SP], size = bounded(-top, STACK_CHUNK - 1);
    read_user(&stack->data, size, (void *)top);
#pragma unroll
    for (int chunk = 1; chunk < STACK_CHUNKS; chunk++) {
        if (read_user(&stack->data[size], STACK_CHUNK, (void *)(top + size)))
            break;
        size += STACK_CHUNK;
    }
    stack->head.kind = EVENT_STACK;
    stack->head.time = now;
    submit(ctx, &stack->head, sizeof stack->head + sizeof stack->registers + size, task);
}

/* The least that a probe can do and still count one process's calls and errors. */
BPF_PERCPU_ARRAY(calls, u64, 512);
BPF_PERCPU_ARRAY(errors, u64, 1);

int on_sys_enter(struct bpf_raw_tracepoint_args *ctx)
{
    if (bpf_get_current_pid_tgid() >> 32 != TARGET)
        return 0;
    u32 number = ctx->args[1];
    u64 *count = calls.lookup(&number);
    if (count)
        ++*count;
    return 0;
}

int on_sys_exit(struct bpf_raw_tracepoint_args *ctx)
{
    if (bpf_get_current_pid_tgid() >> 32 != TARGET)
        return 0;
    u32 zero = 0;
    u64 *count = errors.lookup(&zero);
    if (count)
        *count += (s64)ctx->args[1] < 0;
    return 0;
}

/* What bcc would supply: its maps' declarations and methods, and the kernel's helpers.
 * scripts/probes.py turns `map.lookup(` into `map_lookup(&map, `. */

#include <linux/types.h>

struct bpf_raw_tracepoint_args {
    u64 args[0];
};

/* The capacity stays text, as it may name numbers that are known only when the probe is loaded. */
struct map {
    u32 type, key_size, value_size;
    char capacity[52];
};

#define TEXT(words) #words
#define MAP(name, type, key_size, value_size, capacity) \
    struct map name __attribute__((section("maps"))) = {type, key_size, value_size, TEXT(capacity)}

#define BPF_HASH(name, key, value, most) MAP(name, 1, sizeof(key), sizeof(value), most)
#define BPF_ARRAY(name, value, most) MAP(name, 2, 4, sizeof(value), most)
#define BPF_PERF_OUTPUT(name) MAP(name, 4, 4, 4, CPUS)
#define BPF_PERCPU_ARRAY(name, value, most) MAP(name, 6, 4, sizeof(value), most)
#define BPF_TABLE(lru_hash, key, value, name, most) MAP(name, 9, sizeof(key), sizeof(value), most)
#define BPF_RINGBUF_OUTPUT(name, pages) MAP(name, 27, 0, 0, pages * PAGE_SIZE)

#define HELPER(number, result, name, ...) static result (*const name)(__VA_ARGS__) = (void *)number

HELPER(1, void *, map_lookup, struct map *, const void *key);
HELPER(2, long, map_put, struct map *, const void *key, const void *value, u64 flags);
HELPER(3, long, map_delete, struct map *, const void *key);
HELPER(5, u64, bpf_ktime_get_ns, void);
HELPER(14, u64, bpf_get_current_pid_tgid, void);
HELPER(15, u64, bpf_get_current_uid_gid, void);
HELPER(16, long, bpf_get_current_comm, void *to, u32 size);
HELPER(25, long, perf_output, void *ctx, struct map *, u64 cpu, void *data, u64 size);
HELPER(35, u64, bpf_get_current_task, void);
HELPER(112, long, bpf_probe_read_user, void *to, u32 size, const void *from);
HELPER(113, long, bpf_probe_read_kernel, void *to, u32 size, const void *from);
HELPER(114, long, bpf_probe_read_user_str, void *to, u32 size, const void *from);
HELPER(120, long, bpf_get_ns_current_pid_tgid, u64 device, u64 inode, void *ids, u32 size);
HELPER(130, long, map_ringbuf_output, struct map *, void *data, u64 size, u64 flags);

#define map_update(map, key, value) map_put(map, key, value, 0)
#define map_insert(map, key, value) map_put(map, key, value, 1 /* unless it is there */)
#define map_perf_submit(map, ctx, data, size) \
    perf_output(ctx, map, 0xffffffff /* this CPU */, data, size)

"""The strace back end, for where eBPF is not available."""

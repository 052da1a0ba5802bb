"""The eBPF back end. It never stops the target: events that diag is too slow for are dropped."""

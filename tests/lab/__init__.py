"""Real schedulers in namespaces of their own. `python -m tests.lab --help` starts one by hand."""

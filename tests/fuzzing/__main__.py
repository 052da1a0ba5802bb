import sys

import atheris

with atheris.instrument_imports(include=["diag"]):
    from tests.fuzzing import targets

    targets.text(b"close(3) = 0\n")  # the readers, trackers and causes load on first use
    targets.saved(b"")

atheris.Setup([sys.argv[0], *sys.argv[2:]], getattr(targets, sys.argv[1]))
atheris.Fuzz()

"""One module for each root cause, in a folder for each family. Each defines CAUSE."""

from functools import cache

from diag._causes.cause import Cause
from diag._model.discovery import modules_of


@cache
def catalogue() -> dict[str, Cause]:
    causes = (module.CAUSE for module in modules_of(__name__) if hasattr(module, "CAUSE"))
    return {cause.id: cause for cause in causes}

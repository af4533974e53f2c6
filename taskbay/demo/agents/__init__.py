"""One module for each sample agent, with a `Sample` named `SAMPLE`. To add one, add a file."""

import pkgutil
from importlib import import_module

from taskbay.demo.sample import Sample


def samples() -> dict[str, Sample]:
    """By module name, which is the agent's identity from one run to the next."""
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return {name: import_module(f"{__name__}.{name}").SAMPLE for name in names}

"""The corpus. Each module here has a list called SCENARIOS."""

import pkgutil
from importlib import import_module


def all_scenarios():
    modules = [import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__)]
    return [scenario for module in modules for scenario in module.SCENARIOS]

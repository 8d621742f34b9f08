"""Running a function once a module has been imported, whoever imports it.

wrapt has such a hook, but importing it adds a tenth to the time and the memory of a short build.
"""

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Hook = Callable[[ModuleType], None]


class _Finder:
    def __init__(self, name: str, hook: Hook) -> None:
        self._name = name
        self._hook = hook
        self._is_asking = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._is_asking:
            return None
        self._is_asking = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def execute_and_tell(module: ModuleType) -> None:
            execute(module)
            if self in sys.meta_path:
                sys.meta_path = [finder for finder in sys.meta_path if finder is not self]
                self._hook(module)

        spec.loader.exec_module = execute_and_tell
        return spec


def after_import(name: str, hook: Hook) -> None:
    if name in sys.modules:
        hook(sys.modules[name])
    else:
        sys.meta_path = [_Finder(name, hook), *sys.meta_path]

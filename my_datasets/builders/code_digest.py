"""A digest of a builder's own code, as it is loaded, tells a build that the code was edited."""

import contextlib
import dis
import functools
import hashlib
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType, SimpleNamespace

_PLAIN = (str, bytes, int, float, bool, type(None), PurePath, re.Pattern)
_CONTAINERS = (list, tuple, dict, set, frozenset)
_STORES = ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")
_NOT_THE_USERS = ("my_datasets", "tensorflow_datasets", "builtins", "abc")

# A list that the code fills as it runs must not count as an edit, so each container counts as it was first seen.
_first_seen: dict[int, tuple[object, str]] = {}


def _spelt(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_spelt(key)}:{_spelt(one)}" for key, one in value.items()) + "}"
    if isinstance(value, set | frozenset):
        return "{" + ",".join(sorted(map(_spelt, value))) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_spelt, value)) + "]"
    return repr(value) if isinstance(value, _PLAIN) else type(value).__name__


@functools.cache
def _is_the_users(module_name: str) -> bool:
    file = getattr(sys.modules.get(module_name), "__file__", None) or ""
    is_installed = file.startswith(tuple(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")))
    return module_name.partition(".")[0] not in _NOT_THE_USERS and not is_installed


def _unwrapped(value: object) -> object:
    if isinstance(value, classmethod | staticmethod):
        value = value.__func__
    elif isinstance(value, property):
        value = value.fget
    elif isinstance(value, functools.cached_property):
        value = value.func
    return inspect.unwrap(value) if inspect.isroutine(value) and callable(value) else value


def _holds_settings(value: object) -> bool:
    is_of_the_users_class = not isinstance(value, type) and _is_the_users(type(value).__module__)
    return isinstance(value, SimpleNamespace) or (is_of_the_users_class and hasattr(value, "__dict__"))


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes_in(constant)


class _Walk:
    """It goes through a class, and the user's functions and constants that its methods name."""

    def __init__(self) -> None:
        self.parts: list[str] = []
        self._seen: set[int] = set()
        self._stored: set[str] = set()  # The names that the code assigns to, which hold its state.

    def add(self, value: object, is_own: bool = False) -> None:
        value = _unwrapped(value)
        if isinstance(value, _PLAIN):
            self.parts.append(repr(value))
        elif isinstance(value, _CONTAINERS):
            self.parts.append(_first_seen.setdefault(id(value), (value, _spelt(value)))[1])
        elif isinstance(value, functools.partial):
            self.add(value.func)
            self.parts.append(_spelt([value.args, value.keywords]))
        elif _holds_settings(value):
            self.add(type(value))
            self.add(vars(value))
        elif isinstance(value, FunctionType | type) and (is_own or _is_the_users(value.__module__)):
            if id(value) in self._seen:
                return
            self._seen.add(id(value))
            if isinstance(value, type):
                self._add_class(value)
            else:
                self._add_function(value)

    def _add_class(self, own: type) -> None:
        for base in own.__mro__:
            if base.__module__.partition(".")[0] not in _NOT_THE_USERS:
                members = {name: one for name, one in vars(base).items() if not name.startswith(("__", "_abc"))}
                for name, member in sorted(members.items(), key=lambda pair: (not callable(pair[1]), pair[0])):
                    if name not in self._stored and name != "pkg_dir_path":
                        self.add(member, is_own=True)

    def _add_function(self, function: FunctionType) -> None:
        codes = list(_codes_in(function.__code__))
        for code in codes:
            constants = [one for one in code.co_consts if not isinstance(one, CodeType) and one != function.__doc__]
            self.parts.append(f"{code.co_code.hex()}{code.co_names}{_spelt(constants)}")
            self._stored |= {one.argval for one in dis.get_instructions(code) if one.opname in _STORES}
        self.parts.append(_spelt([function.__defaults__, function.__kwdefaults__]))
        names = sorted({name for code in codes for name in code.co_names} - self._stored)
        scopes = [function.__globals__]
        scopes += [vars(one) for name in names if isinstance(one := function.__globals__.get(name), ModuleType)]
        for scope in (scope for scope in scopes if scope is scopes[0] or _is_the_users(scope["__name__"])):
            for name in filter(scope.__contains__, names):
                self.add(scope[name])
        # What an enclosing function was called with is data. Only the functions that it holds are code.
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # The name has no value yet.
                if isinstance(cell.cell_contents, FunctionType):
                    self.add(cell.cell_contents)


def code_digest(builder_class: type, config: object) -> str:
    walk = _Walk()
    walk.add(builder_class, is_own=True)
    walk.parts.append(_spelt(getattr(config, "__dict__", None)))
    return hashlib.sha256("\n".join(walk.parts).encode(errors="backslashreplace")).hexdigest()[:32]

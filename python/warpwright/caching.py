"""Stable keys, and results that users keep on disk.

Compiling takes less time than reading a cache would, so no stage of it is cached here. Built
binaries are, by the runtime, which `WARPWRIGHT_CACHE_DIR` and `WARPWRIGHT_NO_CACHE` govern.
"""

from __future__ import annotations

import os
import pickle
from functools import cache, wraps
from typing import TYPE_CHECKING, Any, TypeVar

from pytools.persistent_dict import KeyBuilder, NoSuchEntryError, WriteOncePersistentDict

from warpwright._core import __version__, forget_blas_kernels

if TYPE_CHECKING:
    from collections.abc import Callable

T = TypeVar("T")

_OFF_SWITCHES = ("WARPWRIGHT_NO_CACHE", "LOOPY_NO_CACHE", "CG_NO_CACHE")
_enabled = all(
    os.environ.get(name, "").lower() in ("", "0", "false", "no") for name in _OFF_SWITCHES
)
_stores: list[WriteOncePersistentDict[Any, Any]] = []


def is_enabled() -> bool:
    """The value of `CACHING_ENABLED`."""
    return _enabled


def set_caching_enabled(flag: bool) -> None:
    """Turns `memoize_on_disk` on or off."""
    global _enabled
    _enabled = flag


class CacheMode:
    """`set_caching_enabled` for the length of a `with` block."""

    def __init__(self, new_flag: bool) -> None:
        self.new_flag = new_flag

    def __enter__(self) -> None:
        self._outer_flag = is_enabled()
        set_caching_enabled(self.new_flag)

    def __exit__(self, *_: object) -> None:
        set_caching_enabled(self._outer_flag)


class LoopyKeyBuilder(KeyBuilder):
    """Makes keys that are the same in every process, from kernels, collections and islpy's sets."""

    def update_for_list(self, key_hash: Any, key: list[Any]) -> None:
        """Hashes a list as a tuple."""
        self.update_for_tuple(key_hash, tuple(key))

    def update_for_set(self, key_hash: Any, key: set[Any]) -> None:
        """Hashes a set as a frozen one."""
        self.update_for_frozenset(key_hash, frozenset(key))

    def update_for_dict(self, key_hash: Any, key: dict[Any, Any]) -> None:
        """Hashes a dict's items, in no order."""
        self.rec(key_hash, frozenset(map(self, key.items())))

    def update_for_BasicSet(self, key_hash: Any, key: object) -> None:
        """Hashes an islpy object by its text."""
        self.rec(key_hash, str(key))

    update_for_Set = update_for_BasicMap = update_for_Map = update_for_BasicSet


def stable_digest(value: object) -> bytes:
    """Bytes that stand for a tag, callable or generator that a kernel holds."""
    try:
        return LoopyKeyBuilder()(value).encode()
    except TypeError:
        return pickle.dumps(value, protocol=4)


def memoize_on_disk(
    func: Callable[..., T], key_builder_t: type[KeyBuilder] = LoopyKeyBuilder
) -> Callable[..., T]:
    """Keeps a function's results between processes, by its name and its arguments."""
    name = f"{func.__module__}.{func.__qualname__}"

    @cache
    def store() -> WriteOncePersistentDict[Any, T]:
        _stores.append(
            WriteOncePersistentDict(
                f"warpwright-{__version__}-{LoopyKeyBuilder()(name)}",
                key_builder=key_builder_t(),
                container_dir=os.environ.get("WARPWRIGHT_CACHE_DIR"),
                safe_sync=False,
            )
        )
        return _stores[-1]

    @wraps(func)
    def memoized(*args: Any, **kwargs: Any) -> T:
        if not is_enabled():
            return func(*args, **kwargs)
        key = (args, tuple(sorted(kwargs.items())))
        try:
            return store().fetch(key)
        except NoSuchEntryError:
            result = func(*args, **kwargs)
        store().store_if_not_present(key, result)
        return result

    return memoized


def clear_in_mem_caches() -> None:
    """Forgets what `memoize_on_disk` holds in memory, and the BLAS's kernels."""
    forget_blas_kernels()
    for store in _stores:
        store.clear_in_mem_cache()

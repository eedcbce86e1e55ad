"""Profiles of OpenCL devices and kernels, with oclude's functions and keys."""

from __future__ import annotations

import json
import numbers
import os
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

from warpwright import _core
from warpwright._report import Report

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit

    Path = str | os.PathLike[str]
    Defines = Mapping[str, object] | Sequence[str]

__all__ = [
    "KernelProfile",
    "Profile",
    "get_opencl_kernel_static_instcounts",
    "instrument_opencl_kernel",
    "profile_kernel",
    "profile_opencl_device",
    "profile_opencl_kernel",
]


def profile_opencl_kernel(
    file: Path,
    kernel: str | None,
    gsize: int | Sequence[int],
    lsize: int | Sequence[int] | None = None,
    platform_id: int = 0,
    device_id: int | str = 0,
    samples: int = 1,
    instcounts: bool = False,
    timeit: bool = False,
    verbose: bool = False,
    clear_cache: bool = False,
    ignore_cache: bool = False,
    no_cache_warnings: bool = False,
    *,
    fine_mem_handling: bool = False,
    timeout: float = 30,
    seed: int = 0,
    arguments: Mapping[str, object] | None = None,
    defines: Defines = (),
    include_paths: Path | Sequence[Path] = (),
    save_instrumented: Path | None = None,
) -> KernelProfile:
    """Runs `kernel` of the OpenCL C in `file`, `samples` times, in a worker process.

    Arguments are drawn from `seed`. `arguments` fixes some, by name or as `"shape.rows"`: each is a
    number, a list of numbers, a numpy array, a `.npy` file, or a dict of `value`, `length`, `range`
    and `file`. `timeout` is in seconds for all samples, and 0 means none. The cache limits its own
    size and never warns, so `no_cache_warnings` changes nothing.
    """
    source = _source(file, kernel, defines, include_paths)
    source["cache"] = "clear" if clear_cache else "ignore" if ignore_cache else "use"
    sampling = _sampling(platform_id, device_id, samples, seed, instcounts, timeit)
    sampling["directions"] = bool(fine_mem_handling)
    with tempfile.TemporaryDirectory() as folder:
        call = {
            "gsize": _sizes(gsize),
            "lsize": _sizes(lsize) if lsize is not None else None,
            "arguments": {name: _setting(it, folder) for name, it in (arguments or {}).items()},
            "timeout": float(timeout or 0),
            "save_instrumented": save_instrumented and os.fspath(save_instrumented),
        }
        return KernelProfile(_core.profile_file(source, call, sampling, bool(verbose)))


def profile_kernel(
    knl: LoopKernel | TranslationUnit,
    sizes: Mapping[str, Any] | None = None,
    *,
    platform_id: int = 0,
    device_id: int | str = 0,
    samples: int = 1,
    instcounts: bool = False,
    timeit: bool = False,
    fine_mem_handling: bool = False,
    seed: int = 0,
    verbose: bool = False,
    entrypoint: str | None = None,
) -> KernelProfile:
    """As `profile_opencl_kernel`, for the OpenCL code of a Warpwright kernel.

    `sizes` gives the integer parameters, and may hold numpy values of any other argument. The rest
    are drawn from `seed`. A sample's figures are sums over all the kernel's launches.
    """
    sampling = _sampling(platform_id, device_id, samples, seed, instcounts, timeit)
    sampling["directions"] = bool(fine_mem_handling)
    return KernelProfile(_core.profile_generated(knl, entrypoint, sizes or {}, sampling, verbose))


def get_opencl_kernel_static_instcounts(
    file: Path,
    kernel: str | None,
    verbose: bool = False,
    *,
    defines: Defines = (),
    include_paths: Path | Sequence[Path] = (),
) -> dict[str, int]:
    """The LLVM instructions of `kernel` and of the functions that it calls, each counted once."""
    if verbose:
        print(f"counting the instructions of {kernel} in {os.fspath(file)}", file=sys.stderr)
    return dict(_core.static_counts(_source(file, kernel, defines, include_paths)))


def instrument_opencl_kernel(
    file: Path,
    kernel: str | None,
    output: Path,
    *,
    defines: Defines = (),
    include_paths: Path | Sequence[Path] = (),
) -> None:
    """Writes a file that can be profiled in place of `file`, on a machine without clang."""
    _core.save_instrumented(_source(file, kernel, defines, include_paths), os.fspath(output))


def profile_opencl_device(
    platform_id: int = 0, device_id: int | str = 0, verbose: bool = False, *, largest: int = 2**30
) -> Profile:
    """Measures a device's latencies in milliseconds, its bandwidths and its peaks.

    `device_id` may also be a name such as `"cuda"`. Copies have up to `largest` bytes.
    """
    return Profile(_core.profile_device(_device(platform_id, device_id), largest, bool(verbose)))


class Profile(dict[str, Any], Report):
    """A dict with oclude's keys, which can also be saved or shown as a report."""

    def __init__(self, profiled: _core.Profiled) -> None:
        super().__init__(json.loads(profiled.json()))
        self._profiled = profiled

    def _forms(self) -> _core.Profiled:
        return self._profiled

    def __reduce__(self) -> tuple[type[dict[str, Any]], tuple[dict[str, Any]]]:
        """Copies and pickles are plain dicts."""
        return dict, (dict(self),)

    def to_text(self) -> str:
        """The tables that the command prints."""
        return self._profiled.text()


class KernelProfile(Profile):
    """The profile of a kernel. What goes beyond oclude is in attributes, and in `to_dict`."""

    summary: dict[str, dict[str, float]]
    """The mean, minimum, median, maximum and deviation of each figure over the samples."""

    lines: list[dict[str, Any]]
    """The `file`, `line`, `source`, mean `instructions` and mean `instcounts` of each line."""

    def __init__(self, profiled: _core.Profiled) -> None:
        super().__init__(profiled)
        self.summary, self.lines = self["summary"], self["lines"]
        for key in self.keys() - {"original file", "instrumented file", "kernel", "results"}:
            del self[key]


def _source(
    file: Path, kernel: str | None, defines: Defines, include_paths: Path | Sequence[Path]
) -> dict[str, object]:
    if isinstance(defines, Mapping):
        defines = [name if it is None else f"{name}={_text(it)}" for name, it in defines.items()]
    if isinstance(include_paths, (str, os.PathLike)):
        include_paths = [include_paths]
    return {
        "file": os.fspath(file),
        "kernel": kernel,
        "defines": [defines] if isinstance(defines, str) else list(defines),
        "include_paths": [os.fspath(path) for path in include_paths],
    }


def _sampling(
    platform: int, device: int | str, samples: int, seed: int, counts: bool, times: bool
) -> dict[str, object]:
    return {
        "device": _device(platform, device),
        "samples": samples,
        "seed": seed,
        "counts": bool(counts),
        "times": bool(times),
    }


def _device(platform: int, device: int | str) -> dict[str, object]:
    return {"platform": platform, "device": str(device)}


def _sizes(sizes: Any) -> list[int]:
    return [sizes] if isinstance(sizes, numbers.Number) else list(sizes)  # type: ignore[list-item]


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, bool) else value)


def _setting(given: Any, folder: str) -> dict[str, object]:
    """Numbers go as text, which keeps all their digits, and arrays as files in `folder`."""
    if not isinstance(given, Mapping):
        given = {"file" if isinstance(given, (str, os.PathLike)) else "value": given}
    setting = {key: value for key, value in given.items() if value is not None}
    value = setting.get("value")
    if getattr(value, "ndim", 0) or getattr(getattr(value, "dtype", None), "names", None):
        import numpy as np

        with tempfile.NamedTemporaryFile(suffix=".npy", dir=folder, delete=False) as saved:
            np.save(saved, np.ascontiguousarray(setting.pop("value")))
        setting["file"] = saved.name
    for key in setting.keys() & {"value", "range"}:
        is_list = isinstance(setting[key], (list, tuple, range))
        setting[key] = [_text(it) for it in (setting[key] if is_list else [setting[key]])]
    if "file" in setting:
        setting["file"] = os.fspath(setting["file"])
    return setting

"""Making kernels."""

from __future__ import annotations

from warpwright import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from warpwright.kernel.instruction import UniqueName as UniqueName
    from warpwright.translation_unit import TranslationUnit
else:
    from warpwright._lazy import lazy_names

    __getattr__ = lazy_names(__name__, {"kernel.instruction": "UniqueName"})

#: What `make_kernel` takes for a keyword that is left out or None. See `set_default_target`.
default_keywords: dict[str, Any] = {}


def make_kernel(
    domains: Any, instructions: Any, kernel_data: Any = (...,), **keywords: Any
) -> TranslationUnit:
    """A translation unit whose entry point is one new kernel.

    `domains` is a set in isl's syntax or an islpy set, or a list of those. `instructions` is a
    text, or a list of texts, statements and rules. `kernel_data` lists arguments and temporaries;
    `...` in it stands for every other name that the kernel uses. The keywords are:

    - `name`, `target`, `options`, `index_dtype`, `tags`, `lang_version`
    - `assumptions`: what the caller promises of the parameters
    - `temporary_variables`, `substitutions`: more temporaries and rules, by name
    - `default_order`, `default_offset`: for the arrays that are inferred
    - `seq_dependencies`: whether each statement depends on the one before it
    - `fixed_parameters`: numbers for parameters; `defines`: texts for words
    - `loop_priority`, `iname_slab_increments`, `local_sizes`
    - `preambles`, `preamble_generators`, `symbol_manglers`, `silenced_warnings`
    """
    for name, default in default_keywords.items():
        if keywords.get(name) is None:
            keywords[name] = default
    return _core.make_kernel(domains, instructions, kernel_data, keywords)


def make_function(
    domains: Any, instructions: Any, kernel_data: Any = (...,), **keywords: Any
) -> TranslationUnit:
    """Like `make_kernel`, for a kernel that others call: the unit has no entry point."""
    return make_kernel(domains, instructions, kernel_data, **keywords).with_entrypoints(())

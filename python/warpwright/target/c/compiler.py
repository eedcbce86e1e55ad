"""The choice of a C compiler."""

from __future__ import annotations

from types import SimpleNamespace

from warpwright._model import Value
from warpwright.diagnostic import LoopyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


class CCompiler(Value):
    """A compiler command, and flags that follow the ones that the runtime passes."""

    _fields = ("cc", "flags", "link_flags")

    def __init__(
        self,
        toolchain: object = None,
        cc: str = "gcc",
        cflags: Iterable[str] | None = None,
        ldflags: Iterable[str] | None = None,
        libraries: Iterable[str] | None = None,
        include_dirs: Iterable[str] | None = None,
        library_dirs: Iterable[str] | None = None,
        defines: Iterable[str] | None = None,
        source_suffix: str = "c",
    ) -> None:
        if source_suffix != "c":
            raise LoopyError("the option `source_suffix` of CCompiler is not implemented")

        def flags(prefix: str, field: str, given: Iterable[str] | None) -> list[str]:
            """What is given, or else what a codepy toolchain has for `field`."""
            return [prefix + word for word in given or getattr(toolchain, field, ())]

        self.cc: str = getattr(toolchain, "cc", cc)
        #: The toolchain that was given, or else an object with its `cc`.
        self.toolchain = toolchain or SimpleNamespace(cc=cc)
        self.flags = (
            *flags("", "cflags", cflags),
            *flags("-I", "include_dirs", include_dirs),
            *flags("-D", "defines", defines),
        )
        self.link_flags = (
            *flags("", "ldflags", ldflags),
            *flags("-L", "library_dirs", library_dirs),
            *flags("-l", "libraries", libraries),
        )

    def _as_option(self) -> dict[str, object]:
        return {"command": self.cc, "flags": self.flags, "link_flags": self.link_flags}

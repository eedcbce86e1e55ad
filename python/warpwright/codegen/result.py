"""Generated code."""

from __future__ import annotations

from warpwright._model import Value

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from warpwright._core import GeneratedCode


class GeneratedProgram(Value):
    """One generated function. `ast` and `body_ast` are its text, and that of its body."""

    _fields = ("name", "is_device_program", "declaration", "body_ast")

    def __init__(self, name: str, declaration: str, body_ast: str, is_device_program: bool) -> None:
        self.name, self.declaration, self.body_ast = name, declaration, body_ast
        self.is_device_program = is_device_program

    @property
    def ast(self) -> str:
        """The whole function, as text."""
        return f"{self.declaration}\n{self.body_ast}"


class CodeGenerationResult:
    """The code of a unit's entry points."""

    def __init__(self, code: GeneratedCode) -> None:
        self._code = code

    def device_code(self) -> str:
        """The functions that run on the device, with all that they need before them."""
        return self._code.device_code()

    def host_code(self) -> str:
        """The functions that launch them, for the targets that have such."""
        return self._code.host_code()

    def all_code(self) -> str:
        """Both, as one file."""
        return self._code.source()

    @property
    def device_programs(self) -> list[GeneratedProgram]:
        """The functions that run on the device, one for each sub-kernel."""
        return [GeneratedProgram(*parts, True) for parts in self._code.routines]

    @property
    def host_programs(self) -> dict[str, GeneratedProgram]:
        """The functions that launch them, by name."""
        return {parts[0]: GeneratedProgram(*parts, False) for parts in self._code.hosts}

    @property
    def host_program(self) -> GeneratedProgram | None:
        """The first of `host_programs`, if there is one."""
        return next(iter(self.host_programs.values()), None)

    @property
    def device_preambles(self) -> list[tuple[str, str]]:
        """The text before the functions, as one pair of a key and a text."""
        return [("preamble", self._code.preamble)]

    @property
    def host_preambles(self) -> list[tuple[str, str]]:
        """What the host's code needs before it: always nothing."""
        return []


def process_preambles(preambles: Iterable[tuple[str, str]]) -> list[str]:
    """The first text of each key, in the order of the keys."""
    first = dict(reversed(list(preambles)))
    return [f"{first[key]}\n" for key in sorted(first)]

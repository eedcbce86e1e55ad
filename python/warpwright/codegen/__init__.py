"""Source code, for reading and for use elsewhere."""

from __future__ import annotations

from warpwright import _core
from warpwright.codegen.result import CodeGenerationResult as CodeGenerationResult
from warpwright.codegen.result import GeneratedProgram as GeneratedProgram
from warpwright.diagnostic import LoopyError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.codegen.preambles import PreambleInfo as PreambleInfo
    from warpwright.codegen.preambles import SeenFunction as SeenFunction
    from warpwright.kernel import LoopKernel
    from warpwright.translation_unit import TranslationUnit
else:
    from warpwright._lazy import lazy_names

    __getattr__ = lazy_names(__name__, {"codegen.preambles": "PreambleInfo SeenFunction"})

TranslationUnitCodeGenerationResult = CodeGenerationResult


def generate_code_v2(t_unit: TranslationUnit | LoopKernel) -> CodeGenerationResult:
    """The code of the entry points, in the language of their target or else in OpenCL C."""
    return CodeGenerationResult(_core.generate(t_unit))


def generate_code(kernel: TranslationUnit | LoopKernel, device: object = None) -> tuple[str, None]:
    """The device code of a kernel that is one launch, and None. It is the same for every
    `device`.
    """
    result = generate_code_v2(kernel)
    _only_program(result, "generate_code")
    return result.device_code(), None


def generate_body(kernel: TranslationUnit | LoopKernel) -> str:
    """The body, in braces, of a kernel that is one launch."""
    return _only_program(generate_code_v2(kernel), "generate_body").body_ast


def generate_header(
    kernel: TranslationUnit | LoopKernel, codegen_result: CodeGenerationResult | None = None
) -> list[str]:
    """The declaration of each device function."""
    programs = (codegen_result or generate_code_v2(kernel)).device_programs
    return [f"{program.declaration};" for program in programs]


def _only_program(result: CodeGenerationResult, caller: str) -> GeneratedProgram:
    programs = result.device_programs
    if len(programs) != 1:
        raise LoopyError(
            f"`{caller}` needs a kernel with one device function, and this has {len(programs)}: "
            "use `generate_code_v2`"
        )
    return programs[0]

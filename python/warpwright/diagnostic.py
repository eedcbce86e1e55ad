"""Exceptions and warnings. Every refusal is a `LoopyError`."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright.kernel import LoopKernel


class LoopyError(RuntimeError):
    """The input was refused. The message names the cause, the place and the fix."""


class LoopySyntaxError(LoopyError, ValueError):
    """A text does not parse."""


class LoopyTypeError(LoopyError, TypeError):
    """An operand or an argument has the wrong type."""


class MissingSizeError(LoopyError, KeyError):
    """A count needs a size that has no value."""

    def __str__(self) -> str:
        return str(self.args[0])


class LoopyValueError(LoopyError, ValueError):
    """An argument has the right type, but a wrong value or shape."""


class LoopyIndexError(LoopyError):
    """An access is out of bounds, or has the wrong number of indices."""


class MissingDefinitionError(LoopyError):
    """A name is used that nothing declares."""


class MissingBarrierError(LoopyError):
    """Groups depend on each other with no global barrier between."""


class VariableAccessNotOrdered(LoopyError):
    """Two accesses conflict, and neither statement depends on the other."""


class DependencyCycleFound(LoopyError):
    """Statements depend on each other."""


class TypeInferenceFailure(LoopyError):
    """A type cannot be inferred."""


class DependencyTypeInferenceFailure(TypeInferenceFailure):
    """A type cannot be inferred because another is not known."""


class UnscheduledInstructionError(LoopyError):
    """No nesting of the loops can hold a statement."""


class CannotBranchDomainTree(LoopyError):
    """Loops are asked for together that lie in domains which cannot be combined."""


class ReductionIsNotTriangularError(LoopyError):
    """A reduction cannot become a scan."""


class StaticValueFindingError(LoopyError, ValueError):
    """A size must be known when compiling, and is not."""


class ExpressionToAffineConversionError(LoopyError):
    """An expression has no form as an integer set's expression."""


class ExpressionNotAffineError(ExpressionToAffineConversionError):
    """An expression must be affine, and is not."""


class AutomaticTestFailure(LoopyError):
    """`auto_test_vs_ref` found a result that differs from the reference."""


class LimitError(LoopyError):
    """The input is past a stated limit."""


class BuildError(LoopyError):
    """A compiler is missing, or it failed; the message has its log."""


class DeviceError(LoopyError):
    """A driver is missing, or the device failed."""


class InternalError(LoopyError):
    """A fault in Warpwright itself."""


class LoopyWarningBase(UserWarning):
    """The base of all our warnings."""


class LoopyWarning(LoopyWarningBase):
    """Something may be wrong."""


class LoopyAdvisory(LoopyWarningBase):
    """The result is right, but there may be a better way."""


class ParameterFinderWarning(LoopyWarning):
    """A size cannot be solved from the arrays' shapes."""


class WriteRaceConditionWarning(LoopyWarning):
    """Parallel iterations may store to one place."""


class DirectCallUncachedWarning(LoopyWarning):
    """Never issued, since a unit keeps its executors. Scripts name it to filter it."""


def warn_with_kernel(
    kernel: LoopKernel,
    id: str,
    text: str,
    type: type[Warning] = LoopyWarning,
    stacklevel: int | None = None,
) -> None:
    """Issues a warning, unless `id` is among the kernel's `silenced_warnings`."""
    import warnings

    from warpwright._core import is_silenced

    if not is_silenced(kernel, id):
        message = f"in kernel {kernel.name}: {text} (silence with silenced_warnings=['{id}'])"
        warnings.warn(message, type, stacklevel=1 + (stacklevel or 1))

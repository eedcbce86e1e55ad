"""A kernel compiler for CPUs and GPUs, with the interface of loopy: `import warpwright as lp`.

What making, transforming and compiling a kernel needs is imported here. Everything else, numpy,
pymbolic and islpy among it, is imported when it is first used.
"""

from __future__ import annotations

from warpwright._core import __version__
from warpwright.codegen import (
    CodeGenerationResult,
    GeneratedProgram,
    generate_body,
    generate_code,
    generate_code_v2,
    generate_header,
)
from warpwright.diagnostic import LoopyError, LoopyWarning
from warpwright.kernel import KernelState, LoopKernel
from warpwright.kernel.creation import make_function, make_kernel
from warpwright.kernel.data import (
    AddressSpace,
    ArrayArg,
    CallMangleInfo,
    ConstantArg,
    GlobalArg,
    ImageArg,
    KernelArgument,
    SubstitutionRule,
    TemporaryVariable,
    ValueArg,
)
from warpwright.transform.add_barrier import *
from warpwright.transform.callable import *
from warpwright.transform.data import *
from warpwright.transform.fusion import *
from warpwright.transform.iname import *
from warpwright.transform.instruction import *
from warpwright.transform.loop_fusion import *
from warpwright.transform.pack_and_unpack_args import *
from warpwright.transform.parameter import *
from warpwright.transform.precompute import *
from warpwright.transform.realize_reduction import *
from warpwright.transform.settings import *
from warpwright.transform.templates import *
from warpwright.translation_unit import TranslationUnit, for_each_kernel, make_program
from warpwright.types import LoopyType, NumpyType, to_loopy_type
from warpwright.typing import auto
from warpwright.version import MOST_RECENT_LANGUAGE_VERSION, VERSION

_LAZY = {
    "_aliases": "ToLoopyTypeConvertible",
    "auto_test": "auto_test_vs_ref",
    "caching": "CacheMode clear_in_mem_caches memoize_on_disk set_caching_enabled",
    "codegen.preambles": "PreambleInfo",
    "explanation": "Explanation explain",
    "frontend.fortran": "c_preprocess parse_fortran parse_transformed_fortran",
    "kernel.function_interface": "CallableKernel InKernelCallable ScalarCallable",
    "kernel.instruction": """Assignment AtomicInit AtomicUpdate BarrierInstruction CallInstruction
        CInstruction HappensAfter InstructionBase MemoryOrdering MemoryScope MultiAssignmentBase
        NoOpInstruction OrderedAtomic UniqueName VarAtomicity""",
    "kernel.tools": """find_most_recent_global_barrier get_dot_dependency_graph
        get_global_barrier_order get_subkernel_to_insn_id_map get_subkernels
        show_dependency_graph""",
    "library.reduction": "register_reduction_parser",
    "options": "Options",
    "preprocess": "infer_arg_descr preprocess_kernel preprocess_program",
    "schedule": """generate_loop_schedules get_one_linearized_kernel get_one_scheduled_kernel
        linearize""",
    "scheduling": "Machine auto_schedule einsum einsum_kernels schedule_candidates",
    "statistics": """CountGranularity MemAccess Op Sync ToCountMap ToCountPolynomialMap
        estimate_regs_per_thread gather_access_footprint_bytes gather_access_footprints
        get_barrier_poly get_mem_access_map get_op_map get_synchronization_map
        get_synchronization_poly""",
    "symbolic": "LinearSubscript Reduction TaggedVariable TypeCast",
    "tags": "LegacyStringInstructionTag UseStreamingStoreTag",
    "target": "ASTBuilderBase TargetBase set_default_target",
    "target.c": """CFamilyTarget CTarget CWithGNULibcTarget ExecutableCTarget
        ExecutableCWithGNULibcTarget""",
    "target.cuda": "CudaTarget",
    "target.execution": "ExecutorBase",
    "target.ispc": "ISPCTarget",
    "target.opencl": "OpenCLTarget",
    "target.pyopencl": "PyOpenCLTarget",
    "to_python": "t_unit_to_python",
    "tools": "Optional",
    "tracing": "Trace trace",
    "transform.arithmetic": "collect_common_factors_on_increment fold_constants",
    "transform.batch": "to_batched",
    "transform.buffer": "buffer_array",
    "transform.concatenate": "concatenate_arrays",
    "transform.matrix": "map_contraction",
    "transform.gpu": """pipeline_prefetch shuffle_reduction split_reduction_across_groups
        swizzle_array""",
    "transform.padding": """add_padding find_padding_multiple
        split_arg_axis split_array_axis split_array_dim""",
    "transform.privatize": """privatize_temporaries_with_inames
        unprivatize_temporaries_with_inames""",
    "transform.save": "save_and_reload_temporaries",
    "transform.subst": """assignment_to_subst expand_subst extract_subst find_one_rule_matching
        find_rules_matching""",
    "tuning": "Trial Tuning tune",
    "type_inference": "infer_unknown_types",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from warpwright._aliases import ToLoopyTypeConvertible
    from warpwright.auto_test import auto_test_vs_ref
    from warpwright.caching import (
        CacheMode,
        clear_in_mem_caches,
        memoize_on_disk,
        set_caching_enabled,
    )
    from warpwright.codegen.preambles import PreambleInfo
    from warpwright.explanation import Explanation, explain
    from warpwright.frontend.fortran import c_preprocess, parse_fortran, parse_transformed_fortran
    from warpwright.kernel.function_interface import (
        CallableKernel,
        InKernelCallable,
        ScalarCallable,
    )
    from warpwright.kernel.instruction import (
        Assignment,
        AtomicInit,
        AtomicUpdate,
        BarrierInstruction,
        CallInstruction,
        CInstruction,
        HappensAfter,
        InstructionBase,
        MemoryOrdering,
        MemoryScope,
        MultiAssignmentBase,
        NoOpInstruction,
        OrderedAtomic,
        UniqueName,
        VarAtomicity,
    )
    from warpwright.kernel.tools import (
        find_most_recent_global_barrier,
        get_dot_dependency_graph,
        get_global_barrier_order,
        get_subkernel_to_insn_id_map,
        get_subkernels,
        show_dependency_graph,
    )
    from warpwright.library.reduction import register_reduction_parser
    from warpwright.options import Options
    from warpwright.preprocess import infer_arg_descr, preprocess_kernel, preprocess_program
    from warpwright.schedule import (
        generate_loop_schedules,
        get_one_linearized_kernel,
        get_one_scheduled_kernel,
        linearize,
    )
    from warpwright.scheduling import (
        Machine,
        auto_schedule,
        einsum,
        einsum_kernels,
        schedule_candidates,
    )
    from warpwright.statistics import (
        CountGranularity,
        MemAccess,
        Op,
        Sync,
        ToCountMap,
        ToCountPolynomialMap,
        estimate_regs_per_thread,
        gather_access_footprint_bytes,
        gather_access_footprints,
        get_barrier_poly,
        get_mem_access_map,
        get_op_map,
        get_synchronization_map,
        get_synchronization_poly,
    )
    from warpwright.symbolic import LinearSubscript, Reduction, TaggedVariable, TypeCast
    from warpwright.tags import LegacyStringInstructionTag, UseStreamingStoreTag
    from warpwright.target import ASTBuilderBase, TargetBase, set_default_target
    from warpwright.target.c import (
        CFamilyTarget,
        CTarget,
        CWithGNULibcTarget,
        ExecutableCTarget,
        ExecutableCWithGNULibcTarget,
    )
    from warpwright.target.cuda import CudaTarget
    from warpwright.target.execution import ExecutorBase
    from warpwright.target.ispc import ISPCTarget
    from warpwright.target.opencl import OpenCLTarget
    from warpwright.target.pyopencl import PyOpenCLTarget
    from warpwright.to_python import t_unit_to_python
    from warpwright.tools import Optional
    from warpwright.tracing import Trace, trace
    from warpwright.transform.arithmetic import collect_common_factors_on_increment, fold_constants
    from warpwright.transform.batch import to_batched
    from warpwright.transform.buffer import buffer_array
    from warpwright.transform.concatenate import concatenate_arrays
    from warpwright.transform.gpu import (
        pipeline_prefetch,
        shuffle_reduction,
        split_reduction_across_groups,
        swizzle_array,
    )
    from warpwright.transform.matrix import map_contraction
    from warpwright.transform.padding import (
        add_padding,
        find_padding_multiple,
        split_arg_axis,
        split_array_axis,
        split_array_dim,
    )
    from warpwright.transform.privatize import (
        privatize_temporaries_with_inames,
        unprivatize_temporaries_with_inames,
    )
    from warpwright.transform.save import save_and_reload_temporaries
    from warpwright.transform.subst import (
        assignment_to_subst,
        expand_subst,
        extract_subst,
        find_one_rule_matching,
        find_rules_matching,
    )
    from warpwright.tuning import Trial, Tuning, tune
    from warpwright.type_inference import infer_unknown_types

    CACHING_ENABLED: bool
else:
    from warpwright._lazy import lazy_names, load

    _find = lazy_names(__name__, _LAZY)

    def __getattr__(name: str) -> object:
        return load("warpwright.caching").is_enabled() if name == "CACHING_ENABLED" else _find(name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "MOST_RECENT_LANGUAGE_VERSION",
    "VERSION",
    "ASTBuilderBase",
    "AddressSpace",
    "ArrayArg",
    "Assignment",
    "AtomicInit",
    "AtomicUpdate",
    "BarrierInstruction",
    "CFamilyTarget",
    "CInstruction",
    "CTarget",
    "CWithGNULibcTarget",
    "CacheMode",
    "CallInstruction",
    "CallMangleInfo",
    "CallableKernel",
    "CodeGenerationResult",
    "ConstantArg",
    "CountGranularity",
    "CudaTarget",
    "ExecutableCTarget",
    "ExecutableCWithGNULibcTarget",
    "ExecutorBase",
    "Explanation",
    "GeneratedProgram",
    "GlobalArg",
    "HappensAfter",
    "ISPCTarget",
    "ImageArg",
    "InKernelCallable",
    "InstructionBase",
    "KernelArgument",
    "KernelState",
    "LegacyStringInstructionTag",
    "LinearSubscript",
    "LoopKernel",
    "LoopyError",
    "LoopyType",
    "LoopyWarning",
    "Machine",
    "MemAccess",
    "MemoryOrdering",
    "MemoryScope",
    "MultiAssignmentBase",
    "NoOpInstruction",
    "NumpyType",
    "Op",
    "OpenCLTarget",
    "Optional",
    "Options",
    "OrderedAtomic",
    "PreambleInfo",
    "PyOpenCLTarget",
    "Reduction",
    "ScalarCallable",
    "SubstitutionRule",
    "Sync",
    "TaggedVariable",
    "TargetBase",
    "TemporaryVariable",
    "ToCountMap",
    "ToCountPolynomialMap",
    "ToLoopyTypeConvertible",
    "Trace",
    "TranslationUnit",
    "Trial",
    "Tuning",
    "TypeCast",
    "UniqueName",
    "UseStreamingStoreTag",
    "ValueArg",
    "VarAtomicity",
    "__version__",
    "add_and_infer_dtypes",
    "add_barrier",
    "add_dependency",
    "add_dtypes",
    "add_inames_for_unused_hw_axes",
    "add_inames_to_insn",
    "add_nosync",
    "add_padding",
    "add_prefetch",
    "affine_map_inames",
    "alias_temporaries",
    "allocate_temporaries_for_base_storage",
    "assignment_to_subst",
    "assume",
    "auto",
    "auto_schedule",
    "auto_test_vs_ref",
    "buffer_array",
    "c_preprocess",
    "change_arg_to_image",
    "chunk_iname",
    "clear_in_mem_caches",
    "collect_common_factors_on_increment",
    "concatenate_arrays",
    "duplicate_inames",
    "einsum",
    "einsum_kernels",
    "estimate_regs_per_thread",
    "expand_subst",
    "explain",
    "extract_subst",
    "find_instructions",
    "find_most_recent_global_barrier",
    "find_one_rule_matching",
    "find_padding_multiple",
    "find_rules_matching",
    "find_unused_axis_tag",
    "fix_parameters",
    "fold_constants",
    "for_each_kernel",
    "fuse_kernels",
    "gather_access_footprint_bytes",
    "gather_access_footprints",
    "generate_body",
    "generate_code",
    "generate_code_v2",
    "generate_header",
    "generate_loop_schedules",
    "get_barrier_poly",
    "get_dot_dependency_graph",
    "get_global_barrier_order",
    "get_iname_duplication_options",
    "get_kennedy_unweighted_fusion_candidates",
    "get_mem_access_map",
    "get_one_linearized_kernel",
    "get_one_scheduled_kernel",
    "get_op_map",
    "get_subkernel_to_insn_id_map",
    "get_subkernels",
    "get_synchronization_map",
    "get_synchronization_poly",
    "has_schedulable_iname_nesting",
    "infer_arg_descr",
    "infer_unknown_types",
    "inline_callable_kernel",
    "join_inames",
    "linearize",
    "make_copy_kernel",
    "make_einsum",
    "make_function",
    "make_kernel",
    "make_program",
    "make_reduction_inames_unique",
    "map_contraction",
    "map_domain",
    "map_instructions",
    "memoize_on_disk",
    "merge",
    "pack_and_unpack_args_for_call",
    "parse_fortran",
    "parse_transformed_fortran",
    "pipeline_prefetch",
    "precompute",
    "preprocess_kernel",
    "preprocess_program",
    "prioritize_loops",
    "privatize_temporaries_with_inames",
    "realize_reduction",
    "register_callable",
    "register_preamble_generators",
    "register_reduction_parser",
    "register_symbol_manglers",
    "remove_inames_from_insn",
    "remove_instructions",
    "remove_predicates_from_insn",
    "remove_unused_arguments",
    "remove_unused_inames",
    "rename_argument",
    "rename_callable",
    "rename_iname",
    "rename_inames",
    "rename_inames_in_batch",
    "replace_instruction_ids",
    "save_and_reload_temporaries",
    "schedule_candidates",
    "set_argument_order",
    "set_array_axis_names",
    "set_array_dim_names",
    "set_caching_enabled",
    "set_default_target",
    "set_instruction_priority",
    "set_loop_priority",
    "set_options",
    "set_temporary_address_space",
    "set_temporary_scope",
    "show_dependency_graph",
    "shuffle_reduction",
    "simplify_indices",
    "split_arg_axis",
    "split_array_axis",
    "split_array_dim",
    "split_iname",
    "split_reduction_across_groups",
    "split_reduction_inward",
    "split_reduction_outward",
    "swizzle_array",
    "t_unit_to_python",
    "tag_array_axes",
    "tag_data_axes",
    "tag_inames",
    "tag_instructions",
    "to_batched",
    "to_loopy_type",
    "trace",
    "tune",
    "unprivatize_temporaries_with_inames",
    "untag_inames",
]

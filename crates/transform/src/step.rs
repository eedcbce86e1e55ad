//! [`Step`]: every transformation as data.

use std::fmt;

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    Callable, Callables, Diagnostic, Kernel, Result, State, Unit, with_stack_room,
};

use crate::record::{self, Record};

/// Declares [`Step`] from lines of the form `scope Options => function`. The scopes are the
/// functions of [`scope`], which say what the step's function takes and what its result keeps.
macro_rules! steps {
    ($($scope:ident $options:ident => $function:ident,)*) => {
        /// A transformation with its options. In a kernel file it is `{ name = { options } }`.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub enum Step {
            $(#[doc = concat!("See [`", stringify!($function), "`](crate::", stringify!($function), "()).")]
            $options(crate::$options),)*
        }

        impl Step {
            /// The name of every step.
            pub const NAMES: &[&str] = &[$(stringify!($function)),*];

            /// Its name, as in Python.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Step::$options(_) => stringify!($function),)*
                }
            }

            /// Transforms `unit`. A kernel that lacks a name which the step needs is left alone,
            /// unless all do.
            pub fn apply(&self, unit: &Unit) -> Result<Unit> {
                with_stack_room(|| match self {
                    $(Step::$options(options) => scope::$scope(self, unit, options, crate::$function),)*
                })
            }
        }

        $(impl From<crate::$options> for Step {
            fn from(options: crate::$options) -> Step {
                Step::$options(options)
            }
        })*
    };
}

steps! {
    // Loops
    kernel SplitIname => split_iname,
    kernel TagInames => tag_inames,
    kernel UntagInames => untag_inames,
    kernel PrioritizeLoops => prioritize_loops,
    kernel SetLoopPriority => set_loop_priority,
    kernel ChunkIname => chunk_iname,
    kernel JoinInames => join_inames,
    kernel DuplicateInames => duplicate_inames,
    kernel RenameIname => rename_iname,
    kernel RenameInames => rename_inames,
    kernel RenameInamesInBatch => rename_inames_in_batch,
    kernel AffineMapInames => affine_map_inames,
    kernel MapDomain => map_domain,
    kernel RemoveUnusedInames => remove_unused_inames,
    kernel AddInamesForUnusedHwAxes => add_inames_for_unused_hw_axes,
    kernel SplitReductionInward => split_reduction_inward,
    kernel SplitReductionOutward => split_reduction_outward,
    kernel MakeReductionInamesUnique => make_reduction_inames_unique,
    caller SplitReductionAcrossGroups => split_reduction_across_groups,
    kernel ShuffleReduction => shuffle_reduction,
    caller RealizeReduction => realize_reduction,
    caller MapContraction => map_contraction,
    // Statements
    kernel TagInstructions => tag_instructions,
    kernel SetInstructionPriority => set_instruction_priority,
    kernel AddInamesToInsn => add_inames_to_insn,
    kernel RemoveInamesFromInsn => remove_inames_from_insn,
    kernel RemovePredicatesFromInsn => remove_predicates_from_insn,
    kernel AddDependency => add_dependency,
    kernel AddNosync => add_nosync,
    kernel AddBarrier => add_barrier,
    kernel RemoveInstructions => remove_instructions,
    kernel ReplaceInstructionIds => replace_instruction_ids,
    kernel SimplifyIndices => simplify_indices,
    // Parameters, types and options
    kernel Assume => assume,
    unit FixParameters => fix_parameters,
    unit AddDtypes => add_dtypes,
    unit AddAndInferDtypes => add_and_infer_dtypes,
    setting SetOptions => set_options,
    // Units
    unit InlineCallableKernel => inline_callable_kernel,
    unit RenameCallable => rename_callable,
    unit PackAndUnpackArgsForCall => pack_and_unpack_args_for_call,
    // Arrays, temporaries, rules and expressions
    kernel AddPrefetch => add_prefetch,
    kernel Precompute => precompute,
    kernel TagArrayAxes => tag_array_axes,
    kernel SetArrayAxisNames => set_array_axis_names,
    kernel BufferArray => buffer_array,
    kernel AddPadding => add_padding,
    kernel AddPaddingToAvoidBankConflicts => add_padding_to_avoid_bank_conflicts,
    kernel PipelinePrefetch => pipeline_prefetch,
    kernel SwizzleArray => swizzle_array,
    kernel SplitArrayAxis => split_array_axis,
    kernel SplitArrayDim => split_array_dim,
    kernel ChangeArgToImage => change_arg_to_image,
    caller ConcatenateArrays => concatenate_arrays,
    kernel AliasTemporaries => alias_temporaries,
    caller AllocateTemporariesForBaseStorage => allocate_temporaries_for_base_storage,
    kernel SetTemporaryAddressSpace => set_temporary_address_space,
    kernel PrivatizeTemporariesWithInames => privatize_temporaries_with_inames,
    kernel UnprivatizeTemporariesWithInames => unprivatize_temporaries_with_inames,
    unit SaveAndReloadTemporaries => save_and_reload_temporaries,
    kernel SetArgumentOrder => set_argument_order,
    kernel RenameArgument => rename_argument,
    kernel RemoveUnusedArguments => remove_unused_arguments,
    kernel ToBatched => to_batched,
    kernel ExtractSubst => extract_subst,
    kernel ExpandSubst => expand_subst,
    caller AssignmentToSubst => assignment_to_subst,
    kernel ReductionArgToSubstRule => reduction_arg_to_subst_rule,
    kernel FoldConstants => fold_constants,
    kernel CollectCommonFactorsOnIncrement => collect_common_factors_on_increment,
    kernel DiffKernel => diff_kernel,
}

impl Step {
    /// Transforms a kernel that stands alone.
    pub fn apply_to_kernel(&self, kernel: &Kernel) -> Result<Kernel> {
        self.apply(&kernel.clone().into())?.default_entrypoint().cloned()
    }
}

/// The step as the Python call that makes it, without the kernel and the options left at default.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        record::write_call(self, f)
    }
}

/// The ways in which a step's function meets a unit.
mod scope {
    use super::*;

    /// It transforms each kernel, which must then be prepared anew.
    pub fn kernel<T>(
        step: &Step,
        unit: &Unit,
        options: &T,
        function: fn(&Kernel, &T) -> Result<Kernel>,
    ) -> Result<Unit> {
        each_kernel(step, unit, |kernel| function(kernel, options).map(unprepared))
    }

    /// As [`kernel`], and it needs to know what the kernel may call.
    pub fn caller<T>(
        step: &Step,
        unit: &Unit,
        options: &T,
        function: fn(&Kernel, &Callables, &T) -> Result<Kernel>,
    ) -> Result<Unit> {
        each_kernel(step, unit, |kernel| function(kernel, &unit.callables, options).map(unprepared))
    }

    /// It transforms each kernel, and sees to the state and the linearization itself.
    pub fn setting<T>(
        step: &Step,
        unit: &Unit,
        options: &T,
        function: fn(&Kernel, &T) -> Result<Kernel>,
    ) -> Result<Unit> {
        each_kernel(step, unit, |kernel| function(kernel, options))
    }

    /// It transforms the whole unit. Kernels whose statements change must be prepared anew.
    pub fn unit<T>(
        step: &Step,
        unit: &Unit,
        options: &T,
        function: fn(&Unit, &T) -> Result<Unit>,
    ) -> Result<Unit> {
        let mut result = function(unit, options)?;
        for callable in result.callables.values_mut() {
            let Callable::Kernel(kernel) = callable else { continue };
            match unit.callables.get(&kernel.name) {
                Some(Callable::Kernel(before)) if !kernel.statements.is(&before.statements) => {
                    *kernel = recorded(step, before, unprepared(kernel.clone()))?;
                }
                Some(Callable::Kernel(before)) if kernel == before => {}
                Some(Callable::Kernel(before)) => *kernel = recorded(step, before, kernel.clone())?,
                _ => *kernel = recorded(step, kernel, kernel.clone())?,
            }
        }
        Ok(result)
    }
}

fn each_kernel(
    step: &Step,
    unit: &Unit,
    change: impl Fn(&Kernel) -> Result<Kernel>,
) -> Result<Unit> {
    let mut unknown: Option<Diagnostic> = None;
    let mut concerned_one = false;
    let changed = unit.map_kernels(|kernel| match change(kernel) {
        Ok(changed) => {
            concerned_one = true;
            recorded(step, kernel, changed)
        }
        Err(error) if error.is_unknown_name() => {
            if unknown.is_none() || unit.entrypoints.contains(kernel.name) {
                unknown = Some(error);
            }
            Ok(kernel.clone())
        }
        Err(error) => Err(error),
    })?;
    unknown.filter(|_| !concerned_one).map_or(Ok(changed), Err)
}

pub(crate) fn unprepared(kernel: Kernel) -> Kernel {
    Kernel { state: State::Initial, linearization: None, ..kernel }
}

/// `after`, with `step` as the one step since `before`.
fn recorded(step: &Step, before: &Kernel, mut after: Kernel) -> Result<Kernel> {
    after.check_new_names(before)?;
    let record = Record::new(step.clone(), before, &after);
    after.history = before.history.clone();
    after.history.push(record);
    Ok(after)
}

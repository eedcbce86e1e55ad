//! The compiler's stages on whole units, for callers that edit kernels and look between the stages.

use warpwright_emit::{Code, Form, emit_all};
use warpwright_ir::{Callables, Diagnostic, Kernel, Result, Role, Shape, State, Unit};
use warpwright_lower::lower;
use warpwright_prepare::{linearize, prepare, preprocess};

/// Whether a direct edit left the shape or the direction of some variable to be inferred.
pub fn has_open_variables(kernel: &Kernel) -> bool {
    kernel.history.has_direct_edit()
        && kernel.variables().any(|variable| {
            variable.shape == Shape::Auto
                || matches!(
                    variable.role,
                    Role::Array { is_input: None, .. } | Role::Array { is_output: None, .. }
                )
        })
}

/// The kernel with the shapes and directions of variables that were added after `make_kernel`.
pub fn completed(kernel: &Kernel) -> Result<Kernel> {
    let mut kernel = kernel.clone();
    warpwright_front::infer_input_output(&mut kernel)?;
    warpwright_front::infer_shapes(&mut kernel)?;
    Ok(kernel)
}

/// Decides the order of execution of a kernel that may call `callables`.
pub fn linearize_kernel(kernel: Kernel, callables: Callables) -> Result<Kernel> {
    if kernel.state == State::Preprocessed {
        return linearize(&kernel, &callables);
    }
    let name = kernel.name;
    let unit = Unit { callables: callables.into(), entrypoints: [name].into() };
    prepare(&unit.with_kernel(kernel), name)
}

/// Decides the order of execution of each entry point.
pub fn linearize_entrypoints(unit: &Unit) -> Result<Unit> {
    let prepared = |unit: Unit, name| Ok(unit.with_kernel(prepare(&unit, name)?));
    unit.entrypoints.iter().try_fold(preprocess(unit)?, prepared)
}

/// The code of each entry point, in the language that it names or else in OpenCL C.
pub fn generate_entrypoints(unit: &Unit) -> Result<Code> {
    let programs = unit.entrypoints.iter().map(|entry| {
        let kernel = prepare(unit, entry)?;
        lower(&kernel, &unit.callables, kernel.settings.target.unwrap_or_default())
    });
    let programs = programs.collect::<Result<Vec<_>>>()?;
    let Some((first, others)) = programs.split_first() else {
        return Err(Diagnostic::error("the translation unit has no entry point")
            .help("name one with `with_entrypoints`"));
    };
    emit_all(first, others, Form::Standalone)
}

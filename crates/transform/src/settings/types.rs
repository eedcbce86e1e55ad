//! `add_dtypes` and `add_and_infer_dtypes`: the types of variables.

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    Diagnostic, ErrorKind, Kernel, Name, Result, Unit, infer_types, require_types,
};

use crate::options::{ByName, Dtype};

/// The options of [`add_dtypes`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddDtypes {
    /// The type of each argument or temporary.
    pub dtype_dict: ByName<Dtype>,
}

impl AddDtypes {
    /// Gives each name, or each of `"a, b"`, its type.
    pub fn new<'a>(types: impl IntoIterator<Item = (&'a str, impl Into<Dtype>)>) -> AddDtypes {
        AddDtypes { dtype_dict: types.into_iter().collect() }
    }
}

/// The options of [`add_and_infer_dtypes`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AddAndInferDtypes {
    /// The type of each argument or temporary.
    pub dtype_dict: ByName<Dtype>,
    /// Whether a type that stays unknown is refused.
    #[serde(default)]
    pub expect_completion: bool,
    /// The kernel that has the variables; by default, the entry points.
    pub kernel_name: Option<Name>,
}

/// Gives types to variables of the entry points. A variable that has another type is refused.
pub fn add_dtypes(unit: &Unit, step: &AddDtypes) -> Result<Unit> {
    with_types(unit, &step.dtype_dict, &unit.entrypoints)
}

/// Gives types to variables, and infers those of the others.
pub fn add_and_infer_dtypes(unit: &Unit, step: &AddAndInferDtypes) -> Result<Unit> {
    let kernels = step.kernel_name.as_ref().map_or(&unit.entrypoints[..], std::slice::from_ref);
    let typed = infer_types(&with_types(unit, &step.dtype_dict, kernels)?)?;
    if step.expect_completion {
        kernels
            .iter()
            .try_for_each(|&name| require_types(typed.kernel(name)?, &typed.callables))?;
    }
    Ok(typed)
}

/// Gives `types` to the variables of the kernels `names`, or of all kernels if none is named.
fn with_types(unit: &Unit, types: &ByName<Dtype>, names: &[Name]) -> Result<Unit> {
    let mut kernels: Vec<Kernel> = match names {
        [] => unit.kernels().cloned().collect(),
        _ => names.iter().map(|&name| unit.kernel(name).cloned()).collect::<Result<_>>()?,
    };
    for &(name, Dtype(new)) in types.iter() {
        if let Some(first) = kernels.first()
            && !kernels.iter().any(|kernel| kernel.variable(name).is_some())
        {
            first.find_variable(name)?;
        }
        for variable in kernels.iter_mut().filter_map(|kernel| kernel.variable_mut(name)) {
            if let Some(old) = variable.dtype.replace(new).filter(|old| *old != new) {
                let message =
                    format!("`{name}` already has the type {old}, so it cannot have {new}");
                return Err(Diagnostic::new(ErrorKind::General, message));
            }
        }
    }
    Ok(kernels.into_iter().fold(unit.clone(), |unit, kernel| unit.with_kernel(kernel)))
}

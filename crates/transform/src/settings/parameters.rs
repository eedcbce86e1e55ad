//! `assume` and `fix_parameters`: what is known of the parameters.

use serde::{Deserialize, Serialize};
use warpwright_front::parse_assumptions;
use warpwright_ir::{
    Diagnostic, ErrorKind, Expr, Kernel, Name, Result, Source, Unit, WarningKind, edit,
};

use crate::loops::reaches_any;
use crate::options::{ByName, Formula, Within};

/// The options of [`assume`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Assume {
    /// A condition on the parameters, such as `n >= 1 and n mod 4 = 0`.
    pub assumptions: String,
}

/// Adds to what the caller promises of the parameters. Calls check it.
pub fn assume(kernel: &Kernel, step: &Assume) -> Result<Kernel> {
    let added = parse_assumptions(&Source::new("assumptions", &step.assumptions))?;
    let is_parameter =
        |name| kernel.variable(name).is_some_and(|variable| variable.rank() == Some(0));
    if let Some(name) = added.names().into_iter().find(|&name| !is_parameter(name)) {
        let known = kernel.args.iter().filter(|arg| arg.is_value()).map(|arg| arg.name);
        return Err(Diagnostic::unknown("parameter", &name, known));
    }
    let assumptions = kernel.assumptions.intersect(&added);
    if assumptions.is_empty()? {
        let message = format!("no values of the parameters meet `{}`", step.assumptions);
        return Err(Diagnostic::new(ErrorKind::Value, message)
            .note(format!("the kernel already assumes {}", *kernel.assumptions)));
    }
    Ok(Kernel { assumptions: assumptions.into(), ..kernel.clone() })
}

/// The options of [`fix_parameters`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FixParameters {
    /// The expressions in which to put the values.
    #[serde(default)]
    pub within: Within,
    /// The value of each parameter. In Python and in kernel files, each is an option of its own.
    #[serde(flatten)]
    pub values: ByName<Formula>,
}

impl FixParameters {
    /// Fixes these integers everywhere.
    pub fn new<'a>(values: impl IntoIterator<Item = (&'a str, i64)>) -> FixParameters {
        FixParameters { values: values.into_iter().collect(), within: Within::default() }
    }
}

/// Replaces parameters by numbers, in each kernel that has them.
pub fn fix_parameters(unit: &Unit, step: &FixParameters) -> Result<Unit> {
    for (name, _) in step.values.iter() {
        if let Some(kernel) = unit.kernels().next()
            && !unit.kernels().any(|kernel| knows(kernel, *name))
        {
            let message = format!("there is no parameter `{name}` to fix");
            kernel.warn(WarningKind::General, "fix_unknown_parameter", message);
        }
    }
    unit.map_kernels(|kernel| {
        let own = step.values.iter().filter(|(name, _)| knows(kernel, *name));
        let values: Vec<(Name, Expr)> = own.map(|(name, value)| (*name, value.0.clone())).collect();
        if values.is_empty() || !reaches_any(kernel, &step.within)? {
            return Ok(kernel.clone());
        }
        edit::fix_parameters(kernel, &values, &step.within).map(crate::step::unprepared)
    })
}

/// A parameter of a domain or a shape need not be an argument, if it is fixed in time.
fn knows(kernel: &Kernel, name: Name) -> bool {
    kernel.declares(name) || kernel.size_names().contains(&name)
}

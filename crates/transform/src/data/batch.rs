//! `to_batched`: the same kernel for each of a batch of inputs.

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    AddressSpace, AxisTag, Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, NameSet, Result,
    Role, Shape, Variable, expand_rules,
};
use warpwright_poly::{Conj, Constraint, Domain};

use super::arguments::argument;
use super::reindex::{check_reshapable, reindex};
use crate::options::{Formula, Names};
use crate::order::is_set_anew;

/// The options of [`to_batched`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToBatched {
    /// The size of the batch: a number, or the name of an argument, which is added if it is new.
    pub nbatches: Formula,
    /// The arguments that differ within the batch.
    pub batch_varying_args: Names,
    /// What the new loop's name is based on; by default `ibatch`.
    pub batch_iname_prefix: Option<Name>,
    /// Whether the loop runs in order, so that temporaries need no copies.
    #[serde(default)]
    pub sequential: bool,
}

/// Puts all statements in a new loop, for which the varying arguments get a first axis. Unless it
/// is sequential, so do the written temporaries that are not private.
pub fn to_batched(kernel: &Kernel, step: &ToBatched) -> Result<Kernel> {
    let count = step.nbatches.to_aff().ok_or_else(|| {
        Diagnostic::new(
            ErrorKind::NotAffine,
            format!("the size of the batch, `{}`, is not affine", *step.nbatches),
        )
    })?;
    let varying = varying_variables(kernel, step)?;
    let mut names = kernel.unhidden_names();
    step.nbatches.names().iter().for_each(|name| _ = names.take(name));
    let batch = names.fresh(step.batch_iname_prefix.map_or("ibatch", Name::as_str));

    let mut result = reindex(kernel, &varying, |array, indices, _| {
        Ok((array.name, [batch.into()].into_iter().chain(indices.iter().cloned()).collect()))
    })?;
    for name in &varying {
        let batched = with_batch_axis(kernel.find_variable(name)?, &step.nbatches, batch)?;
        let list =
            if kernel.args.contains(name) { &mut result.args } else { &mut result.temporaries };
        list.insert(batched);
    }
    for name in step.nbatches.names().iter() {
        if !kernel.declares(name) {
            result.args.insert(Variable::value(name, Some(kernel.settings.index_type.into())));
        } else if varying.contains(name) || !kernel.args.get(name).is_some_and(|arg| arg.is_value())
        {
            return Err(Diagnostic::error(format!(
                "`{name}` cannot be the size of the batch: it is not a fixed value"
            )));
        }
    }
    let set = Conj::from_iter([Constraint::ge(batch, 0), Constraint::lt(batch, count)]).into();
    let domain = Domain { dims: vec![batch], set }.into();
    result.domains = [domain].into_iter().chain(kernel.domains.iter().cloned()).collect();
    result.statements.iter_mut().for_each(|statement| _ = statement.within.insert(batch));
    result.edit_loop(batch, |entry| entry.tag = step.sequential.then_some(LoopTag::InOrder));
    Ok(result)
}

fn varying_variables(kernel: &Kernel, step: &ToBatched) -> Result<NameSet> {
    let sizes = kernel.size_names();
    for &name in step.batch_varying_args.iter() {
        if sizes.contains(&argument(kernel, name)?.name) {
            return Err(Diagnostic::error(format!(
                "`{name}` bounds a loop or an array, so it cannot vary within the batch"
            )));
        }
    }
    let writers = kernel.writers();
    for temporary in kernel.temporaries.iter() {
        let name = temporary.name;
        let has_initializer = temporary.as_temporary().is_some_and(|own| own.initializer.is_some());
        if has_initializer
            && writers.contains_key(&name)
            && !is_set_anew(&expand_rules(kernel)?, name)
        {
            return Err(Diagnostic::error(format!(
                "`{name}` has an initializer and changes, so only the first of a batch would find that value"
            ))
            .help("set it in a statement"));
        }
    }
    let needs_copies = |variable: &&Variable| {
        !step.sequential
            && variable.space != Some(AddressSpace::Private)
            && writers.contains_key(&variable.name)
            && !sizes.contains(&variable.name)
    };
    let temporaries = kernel.temporaries.iter().map(|variable| &**variable).filter(needs_copies);
    Ok(temporaries
        .map(|variable| variable.name)
        .chain(step.batch_varying_args.iter().copied())
        .collect())
}

/// `variable` with a first axis of `length`, which steps over all the others.
fn with_batch_axis(variable: &Variable, length: &Expr, name: Name) -> Result<Variable> {
    let rank = check_reshapable(variable)?;
    let shape = Shape::Known(
        [Some(length.clone())]
            .into_iter()
            .chain(variable.shape.axes().unwrap_or_default().iter().cloned())
            .collect(),
    );
    if variable.is_value() {
        let mut array = Variable::array(variable.name, variable.dtype, shape);
        if let Role::Array { is_input, is_output, .. } = &mut array.role {
            (*is_input, *is_output) = (Some(true), Some(false));
        }
        return Ok(array);
    }
    let mut tags = variable.axis_tags();
    let outermost = if tags.contains(&AxisTag::AutoStride) {
        AxisTag::AutoStride
    } else if tags.iter().any(|tag| matches!(tag, AxisTag::Stride(_))) {
        AxisTag::Stride(variable.storage_size()?)
    } else {
        AxisTag::Nested { level: rank as u32, pad_to: None }
    };
    tags.insert(0, outermost);
    let mut batched = Variable { shape, ..variable.clone() };
    batched.axes = (tags != AxisTag::dense(rank + 1, variable.order)).then_some(tags);
    batched.axis_names.iter_mut().for_each(|names| names.insert(0, name));
    if let Some(temporary) = batched.as_temporary_mut() {
        temporary.base_indices.iter_mut().for_each(|bases| bases.insert(0, 0.into()));
        temporary.storage_shape.iter_mut().for_each(|lengths| lengths.insert(0, length.clone()));
    }
    Ok(batched)
}

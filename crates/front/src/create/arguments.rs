//! Declaring variables and rules, and inferring the arguments that are not declared.

use warpwright_ir::{
    AxisTag, Diagnostic, Kernel, Name, Origin, Result, Rule, Shape, Variable, Variables,
};

use crate::infer::Uses;
use crate::parse::{Body, is_identifier};
use crate::{DataItem, KernelSpec};

/// Gives the kernel the variables and rules that the specification and the body declare.
/// An argument of which only the name is given holds its place as a value.
pub(super) fn declare(kernel: &mut Kernel, spec: &KernelSpec, body: &Body) -> Result<()> {
    let nowhere = Origin::default();
    for item in &spec.data {
        match item {
            DataItem::Variable(variable) => parts(&variable.name).try_for_each(|name| {
                add(kernel, Variable { name, ..(**variable).clone() }, &nowhere)
            })?,
            DataItem::Name(names) => parts(names)
                .try_for_each(|name| add(kernel, Variable::value(name, None), &nowhere))?,
            DataItem::Rest => {}
        }
    }
    for draft in &body.drafts {
        for &(name, dtype) in &draft.declares {
            let mut temporary = Variable::temporary(name, dtype, Shape::Auto, None);
            temporary.order = spec.default_order;
            add(kernel, temporary, &draft.statement.origin)?;
        }
    }
    for (name, rule, origin) in &body.rules {
        check_unused(kernel, *name, origin)?;
        check_parameters(*name, rule, origin)?;
        kernel.rules.insert(*name, rule.clone());
    }
    Ok(())
}

/// The names in `a, b`.
pub(super) fn parts(names: &str) -> impl Iterator<Item = Name> {
    names.split(',').map(str::trim).filter(|part| !part.is_empty()).map(Name::new)
}

fn add(kernel: &mut Kernel, variable: Variable, origin: &Origin) -> Result<()> {
    let name = variable.name;
    if !is_identifier(&name) {
        return Err(Diagnostic::error(format!("`{name}` cannot be the name of a variable"))
            .help("a name has letters, digits and `_`, and does not start with a digit"));
    }
    check_unused(kernel, name, origin)?;
    match variable.as_temporary() {
        Some(_) => kernel.temporaries.insert(variable),
        None => kernel.args.insert(variable),
    }
    Ok(())
}

/// Refuses a rule that reduces over a parameter: a use would replace it in the terms alone.
fn check_parameters(name: Name, rule: &Rule, origin: &Origin) -> Result<()> {
    let mut reduced = None;
    rule.body.for_each_reduction(&mut |reduction, _| {
        reduced = reduced.or(reduction.loops.iter().find(|name| rule.parameters.contains(name)));
    });
    let Some(reduced) = reduced else { return Ok(()) };
    let message = format!(
        "`{reduced}` is a parameter of the rule `{name}`, and also a loop that it reduces over"
    );
    Err(Diagnostic::error(message).within(origin, "").help("give the parameter another name"))
}

fn check_unused(kernel: &Kernel, name: Name, origin: &Origin) -> Result<()> {
    let (what, help) = match kernel.variable(name) {
        Some(variable) if variable.as_temporary().is_some() => {
            ("a temporary", "declare it once, and leave `<>` out of its other assignments")
        }
        Some(_) => ("an argument", "declare it once; an assignment to an argument has no `<>`"),
        None if kernel.is_loop(name) => ("a loop", "choose another name"),
        None if kernel.rules.contains_key(&name) => ("a rule", "choose another name"),
        None => return Ok(()),
    };
    Err(Diagnostic::error(format!("`{name}` is already the name of {what}"))
        .at(&origin.narrowed_to(&name), "declared again here")
        .help(help))
}

/// Fills in the arguments given by name, and for `...` appends the undeclared names in sorted order.
/// The domains list `parameters`, whether or not their constraints use them.
pub(super) fn infer(
    kernel: &mut Kernel,
    spec: &KernelSpec,
    uses: &Uses,
    parameters: Vec<Name>,
) -> Result<()> {
    for item in &spec.data {
        if let DataItem::Name(names) = item {
            parts(names).for_each(|name| kernel.args.insert(argument(name, spec, uses)));
        }
    }
    if !spec.data.iter().any(|item| matches!(item, DataItem::Rest)) {
        return Ok(());
    }
    let mut names: Vec<Name> = kernel
        .size_names()
        .into_iter()
        .chain(parameters)
        .filter(|&name| !kernel.declares(name))
        .collect();
    for (&name, named) in &uses.names {
        let is_plain = !named.is_subscripted && named.writers.is_empty();
        if !(kernel.declares(name) || is_plain && kernel.symbol(name)?.is_some()) {
            names.push(name);
        }
    }
    names.sort_unstable();
    names.dedup();
    let args: &mut Variables = &mut kernel.args;
    names.into_iter().for_each(|name| args.insert(argument(name, spec, uses)));
    Ok(())
}

/// Gives `stride:auto` to each axis of the arguments that are not among `declared`.
pub(super) fn take_strides_from_caller(kernel: &mut Kernel, declared: &Variables) {
    for arg in kernel.args.iter_mut().filter(|arg| !declared.contains(arg.name)) {
        arg.axes = arg.rank().filter(|&rank| rank > 0).map(|rank| vec![AxisTag::AutoStride; rank]);
    }
}

fn argument(name: Name, spec: &KernelSpec, uses: &Uses) -> Variable {
    if !uses.names.get(&name).is_some_and(|named| named.is_subscripted || !named.writers.is_empty())
    {
        return Variable::value(name, None);
    }
    let array = Variable::array(name, None, Shape::Auto);
    Variable { order: spec.default_order, offset: spec.default_offset.clone(), ..array }
}

//! Binds a call's arrays to a kernel's arguments: types, sizes and outputs.

use warpwright_ir::{
    Constant, Diagnostic, ErrorKind, Expr, HostArray, Kernel, Name, NameMap, Result, Sizes, Type,
    Unit, Variable,
};

use crate::Arguments;
use crate::memory::{Datum, Memory, View};

/// The unit in which the entry point's untyped arguments have the types of those given.
pub fn with_types(unit: &Unit, entry: Name, arguments: &Arguments) -> Result<Unit> {
    let mut kernel = unit.kernel(entry)?.clone();
    for (&name, array) in arguments {
        let Some(variable) = kernel.args.get_mut(name) else {
            return Err(Diagnostic::unknown("argument", &name, kernel.args.names()));
        };
        variable.dtype = variable.dtype.or(Some(array.dtype));
    }
    Ok(unit.with_kernel(kernel))
}

/// Copies the arguments into memory.
pub(crate) fn load(
    kernel: &Kernel,
    arguments: &Arguments,
    memory: &mut Memory,
) -> Result<NameMap<View>> {
    let view = |(&name, array): (&Name, &HostArray)| {
        let array = converted(kernel.find_variable(name)?, array)?;
        Ok((name, memory.allocate(array.dtype, &array.shape, Some(&array.bytes))?))
    };
    arguments.iter().map(view).collect()
}

/// What is given for `variable`, in its type. Only a scalar converts, and to an integer only exactly.
pub(crate) fn converted(variable: &Variable, array: &HostArray) -> Result<HostArray> {
    let wanted = variable.require_type()?;
    let number = array
        .numbers()
        .and_then(|mut numbers| numbers.next())
        .filter(|_| variable.is_value() && array.shape.is_empty());
    match (wanted, number) {
        _ if wanted == array.dtype => Ok(array.clone()),
        (Type::Scalar(to), Some(number))
            if to.precision().is_some()
                || number.convert(to).as_integer() == number.as_integer() =>
        {
            Ok(HostArray::scalar(to, number))
        }
        _ => {
            let given = number.map_or(array.dtype.to_string(), |number| number.to_string());
            Err(Diagnostic::new(
                ErrorKind::Type,
                format!("`{}` must be {wanted}, but is {given}", variable.name),
            ))
        }
    }
}

/// Checks the given arguments, and adds the sizes and outputs that they leave out.
pub(crate) fn complete(
    kernel: &Kernel,
    mut views: NameMap<View>,
    memory: &mut Memory,
) -> Result<NameMap<View>> {
    let sizes = solve(kernel, |name| {
        let view = views.get(&name)?;
        Some((
            &view.shape[..],
            view.shape.is_empty().then(|| memory.read(view.address(0), view.dtype)).flatten(),
        ))
    });
    if kernel.assumptions.contains(&|name| sizes.get(name)) == Some(false) {
        let message = format!(
            "{} breaks the kernel's assumptions",
            sizes.describe(kernel.assumptions.names())
        );
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    for variable in kernel.args.iter() {
        let name = variable.name;
        let view = match (views.get(&name), sizes.get(name)) {
            (Some(view), _) => check_shape(variable, view, &sizes).map(|()| view.clone())?,
            (None, Some(size)) => scalar(memory, variable.require_type()?, Constant::Int(size))?,
            (None, None) if variable.is_input() => {
                return Err(Diagnostic::new(
                    ErrorKind::Value,
                    format!("the argument `{name}` is missing"),
                ));
            }
            (None, None) => memory.allocate(
                variable.require_type()?,
                &evaluated_shape(variable, &|name| sizes.get(name))?,
                None,
            )?,
        };
        views.insert(name, view);
    }
    Ok(views)
}

/// The variable's shape at these sizes. A length below zero is zero.
pub(crate) fn evaluated_shape(
    variable: &Variable,
    size_of: &impl Fn(Name) -> Option<i64>,
) -> Result<Vec<usize>> {
    let unknown = |reason: String| {
        Diagnostic::new(
            ErrorKind::Value,
            format!("the shape of `{}` is not known: {reason}", variable.name),
        )
    };
    let length = |length: &Expr| match length.evaluate(size_of) {
        Some(length) => Ok(length.max(0) as usize),
        None => Err(unknown(format!("`{length}` has no value"))),
    };
    variable
        .shape
        .lengths()
        .ok_or_else(|| unknown("none is declared".into()))?
        .iter()
        .map(length)
        .collect()
}

fn scalar(memory: &mut Memory, ty: Type, number: Constant) -> Result<View> {
    let view = memory.allocate(ty, &[], None)?;
    memory.write(view.address(0), ty, &Datum::Number(number));
    Ok(view)
}

/// The sizes that these arguments give or imply.
pub fn sizes_of(kernel: &Kernel, arguments: &Arguments) -> Sizes {
    solve(kernel, |name| {
        let array = arguments.get(&name)?;
        let first = array.numbers().and_then(|mut numbers| numbers.next());
        Some((&array.shape[..], first.map(Datum::Number)))
    })
}

/// `given` gives an argument's shape and its first element.
fn solve<'a>(
    kernel: &Kernel,
    given: impl Fn(Name) -> Option<(&'a [usize], Option<Datum>)>,
) -> Sizes {
    let (mut sizes, mut equations) = (Sizes::default(), Vec::new());
    for variable in kernel.args.iter() {
        let Some((shape, first)) = given(variable.name) else { continue };
        if let Some(value) =
            first.filter(|_| variable.is_value()).and_then(|datum| datum.as_index())
        {
            sizes.set(variable.name, value);
        }
        let axes = variable.shape.axes().unwrap_or_default().iter().zip(shape);
        equations.extend(
            axes.filter_map(|(declared, &length)| Some((declared.as_ref()?, length as i64))),
        );
    }
    sizes.solve(&equations, &kernel.assumptions);
    sizes
}

/// A given axis may be longer than the declared one, as a caller's sub-array may.
fn check_shape(variable: &Variable, view: &View, sizes: &Sizes) -> Result<()> {
    let Some(axes) = variable.shape.axes() else { return Ok(()) };
    let declared: Vec<Option<i64>> =
        axes.iter().map(|length| sizes.evaluate(length.as_ref()?)).collect();
    let fits = |(declared, &length): (&Option<i64>, &usize)| {
        declared.is_none_or(|declared| declared <= length as i64)
    };
    if declared.len() == view.shape.len() && declared.iter().zip(view.shape.iter()).all(fits) {
        return Ok(());
    }
    let lengths: Vec<String> = declared
        .iter()
        .map(|length| length.map_or("?".into(), |length| length.to_string()))
        .collect();
    let message = format!(
        "`{}` must have the shape [{}], but has {:?}",
        variable.name,
        lengths.join(", "),
        view.shape
    );
    Err(Diagnostic::new(ErrorKind::Value, message))
}

//! Binds a call's arrays to a kernel's arguments: types, sizes and outputs.

use warpwright_ir::{
    Constant, Diagnostic, ErrorKind, Kernel, Name, NameMap, Result, Sizes, Type, Unit, Variable,
};

use crate::Arguments;
use crate::memory::{Datum, Memory, View};

/// The unit in which the entry point's untyped arguments have the types of those given.
pub(crate) fn with_types(unit: &Unit, entry: Name, arguments: &Arguments) -> Result<Unit> {
    let mut kernel = unit.kernel(entry)?.clone();
    for (&name, array) in arguments {
        let Some(variable) = kernel.args.get_mut(name) else {
            return Err(Diagnostic::unknown("argument", &name, kernel.args.names()));
        };
        variable.dtype = variable.dtype.or(Some(array.dtype));
    }
    Ok(unit.with_kernel(kernel))
}

/// Copies the arguments into memory. A scalar converts to its argument's type.
pub(crate) fn load(
    kernel: &Kernel,
    arguments: &Arguments,
    memory: &mut Memory,
) -> Result<NameMap<View>> {
    let mut views = NameMap::default();
    for (&name, array) in arguments {
        let variable = kernel.find_variable(name)?;
        let given = memory.allocate(array.dtype, &array.shape, Some(&array.bytes))?;
        let view = match (type_of(variable)?, array.dtype) {
            (wanted, dtype) if wanted == dtype => given,
            (wanted @ Type::Scalar(_), Type::Scalar(dtype))
                if variable.is_value() && array.shape.is_empty() =>
            {
                scalar(memory, wanted, Constant::from_bytes(dtype, &array.bytes))?
            }
            (wanted, dtype) => {
                return Err(Diagnostic::new(
                    ErrorKind::Type,
                    format!("`{name}` must be {wanted}, but is {dtype}"),
                ));
            }
        };
        views.insert(name, view);
    }
    Ok(views)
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
            (None, Some(size)) => scalar(memory, type_of(variable)?, Constant::Int(size))?,
            (None, None) if variable.is_input() => {
                return Err(Diagnostic::new(
                    ErrorKind::Value,
                    format!("the argument `{name}` is missing"),
                ));
            }
            (None, None) => memory.allocate(
                type_of(variable)?,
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
    let lengths = variable.shape.lengths().and_then(|lengths| {
        lengths.iter().map(|length| Some(length.evaluate(size_of)?.max(0) as usize)).collect()
    });
    lengths.ok_or_else(|| {
        Diagnostic::new(ErrorKind::Value, format!("the shape of `{}` is not known", variable.name))
            .help("give the array a shape, and a value to each size in it")
    })
}

pub(crate) fn type_of(variable: &Variable) -> Result<Type> {
    let unknown = || {
        Diagnostic::new(
            ErrorKind::TypeInference,
            format!("the type of `{}` is not known", variable.name),
        )
    };
    variable.dtype.ok_or_else(unknown)
}

fn scalar(memory: &mut Memory, ty: Type, number: Constant) -> Result<View> {
    let view = memory.allocate(ty, &[], None)?;
    memory.write(view.address(0), ty, &Datum::Number(number));
    Ok(view)
}

/// The sizes that these arguments give or imply.
pub(crate) fn sizes_of(kernel: &Kernel, arguments: &Arguments) -> Sizes {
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

//! Inputs for trying a kernel, and the comparison of its results with the interpreter's.

use fastrand::Rng;
use warpwright_ir::{
    Constant, Diagnostic, HostArray, Kernel, Name, Real, Result, Scalar, Type, Unit, expand_rules,
    infer_types,
};

use crate::arithmetic::complex;
use crate::bind::{converted, evaluated_shape, sizes_of, with_types};
use crate::memory::size_of_type;
use crate::{Arguments, Outputs};

/// Seeded values for every argument of `entry` at these sizes. Outputs get values too, so that a
/// comparison covers the elements that the kernel leaves alone.
///
/// Floats lie in (0, 1]. Integers are small, and valid as indices if the kernel has indirect ones.
pub fn seeded_inputs(
    unit: &Unit,
    entry: Name,
    sizes: &[(&str, i64)],
    seed: u64,
) -> Result<Arguments> {
    let given = sizes.iter().map(|&(name, size)| {
        (Name::new(name), HostArray::scalar(Scalar::Int32, Constant::Int(size)))
    });
    with_seeded_inputs(unit, entry, given.collect(), seed)
}

/// The given arguments, which must settle all sizes, and seeded values for the others.
pub fn with_seeded_inputs(
    unit: &Unit,
    entry: Name,
    mut arguments: Arguments,
    seed: u64,
) -> Result<Arguments> {
    let unit = infer_types(&with_types(unit, entry, &arguments)?)?;
    let kernel = expand_rules(unit.kernel(entry)?)?;
    let sizes = sizes_of(&kernel, &arguments);
    let shape_of = |variable| evaluated_shape(variable, &|name| sizes.get(name));
    let shortest =
        kernel.args.iter().flat_map(|variable| shape_of(variable).unwrap_or_default()).min();
    let below =
        shortest.filter(|_| has_indirection(&kernel)).map(|length| length.clamp(1, 100) as i64);
    let mut rng = Rng::with_seed(seed);
    for variable in kernel.args.iter() {
        if let Some(given) = arguments.get_mut(&variable.name) {
            *given = converted(variable, given)?;
            continue;
        }
        let (dtype, shape) = (variable.require_type()?, shape_of(variable)?);
        let mut bytes = zeros(dtype, &shape)?;
        let (numbers, size) = (numbers_in(dtype, 0), sizes.get(variable.name).map(Constant::Int));
        for element in bytes.chunks_exact_mut(size_of_type(dtype)) {
            for &(scalar, offset) in &numbers {
                let number = size.unwrap_or_else(|| random(&mut rng, scalar, below));
                number.write_bytes(scalar, &mut element[offset..][..scalar.size()]);
            }
        }
        arguments.insert(variable.name, HostArray { dtype, shape, bytes });
    }
    Ok(arguments)
}

/// The relative error that rounding may cause in a kernel on these arrays: that of their narrowest float.
pub fn tolerance(arrays: &Arguments) -> f64 {
    let numbers = arrays.values().flat_map(|array| numbers_in(array.dtype, 0));
    let allowed = numbers.map(|(scalar, _)| match scalar.precision() {
        Some(Scalar::BFloat16) => 2e-2,
        Some(Scalar::Float16) => 3e-3,
        Some(Scalar::Float32) => 1e-4,
        _ => 0.0,
    });
    allowed.fold(1e-11, f64::max)
}

/// [`compare_within`] the [`tolerance`] of the expected arrays.
pub fn compare(expected: &Outputs, actual: &Outputs) -> Result<()> {
    compare_within(expected, actual, tolerance(expected))
}

/// Names the first expected element that `actual` lacks. Integers must be equal; floats may differ by
/// `tolerance` times the largest finite magnitude in their array.
pub fn compare_within(expected: &Outputs, actual: &Outputs, tolerance: f64) -> Result<()> {
    for (name, want) in expected {
        let got = actual
            .get(name)
            .ok_or_else(|| Diagnostic::error(format!("the output `{name}` is missing")))?;
        if (got.dtype, &got.shape) != (want.dtype, &want.shape) {
            let (got, want) = (
                format!("{} {:?}", got.dtype, got.shape),
                format!("{} {:?}", want.dtype, want.shape),
            );
            return Err(Diagnostic::error(format!("`{name}` is {got}, but should be {want}")));
        }
        let magnitudes = numbers(want).map(|(_, number)| complex(number).norm());
        let allowed =
            tolerance * magnitudes.filter(|magnitude| magnitude.is_finite()).fold(0.0, f64::max);
        let mut pairs = numbers(want).zip(numbers(got));
        if let Some(((element, wanted), (_, found))) =
            pairs.find(|((_, wanted), (_, found))| !agree(*wanted, *found, allowed))
        {
            let indices = unflattened(element, &want.shape);
            return Err(Diagnostic::error(format!(
                "`{name}{indices:?}` is {found}, but should be {wanted}"
            )));
        }
    }
    Ok(())
}

fn zeros(dtype: Type, shape: &[usize]) -> Result<Vec<u8>> {
    let (size, mut bytes) = (
        shape.iter().fold(size_of_type(dtype), |size, &length| size.saturating_mul(length)),
        Vec::new(),
    );
    bytes.try_reserve_exact(size).map_err(|_| {
        Diagnostic::error(format!("there is no memory for a {dtype} array of shape {shape:?}"))
    })?;
    bytes.resize(size, 0);
    Ok(bytes)
}

fn agree(wanted: Constant, found: Constant, allowed: f64) -> bool {
    let near = |a: f64, b: f64| a == b || (a - b).abs() <= allowed || (a.is_nan() && b.is_nan());
    let (a, b) = (complex(wanted), complex(found));
    if wanted.as_integer().is_some() {
        wanted == found
    } else {
        near(a.re, b.re) && near(a.im, b.im)
    }
}

fn unflattened(mut element: usize, shape: &[usize]) -> Vec<usize> {
    let mut indices = shape.to_vec();
    for index in indices.iter_mut().rev() {
        (*index, element) = (element % *index, element / *index);
    }
    indices
}

/// Each number in the array, with the position of its element.
fn numbers(array: &HostArray) -> impl Iterator<Item = (usize, Constant)> {
    let (layout, size) = (numbers_in(array.dtype, 0), size_of_type(array.dtype));
    (0..array.bytes.len() / size * layout.len()).map(move |position| {
        let (element, (scalar, offset)) =
            (position / layout.len(), layout[position % layout.len()]);
        (
            element,
            Constant::from_bytes(scalar, &array.bytes[element * size + offset..][..scalar.size()]),
        )
    })
}

/// The type and offset of each number in a `ty` that lies at `start`.
fn numbers_in(ty: Type, start: usize) -> Vec<(Scalar, usize)> {
    match ty {
        Type::Scalar(scalar) => vec![(scalar, start)],
        Type::Vector(scalar, lanes) => {
            (0..usize::from(lanes)).map(|lane| (scalar, start + lane * scalar.size())).collect()
        }
        Type::Struct(layout) => layout
            .fields
            .iter()
            .flat_map(|field| numbers_in(field.ty, start + field.offset))
            .collect(),
        Type::Opaque(_) => Vec::new(),
    }
}

fn random(rng: &mut Rng, ty: Scalar, below: Option<i64>) -> Constant {
    match below {
        _ if ty.precision().is_some() => {
            Constant::Complex(Real(1.0 - rng.f64()), Real(1.0 - rng.f64()))
        }
        _ if ty == Scalar::Bool => Constant::Bool(rng.bool()),
        Some(length) => Constant::Int(rng.i64(0..length)),
        None => Constant::Int(rng.i64(if ty.is_unsigned() { 0..20 } else { -9..10 })),
    }
}

/// Whether an index or a loop bound depends on data.
fn has_indirection(kernel: &Kernel) -> bool {
    let is_data = |name: Name| kernel.variable(name).is_some_and(|variable| !variable.is_value());
    let mut found = kernel.domains.iter().flat_map(|domain| domain.parameters()).any(is_data);
    for statement in kernel.statements.iter() {
        statement.for_each_access(&mut |access| {
            found |= access
                .indices
                .unwrap_or_default()
                .iter()
                .any(|index| index.names().iter().any(is_data));
        });
    }
    found
}

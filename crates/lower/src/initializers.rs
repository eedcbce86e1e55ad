//! The initial values of temporaries, as they lie in memory.

use warpwright_ir::{
    AddressSpace, AxisLayout, Diagnostic, Expr, HostArray, Result, Shared, Variable,
};

use crate::storage::{element_size, length_with_offset};

/// A temporary's initial values, in memory order.
pub(crate) fn initial_values(variable: &Variable) -> Result<Option<Shared<HostArray>>> {
    let Some(values) = variable.as_temporary().and_then(|temporary| temporary.initializer.as_ref())
    else {
        return Ok(None);
    };
    let unfit = || {
        Diagnostic::error(format!(
            "the initializer of `{}` does not fit its type, shape or strides",
            variable.name
        ))
    };
    let stride = |step: &AxisLayout| match step {
        AxisLayout::Stride(stride) => usize::try_from(stride.as_int()?).ok(),
        AxisLayout::Vector(_) => Some(1),
        AxisLayout::Auto | AxisLayout::Separate => None,
    };
    let strides: Vec<usize> =
        variable.layout()?.iter().map(stride).collect::<Option<_>>().ok_or_else(unfit)?;
    let constant =
        |size: Expr| size.as_int().and_then(|size| usize::try_from(size).ok()).ok_or_else(unfit);
    let length = constant(length_with_offset(variable)?)?;
    let start = length.checked_sub(constant(variable.storage_size()?)?).ok_or_else(unfit)?;
    if Some(values.dtype) != variable.dtype || strides.len() != values.shape.len() {
        return Err(unfit());
    }
    let size = element_size(variable)? as usize;
    let mut bytes = vec![0; length * size];
    for (mut number, element) in values.bytes.chunks_exact(size).enumerate() {
        let mut position = start;
        for (length, stride) in values.shape.iter().zip(&strides).rev() {
            position += number % length * stride;
            number /= length;
        }
        bytes
            .get_mut(position * size..(position + 1) * size)
            .ok_or_else(unfit)?
            .copy_from_slice(element);
    }
    Ok(Some(HostArray { dtype: values.dtype, shape: vec![length], bytes }.into()))
}

/// The initial values of a written temporary, with each one repeated for the lanes' copies.
pub(crate) fn repeated(
    variable: &Variable,
    values: &HostArray,
    copies: &Expr,
) -> Result<Shared<HostArray>> {
    let copies = copies
        .as_int()
        .filter(|_| variable.space != Some(AddressSpace::Local))
        .ok_or_else(|| {
            Diagnostic::error(format!(
                "`{}` is written, so it cannot have an initializer here",
                variable.name
            ))
            .help("set its first values with a statement")
        })? as usize;
    let bytes = values
        .bytes
        .chunks_exact(element_size(variable)? as usize)
        .flat_map(|element| element.repeat(copies))
        .collect();
    Ok(HostArray { dtype: values.dtype, shape: vec![values.shape[0] * copies], bytes }.into())
}

//! `swizzle_array`: each row of a tile in an order of its own.

use serde::{Deserialize, Serialize};
use warpwright_ir::{
    Action, AxisLayout, Diagnostic, ErrorKind, Expr, Kernel, Name, Op, Result, Statement, Swizzle,
    Type, Variable, expand_rules,
};

use super::temporary_mut;

/// The bytes after which the banks of local memory repeat.
const BANK_CYCLE: i64 = 128;

/// The options of [`swizzle_array`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SwizzleArray {
    /// The temporary.
    pub variable: Name,
    /// How many adjacent elements stay together, as for one vector access; by default one.
    pub unit: Option<i64>,
}

/// Permutes the units of each row by an exclusive or with the row's number, so that a column lies
/// in different memory banks. Unlike padding, it takes no room and keeps units aligned.
pub fn swizzle_array(kernel: &Kernel, step: &SwizzleArray) -> Result<Kernel> {
    let (name, unit) = (step.variable, step.unit.unwrap_or(1));
    if !u64::try_from(unit).is_ok_and(u64::is_power_of_two) {
        let message = format!("the `unit` of a swizzle must be a power of two, not {unit}");
        return Err(Diagnostic::new(ErrorKind::Value, message));
    }
    let mut result = kernel.clone();
    let array = temporary_mut(&mut result, name)?;
    if let Some(user) = expand_rules(kernel)?.statements.iter().find(|it| sees_memory(it, name)) {
        let message = format!("`{name}` is passed on as memory, so it cannot be swizzled");
        return Err(user.blame(Diagnostic::error(message).help("pad it with `add_padding`")));
    }
    let swizzle = pattern(array, unit)?;
    if let Some(temporary) = array.as_temporary_mut() {
        temporary.swizzle = Some(swizzle);
    }
    array.check_swizzle()?;
    Ok(result)
}

fn sees_memory(statement: &Statement, name: Name) -> bool {
    let mut is_part = |expr: &Expr| {
        matches!(expr.op(), Some(Op::SubArray(_))) && expr.accessed_name() == Some(name)
    };
    match statement.action {
        Action::Code(_) => statement.written().chain(&statement.read()).any(|used| used == name),
        _ => statement.exprs().any(|expr| expr.any(&mut is_part)),
    }
}

fn pattern(array: &Variable, unit: i64) -> Result<Swizzle> {
    let strides = array.layout()?.into_iter().filter_map(|axis| match axis {
        AxisLayout::Stride(stride) => stride.as_int(),
        _ => None,
    });
    let row = strides.filter(|&stride| stride > unit).min();
    let element = array.dtype.and_then(Type::size).unwrap_or(size_of::<f32>());
    let cycle = (BANK_CYCLE / element as i64).max(unit.saturating_mul(2));
    // Units change places within the largest power of two that divides a row.
    match row.map(|row| (row, (1 << row.trailing_zeros()).min(cycle))) {
        Some((row, span)) if span > unit => {
            // Rows that share a cycle of banks already differ, and need no order of their own.
            Ok(Swizzle { unit, phases: span / unit, period: row * (cycle / span) })
        }
        _ => Err(Diagnostic::error(format!(
            "`{}` has no rows of a constant, even number of units of {unit}, so it cannot be swizzled",
            array.name
        ))
        .help("rows of an odd length already spread a column over the banks")),
    }
}

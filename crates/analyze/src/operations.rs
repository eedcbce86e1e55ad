//! Counts arithmetic.

use warpwright_ir::typed::{Arithmetic, KernelScope, Literals, Value, elaborate, elaborate_as};
use warpwright_ir::{Name, Result, Statement, Type, Unit};

use crate::census::{Census, Occurrences, Place};
use crate::walk::Walk;
use crate::{CountMap, Counting, Granularity, counted_kernel};

/// One sort of operation. Operations count per sub-group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperationKey {
    /// The type in which it is computed.
    pub dtype: Type,
    /// What it does.
    pub arithmetic: Arithmetic,
    /// Where it stands, if counting is by statement.
    pub statement: Option<Name>,
}

impl OperationKey {
    /// The operations on real numbers that one operation on vectors or complex numbers stands for.
    pub fn real_operations(&self) -> i128 {
        match (self.dtype, self.arithmetic) {
            (Type::Vector(_, lanes), _) => lanes.into(),
            (Type::Scalar(scalar), Arithmetic::Add) if scalar.is_complex() => 2,
            (Type::Scalar(scalar), Arithmetic::Multiply) if scalar.is_complex() => 6,
            _ => 1,
        }
    }
}

/// How often the kernel `entry` does each sort of operation.
pub fn count_operations(
    unit: &Unit,
    entry: Name,
    counting: &Counting,
) -> Result<CountMap<OperationKey>> {
    let kernel = &counted_kernel(unit, entry)?;
    let census = &Census::new(kernel)?;
    let scope = KernelScope { kernel, callables: &unit.callables };
    let mut found = Occurrences::new();
    census.for_each_statement(counting, |statement| {
        let id = counting.by_statement.then_some(statement.id);
        let visit = |value: &Value, place: Place| {
            if let Some((arithmetic, times)) = value.arithmetic() {
                found.add(
                    OperationKey { dtype: value.ty, arithmetic, statement: id },
                    place,
                    times,
                );
            }
            Ok(counting.within_subscripts || value.own_name().is_none())
        };
        let mut walk = Walk { census, statement, visit };
        let conditions = statement.predicates.iter().map(|it| elaborate_as(&scope, it, Type::BOOL));
        let place = walk.predicates(&conditions.collect::<Result<Vec<_>>>()?)?;
        values(&scope, statement)?.iter().try_for_each(|value| walk.tree(value, place))
    })?;
    census.totals(found, counting, |_| Granularity::Subgroup)
}

/// The statement's assignees and right-hand side, typed.
fn values(scope: &KernelScope, statement: &Statement) -> Result<Vec<Value>> {
    let places =
        statement.assignees().iter().map(|it| elaborate(scope, it, Literals::Meeting(None)));
    let mut values = places.collect::<Result<Vec<_>>>()?;
    if let Some(value) = statement.value() {
        let literals = Literals::assigned_to(values.first().map_or(Type::BOOL, |place| place.ty));
        values.push(elaborate(scope, value, literals)?);
    }
    Ok(values)
}

//! Finds loop bounds, guards and indices that would overflow at a call's sizes, by interval arithmetic.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{BinaryOp, NameMap, Scalar, Sizes};
use warpwright_lower::{Routine, Stmt, is_guard};

use crate::device::Grid;

/// The least and the greatest value.
type Interval = (i128, i128);

/// The first value past the index type that the routine's loops, guards and indices may compute.
///
/// The CPU counts in 64 bits, but its statements see each loop in the index type too.
pub(super) fn find_overflow(
    routine: &Routine,
    grid: Grid,
    sizes: &Sizes,
    index_type: Scalar,
) -> Option<i128> {
    if grid.is_empty() {
        return None;
    }
    let mut walk = Walk {
        index_type,
        grid,
        sizes,
        limits: index_type.limits()?,
        counters: NameMap::default(),
        found: None,
    };
    routine
        .body
        .iter()
        .for_each(|statement| statement.for_each(&mut |statement| walk.statement(statement)));
    walk.found
}

struct Walk<'a> {
    grid: Grid,
    sizes: &'a Sizes,
    index_type: Scalar,
    limits: Interval,
    counters: NameMap<Option<Interval>>,
    found: Option<i128>,
}

impl Walk<'_> {
    fn statement(&mut self, statement: &Stmt) {
        match statement {
            Stmt::Let { name, value } => {
                let interval = self.interval(value);
                self.counters.insert(*name, interval);
            }
            Stmt::For(nest) => {
                let (first, last) = (self.interval(&nest.first), self.interval(&nest.last));
                // The counter goes one step past its last value.
                last.and_then(|(_, most)| self.fitted((most, most + i128::from(nest.step))));
                self.counters.insert(
                    nest.name,
                    first.zip(last).map(|((least, _), (_, most))| (least, most.max(least))),
                );
            }
            Stmt::If { condition, .. } => self.condition(condition),
            _ => {}
        }
        for value in statement.values() {
            value.for_each(&mut |part| match part.op {
                Operation::Flat(_) => self.dividends(&part.args[0]),
                Operation::Select => part.args[0].for_each(&mut |test| {
                    if is_guard(test, &|_| true) {
                        self.condition(test);
                    }
                }),
                _ => {}
            });
        }
    }

    /// A sum that wraps on its way to a position still gets there. A quotient or a remainder does not.
    fn dividends(&mut self, value: &Value) {
        match value.op {
            Operation::TruncatedDivide
            | Operation::TruncatedRemainder
            | Operation::Binary(BinaryOp::FloorDivide | BinaryOp::Remainder)
                if value.ty == self.index_type.into() && value.args[1].as_int().is_some() =>
            {
                self.interval(&value.args[0]);
            }
            Operation::Sum | Operation::Product | Operation::Neg | Operation::Convert => {
                value.args.iter().for_each(|arg| self.dividends(arg))
            }
            _ => {}
        }
    }

    fn condition(&mut self, condition: &Value) {
        match condition.op {
            Operation::And | Operation::Or | Operation::Not => {
                condition.args.iter().for_each(|arg| self.condition(arg))
            }
            // A test of data is the user's own.
            _ if condition.any(&mut |part| matches!(part.op, Operation::Flat(_))) => {}
            Operation::Compare(_) => condition.args.iter().for_each(|arg| _ = self.interval(arg)),
            _ => {}
        }
    }

    /// The range of an affine value. Other arithmetic is the user's own, and wraps as numpy's does.
    fn interval(&mut self, value: &Value) -> Option<Interval> {
        let args = &value.args;
        let exactly = |number: i64| (i128::from(number), i128::from(number));
        let up_to =
            |sizes: [u64; 3], axis: u8| Some((0, i128::from(*sizes.get(usize::from(axis))?) - 1));
        let interval = match &value.op {
            Operation::Constant(_) => return value.as_int().map(exactly),
            Operation::Variable(name) => self
                .counters
                .get(name)
                .copied()
                .unwrap_or_else(|| self.sizes.get(*name).map(exactly))?,
            Operation::GroupId(axis) => up_to(self.grid.groups, *axis)?,
            Operation::LaneId(axis) => up_to(self.grid.lanes, *axis)?,
            Operation::Convert => self.interval(&args[0])?,
            Operation::Neg => scaled(self.interval(&args[0])?, -1),
            Operation::Sum => self.combined(args, |a, b| (a.0 + b.0, a.1 + b.1))?,
            Operation::Product if args.len() == 2 => {
                scaled(self.interval(&args[1])?, args[0].as_int()?.into())
            }
            Operation::TruncatedDivide | Operation::Binary(BinaryOp::FloorDivide) => {
                let ((least, most), divisor) =
                    (self.interval(&args[0])?, args[1].as_int().filter(|&divisor| divisor > 0)?);
                (least.div_euclid(divisor.into()), most.div_euclid(divisor.into()))
            }
            Operation::TruncatedRemainder | Operation::Binary(BinaryOp::Remainder) => {
                self.dividends(value);
                (0, i128::from(args[1].as_int().filter(|&divisor| divisor > 0)?) - 1)
            }
            Operation::Call(function) if function.name() == "min" => {
                self.combined(args, |a, b| (a.0.min(b.0), a.1.min(b.1)))?
            }
            Operation::Call(function) if function.name() == "max" => {
                self.combined(args, |a, b| (a.0.max(b.0), a.1.max(b.1)))?
            }
            _ => return None,
        };
        value.ty.is_integer().then(|| self.fitted(interval))?
    }

    fn combined(
        &mut self,
        args: &[Value],
        combine: fn(Interval, Interval) -> Interval,
    ) -> Option<Interval> {
        args.iter().map(|arg| self.interval(arg)).reduce(|a, b| Some(combine(a?, b?)))?
    }

    fn fitted(&mut self, interval: Interval) -> Option<Interval> {
        let (least, most) = self.limits;
        let outside =
            [interval.0, interval.1].into_iter().find(|end| !(least..=most).contains(end));
        self.found = self.found.or(outside);
        outside.is_none().then_some(interval)
    }
}

fn scaled((least, most): Interval, factor: i128) -> Interval {
    let (a, b) = (least * factor, most * factor);
    (a.min(b), a.max(b))
}

//! Finds the sizes that a call leaves out, from its arrays' shapes, strides and offsets.

use warpwright_poly::{Aff, Constraint, Set};

use crate::{BinaryOp, Expr, Name, NameMap, NameSet, Op};

/// The values of a call's integer parameters, as far as they are known.
#[derive(Clone, Debug, Default)]
pub struct Sizes(NameMap<i64>);

/// An expression of the kernel, and the value that the call gives it.
pub type Equation<'a> = (&'a Expr, i64);

impl Sizes {
    /// The value of `name`.
    pub fn get(&self, name: Name) -> Option<i64> {
        self.0.get(&name).copied()
    }

    /// Gives `name` a value.
    pub fn set(&mut self, name: Name, value: i64) {
        self.0.insert(name, value);
    }

    /// The value of `expr`, if its names have values.
    pub fn evaluate(&self, expr: &Expr) -> Option<i64> {
        expr.evaluate(&|name| self.get(name))
    }

    /// `n = 3, m = 4`
    pub fn describe(&self, names: impl IntoIterator<Item = Name>) -> String {
        let known =
            names.into_iter().filter_map(|name| Some(format!("{name} = {}", self.get(name)?)));
        known.collect::<Vec<_>>().join(", ")
    }

    /// Learns each size that the equations leave one value for. Checking them all is left to the caller.
    pub fn solve(&mut self, equations: &[Equation<'_>], assumptions: &Set) {
        let mut open = equations.to_vec();
        loop {
            let known = self.0.len();
            open.retain(|&equation| !self.settle(equation));
            if open.is_empty()
                || self.0.len() == known && self.solve_together(&open, assumptions).is_none()
            {
                return;
            }
        }
    }

    /// Solves an equation with one unknown at most. Returns whether nothing is left to learn from it.
    pub fn settle(&mut self, (expr, value): Equation<'_>) -> bool {
        if let Some(name) = expr.as_variable() {
            self.0.entry(name).or_insert(value);
            return true;
        }
        if self.evaluate(expr).is_some() {
            return true;
        }
        let rest = self.substituted(expr);
        let [name] = rest.names()[..] else { return false };
        let solution = match rest.to_aff().filter(|aff| !aff.has_floor()) {
            Some(line) => value
                .checked_sub(line.constant_term())
                .and_then(|rise| rise.checked_div(line.coefficient(name))),
            None => bisect(&rest, value),
        };
        self.0.extend(solution.map(|solution| (name, solution)));
        solution.is_some()
    }

    /// Asks the integer-set engine about all affine equations at once. Gives `None` if it learns nothing.
    fn solve_together(&mut self, equations: &[Equation<'_>], assumptions: &Set) -> Option<()> {
        let affine = equations.iter().filter_map(|&(expr, value)| {
            Some(Constraint::equal(self.substituted(expr).to_aff()?, value))
        });
        let system = Set::from_parts([affine.collect()]);
        let unknowns: NameSet = system.names().into();
        let solutions =
            system.intersect(&assumptions.substitute(&|name| self.get(name).map(Aff::constant)));
        let is_only = |&(name, value): &(Name, i64)| {
            unknowns.contains(name)
                && solutions.implies(&Constraint::equal(name, value)).unwrap_or(false)
        };
        let known = self.0.len();
        self.0.extend(solutions.sample().ok()??.into_iter().filter(is_only));
        (self.0.len() > known).then_some(())
    }

    fn substituted(&self, expr: &Expr) -> Expr {
        expr.substitute(&|name| self.get(name).map(Expr::Int))
    }
}

/// The only size at which a rising expression of one unknown, such as `n*(n + 1)//2`, has `value`.
fn bisect(expr: &Expr, value: i64) -> Option<i64> {
    if !rises(expr) {
        return None;
    }
    let at = |size: i64| expr.evaluate(&|_| Some(size)).unwrap_or(i64::MAX);
    let (mut low, mut high) = (0, i64::MAX / 2);
    while low < high {
        let middle = low.midpoint(high);
        if at(middle) < value { low = middle + 1 } else { high = middle }
    }
    (at(low) == value && at(low + 1) != value).then_some(low)
}

fn rises(expr: &Expr) -> bool {
    let args = expr.args();
    let is_positive = |arg: &Expr| arg.as_int().is_none_or(|constant| constant > 0);
    match expr.op() {
        _ if expr.as_int().is_some() || expr.as_variable().is_some() => true,
        Some(Op::Sum | Op::Call(_)) => args.iter().all(rises),
        Some(Op::Product) => args.iter().all(|arg| rises(arg) && is_positive(arg)),
        Some(Op::Binary(BinaryOp::FloorDivide | BinaryOp::Power)) => {
            rises(&args[0]) && args[1].as_int() > Some(0)
        }
        _ => false,
    }
}

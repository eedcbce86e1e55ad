//! `call`: the callee's outputs become assignees, and its inputs stay arguments.

use warpwright_ir::{Action, Diagnostic, ErrorKind, Expr, Name, Op, Result, Scalar, Variable};

use super::key;
use super::symbols::is_section;
use super::syntax::Item;
use super::translate::{Translator, base_name};
use crate::parse::SLICE;

impl Translator<'_> {
    pub fn call(&mut self, item: &Item, callee: Name, args: &[Expr]) -> Result<()> {
        let (subroutine, kernel) = &self.made[&key(callee)];
        let (wanted, given) = (subroutine.dummies.len(), args.len());
        if wanted != given {
            return Err(Diagnostic::error(format!(
                "`{callee}` takes {wanted} arguments, but is given {given}"
            )));
        }
        if let Some(unset) = kernel.args.iter().nth(wanted) {
            return Err(Diagnostic::error(format!(
                "`{callee}` uses `{}`, which nothing sets",
                unset.name
            ))
            .help("make it an argument or a parameter"));
        }
        let (mut assignees, mut inputs) = (Vec::new(), Vec::new());
        for (dummy, actual) in kernel.args.iter().zip(args) {
            let passed = self.passed(dummy, actual)?;
            if dummy.is_output() {
                self.check_writable(actual)?;
                assignees.push(passed.clone());
            }
            inputs.extend(dummy.is_input().then_some(passed));
        }
        let value = Expr::call(kernel.name, inputs);
        self.lines.push(Self::line(item, Action::Call { assignees, value }));
        Ok(())
    }

    /// `actual` as a value, or as an array with slices.
    fn passed(&self, dummy: &Variable, actual: &Expr) -> Result<Expr> {
        let symbols = &self.symbols;
        let array = base_name(actual).filter(|&name| !symbols.axes(name).is_empty());
        let rank = match (array, actual.args()) {
            (Some(array), []) => symbols.axes(array).len(),
            (_, indices) => indices.iter().filter(|index| is_section(index)).count(),
        };
        if Some(rank) != dummy.rank() {
            let wanted = dummy.rank().unwrap_or_default();
            return Err(Diagnostic::error(format!(
                "the argument `{}` has {wanted} axes, but is given {rank}",
                dummy.name
            ))
            .help("pass a section of the same shape, such as `a(1:n, j)`"));
        }
        let (passed, ty) = match array.filter(|_| rank > 0) {
            Some(array) if actual.args().is_empty() => (array.into(), symbols.type_of(array)),
            Some(array) => (self.section(array, actual.args())?, symbols.type_of(array)),
            None => symbols.value(actual).map(|value| (value.expr, value.ty))?,
        };
        match ty.filter(|&ty| ty != Scalar::Bool).zip(dummy.dtype) {
            Some((given, wanted)) if wanted != given.into() => {
                let message =
                    format!("the argument `{}` is {wanted}, but is given {given}", dummy.name);
                Err(Diagnostic::new(ErrorKind::Type, message))
            }
            _ => Ok(passed),
        }
    }

    fn section(&self, array: Name, indices: &[Expr]) -> Result<Expr> {
        self.symbols.check_rank(array, indices.len())?;
        let indices =
            indices.iter().enumerate().map(|(axis, index)| self.slice(array, axis, index));
        Ok(Expr::node(Op::Subscript(array), indices.collect::<Result<Vec<_>>>()?))
    }

    /// An index or a section, counted from zero and with its end excluded.
    fn slice(&self, array: Name, axis: usize, index: &Expr) -> Result<Expr> {
        let (symbols, omitted) = (&self.symbols, Expr::var(SLICE));
        let position = |index| Ok(symbols.counted_from_zero(array, axis, symbols.integer(index)?));
        let (true, [first, last, step]) = (is_section(index), index.args()) else {
            return position(index);
        };
        let step = if *step == omitted { Expr::Int(1) } else { symbols.integer(step)? };
        let first = if *first == omitted { Expr::Int(0) } else { position(first)? };
        let last = match &symbols.axes(array)[axis].1 {
            _ if *last != omitted => position(last)?,
            Some(length) => length.clone() - Expr::Int(1),
            None => {
                return Err(Diagnostic::error(format!(
                    "`{array}` has no known end, so its section needs one"
                )));
            }
        };
        let direction = step.as_int().unwrap_or(1).signum();
        // A negative number would count from the end of the axis.
        let end = match (last + Expr::Int(direction)).simplified_index() {
            Expr::Int(..0) if direction < 0 => omitted,
            Expr::Int(..0) => Expr::Int(0),
            end => end,
        };
        if first.as_int().is_some_and(|first| first < 0) {
            return Err(Diagnostic::new(
                ErrorKind::Index,
                format!("this section of `{array}` starts before the array"),
            ));
        }
        Ok(Expr::call(SLICE, [first, end, step]))
    }
}

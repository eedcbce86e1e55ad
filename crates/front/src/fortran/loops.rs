//! `do` loops. Each becomes a loop that counts its iterations from zero.

use warpwright_ir::{
    Action, BinaryOp, Diagnostic, ErrorKind, Expr, Name, Op, Result, Scalar, Shape, Variable,
};
use warpwright_poly::{Aff, Atom, Conj, Constraint, Domain};

use super::arithmetic::Typed;
use super::syntax::{Do, Item};
use super::translate::{Line, Translator};

impl Translator<'_> {
    /// `is_alone` says that it is all that the loop around it holds, so they can share a domain.
    pub fn do_loop(&mut self, item: &Item, header: &Do, is_alone: bool) -> Result<()> {
        let variable = header.variable;
        self.check_writable(&variable.into())?;
        let ty = self.symbols.required_type(variable)?;
        if !ty.is_integer() || !self.symbols.axes(variable).is_empty() {
            let message = format!("`{variable}` counts a loop, so it must be an integer scalar");
            return Err(Diagnostic::new(ErrorKind::Type, message));
        }
        self.index_type = self.index_type.max(ty);
        let (name, lines_before) = (self.loop_name(variable), self.lines.len());
        let (first, step, count) = self.iterations(item, header, name)?;
        let points = Conj::from_iter([Constraint::ge(name, 0), below(name, &count)]);
        let outlives = self.variables.contains(&variable);
        match self.domains.last_mut() {
            Some(outer) if is_alone && !outlives && self.lines.len() == lines_before => {
                outer.dims.push(name);
                outer.set = outer.set.intersect_conj(&points);
            }
            _ => self.domains.push(Domain { dims: vec![name], set: points.clone().into() }),
        }

        let after =
            |iterations: Expr| (step.clone() * iterations + first.clone()).simplified_index();
        let facts = self.symbols.facts.clone();
        self.symbols.facts = facts.as_ref().map(|facts| facts.intersect(&points));
        self.symbols
            .values
            .insert(variable, Typed { expr: after(name.into()), ty: Some(ty), size: 8 });
        self.lines.push(Line::For(name));
        self.block(&header.body, true)?;
        self.lines.push(Line::End);
        self.symbols.values.remove(&variable);
        self.symbols.facts = facts;
        if outlives {
            let value = after(Expr::call("max", [Expr::from_aff(&count), Expr::Int(0)]));
            self.lines.push(Self::line(item, assign(variable, value)));
        }
        Ok(())
    }

    /// `i` for the first loop that `i` counts, then `i_1`, `i_2`, ….
    fn loop_name(&mut self, variable: Name) -> Name {
        if self.unclaimed.remove(&variable) {
            return variable;
        }
        self.names.take(format!("{variable}_0").into());
        self.names.fresh(&variable)
    }

    /// The first value, the step and the number of iterations, in terms that the body cannot change.
    fn iterations(&mut self, item: &Item, header: &Do, name: Name) -> Result<(Expr, Expr, Aff)> {
        let [first, last, step] =
            [&header.first, &header.last, &header.step].map(|expr| self.symbols.integer(expr));
        let first = Expr::from_aff(&self.fixed(item, first?, format!("{name}_first")));
        let step = Expr::from_aff(&self.fixed(item, step?, format!("{name}_step")));
        let span = last? - first.clone() + step.clone();
        let count = match step.as_int() {
            Some(0) => return Err(Diagnostic::error("the step of a loop cannot be zero")),
            Some(..0) => (-span).floor_div(-step.clone()),
            Some(_) => span.floor_div(step.clone()),
            None => Expr::node(Op::Binary(BinaryOp::FloorDivide), [span, step.clone()]),
        };
        Ok((first, step, self.fixed(item, count, format!("{name}_count"))))
    }

    /// `value` if it is affine and never changes, or else a new variable that holds it from here on.
    fn fixed(&mut self, item: &Item, value: Expr, name: String) -> Aff {
        value.to_aff_over(&|name| !self.symbols.written.contains(&name)).unwrap_or_else(|| {
            let name = self.names.fresh(&name);
            let dtype = self.index_type.max(Scalar::Int32).into();
            self.temporaries.push(Variable::temporary(name, Some(dtype), Shape::of([]), None));
            // A loop is entered even where the conditions of its statements fail, and needs a bound.
            if let Some(position) = &mut self.first_if {
                self.lines.insert(*position, Self::line(item, assign(name, Expr::Int(0))));
                *position += 1;
            }
            self.lines.push(Self::line(item, assign(name, value)));
            Aff::var(name)
        })
    }
}

/// `name < count`, without a floor if the count is one.
fn below(name: Name, count: &Aff) -> Constraint {
    match count.floors().collect::<Vec<_>>()[..] {
        [(floor, 1)] => {
            let rest =
                count.map_atoms(&mut |atom| matches!(atom, Atom::Floor(_)).then(Aff::default));
            Constraint::le((Aff::var(name) + 1 - rest) * floor.denominator, &floor.numerator)
        }
        _ => Constraint::lt(name, count),
    }
}

fn assign(variable: Name, value: Expr) -> Action {
    Action::Assign { assignee: variable.into(), value, atomicity: None }
}

//! A loop over tiles that has several bounds on a side, as in a band or a triangle, cut in three.

use warpwright_ir::Result;
use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_poly::{Conj, Constraint};

use crate::guards::Needs;
use crate::outline::Nest;
use crate::routine::{Lowerer, Place};
use crate::{Loop, LoopHint, Stmt};

impl Lowerer<'_> {
    /// The iterations of `nest` before those whose inner loops are whole, those, and the rest.
    /// There is no such code if they cannot be told apart by bounds.
    pub fn cut_at_whole_tiles(
        &self,
        nest: &Nest,
        range: &Conj,
        hint: LoopHint,
        place: &Place,
        needs: &Needs,
    ) -> Result<Option<Vec<Stmt>>> {
        let name = nest.name;
        let (all, inside) = self.bounds(name, range, place)?;
        let inner = nest.inner.iter().filter(|&other| other != name).collect();
        let Some(whole) = self.tiles_are_whole(nest, &inner, &inside, needs)? else {
            return Ok(None);
        };
        let cut = whole.iter().cloned().collect::<Conj>().bounds(name);
        let is_plain = |c: &Constraint| {
            !c.equality && !c.aff.floors().any(|(it, _)| it.numerator.mentions(name))
        };
        if all.stride.is_some() || !whole.iter().all(is_plain) || cut.rest.mentions(name) {
            return Ok(None);
        }
        let at = self.at(place);
        let extreme = |function, a, b| at.operation(Operation::Call(function), vec![a, b]);
        let moved =
            |value, by| at.operation(Operation::Sum, vec![value, Value::integer(self.counter, by)]);
        let (first, last) =
            (at.extreme(Builtin::Max, &all.lower)?, at.extreme(Builtin::Min, &all.upper)?);
        let start = at.extreme(Builtin::Max, &[&all.lower[..], &cut.lower].concat())?;
        let stop = at.extreme(Builtin::Min, &[&all.upper[..], &cut.upper].concat())?;
        let piece = |first, last, place: &Place| -> Result<Stmt> {
            let body = self.block(&nest.body, place, needs)?;
            Ok(Stmt::For(Box::new(Loop { name, first, last, step: 1, hint, body })))
        };

        let mut code = Vec::new();
        if !cut.lower.is_empty() {
            code.push(piece(
                first,
                extreme(Builtin::Min, last.clone(), moved(start.clone(), -1)),
                &inside,
            )?);
        }
        let mut middle = piece(start.clone(), stop.clone(), &inside.given(&whole))?;
        let mut resumed = extreme(Builtin::Max, start.clone(), moved(stop, 1));
        if !cut.rest.is_universe() {
            let condition = at.all_of(cut.rest.constraints())?;
            resumed =
                Value::new(self.counter, Operation::Select, [condition.clone(), resumed, start]);
            middle = Stmt::If { condition, then: vec![middle], otherwise: Vec::new() };
        }
        code.push(middle);
        if !cut.upper.is_empty() || !cut.rest.is_universe() {
            let past_start = whole.iter().filter(|constraint| constraint.aff.coefficient(name) > 0);
            code.push(piece(resumed, last, &inside.given(past_start))?);
        }
        Ok(Some(code))
    }
}

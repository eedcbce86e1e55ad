//! The operands' elements, with zeros where a tile reaches past them.

use warpwright_ir::{Expr, Name, Op, Result, Space};
use warpwright_poly::{Aff, Conj, Set};

use super::{Builder, Depth};

impl Builder<'_> {
    /// The operand of `side` at the row or column `own`, and at `term` in the tile of `depth`.
    pub fn operand(&self, side: usize, own: &Expr, depth: &Depth, term: &Aff) -> Expr {
        let values = self.depth_values(depth, term);
        let value = self.factor(side).value.substitute(&|name| match values(name) {
            Some(value) => Some(Expr::from_aff(&value)),
            None => (name == self.factor(side).own).then(|| own.clone()),
        });
        value.rewrite(&mut |part| match part.op() {
            Some(Op::Subscript(_)) => part.map_args(Expr::simplified_index),
            _ => part,
        })
    }

    /// Where that element exists, leaving out what holds anyway inside `loops`.
    pub fn mask(
        &self,
        side: usize,
        own: &Aff,
        (depth, term): (&Depth, &Aff),
        loops: &[Name],
    ) -> Result<Set> {
        let (factor, values) = (self.factor(side), self.depth_values(depth, term));
        let batch = self.unused_batch_loops(side);
        let points = factor.points.intersect(&self.contraction.depth_points).project_out(&batch)?;
        let points =
            points.substitute(&|name| values(name).or((name == factor.own).then(|| own.clone())));
        Ok(points.gist(&self.known(loops)?)?)
    }

    /// What holds inside `loops`.
    pub fn known(&self, loops: &[Name]) -> Result<Conj> {
        let points = Space::new(&self.kernel).points(&loops.iter().copied().collect())?;
        Ok(points.intersect(&self.kernel.assumptions).hull()?)
    }

    /// The operand where it exists, and zero elsewhere.
    pub fn padded(
        &self,
        side: usize,
        own: &Aff,
        at: (&Depth, &Aff),
        loops: &[Name],
    ) -> Result<Expr> {
        let value = self.operand(side, &Expr::from_aff(own), at.0, at.1);
        Ok(self.masked(side, value, &self.mask(side, own, at, loops)?))
    }

    /// `value` within `mask`, and the zero of the operand of `side` elsewhere.
    pub fn masked(&self, side: usize, value: Expr, mask: &Set) -> Expr {
        let zero = Expr::node(Op::Cast(self.factor(side).ty), [Expr::Int(0)]);
        if mask.is_universe() { value } else { Expr::select(Expr::from_set(mask), value, zero) }
    }

    /// `sum + left*right`, with the product in its own type.
    pub fn accumulated(&self, sum: Expr, operands: [Expr; 2]) -> Expr {
        let [left, right] = self.contraction.factors.each_ref().map(|factor| factor.ty);
        let ty = self.contraction.product_type;
        let is_wide = left.promote(right) == Some(ty);
        let widened = |operand| if is_wide { operand } else { Expr::node(Op::Cast(ty), [operand]) };
        sum + Expr::node(Op::Product, operands.map(widened))
    }

    fn depth_values(&self, depth: &Depth, term: &Aff) -> impl Fn(Name) -> Option<Aff> + use<> {
        let mut values = depth.values.clone();
        values.push((self.depth_loop(), &depth.start + term));
        move |name| values.iter().find(|(old, _)| *old == name).map(|(_, value)| value.clone())
    }
}

//! Positions in a swizzled array.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{BinaryOp, Result, Swizzle};
use warpwright_poly::Aff;

use crate::access::{At, Position};

impl At<'_> {
    /// Where `position` is stored. What stays within one unit remains a plain term, so that the
    /// lanes of a vector are still seen to be adjacent.
    pub fn swizzled(&self, mut position: Position, swizzle: Swizzle) -> Result<Position> {
        let Swizzle { unit, phases, period } = swizzle;
        let low = position.affine.terms_where(|_, factor| factor % unit != 0)
            + position.affine.constant_term().rem_euclid(unit);
        let stays = position.others.is_empty()
            && matches!(self.place.known.range(&low)?, (Some(0..), Some(most)) if most < unit);
        let low = if stays { low } else { Aff::constant(0) };
        position.affine = &position.affine - &low;
        let start = self.summed(position)?;
        let with = |op, left: Value, right: i64| {
            let right = Value::integer(self.lowerer.counter, right).converted(left.ty);
            Value::new(left.ty, op, [left, right])
        };
        let row = with(Operation::Binary(BinaryOp::FloorDivide), start.clone(), period);
        let phase = with(Operation::Binary(BinaryOp::BitAnd), row, phases - 1);
        let shift = if unit == 1 { phase } else { with(Operation::Product, phase, unit) };
        let moved = Value::new(start.ty, Operation::Binary(BinaryOp::BitXor), [start, shift]);
        Ok(Position { affine: low, others: vec![moved] })
    }
}

//! `vec` loops as operations on short vectors.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{BinaryOp, Name, Result, Scalar, Type};
use warpwright_poly::Conj;

use crate::guards::Needs;
use crate::outline::Nest;
use crate::routine::{Lowerer, Place};
use crate::{Stmt, StoreMode};

impl Lowerer<'_> {
    /// The loop as vector statements, if every lane runs and the stores are to adjacent elements.
    pub fn vectorized(
        &self,
        nest: &Nest,
        range: &Conj,
        place: &Place,
        needs: &Needs,
    ) -> Result<Option<Vec<Stmt>>> {
        let (bounds, inside) = self.bounds(nest.name, range, place)?;
        let lanes = match (&bounds.lower[..], &bounds.upper[..], &bounds.stride) {
            ([lower], [upper], None) if lower.as_constant() == Some(0) => {
                upper.as_constant().map(|last| last + 1)
            }
            _ => None,
        };
        let Some(lanes @ (2 | 3 | 4 | 8 | 16)) = lanes else { return Ok(None) };
        let widener = Widener { lane: nest.name, lanes: lanes as u8 };
        Ok(widener.block(self.block(&nest.body, &inside, needs)?))
    }
}

struct Widener {
    lane: Name,
    lanes: u8,
}

impl Widener {
    fn block(&self, code: Vec<Stmt>) -> Option<Vec<Stmt>> {
        code.into_iter().map(|stmt| self.stmt(stmt)).collect()
    }

    fn stmt(&self, stmt: Stmt) -> Option<Stmt> {
        match stmt {
            Stmt::Store { place, value, mode: StoreMode::Plain } if self.varies(&place) => {
                Some(Stmt::Store {
                    place: self.whole(&place)?,
                    value: self.value(&value)?,
                    mode: StoreMode::Plain,
                })
            }
            Stmt::If { condition, then, otherwise } if !self.varies(&condition) => Some(Stmt::If {
                condition,
                then: self.block(then)?,
                otherwise: self.block(otherwise)?,
            }),
            Stmt::Comment(_) => Some(stmt),
            _ => None,
        }
    }

    fn varies(&self, value: &Value) -> bool {
        value.any(&mut |part| part.op == Operation::Variable(self.lane))
    }

    fn vector_of(&self, value: &Value) -> Option<Type> {
        let element =
            value.ty.as_scalar().filter(|ty| (Scalar::Int32..=Scalar::Float64).contains(ty))?;
        Some(Type::Vector(element, self.lanes))
    }

    /// The value of every lane. What has no vector form, such as a select, is computed lane by lane.
    fn value(&self, value: &Value) -> Option<Value> {
        let ty = self.vector_of(value)?;
        if !self.varies(value) {
            return Some(value.clone().converted(ty));
        }
        let lanes = (0..self.lanes).map(|number| self.in_lane(value.clone(), number));
        self.whole(value)
            .or_else(|| Some(Value::new(ty, Operation::Vector, lanes.collect::<Vec<_>>())))
    }

    fn in_lane(&self, mut value: Value, number: u8) -> Value {
        value.rewrite(&mut |part| {
            if let (true, Type::Scalar(ty)) = (part.op == Operation::Variable(self.lane), part.ty) {
                *part = Value::integer(ty, number.into());
            }
        });
        value
    }

    /// The outermost operation of `value` as one on vectors.
    fn whole(&self, value: &Value) -> Option<Value> {
        let args = match value.op {
            Operation::Flat(_) => vec![self.first_position(value.args[0].clone())?],
            Operation::Sum
            | Operation::Product
            | Operation::Neg
            | Operation::Convert
            | Operation::IntegerPower(_)
            | Operation::Binary(BinaryOp::Divide)
            | Operation::Call(
                Builtin::Sqrt
                | Builtin::Exp
                | Builtin::Log
                | Builtin::Sin
                | Builtin::Cos
                | Builtin::Fabs
                | Builtin::Fma,
            ) => value.args.iter().map(|arg| self.value(arg)).collect::<Option<_>>()?,
            _ => return None,
        };
        Some(Value::new(self.vector_of(value)?, value.op.clone(), args))
    }

    /// The position for lane zero, if each further lane is one element on.
    fn first_position(&self, position: Value) -> Option<Value> {
        let ty = position.ty.as_scalar()?;
        let mut terms = if position.op == Operation::Sum { position.args } else { vec![position] };
        terms.remove(terms.iter().position(|term| term.op == Operation::Variable(self.lane))?);
        match terms.len() {
            _ if terms.iter().any(|term| self.varies(term)) => None,
            0 => Some(Value::integer(ty, 0)),
            1 => terms.pop(),
            _ => Some(Value::new(ty, Operation::Sum, terms)),
        }
    }
}

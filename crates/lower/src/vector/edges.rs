//! Loads whose indices wrap around or stop at an edge, such as `x[(i + 1) % n]` and `x[max(i - 1, 0)]`.
//! Away from the edge their lanes are adjacent.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{BinaryOp, Comparison, Scalar, Target, Type};

use super::widen::Widener;
use crate::index::is_index_type;

impl Widener<'_> {
    /// All lanes of `element`: one load if none of them reaches an edge, and otherwise one for each.
    pub(super) fn load_between_edges(&self, element: &Value, ty: Type) -> Option<Value> {
        let (mut straight, mut conditions) = (element.clone(), Vec::new());
        straight.rewrite(&mut |part| {
            if let Some((index, limits)) = self.limited(part) {
                conditions.extend(limits);
                *part = index;
            }
        });
        let run = self.run(&straight, None).filter(|_| self.target != Target::Cuda)?;
        let is_inside = conditions
            .into_iter()
            .reduce(|all, next| Value::new(Type::BOOL, Operation::And, [all, next]))?;
        Some(Value::new(ty, Operation::Select, [is_inside, run, self.by_lane(element, ty, None)]))
    }

    /// If `value` keeps an index that rises with the lanes within limits: that index, and the
    /// conditions under which it leaves all lanes as they are.
    fn limited(&self, value: &Value) -> Option<(Value, Vec<Value>)> {
        let (index, limit) = match (&value.op, &value.args[..]) {
            (Operation::Call(_), [limit, index]) if !self.varies(limit) => (index, limit),
            (_, [index, limit]) if !self.varies(limit) => (index, limit),
            _ => return None,
        };
        let is_plain = is_index_type(Some(value.ty)) && index.ty == value.ty;
        if !is_plain || self.stride(index) != Some(1) || !self.is_harmless(value) {
            return None;
        }
        let wide = |value: Value| value.converted(Scalar::Int64.into());
        let number = |number: i64| Value::integer(Scalar::Int64, number);
        let (first, limit) = (wide(self.in_lane(index, 0)), wide(limit.clone()));
        let others = number(i64::from(self.lanes) - 1);
        let last = Value::new(Scalar::Int64, Operation::Sum, [first.clone(), others]);
        let holds = |left, comparison, right| {
            Value::new(Type::BOOL, Operation::Compare(comparison), [left, right])
        };
        let conditions = match value.op {
            Operation::Binary(BinaryOp::Remainder) | Operation::TruncatedRemainder => vec![
                holds(first, Comparison::GreaterEqual, number(0)),
                holds(last, Comparison::Less, limit),
            ],
            Operation::Call(Builtin::Min) => vec![holds(last, Comparison::LessEqual, limit)],
            Operation::Call(Builtin::Max) => vec![holds(first, Comparison::GreaterEqual, limit)],
            _ => return None,
        };
        Some((index.clone(), conditions))
    }
}

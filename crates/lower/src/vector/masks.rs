//! Conditions that differ between lanes, as masks. [`Program`](crate::Program) defines their forms.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{BinaryOp, Comparison, Scalar, Target, Type};

use super::widen::{Widener, constant_like};
use crate::index::{integer_operation, is_fixed_integer};

/// Each load under a condition repeats its mask, so nested conditions could grow without limit.
const MOST_COMPARISONS: usize = 512;

/// The lanes that run some code: those among `outer` in which `condition` holds.
pub(super) struct Active<'a> {
    pub condition: Value,
    pub outer: Option<&'a Active<'a>>,
    /// Whether there is at least one.
    pub is_inhabited: bool,
}

impl<'a> Active<'a> {
    pub fn new(condition: Value, outer: Option<&'a Active<'a>>) -> Active<'a> {
        Active { condition, outer, is_inhabited: false }
    }

    /// Whether a lane is among them.
    pub fn all_conditions(&self) -> Value {
        self.outer.map_or(self.condition.clone(), |outer| {
            Value::new(Type::BOOL, Operation::And, [outer.all_conditions(), self.condition.clone()])
        })
    }
}

impl Widener<'_> {
    /// The type of the masks that choose among vectors of `ty`, if the target has masks for it.
    pub(super) fn mask_type(&self, ty: Type) -> Option<Type> {
        let element = ty.element()?;
        let fits = !element.is_complex() || matches!(self.lanes, 2 | 4 | 8);
        if self.target == Target::Cuda || (element.is_half() && self.target != Target::C) || !fits {
            return None;
        }
        let size = element.precision().unwrap_or(element).size();
        let signed = [Scalar::Int8, Scalar::Int16, Scalar::Int32, Scalar::Int64];
        self.vector_of(signed.into_iter().find(|signed| signed.size() == size)?.into())
    }

    /// The mask of the `active` lanes.
    pub(super) fn mask(&self, active: &Active, ty: Type) -> Option<Value> {
        let own = self.truth(&active.condition, ty, active.outer)?;
        Some(match active.outer {
            Some(outer) => bits(BinaryOp::BitAnd, self.mask(outer, ty)?, own),
            None => own,
        })
    }

    /// The lanes of `element`, if they are adjacent.
    pub(super) fn load(&self, element: &Value, active: Option<&Active>) -> Option<Value> {
        let mut active = active;
        while let Some(inner) = active.filter(|inner| always_reads(&inner.condition, element)) {
            active = inner.outer;
        }
        let run = self.run(element, active)?;
        let Some(active) = active.filter(|_| !self.is_harmless(&run)) else { return Some(run) };
        let (ty, zeros) = (run.ty, constant_like(element, 0).converted(run.ty));
        Some(Value::new(
            ty,
            Operation::Select,
            [self.mask(active, self.mask_type(ty)?)?, run, zeros],
        ))
    }

    /// A select whose condition differs between lanes.
    pub(super) fn blend(&self, select: &Value, ty: Type, active: Option<&Active>) -> Option<Value> {
        let [condition, then, otherwise] = &select.args[..] else { return None };
        let mask = self.truth(condition, self.mask_type(ty)?, active)?;
        let then = self.value(then, Some(&Active::new(condition.clone(), active)))?;
        let otherwise = self.value(otherwise, Some(&Active::new(not(condition), active)))?;
        // A masked load already has zeros in the other lanes.
        if then.op == Operation::Select && then.args[0] == mask && then.args[2] == otherwise {
            return Some(then);
        }
        Some(Value::new(ty, Operation::Select, [mask, then, otherwise]))
    }

    /// A mask that is `condition` in the `active` lanes.
    fn truth(&self, condition: &Value, ty: Type, active: Option<&Active>) -> Option<Value> {
        self.comparisons.set(self.comparisons.get() + 1);
        if self.comparisons.get() > MOST_COMPARISONS {
            return None;
        }
        let whole = self.varies(condition).then(|| self.whole_truth(condition, ty, active));
        whole.flatten().or_else(|| {
            let lane = ty.element()?;
            let [all, none] = [-1, 0].map(|number| Value::integer(lane, number));
            let own = Value::new(lane, Operation::Select, [condition.clone(), all, none]);
            Some(match self.varies(condition) {
                true => self.by_lane(&own, ty, active),
                false => self.uniform(&own, active).converted(ty),
            })
        })
    }

    fn whole_truth(&self, condition: &Value, ty: Type, active: Option<&Active>) -> Option<Value> {
        match (&condition.op, &condition.args[..]) {
            (Operation::Not, [operand]) => Some(inverted(self.truth(operand, ty, active)?)),
            (Operation::And | Operation::Or, [only]) => self.truth(only, ty, active),
            (Operation::And | Operation::Or, [first, rest @ ..]) => {
                let (op, goes_on) = match condition.op {
                    Operation::And => (BinaryOp::BitAnd, first.clone()),
                    _ => (BinaryOp::BitOr, not(first)),
                };
                let rest = Value::new(Type::BOOL, condition.op.clone(), rest);
                let rest = self.truth(&rest, ty, Some(&Active::new(goes_on, active)))?;
                Some(bits(op, self.truth(first, ty, active)?, rest))
            }
            (Operation::Compare(comparison), [left, right]) => self
                .edge(*comparison, left, right, ty)
                .or_else(|| self.compared(*comparison, [left, right], ty, active)),
            (Operation::Convert, [number]) => {
                self.compared(Comparison::NotEqual, [number, &constant_like(number, 0)], ty, active)
            }
            (Operation::Call(Builtin::IsNan), [number]) => {
                self.compared(Comparison::NotEqual, [number, number], ty, active)
            }
            _ => None,
        }
    }

    fn compared(
        &self,
        comparison: Comparison,
        [left, right]: [&Value; 2],
        ty: Type,
        active: Option<&Active>,
    ) -> Option<Value> {
        if left.ty.element().is_some_and(Scalar::is_half) {
            let [left, right] =
                [left, right].map(|side| side.clone().converted(Scalar::Float32.into()));
            return self.compared(comparison, [&left, &right], ty, active);
        }
        let own = self
            .mask_type(left.ty)
            .filter(|_| !left.ty.element().is_some_and(Scalar::is_complex))?;
        let sides = [self.value(left, active)?, self.value(right, active)?];
        Some(Value::new(own, Operation::Compare(comparison), sides).converted(ty))
    }

    /// A comparison of 64-bit indices that cuts the lanes in two, without vectors of that width.
    fn edge(&self, comparison: Comparison, left: &Value, right: &Value, ty: Type) -> Option<Value> {
        let is_index = |side: &Value| {
            !side.any(&mut |part| {
                part.own_name().is_some_and(|name| !is_fixed_integer(self.kernel, name))
            })
        };
        let is_rising = match (self.stride(left)?, self.stride(right)?) {
            _ if left.ty != Scalar::Int64.into()
                || !self.is_harmless(left)
                || !self.is_harmless(right) =>
            {
                return None;
            }
            (1, 0) if is_index(left) => true,
            (0, 1) if is_index(right) => false,
            _ if !is_index(left) || !is_index(right) => return None,
            (0, -1) => true,
            (-1, 0) => false,
            _ => return None,
        };
        let (left, right) = (self.in_lane(left, 0), self.in_lane(right, 0));
        let (moving, fixed) = if is_rising { (left, right) } else { (right, left) };
        let before = |start: Value| {
            Value::new(ty, Operation::Compare(Comparison::Less), [start, fixed.clone()])
        };
        let (below, up_to) = (before(moving.clone()), before(predecessor(moving)));
        // Whether it holds where the rising side is below, at and above the other.
        let holds =
            [-1, 0, 1].map(|sign| comparison.holds(if is_rising { sign } else { -sign }, 0));
        Some(match holds {
            [true, false, false] => below,
            [true, true, false] => up_to,
            [false, true, true] => inverted(below),
            [false, false, true] => inverted(up_to),
            [false, true, false] => bits(BinaryOp::BitXor, below, up_to),
            _ => inverted(bits(BinaryOp::BitXor, below, up_to)),
        })
    }
}

/// Whether computing `value` reads `element`, whatever the data.
fn always_reads(value: &Value, element: &Value) -> bool {
    let sure = match value.op {
        Operation::And | Operation::Or | Operation::Select => value.args.len().min(1),
        _ => value.args.len(),
    };
    value == element || value.args[..sure].iter().any(|arg| always_reads(arg, element))
}

fn predecessor(index: Value) -> Value {
    match index.as_int() {
        Some(number) => constant_like(&index, number.wrapping_sub(1)),
        None => integer_operation(
            Operation::Sum,
            vec![index, Value::integer(Scalar::Int64, -1)],
            Scalar::Int64,
        ),
    }
}

fn not(condition: &Value) -> Value {
    Value::new(Type::BOOL, Operation::Not, [condition.clone()])
}

fn inverted(mut mask: Value) -> Value {
    match mask.op {
        Operation::BitNot => mask.args.swap_remove(0),
        _ => Value::new(mask.ty, Operation::BitNot, [mask]),
    }
}

fn bits(op: BinaryOp, left: Value, right: Value) -> Value {
    Value::new(left.ty, Operation::Binary(op), [left, right])
}

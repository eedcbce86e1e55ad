//! From the code of one lane to that of all.

use std::cell::Cell;

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{BinaryOp, Kernel, Name, Scalar, Target, Type};

use super::masks::Active;
use crate::{Input, Stmt, StoreMode};

/// Widens the statements of one `vec` loop. Its methods give `None` for what has no vector form.
pub(super) struct Widener<'a> {
    pub kernel: &'a Kernel,
    pub target: Target,
    /// The loop, which counts from zero.
    pub lane: Name,
    pub lanes: u8,
    /// How many comparisons its masks have taken so far.
    pub comparisons: Cell<usize>,
}

impl<'a> Widener<'a> {
    /// The widener for vectors that hold `count` lanes, if the target has such.
    pub fn new(input: &Input<'a>, lane: Name, count: usize) -> Option<Widener<'a>> {
        let lanes = match count {
            3 if input.target != Target::C => 3,
            2..=16 => count.next_power_of_two() as u8,
            _ => return None,
        };
        Some(Widener {
            kernel: input.kernel,
            target: input.target,
            lane,
            lanes,
            comparisons: 0.into(),
        })
    }

    /// `code` for the `active` lanes, or else for all.
    pub fn block(&self, code: &[Stmt], active: Option<&Active>) -> Option<Vec<Stmt>> {
        let mut wide = Vec::with_capacity(code.len());
        for stmt in code {
            match stmt {
                Stmt::Store { place, value, mode } if *mode != StoreMode::Atomic => {
                    let Some(place) = self.run(place, active) else {
                        wide.push(self.scatter(place, value, *mode).filter(|_| active.is_none())?);
                        continue;
                    };
                    let mut value = self.value(value, active)?;
                    if let Some(active) = active {
                        let mask = self.mask(active, self.mask_type(place.ty)?)?;
                        value =
                            Value::new(place.ty, Operation::Select, [mask, value, place.clone()]);
                    }
                    wide.push(Stmt::Store { place, value, mode: *mode });
                }
                Stmt::If { condition, then, otherwise } if !self.varies(condition) => {
                    wide.push(Stmt::If {
                        condition: self.uniform(condition, active),
                        then: self.block(then, active)?,
                        otherwise: self.block(otherwise, active)?,
                    })
                }
                // Unrolling resolves a condition on the lane alone.
                Stmt::If { condition, .. } if !self.reads_more_than_lane(condition) => return None,
                Stmt::If { condition, then, otherwise } if otherwise.is_empty() => {
                    wide.extend(self.block(then, Some(&Active::new(condition.clone(), active)))?)
                }
                Stmt::Comment(_) => wide.push(stmt.clone()),
                _ => return None,
            }
        }
        Some(wide)
    }

    /// Computes a costly `value` as a vector, and stores its lanes one by one. No data may decide
    /// their places, because two lanes could then meet in one.
    fn scatter(&self, place: &Value, value: &Value, mode: StoreMode) -> Option<Stmt> {
        let (Operation::Flat(_), [position]) = (&place.op, &place.args[..]) else { return None };
        let is_costly = value.any(&mut |part| {
            matches!(part.op, Operation::Call(_) | Operation::Binary(BinaryOp::Divide))
                && part.ty.element().is_some_and(|ty| !ty.is_integer())
                && self.varies(part)
        });
        let reads_data = position.any(&mut |part| {
            matches!(part.op, Operation::Flat(_) | Operation::Element(_) | Operation::Foreign(_))
        });
        if self.target == Target::Cuda || !is_costly || !self.varies(position) || reads_data {
            return None;
        }
        // Widened code no longer uses the loop's name, so the vector can have it.
        let value = self.whole(value, self.vector_of(value.ty)?, None)?;
        let vector = Value::variable(value.ty, self.lane);
        let stores = (0..self.lanes).map(|number| Stmt::Store {
            place: self.in_lane(place, number),
            value: Value::new(place.ty, Operation::Lane(number), [vector.clone()]),
            mode,
        });
        Some(Stmt::Block(
            [Stmt::Let { name: self.lane, value }].into_iter().chain(stores).collect(),
        ))
    }

    /// The vector that holds one `ty` in each lane.
    pub(super) fn vector_of(&self, ty: Type) -> Option<Type> {
        ty.as_scalar().filter(|&ty| ty != Scalar::Bool).map(|ty| Type::Vector(ty, self.lanes))
    }

    /// The value of each active lane. The other lanes hold anything, and touch no memory.
    pub(super) fn value(&self, value: &Value, active: Option<&Active>) -> Option<Value> {
        let ty = self.vector_of(value.ty)?;
        if !self.varies(value) {
            return Some(self.uniform(value, active).converted(ty));
        }
        Some(self.whole(value, ty, active).unwrap_or_else(|| self.by_lane(value, ty, active)))
    }

    /// The outermost operation of `value` as one on vectors.
    fn whole(&self, value: &Value, ty: Type, active: Option<&Active>) -> Option<Value> {
        let args = &value.args;
        match &value.op {
            _ if value.ty == Scalar::Int32.into() && self.stride(value).is_some() => {
                self.progression(value, ty, active)
            }
            Operation::Flat(_) => match self.load(value, active) {
                None if active.is_none() => self.load_between_edges(value, ty),
                loaded => loaded,
            },
            Operation::Select if self.varies(&args[0]) => self.blend(value, ty, active),
            Operation::Select => {
                let condition = self.uniform(&args[0], active);
                let (then, otherwise) =
                    (self.value(&args[1], active)?, self.value(&args[2], active)?);
                Some(Value::new(ty, Operation::Select, [condition, then, otherwise]))
            }
            Operation::Convert if args[0].ty == Type::BOOL => {
                let [one, zero] = [1, 0].map(|number| constant_like(value, number));
                self.blend(
                    &Value::new(value.ty, Operation::Select, [args[0].clone(), one, zero]),
                    ty,
                    active,
                )
            }
            Operation::Call(
                Builtin::Dot | Builtin::BesselJn | Builtin::BesselYn | Builtin::MakeComplex,
            ) => None,
            Operation::Sum
            | Operation::Product
            | Operation::Neg
            | Operation::BitNot
            | Operation::Convert
            | Operation::IntegerPower(_)
            | Operation::Binary(_)
            | Operation::Call(_) => {
                let args: Option<Vec<Value>> =
                    args.iter().map(|arg| self.value(arg, active)).collect();
                Some(Value::new(ty, value.op.clone(), args?))
            }
            _ => None,
        }
    }

    /// A vector made of each lane's own code.
    pub(super) fn by_lane(&self, value: &Value, ty: Type, active: Option<&Active>) -> Value {
        let guarded = active.map(|active| or_zero(active.all_conditions(), value));
        let lane = |number| match (self.in_lane(value, number), &guarded) {
            (own, Some(guarded)) if !self.is_harmless(&own) => self.in_lane(guarded, number),
            (own, _) => own,
        };
        Value::new(ty, Operation::Vector, (0..self.lanes).map(lane).collect::<Vec<_>>())
    }

    /// An integer that grows evenly, as its first value and a constant vector.
    fn progression(&self, value: &Value, ty: Type, active: Option<&Active>) -> Option<Value> {
        let stride = self.stride(value)?;
        let step = |lane: u8| constant_like(value, stride.wrapping_mul(lane.into()));
        let steps =
            Value::new(ty, Operation::Vector, (0..self.lanes).map(step).collect::<Vec<_>>());
        Some(match self.uniform(&self.in_lane(value, 0), active) {
            first if first.as_int() == Some(0) => steps,
            first => Value::new(ty, Operation::Sum, [first.converted(ty), steps]),
        })
    }

    /// The adjacent elements that the lanes of `element` are, if they are adjacent.
    pub(super) fn run(&self, element: &Value, active: Option<&Active>) -> Option<Value> {
        let (Operation::Flat(_), [position]) = (&element.op, &element.args[..]) else {
            return None;
        };
        self.stride(position).filter(|&stride| stride == 1)?;
        let first = self.uniform(&self.in_lane(position, 0), active);
        Some(Value::new(self.vector_of(element.ty)?, element.op.clone(), [first]))
    }

    /// A value that all lanes share. It reads memory only if one of them is active.
    pub(super) fn uniform(&self, value: &Value, active: Option<&Active>) -> Value {
        match active.filter(|active| !active.is_inhabited && !self.is_harmless(value)) {
            Some(active) => {
                let conditions = active.all_conditions();
                let mut lanes: Vec<Value> =
                    (0..self.lanes).map(|number| self.in_lane(&conditions, number)).collect();
                lanes.dedup();
                or_zero(Value::new(Type::BOOL, Operation::Or, lanes), value)
            }
            None => value.clone(),
        }
    }

    /// Whether `value` may be computed where the kernel would not compute it.
    pub(super) fn is_harmless(&self, value: &Value) -> bool {
        !value.any(&mut |part| match part.op {
            Operation::Flat(name) => !self.is_within_temporary(name, part),
            Operation::Element(_) | Operation::Foreign(_) | Operation::Symbol(_) => true,
            _ => false,
        })
    }

    /// Whether `place`, an element or a run of them, plainly lies within the temporary `name`.
    fn is_within_temporary(&self, name: Name, place: &Value) -> bool {
        let count = if let Type::Vector(_, lanes) = place.ty { lanes.into() } else { 1 };
        let size = || self.kernel.temporaries.get(name)?.storage_size().ok()?.as_int();
        place.args[0]
            .as_int()
            .is_some_and(|first| size().is_some_and(|size| (0..=size - count).contains(&first)))
    }
}

/// `number` in the type of the scalar `value`.
pub(super) fn constant_like(value: &Value, number: i64) -> Value {
    Value::integer(value.ty.element().unwrap_or(Scalar::Int32), number)
}

fn or_zero(condition: Value, value: &Value) -> Value {
    Value::new(value.ty, Operation::Select, [condition, value.clone(), constant_like(value, 0)])
}

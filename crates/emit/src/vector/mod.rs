//! Short vectors. What a target cannot do to a whole vector is done lane by lane, in a function.

mod complex;
mod masks;
mod math;
mod templates;

use std::fmt::Write;

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{Name, Scalar, Type};

use crate::dialect::Vectors;
use crate::printer::Printer;
use crate::value::Precedence::{self, Any, Atom, Product, Unary};
use crate::value::own_variable;

impl Printer<'_> {
    pub fn lane(&mut self, vector: &Value, lane: u8) {
        if self.is_vector_of_elements(vector) {
            return self.value(&element_of(vector, lane), Atom);
        }
        if self.is_interleaved(vector.ty) {
            return self.complex_lane(vector, lane);
        }
        self.value(vector, Atom);
        self.put_lane_number(vector.ty, lane);
    }

    fn put_lane_number(&mut self, ty: Type, lane: u8) {
        _ = match self.vectors(ty) {
            Vectors::Extension => write!(self.out, "[{lane}]"),
            Vectors::BuiltIn | Vectors::Structs => write!(self.out, ".s{lane:x}"),
        };
    }

    /// A vector made of its lanes.
    pub fn vector(&mut self, value: &Value, context: Precedence) {
        if let Some(column) =
            as_column(value).filter(|_| self.vectors(value.ty) != Vectors::Structs)
        {
            return self.column(&value.args, column);
        }
        let is_real = !self.is_interleaved(value.ty);
        let (open, close) = match self.vectors(value.ty) {
            Vectors::BuiltIn if is_real => ("(", ")"),
            Vectors::Extension if is_real => ("{", "}"),
            _ => {
                self.define("make", value.ty, |printer| {
                    printer.define_constructor(value.ty, &value.args)
                });
                self.put_helper_name("make", value.ty);
                return self.enclosed("(", &value.args, ")");
            }
        };
        self.grouped(Unary, context, |printer| {
            printer.put_cast(value.ty);
            printer.enclosed(open, &value.args, close);
        });
    }

    /// The lane `number` of the vector that each of `lanes` is taken from. All columns of a square
    /// share these shuffles, so a compiler is left with `n log n` of them.
    fn column(&mut self, lanes: &[Value], number: u8) {
        let vector = &lanes[0].args[0];
        let half = lanes.len() / 2;
        if half == 0 {
            return self.value(vector, Any);
        }
        self.put_vector_helper(
            if usize::from(number) & half == 0 { "evens" } else { "odds" },
            vector.ty,
        );
        self.put("(");
        self.list(lanes.chunks(half), |printer, lanes| printer.column(lanes, number));
        self.put(")");
    }

    fn define_constructor(&mut self, ty: Type, lanes: &[Value]) {
        self.put(self.dialect.inline);
        self.put_type(ty);
        self.put(" ");
        self.put_helper_name("make", ty);
        self.put("(");
        self.list(lanes.iter().enumerate(), |printer, (position, lane)| {
            printer.put_type(lane.ty);
            _ = write!(printer.out, " ww_{position:x}");
        });
        self.put(")\n{\n  ");
        if self.is_interleaved(ty) {
            let parts = by_lane(parts_of(ty), |part, at| {
                own_variable(
                    part.into(),
                    &format!("ww_{:x}.{}", at / 2, ["real", "imag"][usize::from(at % 2)]),
                )
            });
            return self.enclosed("return ", &[parts], ";\n}\n");
        }
        self.put_type(ty);
        self.put(" vector = {");
        let stored = (0..lanes.len().next_power_of_two()).map(|position| position % lanes.len());
        self.list(stored, |printer, position| _ = write!(printer.out, "ww_{position:x}"));
        self.put("};\n  return vector;\n}\n");
    }

    pub fn convert_to_vector(&mut self, value: &Value, context: Precedence) {
        let from = value.args[0].ty;
        if self.has_operators(from) && self.has_operators(value.ty) {
            match (from, self.vectors(value.ty)) {
                (Type::Scalar(_), Vectors::BuiltIn) => return self.vector(value, context),
                (Type::Scalar(_), _) => {}
                (_, Vectors::BuiltIn) => {
                    self.put("convert_");
                    self.put_type(value.ty);
                    return self.enclosed("(", &value.args, ")");
                }
                // gcc widens a whole vector in halves, and its lanes one by one in a single instruction.
                (Type::Vector(Scalar::Float32, _), _)
                    if matches!(value.ty, Type::Vector(Scalar::Float64, _)) => {}
                _ => {
                    let operand =
                        halfway(from, value.ty).map(|ty| value.args[0].clone().converted(ty));
                    self.enclosed(
                        "__builtin_convertvector(",
                        &[operand.unwrap_or_else(|| value.args[0].clone())],
                        ", ",
                    );
                    self.put_type(value.ty);
                    return self.put(")");
                }
            }
        }
        let source = self.text(|printer| printer.put_type_suffix(from));
        if let (Type::Vector(half, _), Type::Vector(Scalar::Float32, _)) = (from, value.ty)
            && half.is_half()
            && self.vectors(from) == Vectors::Extension
        {
            self.put_vector_helper(
                if half == Scalar::Float16 { "widen_half" } else { "widen_brain" },
                value.ty,
            );
            return self.enclosed("(", &value.args, ")");
        }
        let label = Name::from(format!("{source}_to")).as_str();
        self.put_derived(label, value.ty, &[from], |operands| {
            by_lane(value.ty, |lane_type, lane| {
                lane_of(&operands[0], lane).converted(lane_type.into())
            })
        });
        self.enclosed("(", &value.args, ")");
    }

    /// Prints the name of the function that does `op` on vectors like `args`.
    pub fn put_vector_function(
        &mut self,
        label: &'static str,
        op: &Operation,
        result: Type,
        args: &[Value],
    ) {
        let types: Vec<Type> = args.iter().map(|arg| arg.ty).collect();
        let Some(&ty @ Type::Vector(scalar, lanes)) = types.last() else { return };
        // In PoCL's vector forms of these, one large lane spoils the others.
        let is_periodic = matches!(label, "sin" | "cos" | "tan");
        if self.vectors(ty) == Vectors::BuiltIn
            && !is_periodic
            && (self.dialect.function)(label, scalar).is_some()
        {
            return self.put(label);
        }
        if self.vectors(ty) != Vectors::Structs
            && scalar.is_complex() == matches!(label, "conj" | "exp")
            && !scalar.is_half()
            && self.has_template(label, ty)
        {
            return self.put_vector_helper(label, ty);
        }
        let lane_by_lane = |operands: &[Value]| {
            let on_lane = |op: &Operation, ty: Scalar, lane| {
                Value::new(
                    ty,
                    op.clone(),
                    operands.iter().map(|operand| lane_of(operand, lane)).collect::<Vec<_>>(),
                )
            };
            if *op == Operation::Call(Builtin::Dot) {
                let products: Vec<Value> =
                    (0..lanes).map(|lane| on_lane(&Operation::Product, scalar, lane)).collect();
                return Value::new(result, Operation::Sum, products);
            }
            by_lane(result, |lane_type, lane| on_lane(op, lane_type, lane))
        };
        if self.vectors(ty) == Vectors::Extension {
            self.define_through_libmvec(label, ty, args.len(), lane_by_lane);
        }
        self.put_derived(label, ty, &types, lane_by_lane);
    }

    /// Whether `value` is a run of elements in an array of scalars.
    #[inline]
    pub fn is_vector_of_elements(&self, value: &Value) -> bool {
        matches!((value.ty, &value.op), (Type::Vector(..), Operation::Flat(name))
            if matches!(self.declared.get(name), Some((Type::Scalar(_), _))))
    }

    pub fn load_vector(&mut self, array: Name, place: &Value, context: Precedence) {
        match (self.vectors(place.ty), parts_of(place.ty)) {
            (Vectors::BuiltIn, Type::Vector(_, lanes)) => {
                _ = write!(self.out, "vload{lanes}(0, ");
                self.address_of_run(array, place);
                self.put(")");
            }
            _ if self.is_addressable(place.ty) => self.grouped(Unary, context, |printer| {
                printer.put("*(");
                printer.put_type(place.ty);
                printer.put(" *) (");
                printer.address(array, &place.args[0]);
                printer.put(")");
            }),
            _ => self.vector(&by_lane(place.ty, |_, lane| element_of(place, lane)), context),
        }
    }

    pub fn store_vector(&mut self, array: Name, place: &Value, value: &Value) {
        let Type::Vector(_, lanes) = place.ty else { return };
        if let (Operation::Select, [mask @ Value { ty: Type::Vector(..), .. }, new, old]) =
            (&value.op, &value.args[..])
            && old == place
        {
            self.store_lanes(place, mask, new);
        } else if self.vectors(place.ty) == Vectors::BuiltIn {
            self.indent();
            _ = write!(self.out, "vstore{}(", shape_of(parts_of(place.ty)).1);
            self.value(value, Any);
            self.put(", 0, ");
            self.address_of_run(array, place);
            self.put(");\n");
        } else if self.is_addressable(place.ty) {
            self.assign(place, value);
        } else {
            self.indent();
            self.block(|printer| {
                let whole = printer.bind("ww_vector", value);
                (0..lanes).for_each(|lane| {
                    printer.assign(&element_of(place, lane), &lane_of(&whole, lane))
                });
            });
        }
    }

    /// Whether a pointer to scalars may be read as a pointer to this vector. Three lanes would overrun.
    fn is_addressable(&self, ty: Type) -> bool {
        self.vectors(ty) == Vectors::Extension && !matches!(ty, Type::Vector(_, 3))
    }

    /// The address of the first real number in a run of elements.
    fn address_of_run(&mut self, array: Name, run: &Value) {
        if !self.is_interleaved(run.ty) {
            return self.address(array, &run.args[0]);
        }
        let part = self.type_text(shape_of(parts_of(run.ty)).0);
        self.put_all(["(", self.space_of(array), &part, " *) ("]);
        self.address(array, &run.args[0]);
        self.put(")");
    }

    /// `array + position`
    pub fn address(&mut self, array: Name, position: &Value) {
        self.put_name(array);
        if position.as_int() != Some(0) {
            self.put(" + ");
            self.value(position, Product);
        }
    }
}

/// The type and the number of the lanes of `ty`.
fn shape_of(ty: Type) -> (Scalar, u8) {
    match ty {
        Type::Vector(lane, lanes) => (lane, lanes),
        _ => (ty.element().unwrap_or(Scalar::Bool), 1),
    }
}

/// For a complex vector, the real one that holds its parts. Any other type is its own.
pub(crate) fn parts_of(ty: Type) -> Type {
    match ty {
        Type::Vector(lane, lanes @ ..=16) if lane.is_complex() => {
            Type::Vector(lane.precision().unwrap_or(lane), 2 * lanes)
        }
        _ => ty,
    }
}

/// The integers through which a conversion goes if it more than doubles or halves the size of a lane.
/// gcc would make that one lane by lane.
fn halfway(from: Type, to: Type) -> Option<Type> {
    let ((from, _), (to, lanes)) = (shape_of(from), shape_of(to));
    let narrow = if from.size() < to.size() { from } else { to };
    let is_far = from.size().max(to.size()) > 2 * narrow.size()
        || (narrow.size() == 2 && (from.is_float() || to.is_float()));
    let wider = if narrow.size() == 1 { Scalar::Int16 } else { Scalar::Int32 };
    is_far.then_some(Type::Vector(wider, lanes))
}

/// The lane that `vector` takes from each of as many variables of its own type, if it does.
fn as_column(vector: &Value) -> Option<u8> {
    let Operation::Lane(number) = vector.args.first()?.op else { return None };
    let is_of_row = |lane: &Value| {
        lane.op == Operation::Lane(number)
            && lane.args[0].ty == vector.ty
            && matches!(lane.args[0].op, Operation::Variable(_))
    };
    (vector.args.len().is_power_of_two() && vector.args.iter().all(is_of_row)).then_some(number)
}

fn by_lane(ty: Type, lane: impl Fn(Scalar, u8) -> Value) -> Value {
    match ty {
        Type::Vector(scalar, lanes) => Value::new(
            ty,
            Operation::Vector,
            (0..lanes).map(|at| lane(scalar, at)).collect::<Vec<_>>(),
        ),
        _ => lane(ty.element().unwrap_or(Scalar::Bool), 0),
    }
}

/// A scalar stands for each lane.
pub(crate) fn lane_of(value: &Value, lane: u8) -> Value {
    match value.ty {
        Type::Vector(scalar, _) => Value::new(scalar, Operation::Lane(lane), [value.clone()]),
        _ => value.clone(),
    }
}

/// One of a run of elements.
fn element_of(run: &Value, lane: u8) -> Value {
    let start = run.args[0].clone();
    let step = Value::integer(start.ty.element().unwrap_or(Scalar::Int32), lane.into());
    let position =
        if lane == 0 { start } else { Value::new(start.ty, Operation::Sum, [start, step]) };
    Value::new(run.ty.element().map_or(run.ty, Type::from), run.op.clone(), [position])
}

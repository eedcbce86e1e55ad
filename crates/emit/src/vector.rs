//! Short vectors. What a target cannot do to a whole vector is done lane by lane, in a function.

use std::fmt::Write;

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{Name, Scalar, Type};

use crate::dialect::Vectors;
use crate::printer::Printer;
use crate::value::Precedence::{self, Any, Atom, Product, Unary};

impl Printer<'_> {
    pub fn lane(&mut self, vector: &Value, lane: u8) {
        if self.is_vector_of_elements(vector) {
            return self.value(&element_of(vector, lane), Atom);
        }
        self.value(vector, Atom);
        _ = match self.vectors(vector.ty) {
            Vectors::Extension => write!(self.out, "[{lane}]"),
            Vectors::BuiltIn | Vectors::Structs => write!(self.out, ".s{lane:x}"),
        };
    }

    /// A vector made of its lanes.
    pub fn vector(&mut self, value: &Value, context: Precedence) {
        let (open, close) = match self.vectors(value.ty) {
            Vectors::BuiltIn => ("(", ")"),
            Vectors::Extension => ("{", "}"),
            Vectors::Structs => {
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

    fn define_constructor(&mut self, ty: Type, lanes: &[Value]) {
        self.put(self.dialect.inline);
        self.put_type(ty);
        self.put(" ");
        self.put_helper_name("make", ty);
        self.put("(");
        self.list(lanes.iter().enumerate(), |printer, (position, lane)| {
            printer.put_type(lane.ty);
            _ = write!(printer.out, " s{position:x}");
        });
        self.put(")\n{\n  ");
        self.put_type(ty);
        self.put(" vector = {");
        let stored = (0..lanes.len().next_power_of_two()).map(|position| position % lanes.len());
        self.list(stored, |printer, position| _ = write!(printer.out, "s{position:x}"));
        self.put("};\n  return vector;\n}\n");
    }

    pub fn convert_to_vector(&mut self, value: &Value, context: Precedence) {
        let from = value.args[0].ty;
        if from.as_scalar().is_some() && self.vectors(value.ty) == Vectors::BuiltIn {
            return self.vector(value, context);
        }
        let source = self.text(|printer| printer.put_type_suffix(from));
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
        self.put_derived(label, ty, &types, |operands| {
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
        });
    }

    /// Whether `value` is a run of elements in an array of scalars.
    #[inline]
    pub fn is_vector_of_elements(&self, value: &Value) -> bool {
        matches!((value.ty, &value.op), (Type::Vector(..), Operation::Flat(name))
            if matches!(self.declared.get(name), Some((Type::Scalar(_), _))))
    }

    pub fn load_vector(&mut self, array: Name, place: &Value, context: Precedence) {
        match (self.vectors(place.ty), place.ty) {
            (Vectors::BuiltIn, Type::Vector(_, lanes)) => {
                _ = write!(self.out, "vload{lanes}(0, ");
                self.address(array, &place.args[0]);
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
        if self.vectors(place.ty) == Vectors::BuiltIn {
            self.indent();
            _ = write!(self.out, "vstore{lanes}(");
            self.value(value, Any);
            self.put(", 0, ");
            self.address(array, &place.args[0]);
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

    /// `array + position`
    pub fn address(&mut self, array: Name, position: &Value) {
        self.put_name(array);
        if position.as_int() != Some(0) {
            self.put(" + ");
            self.value(position, Product);
        }
    }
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

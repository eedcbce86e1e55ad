//! `float16` and `bfloat16`. They are held as their bits, which needs no header or extension, and
//! each operation widens its operands to `float32` and rounds its result.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{Scalar, Type};

use crate::printer::Printer;
use crate::value::Precedence::{self, Any};

impl Printer<'_> {
    /// Prints `operand` as a `to`, where either type is a half.
    pub fn convert_half(&mut self, operand: &Value, from: Scalar, to: Scalar, context: Precedence) {
        let (label, half) = match (from, to) {
            (_, Scalar::Float32) => ("widen", from),
            (Scalar::Float32, _) => ("narrow", to),
            (Scalar::Float64, _) => ("narrow_double", to),
            _ => {
                let wide = if from.is_half() { from } else { from.precision().unwrap_or(to) };
                let between = operand.clone().converted(wide.widened().into());
                return self.value(&between.converted(to.into()), context);
            }
        };
        self.put_function(label, half);
        self.put("(");
        self.value(operand, Any);
        self.put(")");
    }

    /// Prints the name of the function that does `op` on operands like `args`, which are `half`s.
    pub fn put_half_function(
        &mut self,
        label: &'static str,
        half: Scalar,
        op: &Operation,
        result: Type,
        args: &[Value],
    ) {
        let types: Vec<Type> = args.iter().map(|arg| arg.ty).collect();
        self.put_derived(label, half.into(), &types, |operands| {
            let operands: Vec<Value> = operands.iter().map(widened).collect();
            Value::new(widened_type(result), op.clone(), operands).converted(result)
        });
    }
}

/// A half as a `float32`, and any other value as it is.
pub(crate) fn widened(value: &Value) -> Value {
    value.clone().converted(widened_type(value.ty))
}

fn widened_type(ty: Type) -> Type {
    ty.as_scalar().map_or(ty, |scalar| scalar.widened().into())
}

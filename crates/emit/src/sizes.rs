//! The integer expressions of a launch plan, which have no types yet.

use warpwright_ir::typed::{Builtin, Operation, Value};
use warpwright_ir::{Diagnostic, Expr, Op, Scalar, Type};

use crate::printer::Printer;
use crate::value::Precedence;

impl Printer<'_> {
    /// The text of a length or a count, raised to `least`.
    pub fn at_least(&mut self, size: &Expr, least: i64) -> String {
        match size.as_int() {
            Some(size) => size.max(least).to_string(),
            None => self.text(|printer| {
                printer.host_value(
                    &Expr::call("max", [size.clone(), Expr::Int(least)]),
                    Scalar::Int64,
                    Precedence::Any,
                )
            }),
        }
    }

    /// Prints a size, computed as a `ty`.
    pub fn host_value(&mut self, size: &Expr, ty: Scalar, context: Precedence) {
        let value = self.typed(size, ty);
        self.value(&value, context);
    }

    pub fn typed(&mut self, size: &Expr, ty: Scalar) -> Value {
        let mut args: Vec<Value> = size.args().iter().map(|arg| self.typed(arg, ty)).collect();
        let (result, op) = match (size.op(), size.as_variable()) {
            _ if let Some(number) = size.as_int() => return Value::integer(ty, number),
            (_, Some(name)) => {
                let declared = self
                    .declared
                    .get(&name)
                    .map_or(self.program.index_type.into(), |&(declared, _)| declared);
                return Value::variable(declared, name).converted(ty.into());
            }
            (Some(Op::Sum), _) => (ty.into(), Operation::Sum),
            (Some(Op::Product), _) => (ty.into(), Operation::Product),
            (Some(Op::Neg), _) => (ty.into(), Operation::Neg),
            (Some(Op::Binary(op)), _) => (ty.into(), Operation::Binary(*op)),
            (Some(Op::If), _) => (ty.into(), Operation::Select),
            (Some(Op::Compare(comparison)), _) => (Type::BOOL, Operation::Compare(*comparison)),
            (Some(Op::And), _) => (Type::BOOL, Operation::And),
            (Some(Op::Or), _) => (Type::BOOL, Operation::Or),
            (Some(Op::Not), _) => (Type::BOOL, Operation::Not),
            (Some(Op::Call(name)), _)
                if let Some(which @ (Builtin::Min | Builtin::Max)) = Builtin::from_name(name) =>
            {
                let extreme =
                    args.drain(..).reduce(|a, b| Value::new(ty, Operation::Call(which), [a, b]));
                return extreme.unwrap_or_else(|| Value::integer(ty, 0));
            }
            _ => {
                self.refuse(Diagnostic::error(format!(
                    "the size `{size}` is not integer arithmetic on the arguments"
                )));
                return Value::integer(ty, 0);
            }
        };
        Value::new(result, op, args)
    }
}

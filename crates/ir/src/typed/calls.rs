//! Elaborating calls: of built-in functions, of the user's, and those that make vectors.

use std::sync::Arc;

use super::elaborate::{Elaborator, Operand, Operands};
use super::operators::{common_type, convert, mistyped};
use super::{Builtin, Literals, Operation, Scope, Value};
use crate::Scalar::{Bool, Int32};
use crate::{BinaryOp, Callable, Diagnostic, ErrorKind, Expr, Name, Op, Result, Scalar, Type};

impl<S: Scope> Elaborator<'_, S> {
    pub fn call(&self, name: Name, args: &[Expr], literals: Literals) -> Result<Operand> {
        if let Some(callable) = self.scope.callables().get(&name) {
            return Ok(self.user_call(name, callable, args, literals)?.into());
        }
        if let Some(builtin) = Builtin::from_name(&name) {
            return self.builtin(builtin, args, literals);
        }
        if let ("indexof" | "indexof_vec", [access]) = (name.as_str(), args)
            && let Some(Op::Subscript(array)) = access.op()
        {
            let variable = self.scope.kernel().find_variable(*array)?;
            return Ok(self
                .scope
                .position(variable, access.args(), name.as_str() == "indexof_vec")?
                .into());
        }
        match name.strip_prefix("make_").and_then(vector_type) {
            Some((lane, lanes)) if args.len() == usize::from(lanes) => {
                let lane_value = |arg| {
                    convert(self.expr(arg, Literals::assigned_to(lane.into()))?.value, lane.into())
                };
                let values: Result<Vec<_>> = args.iter().map(lane_value).collect();
                Ok(Value::new(Type::Vector(lane, lanes), Operation::Vector, values?).into())
            }
            Some((_, lanes)) => Err(wrong_count(&name, lanes.into(), args.len())),
            None => {
                let known = Builtin::ALL.iter().map(|builtin| Name::new(builtin.name()));
                let known = known.chain(self.scope.callables().keys().copied());
                Err(Diagnostic::unknown("function", &name, known)
                    .with_kind(ErrorKind::MissingDefinition))
            }
        }
    }

    fn builtin(&self, builtin: Builtin, args: &[Expr], literals: Literals) -> Result<Operand> {
        let folds = matches!(builtin, Builtin::Min | Builtin::Max) && args.len() > 2;
        if args.len() != builtin.arity() && !folds {
            return Err(wrong_count(builtin.name(), builtin.arity(), args.len()));
        }
        if builtin == Builtin::Pow {
            return self.arithmetic(&Op::Binary(BinaryOp::Power), args, literals);
        }
        let (order, args) = args.split_at(builtin.leading_integers());
        let Operands { values, are_weak } = self.promoting(args, literals)?;
        let common = common_type(&values)?;
        let (operand, result) = builtin
            .types(common)
            .ok_or_else(|| mistyped(format!("`{}` does not take {common}", builtin.name())))?;
        let order =
            order.iter().map(|order| convert(self.expr(order, literals)?.value, Int32.into()));
        let mut values = order
            .chain(values.into_iter().map(|value| Ok(value.converted(operand))))
            .collect::<Result<Vec<_>>>()?;
        while values.len() > builtin.arity() {
            // Pairs, so that a long list gives a shallow tree.
            let mut rest = values.into_iter();
            values = std::iter::from_fn(|| match (rest.next()?, rest.next()) {
                (first, Some(second)) => {
                    Some(Value::new(result, Operation::Call(builtin), [first, second]))
                }
                (last, None) => Some(last),
            })
            .collect();
        }
        Ok(Operand {
            value: Value::new(result, Operation::Call(builtin), values),
            is_weak: are_weak && result != Type::BOOL,
        })
    }

    fn user_call(
        &self,
        name: Name,
        callable: &Callable,
        args: &[Expr],
        literals: Literals,
    ) -> Result<Value> {
        let function = match callable {
            Callable::Function(function) => function.as_function(),
            Callable::Kernel(_) => None,
        };
        let function = function.ok_or_else(|| {
            mistyped(format!("the kernel `{name}` is called inside an expression"))
                .help("give the call a statement of its own")
        })?;
        let values = self.operands(args, literals)?.values;
        let types: Vec<Type> = values.iter().map(|value| value.ty).collect();
        let signature = function
            .specialize(self.scope.kernel(), self.scope.target(), &types)?
            .ok_or_else(|| {
                let types: Vec<String> = types.iter().map(Type::to_string).collect();
                mistyped(format!("`{name}` does not take ({})", types.join(", ")))
            })?;
        if signature.arguments.len() != args.len() {
            return Err(wrong_count(&name, signature.arguments.len(), args.len()));
        }
        let values: Result<Vec<_>> = values
            .into_iter()
            .zip(&signature.arguments)
            .map(|(value, ty)| convert(value, *ty))
            .collect();
        let ty = signature.results.first().copied().unwrap_or(Type::Opaque(Name::new("void")));
        Ok(Value::new(ty, Operation::Foreign(Arc::new(signature)), values?))
    }
}

/// The lanes' type and number for an OpenCL name such as `float4`.
fn vector_type(name: &str) -> Option<(Scalar, u8)> {
    let (lane, lanes) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let names =
        ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"];
    let mut types = Scalar::ALL.into_iter().filter(|ty| *ty != Bool && !ty.is_half());
    let lane = types.nth(names.iter().position(|known| *known == lane)?)?;
    lanes.parse().ok().filter(|lanes| [2, 3, 4, 8, 16].contains(lanes)).map(|lanes| (lane, lanes))
}

fn wrong_count(function: &str, wanted: usize, given: usize) -> Diagnostic {
    mistyped(format!("`{function}` takes {wanted} arguments, but is given {given}"))
}

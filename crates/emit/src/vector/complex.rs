//! Complex vectors on C and OpenCL: real vectors in which the parts take turns, as in memory.

use warpwright_ir::Type;
use warpwright_ir::typed::{Operation, Value};

use super::{parts_of, shape_of};
use crate::dialect::Vectors;
use crate::printer::Printer;
use crate::value::Precedence::{self, Any};

impl Printer<'_> {
    /// Whether `ty` is such a vector.
    pub fn is_interleaved(&self, ty: Type) -> bool {
        parts_of(ty) != ty && self.vectors(ty) != Vectors::Structs
    }

    /// A sum, a product or a negation. A product that is added is fused with the addition.
    pub fn complex_arithmetic(&mut self, value: &Value, context: Precedence) {
        let on_parts = |args: Vec<Value>| Value::new(parts_of(value.ty), value.op.clone(), args);
        if value.op == Operation::Neg {
            return self.value(&on_parts(value.args.clone()), context);
        }
        let (rest, last) = split_last(value);
        if value.op == Operation::Product {
            return self.product([rest, last], None);
        }
        match (factors(&last), factors(&rest)) {
            (Some(factors), _) => self.product(factors, Some(&rest)),
            (None, Some(factors)) => self.product(factors, Some(&last)),
            (None, None) => self.value(&on_parts(vec![rest, last]), context),
        }
    }

    /// A factor that all lanes share stays a scalar, so that it needs no shuffles.
    fn product(&mut self, [a, b]: [Value; 2], added: Option<&Value>) {
        let ty = a.ty;
        let (labels, factors) = match (shared(&a), shared(&b)) {
            (Some(scalar), _) => (["scale", "scale_add"], [scalar, b]),
            (None, Some(scalar)) => (["scale", "scale_add"], [scalar, a]),
            (None, None) => (["multiply", "multiply_add"], [a, b]),
        };
        self.put_vector_helper(labels[usize::from(added.is_some())], ty);
        self.enclosed("(", &factors, "");
        if let Some(added) = added {
            self.put(", ");
            self.value(added, Any);
        }
        self.put(")");
    }

    /// One complex number of `vector`.
    pub(super) fn complex_lane(&mut self, vector: &Value, lane: u8) {
        let (whole, part) = (shape_of(vector.ty).0, shape_of(parts_of(vector.ty)).0);
        self.put_function("make", whole);
        self.put("(");
        self.list([2 * lane, 2 * lane + 1], |printer, number| {
            printer.value(vector, Precedence::Atom);
            printer.put_lane_number(Type::Vector(part, 2), number);
        });
        self.put(")");
    }
}

/// A chain of two or more operands, as all but its last, and its last.
fn split_last(chain: &Value) -> (Value, Value) {
    let (rest, last) = chain.args.split_at(chain.args.len() - 1);
    let rest = match rest {
        [only] => only.clone(),
        _ => Value::new(chain.ty, chain.op.clone(), rest),
    };
    (rest, last[0].clone())
}

/// Two values whose product is `term`, if it is a product or the negative of one.
fn factors(term: &Value) -> Option<[Value; 2]> {
    match term.op {
        Operation::Product => Some(split_last(term).into()),
        Operation::Neg => {
            let [a, b] = factors(&term.args[0])?;
            let negated = |value: Value| Value::new(value.ty, Operation::Neg, [value]);
            Some([
                shared(&a).map_or_else(|| negated(a), |scalar| negated(scalar).converted(term.ty)),
                b,
            ])
        }
        _ => None,
    }
}

/// The scalar that fills every lane of `vector`, if one does.
fn shared(vector: &Value) -> Option<Value> {
    let scalar = vector.args.first().filter(|operand| operand.ty.as_scalar().is_some());
    scalar.filter(|_| vector.op == Operation::Convert).cloned()
}

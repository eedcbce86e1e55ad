//! Arithmetic on integer literals alone, which is Python's: it does not wrap.

use crate::{BinaryOp, Diagnostic, ErrorKind, Expr, Op, Result};

/// The value of an integer literal, or of arithmetic on such literals that gives one.
pub(super) fn integer(expr: &Expr) -> Option<i64> {
    is_literal(expr).then(|| expr.as_int())?
}

/// `op` on `args` with its leading literals as one, where `int32` would give another value.
pub(super) fn folded(op: &Op, args: &[Expr]) -> Result<Option<Expr>> {
    let count = args.iter().take_while(|arg| integer(arg).is_some()).count();
    if count < 2 {
        return Ok(None);
    }
    let leading = Expr::node(op.clone(), args[..count].iter().cloned());
    let number = |position: usize| args[position].as_int().unwrap_or_default();
    let literal = match (leading.as_int(), op) {
        (Some(value), _) if i32::try_from(value).is_err() => Expr::Int(value),
        (None, Op::Binary(BinaryOp::Power)) => {
            Expr::Float(crate::Real((number(0) as f64).powf(number(1) as f64)))
        }
        (None, Op::Sum | Op::Product | Op::Binary(BinaryOp::ShiftLeft)) => {
            let message = format!("`{leading}` is not a number that fits in int64");
            return Err(Diagnostic::new(ErrorKind::Type, message)
                .help("give an operand a type, as in `uint64(1)` or `1.0`"));
        }
        _ => return Ok(None),
    };
    Ok(Some(match &args[count..] {
        [] => literal,
        rest => Expr::node(op.clone(), [literal].into_iter().chain(rest.iter().cloned())),
    }))
}

fn is_literal(expr: &Expr) -> bool {
    match expr.op() {
        Some(Op::Sum | Op::Product | Op::Neg | Op::BitNot | Op::Binary(_)) => {
            expr.args().iter().all(is_literal)
        }
        _ => matches!(expr, Expr::Int(_)),
    }
}

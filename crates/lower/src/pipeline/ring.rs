//! The stages of some tiles, and the two places in that ring.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{AddressSpace, Diagnostic, ErrorKind, Name, Result, Scalar, Type};

use crate::Stmt;
use crate::index::integer_operation;
use crate::routine::Lowerer;

/// A stage starts where a bulk copy may, or with a swizzle where the pattern does.
const ALIGNMENT: usize = 128;
const SWIZZLED_ALIGNMENT: usize = 1024;

/// Tiles that are filled together.
pub(super) struct Ring {
    pub name: Name,
    pub stages: i64,
    /// The next stage to fill, and the next to use.
    pub filled: Cursor,
    pub used: Cursor,
}

/// A private counter that goes round the ring twice, so that it tells odd rounds from even ones.
pub(super) struct Cursor {
    counter: Value,
    ty: Scalar,
    stages: i64,
    /// Each tile, with the distance between its stages.
    pitches: Vec<(Name, i64)>,
}

impl Ring {
    pub fn new(lowerer: &Lowerer, tiles: &[Name]) -> Result<Ring> {
        let stages =
            tiles.iter().map(|tile| i64::from(lowerer.input.staged[tile])).fold(2, i64::max);
        let pitch = |&tile: &Name| Ok((tile, make_room(lowerer, tile, stages)?));
        let pitches: Vec<(Name, i64)> = tiles.iter().map(pitch).collect::<Result<_>>()?;
        let cursor = |role: &str| {
            let (wish, ty) = (format!("{}_{role}", tiles[0]), lowerer.counter);
            let (name, is_new) = lowerer.own_variable(&wish, ty, AddressSpace::Private, None);
            let counter = Value::variable(ty, name);
            let start = is_new.then(|| Stmt::store(counter.clone(), Value::integer(ty, 0)));
            lowerer.additions.borrow_mut().setup.extend(start);
            Cursor { counter, ty, stages, pitches: pitches.clone() }
        };
        Ok(Ring { name: tiles[0], stages, filled: cursor("filled"), used: cursor("used") })
    }
}

/// Enlarges `tile` to hold all stages, and returns the distance between them.
fn make_room(lowerer: &Lowerer, tile: Name, stages: i64) -> Result<i64> {
    let variable = lowerer.input.kernel.find_variable(tile)?;
    let length = variable.storage_size()?.as_int().and_then(|it| u32::try_from(it).ok());
    let (Some(length), Some(size)) = (length, variable.dtype.and_then(Type::size)) else {
        let message = format!("`{tile}` cannot be pipelined, because its size is not a constant");
        return Err(Diagnostic::new(ErrorKind::NotStatic, message).help("split the fetched loops"));
    };
    let is_swizzled = variable.as_temporary().is_some_and(|temporary| temporary.swizzle.is_some());
    let alignment = if is_swizzled { SWIZZLED_ALIGNMENT } else { ALIGNMENT };
    let unit = alignment >> size.trailing_zeros().min(alignment.ilog2());
    let pitch = (length as usize).next_multiple_of(unit) as i64;
    lowerer.align(tile, alignment as u32);
    lowerer.additions.borrow_mut().staged.insert(tile, pitch * stages);
    Ok(pitch)
}

impl Cursor {
    pub fn stage(&self) -> Value {
        self.with(Operation::TruncatedRemainder, self.counter.clone(), self.stages)
    }

    /// The parity of the round that lies `rounds` further on.
    pub fn parity(&self, rounds: i64) -> Value {
        let round = self.with(Operation::TruncatedDivide, self.counter.clone(), self.stages);
        match rounds {
            0 => round,
            _ => self.with(
                Operation::TruncatedRemainder,
                self.with(Operation::Sum, round, rounds),
                2,
            ),
        }
    }

    pub fn advance(&self) -> Stmt {
        let next = self.with(Operation::Sum, self.counter.clone(), 1);
        Stmt::store(
            self.counter.clone(),
            self.with(Operation::TruncatedRemainder, next, 2 * self.stages),
        )
    }

    /// `code` with each tile replaced by its current stage.
    pub fn in_stage(&self, mut code: Vec<Stmt>) -> Vec<Stmt> {
        let mut shift = |part: &mut Value| {
            let is_this = |(tile, _): &&(Name, i64)| part.op == Operation::Flat(*tile);
            if let Some(&(_, pitch)) = self.pitches.iter().find(is_this) {
                let (start, own) =
                    (self.with(Operation::Product, self.stage(), pitch), part.args.remove(0));
                let terms = match own.op {
                    Operation::Sum => [vec![start], own.args].concat(),
                    _ if own.as_int() == Some(0) => vec![start],
                    _ => vec![start, own],
                };
                part.args.push(integer_operation(Operation::Sum, terms, self.ty));
            }
        };
        code.iter_mut().for_each(|stmt| stmt.rewrite_values(&mut shift));
        code
    }

    pub fn with(&self, op: Operation, left: Value, right: i64) -> Value {
        Value::new(self.ty, op, [left, Value::integer(self.ty, right)])
    }
}

//! Fetches that the bulk copy engine can do whole.

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{
    Action, AddressSpace, ArrayKind, Expr, Name, Offset, Op, Result, Role, Scalar, Variable,
};
use warpwright_poly::{Aff, Conj, Constraint};

use crate::access::{At, Position};
use crate::aligned::is_always_multiple;
use crate::cube::Cube;
use crate::guards::{Needs, mentions_any, unproved};
use crate::matrix::only_run;
use crate::outline::{Nest, Node};
use crate::routine::{Lowerer, Place};
use crate::{Opcode, Stmt, TileMap};

/// The engine's addresses and sizes are multiples of this many bytes.
pub(super) const GRAIN: i64 = 16;

/// How the engine fills one stage of a tile.
pub(super) enum BulkCopy {
    /// From adjacent bytes, if a condition holds.
    Run { tile: Value, source: Value, bytes: i64, condition: Option<Value> },
    /// From boxes of an array: for each, its place in the tile and then its coordinates.
    Boxes { map: TileMap, boxes: Vec<Vec<Value>> },
}

/// A statement `tile[…] = source[…]`, perhaps with `if mask else 0`.
pub(super) struct Fetch<'a> {
    /// The place inside its loops, at which `guards` have not been tested.
    pub at: At<'a>,
    /// The loops that share out the tile.
    pub cube: &'a Cube,
    pub guards: Vec<Constraint>,
    pub tile: &'a Variable,
    /// The element's position in the tile, before any swizzle.
    pub target: Aff,
    pub source: &'a Variable,
    pub indices: &'a [Expr],
    pub mask: Option<&'a Expr>,
    pub ty: Scalar,
}

impl Lowerer<'_> {
    /// The bulk copy that does what `node` does, at `place` in the pipelined loop `nest`. It may also
    /// fill elements that `node` leaves alone.
    pub(super) fn bulk_copy(
        &self,
        nest: &Nest,
        node: &Node,
        place: &Place,
        needs: &Needs,
    ) -> Result<Option<BulkCopy>> {
        let Some(run) = only_run(std::slice::from_ref(node)) else { return Ok(None) };
        let (kernel, statement, shape) =
            (self.input.kernel, run.statements[0], &self.shapes[run.shape]);
        let is_shared =
            |&name: &Name| self.is_lane(name) || name != nest.name && nest.inner.contains(name);
        let cube = Cube::new(&self.input.space, statement.within.iter().filter(is_shared));
        let is_plain = shape.exact.is_none()
            && shape.lane_bounds.is_empty()
            && shape.predicates.len() == statement.predicates.len();
        let (Action::Assign { assignee, value, atomicity: None }, Some(cube), true) =
            (&statement.action, cube, is_plain)
        else {
            return Ok(None);
        };
        let (element, mask) = match (value.op(), value.args()) {
            (Some(Op::If), [mask, element, zero]) if is_zero(zero) => (element, Some(mask)),
            _ => (value, None),
        };
        let (Some(&Op::Subscript(tile)), Some(&Op::Subscript(source))) =
            (assignee.op(), element.op())
        else {
            return Ok(None);
        };
        let (tile, source) = (kernel.find_variable(tile)?, kernel.find_variable(source)?);
        let ty = tile.dtype.and_then(|ty| ty.as_scalar());
        let Some(ty) = ty.filter(|_| tile.dtype == source.dtype && is_aligned_buffer(source))
        else {
            return Ok(None);
        };
        let inside = place.given(cube.facts().constraints());
        let at = self.at(&inside);
        let Position { affine: target, others } = at.position(tile, assignee.args())?;
        if !others.is_empty() || target.any_var(&|name| !cube.contains(name)) {
            return Ok(None);
        }
        let guards = unproved(needs.get(run.shape).constraints().iter(), &inside.known)?;
        let indices = element.args();
        let fetch = Fetch { at, cube: &cube, guards, tile, target, source, indices, mask, ty };
        fetch.as_run()?.map_or_else(|| fetch.as_boxes(), |run| Ok(Some(run)))
    }
}

fn is_zero(value: &Expr) -> bool {
    matches!((value.op(), value.args()), (Some(Op::Cast(_)), [Expr::Int(0)]))
        || *value == Expr::Int(0)
}

fn is_aligned_buffer(array: &Variable) -> bool {
    let is_buffer = match &array.role {
        Role::Array { kind, .. } => *kind == ArrayKind::Buffer,
        Role::Temporary(it) => {
            array.space == Some(AddressSpace::Global)
                && (it.base_storage, it.swizzle, &it.initializer) == (None, None, &None)
        }
        Role::Value { .. } => false,
    };
    is_buffer && array.offset == Offset::At(Expr::Int(0)) && array.alignment >= Some(GRAIN as u32)
}

impl Fetch<'_> {
    pub fn is_shared(&self, guard: &Constraint) -> bool {
        mentions_any(guard, |name| self.cube.contains(name))
    }

    /// Whether `guard` limits the shared loops in the same way in every tile.
    pub fn is_of_tile(&self, guard: &Constraint) -> bool {
        !mentions_any(guard, |name| !self.cube.contains(name))
    }

    /// How many elements make a grain.
    pub fn grain(&self) -> i64 {
        (GRAIN / self.ty.size() as i64).max(1)
    }

    /// The tile's element at `position`.
    pub fn place(&self, position: i64) -> Value {
        let position = Value::integer(self.at.lowerer.counter, position);
        Value::new(self.ty, Operation::Flat(self.tile.name), [position])
    }

    /// The copy of adjacent bytes, if the source lies just as the tile does.
    fn as_run(&self) -> Result<Option<BulkCopy>> {
        let (shared, outer): (Vec<_>, Vec<_>) =
            self.guards.iter().cloned().partition(|guard| self.is_shared(guard));
        let is_swizzled = self.tile.as_temporary().is_some_and(|it| it.swizzle.is_some());
        if self.mask.is_some() || is_swizzled || !shared.iter().all(|it| self.is_of_tile(it)) {
            return Ok(None);
        }
        let mut start = self.at.position(self.source, self.indices)?;
        start.affine = &start.affine - &self.target;
        let start = self.at.summed(start)?;
        let varies =
            start.any(&mut |part| part.own_name().is_some_and(|it| self.cube.contains(it)));
        let points = self.cube.facts().intersect(&Conj::from_iter(shared));
        let (Some(0), Some(last)) = points.range(&self.target)? else { return Ok(None) };
        if varies || (last + 1) % self.grain() != 0 || !is_always_multiple(&start, self.grain()) {
            return Ok(None);
        }
        Ok(Some(BulkCopy::Run {
            tile: self.place(0),
            source: Value::new(self.ty, Operation::Flat(self.source.name), [start]),
            bytes: (last + 1) * self.ty.size() as i64,
            condition: (!outer.is_empty()).then(|| self.at.all_of(&outer)).transpose()?,
        }))
    }
}

impl BulkCopy {
    /// The instructions that start it, and that make `signal` expect its bytes.
    pub fn into_code(self, lowerer: &Lowerer, signal: &Value) -> Vec<Stmt> {
        let expect = |bytes| Opcode::Expect(bytes).on([signal.clone()]);
        match self {
            BulkCopy::Run { tile, source, bytes, condition } => {
                let then = vec![
                    expect(bytes),
                    Opcode::CopyBytes(bytes).on([tile, signal.clone(), source]),
                ];
                match condition {
                    Some(condition) => vec![Stmt::If { condition, then, otherwise: Vec::new() }],
                    None => then,
                }
            }
            BulkCopy::Boxes { map, boxes } => {
                let elements: i64 =
                    map.axes.iter().map(|axis| i64::from(axis.box_length)).product();
                let mut code = vec![expect(elements * (boxes.len() * map.element_bytes) as i64)];
                let maps = &mut lowerer.additions.borrow_mut().tile_maps;
                let number = maps.iter().position(|known| *known == map).unwrap_or(maps.len());
                maps.extend((number == maps.len()).then_some(map));
                for mut operands in boxes {
                    operands.insert(1, signal.clone());
                    code.push(Opcode::CopyBox(number).on(operands));
                }
                code
            }
        }
    }
}

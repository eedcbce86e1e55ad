//! The copies of an operand: into tile order for all groups, and into a group's local memory.

use warpwright_ir::typed::Builtin;
use warpwright_ir::{AddressSpace, Comparison, Expr, LoopTag, Name, Result, Scalar};
use warpwright_poly::{Aff, Conj, Constraint};

use super::layout::Layout;
use super::tile::{Form, Tile};
use super::{converted, split};
use crate::matrix::Precision;
use crate::matrix::builder::{Builder, Depth, Packed, element, inside, number};

/// The most lanes of a group that packs a tile.
const PACKING_LANES: i64 = 256;

/// The units of so many rows fill the banks of local memory once.
const ROWS_OF_UNITS: i64 = 8;

/// Adds the sub-kernel that copies the operand of `side` into whole tiles.
pub(super) fn pack(builder: &mut Builder, layout: &Layout, side: usize) -> Result<Packed> {
    let tile = &layout.tiles[side];
    let (packed, at) = builder.pack(side, tile.ty, tile.lengths[0], &[tile.size()])?;
    let source = Source { side, start: &at.start, depth: &at.depth };
    let lanes = PACKING_LANES.min((tile.size() / tile.parts / tile.vector).max(1));
    let place = |indices| packed.element(at.number.clone(), &at.depth, indices);
    source.copy(builder, tile, ("pack", &at.loops, &[lanes]), place)?;
    builder.end_subkernel();
    Ok(packed)
}

/// Copies the current tile of an operand to a new local array, and returns that.
pub(super) fn fetch(
    builder: &mut Builder,
    layout: &Layout,
    side: usize,
    packed: Option<&Packed>,
    (outer, depth): (&[Name], &Depth),
) -> Result<Name> {
    let (tile, label, lanes) = (&layout.tiles[side], builder.label(side), layout.lanes());
    let shape: Vec<Aff> = tile.shape().into_iter().map(Aff::constant).collect();
    let array = builder.temporary(&format!("{label}_tile"), tile.ty, AddressSpace::Local, &shape);
    if let Form::Strips { swizzle, .. } = tile.form
        && let Some(temporary) =
            builder.kernel.temporaries.get_mut(array).and_then(|it| it.as_temporary_mut())
    {
        temporary.swizzle = Some(swizzle);
    }
    let Some(packed) = packed else {
        let source = Source { side, start: &builder.tile_start(side), depth };
        source.copy(builder, tile, ("fetch", outer, &lanes), |indices| element(array, indices))?;
        return Ok(array);
    };
    let run = if tile.size() % tile.vector == 0 { tile.vector } else { 1 };
    let shared =
        Shared::new(builder, format!("fetch_{label}"), (outer, &lanes), tile.size() / run, run);
    let position = &shared.number * run + &shared.offset;
    let value = packed.element(builder.tiles[side].into(), depth, [position.clone()]);
    shared.assign(builder, "", element(array, [position]), value);
    Ok(array)
}

/// One tile of an operand, where it lies in the kernel's own arrays.
struct Source<'a> {
    side: usize,
    /// Its first row or column.
    start: &'a Aff,
    depth: &'a Depth,
}

impl Source<'_> {
    /// Stores each element, or zero where there is none, to its `place` in `tile`.
    fn copy(
        &self,
        builder: &mut Builder,
        tile: &Tile,
        (verb, outer, lanes): (&str, &[Name], &[i64]),
        place: impl Fn(Vec<Aff>) -> Expr,
    ) -> Result<()> {
        let (side, factor) = (self.side, builder.factor(self.side));
        let axis = usize::from(tile.has_adjacent_terms());
        let fits = tile.lengths[axis] % tile.vector == 0;
        let is_whole = fits && self.has_whole_runs(builder, outer, axis, tile.vector)?;
        // Vectors with gaps cannot be copied asynchronously, but units are worth storing whole.
        let is_vector = match tile.form {
            Form::Units(unit) => unit > 1 || fits && !factor.runs_along_depth,
            _ => is_whole,
        };
        let run = if is_vector { tile.vector } else { 1 };
        let mut counts = tile.lengths;
        counts[axis] /= run;
        let id = format!("{verb}_{}", builder.label(side));
        let shared = Shared::new(builder, id, (outer, lanes), counts[0] * counts[1], run);

        let mut first = spread(&shared.number, counts, tile, factor.runs_along_depth);
        first[axis] = &first[axis] * run;
        let mut at = first.clone();
        at[axis] = &first[axis] + &shared.offset;
        let [own, term] = if is_whole { &first } else { &at };
        let mask = builder.mask(side, &(self.start + own), (self.depth, term), &shared.loops)?;
        let mut value =
            builder.operand(side, &Expr::from_aff(&(self.start + &at[0])), self.depth, &at[1]);
        if factor.unconjugated().is_some() {
            value = value.args()[0].clone();
        }
        let value = builder.masked(side, value, &mask);

        let float = |value| converted(value, factor.ty, Scalar::Float32.into());
        let parts = match builder.step.precision {
            Precision::Full | Precision::Double => vec![converted(value, factor.ty, tile.ty)],
            Precision::Tf32 => vec![Expr::call(Builtin::Tf32.name(), [float(value)])],
            Precision::Split => {
                split::parts(float(value), |role, ty, value| shared.named(builder, role, ty, value))
            }
        };
        for (part, value) in (0..).zip(parts) {
            shared.assign(builder, "", place(tile.indices(part, &at[0], &at[1])), value);
        }
        Ok(())
    }

    /// Whether each run of `length` elements along `axis` exists as a whole or not at all.
    fn has_whole_runs(
        &self,
        builder: &Builder,
        outer: &[Name],
        axis: usize,
        length: i64,
    ) -> Result<bool> {
        let [run, offset, other] = ["run'", "offset'", "other'"].map(Name::new);
        let bounds = Conj::from_iter([Constraint::ge(offset, 0), Constraint::lt(offset, length)]);
        let mask = |offset: Aff| {
            let mut at = [Aff::var(other), Aff::var(other)];
            at[axis] = Aff::var(run) * length + offset;
            let mask =
                builder.mask(self.side, &(self.start + &at[0]), (self.depth, &at[1]), outer)?;
            Result::<_>::Ok(mask.intersect_conj(&bounds))
        };
        let (first, each) = (mask(Aff::constant(0))?, mask(offset.into())?);
        let assumed = &builder.kernel.assumptions;
        Ok(first.intersect(assumed).is_equal(&each.intersect(assumed))?)
    }
}

/// The row or column and the term of the piece with this `number`, among so many of each.
/// Neighbouring lanes read neighbouring pieces.
fn spread(number: &Aff, [owns, terms]: [i64; 2], tile: &Tile, along_depth: bool) -> [Aff; 2] {
    let together = match tile.form {
        _ if !along_depth => owns,
        Form::Units(_) if owns % ROWS_OF_UNITS == 0 => ROWS_OF_UNITS,
        _ => 1,
    };
    let later =
        if together == owns { Aff::constant(0) } else { number.floor_div(together * terms) };
    [&later * together + number.modulo(together), number.floor_div(together) - later * terms]
}

/// The loops in which the lanes of a group share some runs of elements.
struct Shared {
    id: String,
    loops: Vec<Name>,
    /// The number of the run, and the element's place in it.
    number: Aff,
    offset: Aff,
    /// What leaves some lanes idle in the last round.
    condition: Option<Expr>,
}

impl Shared {
    fn new(
        builder: &mut Builder,
        id: String,
        (outer, lanes): (&[Name], &[i64]),
        count: i64,
        run: i64,
    ) -> Shared {
        let at_once: i64 = lanes.iter().product();
        let rounds = (count + at_once - 1) / at_once;
        let mut digits = vec![builder.whole(&format!("{id}_round"), rounds, LoopTag::Unroll)];
        for (axis, &length) in lanes.iter().enumerate().rev() {
            digits.push(builder.whole(
                &format!("{id}_lane_{axis}"),
                length,
                LoopTag::Lane(axis as u8),
            ));
        }
        let vector = Vec::from_iter(
            (run > 1).then(|| builder.whole(&format!("{id}_vec"), run, LoopTag::Vector)),
        );
        let (loops, offset, number) =
            (inside(&inside(outer, &digits), &vector), number(&vector), number(&digits));
        let is_inside = Expr::from_aff(&number).compare(Comparison::Less, count.into());
        Shared { id, loops, number, offset, condition: (count % at_once != 0).then_some(is_inside) }
    }

    fn assign(&self, builder: &mut Builder, label: &str, place: Expr, value: Expr) {
        let statement = builder.assign(&format!("{}{label}", self.id), &self.loops, place, value);
        statement.predicates.extend(self.condition.clone());
    }

    /// A private variable that holds `value`.
    fn named(&self, builder: &mut Builder, role: &str, ty: Scalar, value: Expr) -> Expr {
        let name = builder.temporary(
            &format!("{}_{role}", self.id),
            ty.into(),
            AddressSpace::Private,
            &[],
        );
        self.assign(builder, &format!("_{role}"), name.into(), value);
        name.into()
    }
}

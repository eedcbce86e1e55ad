//! Where the micro-kernel reads an operand, and how its tiles are copied a vector at a time.

use warpwright_ir::{AddressSpace, Expr, LoopTag, Name, Op, Result, Scalar, Type};
use warpwright_poly::{Aff, Conj, Constraint};

use super::lanes;
use crate::matrix::Staging;
use crate::matrix::builder::{Builder, Depth, Digit, Packed, element, inside, number};
use crate::rounding::{divided_up, rounded_up};

/// How many terms a copy takes for one panel before it goes on to the next. Each is a stream of
/// its own through memory, and they may all fall into one set of the cache.
const TERMS_AT_ONCE: i64 = 8;

/// One operand. A copy holds it panel by panel.
pub(super) struct Source {
    side: usize,
    place: Place,
    /// Whether a panel holds the terms of each row together, and not the rows or columns of each term.
    is_by_rows: bool,
}

enum Place {
    Direct,
    Local(Name),
    Packed(Packed),
}

impl Source {
    /// Declares the operand's copy, if it has one. A packed copy is filled at once.
    pub fn new(builder: &mut Builder, side: usize) -> Result<Source> {
        let (step, factor) = (builder.step, builder.factor(side));
        // Only the columns must be adjacent: rows are read an element at a time.
        let is_by_rows = side == 0 && factor.runs_along_depth;
        let ty = copied_type(builder, side);
        let source = |place| Source { side, place, is_by_rows };
        let (panels, width) = (step.tile[side] / step.registers[side], step.registers[side]);
        let terms =
            rounded_up(step.tile[2], step.vector).max(rounded_up(step.tile[2], TERMS_AT_ONCE));
        let shape = match is_by_rows {
            true => [panels, width, terms],
            false => [panels, terms, rounded_up(width, copy_lanes(builder, side))],
        };
        Ok(match step.staging()[side] {
            Staging::Direct => source(Place::Direct),
            Staging::Local => {
                let (name, shape) =
                    (format!("{}_tile", builder.label(side)), shape.map(Aff::constant));
                source(Place::Local(builder.temporary(&name, ty, AddressSpace::Local, &shape)))
            }
            Staging::Packed => {
                let (packed, at) = builder.pack(side, ty, step.tile[side], &shape)?;
                let source = source(Place::Packed(packed));
                Copy {
                    source: &source,
                    loops: at.loops,
                    tile: at.number,
                    start: at.start,
                    depth: &at.depth,
                }
                .add_to(builder)?;
                builder.end_subkernel();
                source
            }
        })
    }

    pub fn is_local(&self) -> bool {
        matches!(self.place, Place::Local(_))
    }

    /// Fills a group's own copy for the current tile of `depth`, if it has one.
    pub fn copy_tile(&self, builder: &mut Builder, depth: &Depth) -> Result<()> {
        if !self.is_local() {
            return Ok(());
        }
        let loops = [builder.group_loops(), depth.loops.clone()].concat();
        let (tile, start) = (builder.tiles[self.side].into(), builder.tile_start(self.side));
        Copy { source: self, loops, tile, start, depth }.add_to(builder)
    }

    /// The operand at the row or column `digits` of a group's `panel`, inside `loops`.
    pub fn read(
        &self,
        builder: &Builder,
        panel: Name,
        digits: &[Digit],
        (depth, term): (&Depth, &Aff),
        loops: &[Name],
    ) -> Result<Expr> {
        let (side, at) = (self.side, [panel.into(), term.clone(), number(digits)]);
        if let Some(copied) = self.element(builder.tiles[side].into(), depth, at) {
            return Ok(copied);
        }
        let own = builder.tile_start(side)
            + Aff::var(panel) * builder.step.registers[side]
            + number(digits);
        match side {
            0 => clamped(builder, side, (&own, digits[0].name), (depth, term), loops),
            _ => builder.padded(side, &own, (depth, term), loops),
        }
    }

    /// The copy's element for a panel, a term and a row or column, if there is a copy.
    fn element(&self, tile: Aff, depth: &Depth, [panel, term, own]: [Aff; 3]) -> Option<Expr> {
        let indices = if self.is_by_rows { [panel, own, term] } else { [panel, term, own] };
        match &self.place {
            Place::Direct => None,
            Place::Local(array) => Some(element(*array, indices)),
            Place::Packed(packed) => Some(packed.element(tile, depth, indices)),
        }
    }
}

/// The copying of one tile.
struct Copy<'a> {
    source: &'a Source,
    /// The loops around it.
    loops: Vec<Name>,
    /// The tile's number, and its first row or column.
    tile: Aff,
    start: Aff,
    depth: &'a Depth,
}

impl Copy<'_> {
    fn add_to(self, builder: &mut Builder) -> Result<()> {
        let runs_along_depth = builder.factor(self.source.side).runs_along_depth;
        match self.source.is_by_rows {
            true => self.along_rows(builder),
            false if runs_along_depth && builder.step.vector > 1 => self.by_squares(builder),
            false => self.along_terms(builder),
        }
    }

    /// Copies the rows or columns of each term as vectors.
    fn along_terms(self, builder: &mut Builder) -> Result<()> {
        let (side, width) = (self.source.side, copy_lanes(builder, self.source.side));
        let block = self.term_blocks(builder, TERMS_AT_ONCE)?;
        let (panel, start) = self.panels(builder)?;
        let first = Aff::var(block) * TERMS_AT_ONCE;
        let term = builder.term_pieces(
            &self.name(builder, "term"),
            self.depth,
            (&first, 1),
            TERMS_AT_ONCE,
        )?;
        let vectors = divided_up(builder.step.registers[side], width);
        let mut digits = vec![builder.whole(&self.name(builder, "reg"), vectors, LoopTag::Ilp)];
        digits.extend(lanes(builder, &self.name(builder, "vec"), width));
        let loops = inside(&[&self.loops[..], &[block, panel, term]].concat(), &digits);
        let term = first + Aff::var(term);
        let value =
            builder.padded(side, &(start + number(&digits)), (self.depth, &term), &loops)?;
        self.store(builder, &loops, [panel.into(), term, number(&digits)], value);
        Ok(())
    }

    /// Copies the terms of each row as vectors.
    fn along_rows(self, builder: &mut Builder) -> Result<()> {
        let (step, side) = (builder.step, self.source.side);
        let (panel, start) = self.panels(builder)?;
        let row = builder.whole(&self.name(builder, "row"), step.registers[side], None).name;
        let block = self.term_blocks(builder, step.vector)?;
        let lanes = Vec::from_iter(lanes(builder, &self.name(builder, "vec"), step.vector));
        let loops = inside(&[&self.loops[..], &[panel, row, block]].concat(), &lanes);
        let term = Aff::var(block) * step.vector + number(&lanes);
        let value =
            clamped(builder, side, (&(start + Aff::var(row)), row), (self.depth, &term), &loops)?;
        self.store(builder, &loops, [panel.into(), term, row.into()], value);
        Ok(())
    }

    /// Loads the terms of a vector's columns as vectors, and stores that square transposed.
    fn by_squares(self, builder: &mut Builder) -> Result<()> {
        let (step, side) = (builder.step, self.source.side);
        let width = step.vector;
        let (panel, start) = self.panels(builder)?;
        let part =
            builder.whole(&self.name(builder, "part"), step.registers[side] / width, None).name;
        let block = self.term_blocks(builder, width)?;
        let around = [&self.loops[..], &[panel, part, block]].concat();
        let (first_own, first_term) = (Aff::var(part) * width, Aff::var(block) * width);
        let name = format!("{}_square", builder.label(side));
        let square = builder.temporary(
            &name,
            copied_type(builder, side),
            AddressSpace::Private,
            &[width.into(), width.into()],
        );
        let mut sides = |labels: [&str; 2]| {
            let tags = [(labels[0], LoopTag::Ilp), (labels[1], LoopTag::Vector)];
            tags.map(|(label, tag)| builder.whole(&self.name(builder, label), width, tag).name)
        };
        let ([own, term], [new_term, new_own]) =
            (sides(["column", "terms"]), sides(["term", "columns"]));

        let loops = [&around[..], &[own, term]].concat();
        let (at_own, at_term) = (start + &first_own + Aff::var(own), &first_term + &Aff::var(term));
        let value = clamped(builder, side, (&at_own, own), (self.depth, &at_term), &loops)?;
        builder.assign(&name, &loops, element(square, [own.into(), term.into()]), value);
        let at = [panel.into(), first_term + Aff::var(new_term), first_own + Aff::var(new_own)];
        let value = element(square, [new_own.into(), new_term.into()]);
        self.store(builder, &[&around[..], &[new_term, new_own]].concat(), at, value);
        Ok(())
    }

    fn name(&self, builder: &Builder, role: &str) -> String {
        format!("{}_{role}", builder.label(self.source.side))
    }

    /// A loop over the tile's panels that hold a row or column, and the first of those in each.
    fn panels(&self, builder: &mut Builder) -> Result<(Name, Aff)> {
        let (step, side) = (builder.step, self.source.side);
        let (factor, length) = (builder.factor(side), step.registers[side]);
        let (name, most) = (self.name(builder, "panel"), step.tile[side] / length);
        let panel = builder.pieces(
            &name,
            (factor.own, &factor.points),
            (&self.start, length),
            Some(most),
        )?;
        Ok((panel, Aff::var(panel) * length + &self.start))
    }

    /// A loop over the tile's terms, `length` at a time.
    fn term_blocks(&self, builder: &mut Builder, length: i64) -> Result<Name> {
        let most = divided_up(builder.step.tile[2], length);
        builder.term_pieces(
            &self.name(builder, "block"),
            self.depth,
            (&Aff::constant(0), length),
            most,
        )
    }

    fn store(&self, builder: &mut Builder, loops: &[Name], at: [Aff; 3], value: Expr) {
        if let Some(place) = self.source.element(self.tile.clone(), self.depth, at) {
            builder.assign(
                &format!("copy_{}", builder.label(self.source.side)),
                loops,
                place,
                value,
            );
        }
    }
}

/// The operand at the row or column `own`, which grows with the loop `digit`. One that lies past
/// the end repeats the last: nothing uses its sums, and so the loops inside need no test.
fn clamped(
    builder: &Builder,
    side: usize,
    (own, digit): (&Aff, Name),
    (depth, term): (&Depth, &Aff),
    loops: &[Name],
) -> Result<Expr> {
    let mask = builder.mask(side, own, (depth, term), loops)?;
    let Some(mask) = mask.as_conj() else { return builder.padded(side, own, (depth, term), loops) };
    let is_end =
        |c: &&Constraint| !c.equality && !c.aff.has_floor() && c.aff.coefficient(digit) == -1;
    let (ends, others): (Vec<&Constraint>, Vec<&Constraint>) =
        mask.constraints().iter().partition(is_end);
    let bounds = ends.iter().map(|end| Expr::from_aff(&(&end.aff + own)));
    let own = bounds.fold(Expr::from_aff(own), |own, end| Expr::call("min", [own, end]));
    let value = builder.operand(side, &own, depth, term);
    if others.is_empty() {
        return Ok(value);
    }
    let exists = Expr::from_set(&others.into_iter().cloned().collect::<Conj>().into());
    Ok(Expr::select(exists, value, Expr::node(Op::Cast(builder.factor(side).ty), [Expr::Int(0)])))
}

/// A copy holds halves as floats, which a CPU multiplies without converting them each time.
fn copied_type(builder: &Builder, side: usize) -> Type {
    let ty = builder.factor(side).ty;
    if ty.as_scalar().is_some_and(Scalar::is_half) { builder.contraction.product_type } else { ty }
}

/// The lanes with which the rows or columns of one term are copied.
fn copy_lanes(builder: &Builder, side: usize) -> i64 {
    builder.step.vector.min((builder.step.registers[side] as u64).next_power_of_two() as i64)
}

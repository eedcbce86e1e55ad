//! The unit `simd`: a micro-kernel on vector registers, inside loops that keep its operands in cache.
//!
//! ```text
//! for each tile of the depth but the first
//!     copy the operands' tiles
//!     for each panel of rows, and each panel of columns
//!         registers = 0;  for each term: registers += left*right;  sums += registers
//! copy the operands' first tiles
//! for each panel of rows, and each panel of columns
//!     registers = 0;  for each term: registers += left*right;  the statement, on registers + sums
//! ```
//!
//! A panel of rows stays in the first cache while the right tile streams past it from the second.
//! A depth of one tile needs no `sums`, and neither do operands that are both read in place.

mod copies;

use warpwright_ir::{AddressSpace, Expr, Kernel, LoopTag, Name, Op, Result, Space};
use warpwright_poly::{Aff, Constraint, Set};

use self::copies::Source;
use super::Staging;
use super::builder::{Builder, Depth, Digit, element, inside, number};

pub(super) fn build(mut builder: Builder) -> Result<Kernel> {
    let sources = [Source::new(&mut builder, 0)?, Source::new(&mut builder, 1)?];
    let unit = MicroKernel { sources, acc: block_array(&mut builder, "acc") };
    let [first, later] = split_depth(&builder)?;
    let sums = later.map(|terms| Sums::new(&mut builder, terms)).transpose()?;
    // A statement that is unrolled over a block with tests needs so many registers that compilers
    // spill the accumulators. So it loops over the rows of a copy, unless its edges are known.
    let is_one_panel = |columns| columns <= builder.step.registers[1];
    let has_known_edges = known_length(&builder, 0)?.is_some()
        && known_length(&builder, 1)?.is_some_and(is_one_panel);
    let block = if has_known_edges { unit.acc } else { block_array(&mut builder, "block") };

    let row_tag = (block == unit.acc).then_some(LoopTag::Ilp);
    let [rows, columns] = [(0, row_tag), (1, Some(LoopTag::Ilp))]
        .map(|(side, tag)| result_digits(&mut builder, side, tag));
    let (panels, digits) = ([rows[0].name, columns[0].name], [&rows[1..], &columns[1..]]);
    let result = match &sums {
        Some(sums) => in_block(block, digits) + sums.or_zero(&builder, panels, digits),
        None => in_block(block, digits),
    };
    builder.spread_results([&rows, &columns], result)?;
    builder.skip_empty(panels, builder.step.registers);

    if let Some(sums) = &sums {
        sums.clear(&mut builder)?;
        unit.sum_ahead(&mut builder, sums)?;
    }
    if let Some(first) = first.as_ref().filter(|_| unit.sources.iter().any(Source::is_local)) {
        let depth = builder.depth("first", first)?;
        unit.copy_tiles(&mut builder, &depth)?;
    }
    let around = [&builder.group_loops()[..], &panels].concat();
    assign_block(&mut builder, "clear", &around, |at| (in_block(unit.acc, at), Expr::Int(0)));
    if let Some(first) = first {
        let depth = builder.depth("last", &first)?;
        unit.multiply(&mut builder, panels, &[&around[..], &depth.loops].concat(), &depth)?;
    }
    if block != unit.acc {
        assign_block(&mut builder, "keep", &around, |at| {
            (in_block(block, at), in_block(unit.acc, at))
        });
    }
    Ok(builder.finish())
}

/// The number of rows or of columns, if it is a constant.
fn known_length(builder: &Builder, side: usize) -> Result<Option<i64>> {
    let extent = Space::new(&builder.contraction.kernel).extent(builder.factor(side).own)?;
    Ok(extent.limits.first().filter(|_| extent.limits.len() == 1).and_then(Aff::as_constant))
}

/// A row or column of a tile: its panel, its register, and for a column its lane.
fn result_digits(builder: &mut Builder, side: usize, tag: Option<LoopTag>) -> Vec<Digit> {
    let (step, own) = (builder.step, builder.factor(side).own);
    let lanes = if side == 1 { step.vector } else { 1 };
    let mut digits = vec![
        builder.digit(&format!("{own}_panel"), step.tile[side] / step.registers[side], None),
        builder.digit(&format!("{own}_reg"), step.registers[side] / lanes, tag),
    ];
    digits
        .extend((lanes > 1).then(|| builder.digit(&format!("{own}_vec"), lanes, LoopTag::Vector)));
    digits
}

/// The terms that are added just before the statement runs, and those that are summed ahead of it.
fn split_depth(builder: &Builder) -> Result<[Option<Set>; 2]> {
    let (contraction, points) = (builder.contraction, &builder.contraction.depth_points);
    if builder.step.staging() == [Staging::Direct; 2] {
        return Ok([Some(points.clone()), None]);
    }
    let [name] = contraction.depth[..] else { return Ok([None, Some(points.clone())]) };
    let end = &Space::new(&contraction.kernel).extent(name)?.first + builder.step.tile[2];
    let later = points.intersect_conj(&Constraint::ge(name, &end).into());
    let has_later = !later.intersect(&contraction.kernel.assumptions).is_empty()?;
    Ok([Some(points.intersect_conj(&Constraint::lt(name, end).into())), has_later.then_some(later)])
}

/// The operands, and the registers in which their products are added.
struct MicroKernel {
    sources: [Source; 2],
    acc: Name,
}

impl MicroKernel {
    fn sum_ahead(&self, builder: &mut Builder, sums: &Sums) -> Result<()> {
        let depth = builder.depth("tile", &sums.terms)?;
        self.copy_tiles(builder, &depth)?;
        let panels = used_panels(builder, "ahead")?;
        let around = [&builder.group_loops()[..], &depth.loops, &panels].concat();
        assign_block(builder, "clear", &around, |at| (in_block(self.acc, at), Expr::Int(0)));
        self.multiply(builder, panels, &around, &depth)?;
        assign_block(builder, "add", &around, |at| {
            (sums.at(panels, at), sums.at(panels, at) + in_block(self.acc, at))
        });
        Ok(())
    }

    fn copy_tiles(&self, builder: &mut Builder, depth: &Depth) -> Result<()> {
        self.sources.iter().try_for_each(|source| source.copy_tile(builder, depth))
    }

    /// Adds the products of one tile of the depth to the registers. A wide block goes vector by
    /// vector, and leaves out those past the last column, so that a ragged edge costs little. A
    /// narrow one goes row by row, which takes fewer registers. Both skip the rows past a known last.
    fn multiply(
        &self,
        builder: &mut Builder,
        panels: [Name; 2],
        around: &[Name],
        depth: &Depth,
    ) -> Result<()> {
        let step = builder.step;
        let term = builder.terms(&format!("{}_inner", builder.depth_loop()), depth)?;
        // Loops nest in the order in which they are declared.
        let vectors = step.registers[1] / step.vector;
        let wide = (vectors > 2).then(|| used_registers(builder, 1, panels[1])).transpose()?;
        let rows = match known_length(builder, 0)?.filter(|&rows| rows <= step.tile[0]) {
            Some(rows) => {
                let is_ragged = rows % step.registers[0] != 0;
                builder.kernel.edit_loop(panels[0], |entry| entry.slabs = (0, is_ragged.into()));
                [used_registers(builder, 0, panels[0])?]
            }
            None => {
                [builder.whole(&format!("{}_sum_reg", step.rows), step.registers[0], LoopTag::Ilp)]
            }
        };
        let name = format!("{}_sum_reg", step.columns);
        let mut columns = vec![wide.unwrap_or_else(|| builder.whole(&name, vectors, LoopTag::Ilp))];
        columns.extend(lanes(builder, &format!("{}_sum_vec", step.columns), step.vector));

        let digits = [&rows[..], &columns];
        let loops = inside(&[around, &[term]].concat(), &digits.concat());
        let [left, right] = [0, 1].map(|side| {
            self.sources[side].read(
                builder,
                panels[side],
                digits[side],
                (depth, &term.into()),
                &loops,
            )
        });
        let sum = builder.accumulated(in_block(self.acc, digits), [left?, right?]);
        builder.assign("multiply", &loops, in_block(self.acc, digits), sum);
        Ok(())
    }
}

/// The sums over some `terms` for a group's whole tile, block by block.
struct Sums {
    array: Name,
    terms: Set,
    /// Where there are any such terms.
    exist: Set,
}

impl Sums {
    fn new(builder: &mut Builder, terms: Set) -> Result<Sums> {
        let (step, contraction) = (builder.step, builder.contraction);
        let counts = [0, 1].map(|side| step.tile[side] / step.registers[side]);
        let shape = [counts[0], counts[1], step.registers[0], step.registers[1]].map(Aff::constant);
        let array =
            builder.temporary("sums", contraction.accumulator_type, AddressSpace::Local, &shape);
        let results = Space::new(&contraction.kernel).points(&contraction.statement().within)?;
        let known = results.project_out(&[step.rows, step.columns])?.hull()?;
        Ok(Sums { array, exist: terms.project_out(&contraction.depth)?.gist(&known)?, terms })
    }

    fn at(&self, panels: [Name; 2], digits: [&[Digit]; 2]) -> Expr {
        element(self.array, panels.map(Aff::var).into_iter().chain(digits.map(number)))
    }

    fn or_zero(&self, builder: &Builder, panels: [Name; 2], digits: [&[Digit]; 2]) -> Expr {
        let zero = Expr::node(Op::Cast(builder.contraction.accumulator_type), [Expr::Int(0)]);
        match self.exist.is_universe() {
            true => self.at(panels, digits),
            false => Expr::select(Expr::from_set(&self.exist), self.at(panels, digits), zero),
        }
    }

    fn clear(&self, builder: &mut Builder) -> Result<()> {
        let panels = used_panels(builder, "clear")?;
        let [rows, columns] = block_digits(builder, "clear", None);
        let loops = inside(
            &[&builder.group_loops()[..], &panels].concat(),
            &[&rows[..], &columns].concat(),
        );
        let clear =
            builder.assign("clear_sums", &loops, self.at(panels, [&rows, &columns]), Expr::Int(0));
        clear.predicates.extend((!self.exist.is_universe()).then(|| Expr::from_set(&self.exist)));
        Ok(())
    }
}

/// A loop over those rows, or vectors of columns, of a `panel` that exist.
fn used_registers(builder: &mut Builder, side: usize, panel: Name) -> Result<Digit> {
    let (step, factor) = (builder.step, builder.factor(side));
    let (lanes, name) =
        (if side == 1 { step.vector } else { 1 }, format!("{}_sum_reg", factor.own));
    let start = builder.tile_start(side) + Aff::var(panel) * step.registers[side];
    let length = step.registers[side] / lanes;
    let name =
        builder.pieces(&name, (factor.own, &factor.points), (&start, lanes), Some(length))?;
    builder.tag(name, LoopTag::Ilp);
    Ok(Digit { name, length, tag: Some(LoopTag::Ilp) })
}

/// Loops over those panels of rows and of columns of a group's tile that meet in a result.
fn used_panels(builder: &mut Builder, label: &str) -> Result<[Name; 2]> {
    let step = builder.step;
    let mut panel = |side: usize| {
        let (factor, length) = (builder.factor(side), step.registers[side]);
        let (start, most) = (builder.tile_start(side), step.tile[side] / length);
        let name = format!("{}_{label}_panel", factor.own);
        builder.pieces(&name, (factor.own, &factor.points), (&start, length), Some(most))
    };
    let panels = [panel(0)?, panel(1)?];
    builder.skip_empty(panels, step.registers);
    Ok(panels)
}

/// A private array for the results of one pair of panels.
fn block_array(builder: &mut Builder, name: &str) -> Name {
    let (ty, shape) =
        (builder.contraction.accumulator_type, builder.step.registers.map(Aff::constant));
    builder.temporary(name, ty, AddressSpace::Private, &shape)
}

fn in_block(array: Name, digits: [&[Digit]; 2]) -> Expr {
    element(array, digits.map(number))
}

/// Loops over all rows and columns of a block, with this `tag` on those around the vectors.
fn block_digits(builder: &mut Builder, label: &str, tag: Option<LoopTag>) -> [Vec<Digit>; 2] {
    let step = builder.step;
    let rows = builder.whole(&format!("{}_{label}", step.rows), step.registers[0], tag);
    let name = format!("{}_{label}", step.columns);
    let mut columns = vec![builder.whole(&name, step.registers[1] / step.vector, tag)];
    columns.extend(lanes(builder, &format!("{name}_vec"), step.vector));
    [vec![rows], columns]
}

/// Adds an assignment that is unrolled over a whole block. `sides` gives its assignee and its value.
fn assign_block(
    builder: &mut Builder,
    id: &str,
    around: &[Name],
    sides: impl FnOnce([&[Digit]; 2]) -> (Expr, Expr),
) {
    let [rows, columns] = block_digits(builder, id, Some(LoopTag::Ilp));
    let (assignee, value) = sides([&rows, &columns]);
    builder.assign(id, &inside(around, &[rows, columns].concat()), assignee, value);
}

/// A `vec` loop, unless it would have one lane.
fn lanes(builder: &mut Builder, name: &str, length: i64) -> Option<Digit> {
    (length > 1).then(|| builder.whole(name, length, LoopTag::Vector))
}

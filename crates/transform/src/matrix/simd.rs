//! The unit `simd`: a micro-kernel on vector registers, inside loops that keep its operands in cache.
//!
//! ```text
//! sums = 0
//! for each tile of the depth
//!     copy the left tile
//!     for each panel of columns
//!         copy the right panel
//!         for each panel of rows
//!             registers = sums;  for each term: registers += left*right;  sums = registers
//! the statement, on sums
//! ```

use warpwright_ir::{AddressSpace, Expr, Kernel, LoopTag, Name, Op, Result};
use warpwright_poly::{Aff, Conj, Constraint};

use super::Staging;
use super::builder::{Builder, Depth, Digit, Packed, element, inside, number};

/// Where the micro-kernel finds an operand. A panel holds its rows or columns term by term.
enum Source {
    Direct,
    Local(Name),
    Packed(Packed),
}

pub(super) fn build(mut builder: Builder) -> Result<Kernel> {
    let (step, ty) = (builder.step, builder.contraction.accumulator_type);
    let sources = [source(&mut builder, 0)?, source(&mut builder, 1)?];
    let [rows, columns] = [0, 1].map(|side| {
        let name = format!("{}_inner", builder.factor(side).own);
        builder.digit(&name, step.tile[side], None)
    });
    let shape = [step.tile[0], step.tile[1]].map(Aff::constant);
    let sums = builder.temporary("sums", ty, AddressSpace::Local, &shape);
    builder.spread_results(
        [&[rows], &[columns]],
        element(sums, [number(&[rows]), number(&[columns])]),
    )?;
    builder.kernel.priorities.push(vec![rows.name, columns.name]);

    let cleared = Block::new(&mut builder, "clear")?;
    let loops = cleared.loops(&builder.group_loops());
    builder.assign("clear_sums", &loops, cleared.of(sums, &builder), Expr::Int(0));

    let depth = builder.depth("tile", &builder.contraction.depth_points)?;
    let outer = [builder.group_loops(), depth.loops.clone()].concat();
    let block = Block::new(&mut builder, "panel")?;
    if let Source::Local(tile) = sources[0] {
        let panel = panels(&mut builder, 0, "copy")?;
        let start = builder.tile_start(0) + Aff::var(panel) * step.registers[0];
        let place = |term, own| element(tile, [panel.into(), term, own]);
        fill_panel(&mut builder, 0, &[&outer[..], &[panel]].concat(), (&start, &depth), place)?;
    }
    if let Source::Local(panel) = sources[1] {
        let start = builder.tile_start(1) + Aff::var(block.panels[1]) * step.registers[1];
        let place = |term, own| element(panel, [term, own]);
        fill_panel(
            &mut builder,
            1,
            &[&outer[..], &[block.panels[1]]].concat(),
            (&start, &depth),
            place,
        )?;
    }

    let registers = Expr::Var(builder.temporary("acc", ty, AddressSpace::Private, &[]));
    let loops = block.loops(&outer);
    builder.assign("load_sums", &loops, registers.clone(), block.of(sums, &builder));
    let term = builder.terms(&format!("{}_inner", builder.depth_loop()), &depth)?;
    let inner = [&loops[..], &[term]].concat();
    let read = |side| block.read(&builder, side, &sources[side], (&depth, &term.into()), &inner);
    let sum = builder.accumulated(registers.clone(), [read(0)?, read(1)?]);
    builder.assign("multiply", &inner, registers.clone(), sum);
    builder.assign("store_sums", &loops, block.of(sums, &builder), registers);
    Ok(builder.finish())
}

fn source(builder: &mut Builder, side: usize) -> Result<Source> {
    let step = builder.step;
    let (length, ty) = (step.registers[side], builder.factor(side).ty);
    Ok(match step.staging()[side] {
        Staging::Direct => Source::Direct,
        Staging::Local => {
            // Only the left tile holds all of its panels.
            let shape = [step.tile[side] / length, step.tile[2], length].map(Aff::constant);
            let name = format!("{}_tile", builder.label(side));
            Source::Local(builder.temporary(&name, ty, AddressSpace::Local, &shape[side..]))
        }
        Staging::Packed => {
            let (packed, at) = builder.pack(side, length, &[step.tile[2], length])?;
            let place = |term, own| packed.element(at.number.clone(), &at.depth, [term, own]);
            fill_panel(builder, side, &at.loops, (&at.start, &at.depth), place)?;
            builder.end_subkernel();
            Source::Packed(packed)
        }
    })
}

/// A loop over the panels of a group's tile that hold a row or column.
fn panels(builder: &mut Builder, side: usize, label: &str) -> Result<Name> {
    let (factor, length) = (builder.factor(side), builder.step.registers[side]);
    let (start, most) = (builder.tile_start(side), builder.step.tile[side] / length);
    builder.pieces(
        &format!("{}_{label}", factor.own),
        (factor.own, &factor.points),
        (&start, length),
        Some(most),
    )
}

/// Copies the panel whose first row or column is `start`. A whole panel has a loop without tests.
fn fill_panel(
    builder: &mut Builder,
    side: usize,
    outer: &[Name],
    (start, depth): (&Aff, &Depth),
    place: impl Fn(Aff, Aff) -> Expr,
) -> Result<()> {
    let (label, length) = (builder.label(side), builder.step.registers[side]);
    let mut whole = Vec::new();
    for id in ["copy", "copy_edge"] {
        let term = builder.terms(&format!("{}_{id}_{label}", builder.depth_loop()), depth)?;
        let digit =
            builder.whole(&format!("{}_{id}_{label}", builder.factor(side).own), length, None);
        let loops = [outer, &[term, digit.name]].concat();
        let (own, at) = (start + number(&[digit]), (depth, &Aff::var(term)));
        let assignee = place(term.into(), digit.name.into());
        let mask = builder.mask(side, &own, at, &loops)?;
        let Some(mask) =
            mask.as_conj().filter(|mask| whole.is_empty() && is_upper_bound(mask, digit.name))
        else {
            let value = builder.padded(side, &own, at, &loops)?;
            let is_edge = whole.pop().map(|whole| Expr::node(Op::Not, [whole]));
            builder
                .assign(&format!("{id}_{label}"), &loops, assignee, value)
                .predicates
                .extend(is_edge);
            break;
        };
        let at_end =
            mask.substitute(&|name| (name == digit.name).then(|| Aff::constant(length - 1)));
        whole.push(Expr::from_set(&at_end.into()));
        let value = builder.operand(side, &Expr::from_aff(&own), at.0, at.1);
        builder.assign(&format!("{id}_{label}"), &loops, assignee, value).predicates =
            whole.clone();
    }
    Ok(())
}

/// Whether `mask` bounds `name` from above, and says nothing else.
fn is_upper_bound(mask: &Conj, name: Name) -> bool {
    let is_bound =
        |c: &Constraint| !c.equality && !c.aff.has_floor() && c.aff.coefficient(name) == -1;
    !mask.is_universe() && mask.constraints().iter().all(is_bound)
}

/// The loops over the register tiles of a group's tile, and those within one.
struct Block {
    panels: [Name; 2],
    digits: [Vec<Digit>; 2],
}

impl Block {
    fn new(builder: &mut Builder, label: &str) -> Result<Block> {
        let step = builder.step;
        let panels = [panels(builder, 0, label)?, panels(builder, 1, label)?];
        let row = builder.whole(&format!("{}_reg", panels[0]), step.registers[0], LoopTag::Ilp);
        let vectors = step.registers[1] / step.vector;
        let mut columns = vec![builder.whole(&format!("{}_reg", panels[1]), vectors, LoopTag::Ilp)];
        if step.vector > 1 {
            columns.push(builder.whole(
                &format!("{}_vec", panels[1]),
                step.vector,
                LoopTag::Vector,
            ));
        }
        Ok(Block { panels, digits: [vec![row], columns] })
    }

    fn loops(&self, outer: &[Name]) -> Vec<Name> {
        inside(&[outer, &[self.panels[1], self.panels[0]]].concat(), &self.digits.concat())
    }

    /// The row or column within the group's tile.
    fn position(&self, builder: &Builder, side: usize) -> Aff {
        Aff::var(self.panels[side]) * builder.step.registers[side] + number(&self.digits[side])
    }

    fn of(&self, sums: Name, builder: &Builder) -> Expr {
        element(sums, [0, 1].map(|side| self.position(builder, side)))
    }

    fn read(
        &self,
        builder: &Builder,
        side: usize,
        source: &Source,
        (depth, term): (&Depth, &Aff),
        loops: &[Name],
    ) -> Result<Expr> {
        let (step, panel) = (builder.step, Aff::var(self.panels[side]));
        let indices = [panel.clone(), term.clone(), number(&self.digits[side])];
        let own = builder.tile_start(side) + self.position(builder, side);
        Ok(match source {
            Source::Local(tile) => element(*tile, indices.into_iter().skip(side)),
            Source::Packed(packed) => {
                let earlier =
                    Aff::var(builder.tiles[side]) * (step.tile[side] / step.registers[side]);
                packed.element(earlier + panel, depth, indices.into_iter().skip(1))
            }
            Source::Direct => {
                let (mask, row) =
                    (builder.mask(side, &own, (depth, term), loops)?, self.digits[0][0].name);
                // A row past the end repeats the last, since nothing uses its sums.
                match mask.as_conj().filter(|mask| is_upper_bound(mask, row)) {
                    Some(mask) => {
                        let ends =
                            mask.constraints().iter().map(|c| Expr::from_aff(&(&c.aff + &own)));
                        let own = Expr::call("min", [Expr::from_aff(&own)].into_iter().chain(ends));
                        builder.operand(side, &own, depth, term)
                    }
                    None => builder.padded(side, &own, (depth, term), loops)?,
                }
            }
        })
    }
}

//! What all units need to write a tiled contraction: loops, padded operands and the final statement.

use warpwright_ir::edit::{Replacement, remove_unused_loops, replace_loops};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    Action, AddressSpace, Diagnostic, Expr, FreshNames, Kernel, LoopTag, Name, NameSet, Op, Result,
    Scope, Shape, Space, Statement, Type, Variable,
};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};

use super::ties::Ties;
use super::{Contraction, Factor, MapContraction};
use crate::loops::tightest_length;

/// Tiles start on a cache line, which is also the widest vector.
const ALIGNMENT: u32 = 64;

/// A loop from zero, as one digit of a position in a tile.
#[derive(Clone, Copy)]
pub(super) struct Digit {
    pub name: Name,
    pub length: i64,
    pub tag: Option<LoopTag>,
}

/// The number with these digits, the most significant first.
pub(super) fn number(digits: &[Digit]) -> Aff {
    digits.iter().fold(Aff::constant(0), |high, digit| high * digit.length + Aff::var(digit.name))
}

/// `outer`, and then the loops of `digits`.
pub(super) fn inside(outer: &[Name], digits: &[Digit]) -> Vec<Name> {
    outer.iter().copied().chain(digits.iter().map(|digit| digit.name)).collect()
}

/// `array[indices]`
pub(super) fn element(array: Name, indices: impl IntoIterator<Item = Aff>) -> Expr {
    Expr::subscript(array, indices.into_iter().map(|index| Expr::from_aff(&index)))
}

/// New loops through the depth: a copy of each outer loop of the sum, then one over tiles.
pub(super) struct Depth {
    pub loops: Vec<Name>,
    /// Each outer loop of the sum, with its value.
    values: Vec<(Name, Aff)>,
    /// The values of the tiled loop, in terms of the copies.
    points: Set,
    /// Its first value in the current tile.
    pub start: Aff,
}

impl Depth {
    /// The loop over tiles.
    pub fn tile(&self) -> Name {
        self.loops[self.loops.len() - 1]
    }
}

/// An operand's copy in global memory.
pub(super) struct Packed {
    array: Name,
    /// The number of the current batch along each axis that the operand depends on.
    batch: Vec<Aff>,
}

impl Packed {
    /// The element at `indices` in the tile that has this `number` and lies at `depth`.
    pub fn element(
        &self,
        number: Aff,
        depth: &Depth,
        indices: impl IntoIterator<Item = Aff>,
    ) -> Expr {
        let depth = depth.loops.iter().copied().map(Aff::var);
        element(self.array, self.batch.iter().cloned().chain([number]).chain(depth).chain(indices))
    }
}

/// The loops of the sub-kernel that packs one operand.
pub(super) struct Packing {
    /// All of them, outermost first.
    pub loops: Vec<Name>,
    /// The number of the current tile.
    pub number: Aff,
    /// Its first row or column.
    pub start: Aff,
    pub depth: Depth,
}

/// The kernel under construction. Each new statement follows the one before.
pub(super) struct Builder<'a> {
    pub contraction: &'a Contraction,
    pub step: &'a MapContraction,
    pub kernel: Kernel,
    /// The loops over the rows and the columns of tiles.
    pub tiles: [Name; 2],
    /// The first row and the first column.
    firsts: [Aff; 2],
    names: FreshNames,
    ids: FreshNames,
    /// What the next statement waits for.
    pub after: NameSet,
    last_barrier: Option<Name>,
    ties: Ties,
    /// Pairs of loops over blocks of the results, each with what holds if a block is not empty.
    conditions: Vec<([Name; 2], Conj)>,
}

impl<'a> Builder<'a> {
    pub fn new(contraction: &'a Contraction, step: &'a MapContraction) -> Result<Builder<'a>> {
        let kernel = &contraction.kernel;
        check_tags(contraction, step)?;
        let space = Space::new(kernel);
        let mut names = kernel.fresh_names();
        Ok(Builder {
            contraction,
            step,
            kernel: kernel.clone(),
            tiles: [step.rows, step.columns].map(|name| names.fresh(&format!("{name}_tile"))),
            firsts: [
                space.extent(step.rows)?.first.clone(),
                space.extent(step.columns)?.first.clone(),
            ],
            names,
            ids: kernel.fresh_ids(),
            after: untiled_dependencies(contraction),
            last_barrier: None,
            ties: Ties::default(),
            conditions: Vec::new(),
        })
    }

    pub fn factor(&self, side: usize) -> &'a Factor {
        &self.contraction.factors[side]
    }

    /// What the names of an operand's loops and copies start with.
    pub fn label(&self, side: usize) -> &'static str {
        self.contraction.label(side)
    }

    /// The loop of the sum that is cut into tiles.
    pub fn depth_loop(&self) -> Name {
        self.contraction.depth[self.contraction.depth.len() - 1]
    }

    /// The first row or column of a group's tile.
    pub fn tile_start(&self, side: usize) -> Aff {
        Aff::var(self.tiles[side]) * self.step.tile[side] + &self.firsts[side]
    }

    /// The loops around a group's work.
    pub fn group_loops(&self) -> Vec<Name> {
        self.contraction.outer.iter().chain(self.tiles).collect()
    }

    /// A digit that [`Builder::spread_results`] will declare.
    pub fn digit(&mut self, name: &str, length: i64, tag: impl Into<Option<LoopTag>>) -> Digit {
        Digit { name: self.names.fresh(name), length, tag: tag.into() }
    }

    /// A loop over all values of a digit.
    pub fn whole(&mut self, name: &str, length: i64, tag: impl Into<Option<LoopTag>>) -> Digit {
        let digit = self.digit(name, length, tag);
        self.declare(digit.name, bounds(&digit).into(), digit.tag);
        digit
    }

    /// A loop that runs as often as the variable `count` says.
    pub fn up_to(&mut self, name: &str, count: Name) -> Name {
        let name = self.names.fresh(name);
        let range = Conj::from_iter([Constraint::ge(name, 0), Constraint::lt(name, count)]);
        self.declare(name, range.into(), None);
        name
    }

    /// A loop over those pieces of `step` values from `start` on in which `points` has a value of
    /// `old`. There are at most `most` pieces.
    pub fn pieces(
        &mut self,
        name: &str,
        (old, points): (Name, &Set),
        (start, step): (&Aff, i64),
        most: Option<i64>,
    ) -> Result<Name> {
        let name = self.names.fresh(name);
        let first = Aff::var(name) * step + start;
        let piece =
            Conj::from_iter([Constraint::ge(old, &first), Constraint::lt(old, first + step)]);
        let range = most.map(|most| Constraint::lt(name, most));
        let range: Conj = [Constraint::ge(name, 0)].into_iter().chain(range).collect();
        let set = points.intersect_conj(&piece).project_out(&[old])?;
        self.declare(name, set.intersect_conj(&range), None);
        Ok(name)
    }

    /// Loops through the whole depth, in tiles, where `given` holds.
    pub fn depth(&mut self, label: &str, points: &Set) -> Result<Depth> {
        let (contraction, space) = (self.contraction, Space::new(&self.contraction.kernel));
        let (mut loops, mut values, mut points) = (Vec::new(), Vec::new(), points.clone());
        let mut start = Aff::constant(0);
        for (level, &old) in contraction.depth.iter().enumerate() {
            let inner = &contraction.depth[level + 1..];
            let step = if inner.is_empty() { self.step.tile[2] } else { 1 };
            let first = &space.extent(old)?.first;
            let own = points.project_out(inner)?;
            let name = self.pieces(&format!("{old}_{label}"), (old, &own), (first, step), None)?;
            start = Aff::var(name) * step + first;
            loops.push(name);
            if !inner.is_empty() {
                points = points.substitute(&|name| (name == old).then(|| start.clone()));
                values.push((old, start.clone()));
            }
        }
        Ok(Depth { loops, values, points, start })
    }

    /// A loop over the terms that the current tile of `depth` really has.
    pub fn terms(&mut self, name: &str, depth: &Depth) -> Result<Name> {
        self.term_pieces(name, depth, (&Aff::constant(0), 1), self.step.tile[2])
    }

    /// A loop over at most `most` pieces of `step` of those terms, from the tile's term `first` on.
    pub fn term_pieces(
        &mut self,
        name: &str,
        depth: &Depth,
        (first, step): (&Aff, i64),
        most: i64,
    ) -> Result<Name> {
        let start = &depth.start + first;
        self.pieces(name, (self.depth_loop(), &depth.points), (&start, step), Some(most))
    }

    /// The operand of `side` at the row or column `own`, and at `term` in the tile of `depth`.
    pub fn operand(&self, side: usize, own: &Expr, depth: &Depth, term: &Aff) -> Expr {
        let values = self.depth_values(depth, term);
        let value = self.factor(side).value.substitute(&|name| match values(name) {
            Some(value) => Some(Expr::from_aff(&value)),
            None => (name == self.factor(side).own).then(|| own.clone()),
        });
        value.rewrite(&mut |part| match part.op() {
            Some(Op::Subscript(_)) => part.map_args(Expr::simplified_index),
            _ => part,
        })
    }

    /// Where that element exists, leaving out what holds anyway inside `loops`.
    pub fn mask(
        &self,
        side: usize,
        own: &Aff,
        (depth, term): (&Depth, &Aff),
        loops: &[Name],
    ) -> Result<Set> {
        let (factor, values) = (self.factor(side), self.depth_values(depth, term));
        let batch = self.unused_batch_loops(side);
        let points = factor.points.intersect(&self.contraction.depth_points).project_out(&batch)?;
        let points =
            points.substitute(&|name| values(name).or((name == factor.own).then(|| own.clone())));
        Ok(points.gist(&self.known(loops)?)?)
    }

    /// What holds inside `loops`.
    pub fn known(&self, loops: &[Name]) -> Result<Conj> {
        let points = Space::new(&self.kernel).points(&loops.iter().copied().collect())?;
        Ok(points.intersect(&self.kernel.assumptions).hull()?)
    }

    /// The operand where it exists, and zero elsewhere.
    pub fn padded(
        &self,
        side: usize,
        own: &Aff,
        at: (&Depth, &Aff),
        loops: &[Name],
    ) -> Result<Expr> {
        let value = self.operand(side, &Expr::from_aff(own), at.0, at.1);
        Ok(self.masked(side, value, &self.mask(side, own, at, loops)?))
    }

    /// `value` within `mask`, and the zero of the operand of `side` elsewhere.
    pub fn masked(&self, side: usize, value: Expr, mask: &Set) -> Expr {
        let zero = Expr::node(Op::Cast(self.factor(side).ty), [Expr::Int(0)]);
        if mask.is_universe() { value } else { Expr::select(Expr::from_set(mask), value, zero) }
    }

    /// `sum + left*right`, with the product in its own type.
    pub fn accumulated(&self, sum: Expr, operands: [Expr; 2]) -> Expr {
        let [left, right] = self.contraction.factors.each_ref().map(|factor| factor.ty);
        let ty = self.contraction.product_type;
        let is_wide = left.promote(right) == Some(ty);
        let widened = |operand| if is_wide { operand } else { Expr::node(Op::Cast(ty), [operand]) };
        sum + Expr::node(Op::Product, operands.map(widened))
    }

    /// A dense temporary.
    pub fn temporary(&mut self, name: &str, ty: Type, space: AddressSpace, shape: &[Aff]) -> Name {
        self.declare_array(name, ty, space, Shape::of(shape.iter().map(Expr::from_aff)))
    }

    fn declare_array(&mut self, name: &str, ty: Type, space: AddressSpace, shape: Shape) -> Name {
        let name = self.names.fresh(name);
        let alignment = (space != AddressSpace::Private).then_some(ALIGNMENT);
        let variable =
            Variable { alignment, ..Variable::temporary(name, Some(ty), shape, Some(space)) };
        self.kernel.temporaries.insert(variable);
        name
    }

    /// Adds `assignee = value` in `loops`, which nest in that order.
    pub fn assign(
        &mut self,
        id: &str,
        loops: &[Name],
        assignee: Expr,
        value: Expr,
    ) -> &mut Statement {
        let is_ordered =
            |name: &Name| !self.kernel.loop_tag(*name).is_some_and(LoopTag::is_concurrent);
        let is_new = |name: &Name| !self.contraction.outer.contains(*name);
        let order: Vec<Name> = loops.iter().copied().filter(is_ordered).filter(is_new).collect();
        if order.len() > 1 && !self.kernel.priorities.contains(&order) {
            self.kernel.priorities.push(order);
        }
        self.add(id, loops, Action::Assign { assignee, value, atomicity: None })
    }

    /// Starts the sub-kernel that copies the operand of `side` into tiles of `length` rows or
    /// columns, each of this `shape` and type. [`Builder::end_subkernel`] follows its statements.
    pub fn pack(
        &mut self,
        side: usize,
        ty: Type,
        length: i64,
        shape: &[i64],
    ) -> Result<(Packed, Packing)> {
        let (factor, label) = (self.factor(side), self.label(side));
        let unused = self.unused_batch_loops(side);
        let mut loops = self.contraction.outer.difference(&unused).to_vec();
        let first = self.firsts[side].clone();
        let points = factor.points.project_out(&unused)?;
        let name = format!("{}_pack_{label}", factor.own);
        let number = self.pieces(&name, (factor.own, &points), (&first, length), None)?;
        let depth = self.contraction.depth_points.project_out(&unused)?;
        let depth = self.depth(&format!("pack_{label}"), &depth)?;
        self.tag(number, LoopTag::Group(self.step.group_axes[side]));
        self.tag(depth.tile(), LoopTag::Group(self.step.group_axes[1 - side]));

        let (mut batch, mut lengths) = (Vec::new(), Vec::new());
        let space = Space::new(&self.kernel);
        for &name in loops.iter().filter(|&&name| self.is_batch(name)) {
            let extent = space.extent(name)?;
            batch.push(Aff::var(name) - &extent.first);
            lengths.push(tightest_length(&extent));
        }
        for &name in [number].iter().chain(&depth.loops) {
            let extent = space.extent(name)?;
            lengths.push(Expr::from_aff(&extent.first) + tightest_length(&extent));
        }
        lengths.extend(shape.iter().copied().map(Expr::Int));
        let array = self.declare_array(
            &format!("{label}_packed"),
            ty,
            AddressSpace::Global,
            Shape::of(lengths),
        );
        loops.extend([number].iter().chain(&depth.loops));
        let (number, start) = (Aff::var(number), Aff::var(number) * length + &first);
        Ok((Packed { array, batch }, Packing { loops, number, start, depth }))
    }

    /// Adds a barrier for all groups.
    pub fn end_subkernel(&mut self) {
        let loops: Vec<Name> =
            self.contraction.outer.iter().filter(|&l| !self.is_batch(l)).collect();
        let barrier = Action::Barrier { sync: Scope::Global, memory: Scope::Global };
        self.last_barrier = Some(self.add("packed", &loops, barrier).id);
    }

    /// Replaces the rows and columns by tiles with these `digits`, and the sum by `result`.
    pub fn spread_results(&mut self, digits: [&[Digit]; 2], result: Expr) -> Result<()> {
        let contraction = self.contraction;
        let result = match contraction.result_type {
            ty if ty == contraction.accumulator_type => result,
            ty => Expr::node(Op::Cast(ty), [result]),
        };
        if let Action::Assign { value, .. } =
            &mut self.kernel.statements[contraction.position].action
        {
            *value = value
                .rewrite(&mut |part| if part == contraction.sum { result.clone() } else { part });
        }
        remove_unused_loops(
            &mut self.kernel,
            contraction.depth.iter().copied(),
            &contraction.kernel,
        )?;
        self.ties = Ties::loosen(&mut self.kernel, contraction)?;
        let (starts, [rows, columns, _]) =
            ([0, 1].map(|side| self.tile_start(side)), self.step.tile);
        self.conditions.push((self.tiles, self.ties.on_block(&starts, [rows, columns])));
        let replacements = [0, 1].map(|side| Replacement {
            old: vec![(
                self.factor(side).own,
                Expr::from_aff(&(self.tile_start(side) + number(digits[side]))),
            )],
            new: inside(&[self.tiles[side]], digits[side]),
            constraints: digits[side].iter().flat_map(bounds).collect::<Conj>().into(),
        });
        self.kernel = replace_loops(&self.kernel, &replacements, &StackMatch::default())?;
        for (side, digits) in digits.iter().enumerate() {
            self.tag(self.tiles[side], LoopTag::Group(self.step.group_axes[side]));
            digits
                .iter()
                .for_each(|digit| self.kernel.edit_loop(digit.name, |l| l.tag = digit.tag));
        }

        self.check_lanes_start_at_zero(&digits.concat())
    }

    /// Makes the later statements in these loops, over a tile's blocks of these `lengths`, skip the
    /// blocks that hold no result.
    pub fn skip_empty(&mut self, blocks: [Name; 2], lengths: [i64; 2]) {
        let starts =
            [0, 1].map(|side| Aff::var(blocks[side]) * lengths[side] + self.tile_start(side));
        self.conditions.push((blocks, self.ties.on_block(&starts, lengths)));
    }

    /// The kernel, in which what lay in the rows and columns follows the new statements.
    pub fn finish(mut self) -> Kernel {
        let (contraction, after) = (self.contraction, &self.after);
        for (position, statement) in contraction.kernel.statements.iter().enumerate() {
            if position == contraction.position {
                self.kernel.statements[position].depends_on.extend(after);
            } else if contraction.is_tiled(statement) {
                self.kernel.statements[position].depends_on.extend(self.last_barrier);
            }
        }
        self.kernel
    }

    pub fn tag(&mut self, name: Name, tag: LoopTag) {
        self.kernel.edit_loop(name, |entry| entry.tag = Some(tag));
    }

    fn add(&mut self, id: &str, loops: &[Name], action: Action) -> &mut Statement {
        let id = self.ids.fresh(id);
        let finest =
            self.conditions.iter().rfind(|(blocks, _)| blocks.iter().all(|l| loops.contains(l)));
        let condition = finest.map(|(_, condition)| condition).filter(|it| !it.is_universe());
        let statement = Statement {
            predicates: condition.iter().map(|&it| Expr::from_set(&it.clone().into())).collect(),
            within: loops.iter().copied().collect(),
            within_is_final: true,
            depends_on: std::mem::replace(&mut self.after, NameSet::from([id])),
            depends_on_is_final: true,
            origin: self.contraction.statement().origin.clone(),
            ..Statement::new(id, action)
        };
        let position = self.kernel.statements.len();
        self.kernel.statements.push(statement.into());
        &mut self.kernel.statements[position]
    }

    fn declare(&mut self, name: Name, set: Set, tag: Option<LoopTag>) {
        self.kernel.domains.push(Domain { dims: vec![name], set });
        self.kernel.edit_loop(name, |entry| entry.tag = tag);
    }

    fn depth_values(&self, depth: &Depth, term: &Aff) -> impl Fn(Name) -> Option<Aff> + use<> {
        let mut values = depth.values.clone();
        values.push((self.depth_loop(), &depth.start + term));
        move |name| values.iter().find(|(old, _)| *old == name).map(|(_, value)| value.clone())
    }

    fn is_batch(&self, name: Name) -> bool {
        matches!(self.kernel.loop_tag(name), Some(LoopTag::Group(_)))
    }

    /// The outer loops over groups along which the operand of `side` and its bounds stay the same.
    fn unused_batch_loops(&self, side: usize) -> NameSet {
        let (contraction, factor) = (self.contraction, self.factor(side));
        let points = factor.points.intersect(&contraction.depth_points);
        let is_tied = |name: Name| {
            let mut constraints = points.parts().iter().flat_map(Conj::constraints);
            let is_other = |other| other != name && contraction.kernel.is_loop(other);
            constraints
                .any(|c| c.mentions(name) && (points.parts().len() > 1 || c.aff.any_var(&is_other)))
        };
        let is_unused =
            |&name: &Name| self.is_batch(name) && !factor.value.mentions(name) && !is_tied(name);
        contraction.outer.iter().filter(is_unused).collect()
    }

    /// A lane finds its sums by its number, which counts from the loop's first value.
    fn check_lanes_start_at_zero(&self, digits: &[Digit]) -> Result<()> {
        let space = Space::new(&self.kernel);
        let lanes = digits.iter().filter(|digit| digit.tag.is_some_and(LoopTag::is_hardware));
        for digit in lanes {
            if space.extent(digit.name)?.first.as_constant() != Some(0) {
                let message = format!("no tile has a result in the first lane of `{}`", digit.name);
                return Err(Diagnostic::error(message).help("choose another tile"));
            }
        }
        Ok(())
    }
}

fn bounds(digit: &Digit) -> Conj {
    Conj::from_iter([Constraint::ge(digit.name, 0), Constraint::lt(digit.name, digit.length)])
}

/// The rows, columns and depth must be plain loops; an outer loop may be one over other groups.
fn check_tags(contraction: &Contraction, step: &MapContraction) -> Result<()> {
    let own = [step.rows, step.columns].into_iter().chain(contraction.depth.iter().copied());
    for name in own.chain(&contraction.outer) {
        let Some(tag) = contraction.kernel.loop_tag(name) else { continue };
        let is_allowed = match tag {
            LoopTag::Group(axis) => !step.group_axes.contains(&axis),
            tag => !tag.is_concurrent(),
        };
        if !is_allowed || !contraction.outer.contains(name) {
            let message = format!("`{name}` is tagged {tag}, so the contraction cannot be tiled");
            return Err(Diagnostic::error(message)
                .help("only outer loops may have tags: sequential ones, or a group axis that is not among `group_axes`"));
        }
    }
    Ok(())
}

/// The statements outside the rows and columns that anything inside them waits for, up to the sum.
fn untiled_dependencies(contraction: &Contraction) -> NameSet {
    let (kernel, positions) = (&contraction.kernel, contraction.kernel.statement_positions());
    let (mut seen, mut untiled) = (NameSet::new(), NameSet::new());
    let mut pending = contraction.statement().depends_on.to_vec();
    while let Some(id) = pending.pop() {
        match positions.get(&id).map(|&position| &kernel.statements[position]) {
            Some(statement) if !contraction.is_tiled(statement) => _ = untiled.insert(id),
            Some(statement) if seen.insert(id) => pending.extend(&statement.depends_on),
            _ => {}
        }
    }
    untiled
}

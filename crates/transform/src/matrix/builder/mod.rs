//! What all units need to write a tiled contraction: its statements, and the final one.

mod loops;
mod operands;
mod packing;

use warpwright_ir::edit::{Replacement, remove_unused_loops, replace_loops};
use warpwright_ir::matching::StackMatch;
use warpwright_ir::{
    Action, AddressSpace, Diagnostic, Expr, FreshNames, Kernel, LoopTag, Name, NameSet, Op, Result,
    Shape, Space, Statement, Type, Variable,
};
use warpwright_poly::{Aff, Conj};

use self::loops::bounds;
pub(super) use self::loops::{Depth, Digit, element, inside, number};
pub(super) use self::packing::Packed;
use super::ties::Ties;
use super::{Contraction, Factor, MapContraction};

/// Tiles start on a cache line, which is also the widest vector.
const ALIGNMENT: u32 = 64;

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

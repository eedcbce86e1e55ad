//! Which private variables need a copy for each lane.

use smallvec::SmallVec;
use warpwright_ir::{
    Action, AddressSpace, Diagnostic, Expr, LoopTag, Name, NameMap, NameSet, Result, Statement,
};
use warpwright_poly::Aff;

use super::lanes::may_be_simd;
use crate::Input;
use crate::access::At;
use crate::outline::{Nest, Node};

/// For some private variables, the lane axes along which they have copies, in rising order.
/// The copies interleave, so that lanes along the lowest axis touch adjacent elements.
#[derive(Default)]
pub(crate) struct LaneCopies(NameMap<SmallVec<[u8; 3]>>);

impl LaneCopies {
    /// Lanes can take turns with one variable if its life is within one iteration of one lane loop.
    pub fn new(input: &Input, body: &[Node]) -> Result<LaneCopies> {
        let mut copies = LaneCopies::default();
        let mut lives = Lives {
            input,
            open: Vec::new(),
            depth: 0,
            count: 0,
            step: 0,
            last_writes: NameMap::default(),
            first: NameMap::default(),
            copies: &mut copies,
            in_text: Vec::new(),
        };
        if body.iter().flat_map(Node::changes).any(|&name| input.kernel.is_lane(name)) {
            lives.block(body)?;
        }
        let in_text = lives.in_text;
        if let Some((name, statement)) =
            in_text.iter().find(|(name, _)| copies.0.contains_key(name))
        {
            let message = format!(
                "the private `{name}` lives across a barrier, so on the CPU a C instruction cannot name it"
            );
            return Err(statement.blame(
                Diagnostic::error(message)
                    .help("copy it to or from another temporary next to the instruction"),
            ));
        }
        Ok(copies)
    }

    pub fn axes(&self, name: Name) -> &[u8] {
        self.0.get(&name).map_or(&[], |axes| axes)
    }

    fn add(&mut self, name: Name, axis: u8) {
        let axes = self.0.entry(name).or_default();
        if let Err(at) = axes.binary_search(&axis) {
            axes.insert(at, axis);
        }
    }
}

/// One lane loop in the outline.
#[derive(Clone, Copy)]
struct LaneLoop {
    axis: u8,
    number: usize,
    /// Whether a sequential loop around it runs it again.
    repeats: bool,
    is_simd: bool,
}

/// The first use of a private variable.
struct FirstUse<'k> {
    lane_loops: SmallVec<[LaneLoop; 3]>,
    /// The statement, if it sets all of the variable without reading it.
    definition: Option<&'k Statement>,
    /// How many statements came before it.
    step: usize,
}

struct Lives<'a, 'k> {
    input: &'a Input<'a>,
    open: Vec<LaneLoop>,
    /// How many other loops are open.
    depth: usize,
    count: usize,
    /// How many statements have been visited, and which of them last wrote each variable.
    step: usize,
    last_writes: NameMap<usize>,
    first: NameMap<FirstUse<'k>>,
    copies: &'a mut LaneCopies,
    in_text: Vec<(Name, &'k Statement)>,
}

impl<'k> Lives<'_, 'k> {
    fn block(&mut self, nodes: &[Node<'k>]) -> Result<()> {
        for node in nodes {
            match node {
                Node::Loop(nest) => self.nest(nest)?,
                Node::Run(run) => {
                    run.statements.iter().try_for_each(|statement| self.statement(statement))?
                }
                Node::Barrier(_) => {}
            }
        }
        Ok(())
    }

    fn nest(&mut self, nest: &Nest<'k>) -> Result<()> {
        if let Some(LoopTag::Lane(axis)) = self.input.kernel.loop_tag(nest.name) {
            self.count += 1;
            self.open.push(LaneLoop {
                axis,
                number: self.count,
                repeats: self.depth > 0,
                is_simd: may_be_simd(self.input, nest),
            });
            self.block(&nest.body)?;
            self.open.pop();
        } else {
            self.depth += 1;
            self.block(&nest.body)?;
            self.depth -= 1;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'k Statement) -> Result<()> {
        let mut read = statement.read();
        for name in &statement.within {
            read.extend(&self.input.space.bounding_names(name)?);
        }
        let written: NameSet = statement.written().collect();
        for name in &read.union(&written) {
            let Some(variable) = self.input.kernel.temporaries.get(name) else { continue };
            let Some(temporary) = variable.as_temporary().filter(|temporary| !temporary.read_only)
            else {
                continue;
            };
            if variable.space.is_some_and(|space| space != AddressSpace::Private) {
                continue;
            }
            if matches!(statement.action, Action::Code(_)) {
                self.in_text.push((name, statement));
            }
            let sets_all =
                statement.assignees().iter().any(|assignee| assignee.as_variable() == Some(name));
            let definition = (sets_all && !read.contains(name)).then_some(statement);
            let first = self.first.entry(name).or_insert_with(|| FirstUse {
                lane_loops: self.open.as_slice().into(),
                definition,
                step: self.step,
            });
            let has_changed =
                |name| self.last_writes.get(&name).is_some_and(|&at| at >= first.step);
            let is_stale =
                |test: &Expr| test.any(&mut |part| part.own_name().is_some_and(has_changed));
            let is_set_anew = first.definition.is_some_and(|first| {
                !first.predicates.iter().any(is_stale)
                    && first.within.is_subset(&statement.within)
                    && statement.predicates.starts_with(&first.predicates)
            });
            for lanes in &self.open {
                let is_same_loop =
                    first.lane_loops.iter().any(|other| other.number == lanes.number);
                let is_in_memory = variable.rank() != Some(0) || temporary.base_storage.is_some();
                if !is_same_loop
                    || (lanes.repeats && !is_set_anew)
                    || (lanes.is_simd && is_in_memory)
                    || temporary.initializer.is_some()
                {
                    self.copies.add(name, lanes.axis);
                }
            }
        }
        self.last_writes.extend(written.iter().map(|name| (name, self.step)));
        self.step += 1;
        Ok(())
    }
}

impl At<'_> {
    /// This lane's number along `axis`. Outside that axis's loops, lane zero stands for all.
    pub fn lane_number(&self, axis: u8) -> Aff {
        let open =
            self.place.lanes.iter().find(|&&name| {
                self.lowerer.input.kernel.loop_tag(name) == Some(LoopTag::Lane(axis))
            });
        open.and_then(|&name| Some(Aff::var(name) - self.lowerer.grid.start(name)?))
            .unwrap_or_default()
    }
}

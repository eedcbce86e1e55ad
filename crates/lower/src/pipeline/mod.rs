//! A loop whose tiles are fetched some iterations ahead, into a ring of stages.
//!
//! The kernel itself knows one stage. All stages but one are filled before the loop, and each
//! iteration fills the stage that the one before it has used.

mod boxes;
mod bulk;
mod check;
mod copies;
mod ring;
mod signals;

pub(crate) use copies::copy_asynchronously;
use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{AddressSpace, Comparison, Kernel, Name, NameMap, Result, Scalar, Scope, Type};

use self::ring::Ring;
use self::signals::Signals;
use crate::guards::Needs;
use crate::index::integer_operation;
use crate::outline::{self, Nest, Node};
use crate::routine::{Lowerer, Place};
use crate::{Loop, LoopHint, Opcode, Stmt};

/// The number of stages of each temporary that has some.
pub(crate) fn staged_tiles(kernel: &Kernel) -> NameMap<u8> {
    let local = kernel.temporaries.iter().filter(|it| it.space == Some(AddressSpace::Local));
    local.filter_map(|it| Some((it.name, it.as_temporary()?.stages?))).collect()
}

/// The parts of a pipelined loop.
pub(crate) struct Pipeline {
    /// How many iterations the fetches run ahead.
    distance: i64,
    /// What orders the loop after the code before it.
    entry: Stmt,
    /// Fills the next stage, for the iteration that the loop's counter names.
    fill: Vec<Stmt>,
    /// What follows each fill, also where none is left.
    commit: Option<Stmt>,
    /// The loop's body before its fill, and after.
    before: Vec<Stmt>,
    after: Vec<Stmt>,
}

/// The nodes of a loop, sorted for a pipeline.
struct Parts<'n, 'k> {
    tiles: Vec<Name>,
    fetches: Vec<&'n Node<'k>>,
    /// The others, without the barriers that only the tiles need.
    rest: Vec<&'n Node<'k>>,
    /// The memory that the loop's barriers order.
    memory: Scope,
}

impl Lowerer<'_> {
    /// The pipeline of `nest`, if it fetches tiles that have stages. `place` is inside it.
    pub fn pipeline(&self, nest: &Nest, place: &Place, needs: &Needs) -> Result<Option<Pipeline>> {
        let Some(parts) = self.parts(nest) else { return Ok(None) };
        self.check_pipeline(nest, &parts)?;
        let ring = Ring::new(self, &parts.tiles)?;
        let code = |nodes: &[&Node]| -> Result<Vec<Stmt>> {
            let blocks = nodes.iter().map(|&it| self.block(std::slice::from_ref(it), place, needs));
            Ok(blocks.collect::<Result<Vec<_>>>()?.concat())
        };
        let barrier =
            |comment: &str| Stmt::Barrier { memory: parts.memory, comment: comment.into() };
        let (distance, entry) = (ring.stages - 1, barrier("before the first stages are filled"));
        let work = ring.used.in_stage(code(&parts.rest)?);
        if let Some(signals) = Signals::new(self, &ring, nest, &parts, place, needs)? {
            let (fill, before, after) = signals.around(work);
            return Ok(Some(Pipeline { distance, entry, fill, commit: None, before, after }));
        }
        let is_asynchronous = self.input.compute_capability() >= Some(80);
        let wait = is_asynchronous.then(|| Opcode::WaitForCopies(distance as u8 - 1).on([]));
        Ok(Some(Pipeline {
            distance,
            entry,
            fill: [ring.filled.in_stage(code(&parts.fetches)?), vec![ring.filled.advance()]]
                .concat(),
            commit: is_asynchronous.then(|| Opcode::CommitCopies.on([])),
            before: wait
                .into_iter()
                .chain([barrier("one stage is full, and the last is free")])
                .collect(),
            after: [work, vec![ring.used.advance()]].concat(),
        }))
    }

    fn parts<'n, 'k>(&self, nest: &'n Nest<'k>) -> Option<Parts<'n, 'k>> {
        let (kernel, staged) = (self.input.kernel, &self.input.staged);
        if staged.is_empty() || !nest.has_barrier {
            return None;
        }
        let written = |node: &Node| -> Vec<Name> {
            outline::statements(std::slice::from_ref(node))
                .iter()
                .flat_map(|it| it.written())
                .collect()
        };
        let is_fetch = |node: &&Node| {
            let written = written(node);
            !node.has_barrier()
                && !written.is_empty()
                && written.iter().all(|it| staged.contains_key(it))
        };
        let (fetches, mut rest): (Vec<&Node>, Vec<&Node>) = nest.body.iter().partition(is_fetch);
        let mut tiles: Vec<Name> = fetches.iter().flat_map(|node| written(node)).collect();
        tiles.sort_by_key(|tile| tile.as_str());
        tiles.dedup();
        let is_other_local = |name| {
            !tiles.contains(&name)
                && kernel.variable(name).is_some_and(|it| it.space == Some(AddressSpace::Local))
        };
        let shares_more = outline::statements(&nest.body)
            .iter()
            .any(|statement| statement.written().chain(&statement.read()).any(is_other_local));
        let scope =
            |node: &&Node| if let Node::Barrier(it) = node { Some(it.memory) } else { None };
        let memory = rest.iter().filter_map(scope).max()?;
        if !shares_more && memory == Scope::Local {
            rest.retain(|node| scope(node).is_none());
        }
        (!tiles.is_empty()).then_some(Parts { tiles, fetches, rest, memory })
    }
}

impl Pipeline {
    /// The code that runs over the values of `counted`, which has no body of its own.
    pub fn into_code(self, counted: Loop) -> Stmt {
        let Loop { name, first, last, step, .. } = &counted;
        let counter = Value::variable(first.ty, *name);
        let plus = |value: &Value, number: i64| {
            let ty = value.ty.element().unwrap_or(Scalar::Int64);
            match value.as_int() {
                Some(known) => Value::integer(ty, known + number),
                None if number == 0 => value.clone(),
                None => integer_operation(
                    Operation::Sum,
                    vec![value.clone(), Value::integer(ty, number)],
                    ty,
                ),
            }
        };
        let fill = |ahead: i64| {
            let (later, mut then) = (plus(&counter, ahead), self.fill.clone());
            let mut shift = |part: &mut Value| {
                if part.op == Operation::Variable(*name) {
                    *part = later.clone();
                }
            };
            then.iter_mut().for_each(|stmt| stmt.rewrite_values(&mut shift));
            let exists = Operation::Compare(Comparison::LessEqual);
            let condition = Value::new(Type::BOOL, exists, [later, last.clone()]);
            [Stmt::If { condition, then, otherwise: Vec::new() }]
                .into_iter()
                .chain(self.commit.clone())
        };
        let start = Loop {
            last: plus(first, (self.distance - 1) * step),
            hint: LoopHint::Plain,
            body: fill(0).collect(),
            ..counted.clone()
        };
        let body = [self.before.clone(), fill(self.distance * step).collect(), self.after.clone()]
            .concat();
        let loops = [start, Loop { body, ..counted }].map(|it| Stmt::For(Box::new(it)));
        Stmt::Block([self.entry].into_iter().chain(loops).collect())
    }
}

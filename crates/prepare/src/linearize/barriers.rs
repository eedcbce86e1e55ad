//! Placing barriers: each as late as possible, so that it serves as many pairs of accesses as it can.

use warpwright_ir::{AddressSpace, Name, Result, Scope, Space};

use super::hazards::{Hazards, Pending, Relation};
use super::tree::Node;
use crate::access::Memory;

/// Adds the global barriers that are missing.
pub(super) fn insert_global(
    space: &Space,
    memories: &[Memory],
    nodes: &mut Vec<Node>,
) -> Result<()> {
    let hazards = Hazards::new(space, memories, Scope::Global, Scope::Global);
    if !hazards.is_empty() && !space.kernel().settings.options.disable_global_barriers {
        Placer { hazards, may_insert: true, loops: Vec::new() }.body(nodes)?;
    }
    Ok(())
}

/// Refuses sub-kernels that lack a global barrier, and adds their local ones.
pub(super) fn complete(space: &Space, memories: &[Memory], nodes: &mut [Node]) -> Result<()> {
    let checks_global = !space.kernel().settings.options.disable_global_barriers;
    for (sync, memory) in [
        (Scope::Global, Scope::Global),
        (Scope::Local, Scope::Global),
        (Scope::Local, Scope::Local),
    ] {
        let hazards = Hazards::new(space, memories, sync, memory);
        if !hazards.is_empty() && (sync == Scope::Local || checks_global) {
            Placer { hazards, may_insert: sync == Scope::Local, loops: Vec::new() }.host(nodes)?;
        }
    }
    Ok(())
}

/// What the code around a node sees of it.
#[derive(Default)]
struct Exposure {
    /// The uses that may happen before any barrier in it.
    head: Vec<usize>,
    /// The uses that no barrier in it is sure to follow.
    tail: Vec<usize>,
    /// Whether a barrier is met on every way through it.
    is_sealed: bool,
}

struct Placer<'a> {
    hazards: Hazards<'a>,
    may_insert: bool,
    /// The loops around the current body.
    loops: Vec<Name>,
}

impl Placer<'_> {
    /// Handles each sub-kernel on its own.
    fn host(&mut self, nodes: &mut [Node]) -> Result<()> {
        for node in nodes {
            match node {
                Node::Call(body) => drop(self.body(body)?),
                Node::Loop(name, body) => {
                    self.loops.push(*name);
                    self.host(body)?;
                    self.loops.pop();
                }
                Node::Run(_) | Node::Barrier(_) => {}
            }
        }
        Ok(())
    }

    /// Orders the accesses within one pass through `nodes`, and returns each node's exposure.
    fn body(&mut self, nodes: &mut Vec<Node>) -> Result<Vec<Exposure>> {
        let mut exposures = Vec::with_capacity(nodes.len());
        let mut pending = Pending::default();
        for mut node in std::mem::take(nodes) {
            let exposure = self.node(&mut node)?;
            let relation = Relation { loops: &self.loops, is_carried: false };
            if let Some(pair) = self.hazards.find(&pending, &exposure.head, relation)? {
                // An accumulator starts after the barrier, so that no lane holds it while waiting.
                let position = nodes.len()
                    - nodes.iter().rev().take_while(|node| self.starts_accumulator(node)).count();
                nodes.insert(position, self.barrier(pair)?);
                exposures.insert(position, Exposure::sealed());
                pending = Pending::default();
            } else if exposure.is_sealed {
                pending = Pending::default();
            }
            self.hazards.remember(&mut pending, &exposure.tail);
            nodes.push(node);
            exposures.push(exposure);
        }
        Ok(exposures)
    }

    fn node(&mut self, node: &mut Node) -> Result<Exposure> {
        match node {
            Node::Run(position) => {
                let uses = self.hazards.uses_of(*position);
                Ok(Exposure { head: uses.clone(), tail: uses, is_sealed: false })
            }
            Node::Barrier(barrier) => {
                let serves = barrier.sync >= self.hazards.sync
                    && barrier.memory.max(barrier.sync) >= self.hazards.memory;
                Ok(Exposure { is_sealed: serves, ..Exposure::default() })
            }
            Node::Loop(name, body) => {
                self.loops.push(*name);
                let exposure = self.repeated(body);
                self.loops.pop();
                exposure
            }
            Node::Call(_) => Ok(Exposure::sealed()),
        }
    }

    /// Orders the accesses of a loop's body, also from one iteration to the next.
    fn repeated(&mut self, nodes: &mut Vec<Node>) -> Result<Exposure> {
        let mut exposures = self.body(nodes)?;
        let mut pending = Pending::default();
        self.hazards.remember(&mut pending, &tail(&exposures));
        let relation = Relation { loops: &self.loops, is_carried: true };
        // A loop around a global barrier runs on the host, where each launch waits for the last.
        let is_on_host = |nodes: &[Node]| {
            self.hazards.sync == Scope::Global && nodes.iter().any(Node::has_global_barrier)
        };
        let open = if is_on_host(nodes) {
            0
        } else {
            exposures.iter().take_while(|exposure| !exposure.is_sealed).count()
        };
        for position in 0..open {
            if let Some(pair) = self.hazards.find(&pending, &exposures[position].head, relation)? {
                nodes.insert(position, self.barrier(pair)?);
                exposures.insert(position, Exposure::sealed());
                break;
            }
        }
        if self.hazards.sync == Scope::Global && nodes.iter().any(Node::has_global_barrier) {
            return Ok(Exposure::sealed());
        }
        // The loop may be empty, so its barriers do not seal it.
        let head = exposures
            .iter()
            .take_while(|exposure| !exposure.is_sealed)
            .flat_map(|exposure| &exposure.head);
        Ok(Exposure { head: head.copied().collect(), tail: tail(&exposures), is_sealed: false })
    }

    /// Whether `node` stores a number in a private scalar.
    fn starts_accumulator(&self, node: &Node) -> bool {
        let (kernel, Node::Run(position)) = (self.hazards.space.kernel(), node) else {
            return false;
        };
        let statement = &kernel.statements[*position];
        let is_private = |name| {
            kernel
                .variable(name)
                .is_some_and(|variable| variable.space == Some(AddressSpace::Private))
        };
        statement.value().is_some()
            && statement.written().all(is_private)
            && statement.read().is_empty()
    }

    fn barrier(&self, pair: (usize, usize)) -> Result<Node> {
        if self.may_insert {
            Ok(Node::Barrier(self.hazards.barrier(pair)))
        } else {
            Err(self.hazards.missing(pair))
        }
    }
}

impl Exposure {
    fn sealed() -> Exposure {
        Exposure { is_sealed: true, ..Exposure::default() }
    }
}

fn tail(exposures: &[Exposure]) -> Vec<usize> {
    let open = exposures.iter().rev().take_while(|exposure| !exposure.is_sealed);
    open.flat_map(|exposure| &exposure.tail).copied().collect()
}

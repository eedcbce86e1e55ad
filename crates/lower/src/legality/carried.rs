//! Values that a loop passed from one iteration to the next, until those got copies of their own.
//!
//! The first iteration of such a loop must be told from the others, so only temporaries with a use
//! under a condition on a parallel loop are looked at.

use rustc_hash::FxHashSet;
use warpwright_ir::{Diagnostic, ErrorKind, Expr, Kernel, LoopTag, Name, Op, Result, Space};
use warpwright_poly::Set;
use warpwright_prepare::access::{Memory, Pair, Use, primed};

use super::evidence::{Witness, with_step};
use super::timeline::Timeline;
use super::unwritten::{MOST_STORES, is_waived, starts_blank, unserved_nearby};

/// Refuses a read that is sure to come before every store to its own copy of an element.
pub(super) fn check<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memories: &[Memory<'a>],
) -> Result<()> {
    let kernel = space.kernel();
    for memory in memories.iter().filter(|memory| !memory.is_argument) {
        let Some(parallel) =
            memory.uses.iter().find_map(|access| tested_loop(kernel, memory, access))
        else {
            continue;
        };
        let name = memory.uses[0].name;
        let (writes, reads) = stores_and_open_reads(memory);
        if writes.len() > MOST_STORES || !starts_blank(kernel, name) || is_waived(kernel, name) {
            continue;
        }
        for read in reads {
            // That proof is far cheaper, and settles the tiles and blocks of a contraction.
            if unserved_nearby(space, timeline, memory, read, &writes)?.is_none() {
                continue;
            }
            if let Some(witness) =
                Witness::find(&unserved(space, timeline, memory, read, &writes)?)?
            {
                return Err(refusal(kernel, parallel, read, &witness));
            }
        }
    }
    Ok(())
}

/// A loop whose iterations have copies of `memory`, and on which a condition of `access` depends.
fn tested_loop(kernel: &Kernel, memory: &Memory, access: &Use) -> Option<Name> {
    let statement = access.statement;
    if statement.predicates.is_empty() && !access.is_conditional {
        return None;
    }
    let mut tests: Vec<&Expr> = statement.predicates.iter().collect();
    for expr in statement.exprs().filter(|_| access.is_conditional) {
        expr.for_each(&mut |part| match part.op() {
            Some(Op::If) => tests.push(&part.args()[0]),
            Some(Op::And | Op::Or) => tests.push(part),
            _ => {}
        });
    }
    let has_copies = |tag: LoopTag| tag.is_per_statement() || tag.has_copies_of(memory.space);
    let mut parallel =
        statement.within.iter().filter(|&name| kernel.loop_tag(name).is_some_and(has_copies));
    parallel.find(|&name| tests.iter().any(|test| test.mentions(name)))
}

/// The distinct stores, and the distinct reads that do not plainly follow a store to their element.
fn stores_and_open_reads<'m, 'a>(memory: &'m Memory<'a>) -> (Vec<&'m Use<'a>>, Vec<&'m Use<'a>>) {
    let (mut classes, mut writes, mut reads) =
        (FxHashSet::default(), Vec::<&Use>::new(), Vec::new());
    for access in memory.uses.iter().filter(|access| classes.insert(access.class())) {
        let serves = |write: &&Use| {
            write.indices == access.indices
                && write.statement.within.is_subset(&access.statement.within)
                && access.statement.predicates.starts_with(&write.statement.predicates)
        };
        if access.is_write() {
            writes.push(access);
        } else if !writes.iter().take(MOST_STORES).any(serves) {
            reads.push(access);
        }
    }
    (writes, reads)
}

/// The iterations in which `read` is sure to find no store to an element that some copy gets.
fn unserved<'a>(
    space: &'a Space<'a>,
    timeline: &Timeline,
    memory: &Memory,
    read: &Use<'a>,
    writes: &[&Use<'a>],
) -> Result<Set> {
    let is_unrolled = |name| space.kernel().loop_tag(name).is_some_and(LoopTag::is_per_statement);
    let (mut anywhere, mut served) = (Set::empty(), Vec::new());
    for &write in writes {
        let loops: Vec<Name> = write.statement.within.iter().map(primed).collect();
        let earlier =
            Pair::new(space, read, write)?.narrowed(&timeline.after(read.position, write.position));
        served
            .push(earlier.on_same(|tag| tag.has_copies_of(memory.space))?.set.project_out(&loops)?);
        // The copies of `ilp` iterations are an axis by now.
        let counts =
            |own: &Expr, other: &Expr| own != other || !own.names().iter().any(is_unrolled);
        let pair = Pair::on_axes(space, read, write, &counts)?;
        if pair.is_exact {
            anywhere = anywhere.union(&pair.set.project_out(&loops)?);
        }
    }
    Ok(served.iter().try_fold(anywhere, |rest, part| rest.subtract(part))?)
}

fn refusal(kernel: &Kernel, parallel: Name, read: &Use, witness: &Witness) -> Diagnostic {
    let name = read.name;
    let message = format!(
        "each iteration of `{parallel}` has its own `{name}`, and one reads it before it stores to it"
    );
    let error =
        read.statement.blame(Diagnostic::new(ErrorKind::MissingDefinition, message)).note(format!(
            "{} reads `{}`{}",
            witness.first(read.statement),
            witness.element(&read.expr()),
            witness.arguments(kernel)
        ));
    with_step(error, kernel, &[parallel]).help(format!(
        "leave `{parallel}` sequential; if the value is not used, add `read_no_write({name})` to `silenced_warnings`"
    ))
}

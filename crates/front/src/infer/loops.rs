//! The loops around each statement.

use rustc_hash::FxHashMap;
use warpwright_ir::{Kernel, Name, NameMap, NameSet, Result, Statement};

use super::Uses;

/// Puts each statement in the loops that it mentions outside reductions over them.
pub(crate) fn add_mentioned_loops(kernel: &mut Kernel, uses: &Uses) {
    for position in 0..kernel.statements.len() {
        let mentioned = &uses.statement(position).free_loops;
        if !mentioned.is_subset(&kernel.statements[position].within) {
            kernel.statements[position].within.extend(mentioned);
        }
    }
}

/// Lets statements whose loops are not final join more loops, to a fixed point:
///
/// - A variable holds a new value in each iteration of a loop that is around all its writers and
///   that none of them indexes it by. Its readers join that loop.
/// - A statement joins the loops that bound its own, and reads the variables that do.
///
/// Each statement joins each loop once and tells only those whom that concerns, so the work is linear.
pub(crate) fn add_implied_loops(kernel: &mut Kernel, uses: &Uses) -> Result<()> {
    if kernel.statements.iter().all(|statement| statement.within_is_final) {
        return Ok(());
    }
    let bounds = uses.changing_bounds(kernel)?;
    let mut spread = Spread {
        uses,
        variables: NameMap::default(),
        offers: FxHashMap::default(),
        pending: Vec::new(),
    };
    for (position, statement) in kernel.statements.iter().enumerate() {
        if !statement.within_is_final {
            uses.reads(position).iter().for_each(|&name| spread.follow(position, name));
            for name in statement.within.iter().chain(&uses.statement(position).inner_loops) {
                spread.follow_bounds(position, kernel, bounds.get(&name));
            }
        }
    }
    if spread.variables.is_empty() && spread.pending.is_empty() {
        return Ok(());
    }
    for statement in kernel.statements.iter() {
        statement.within.iter().for_each(|name| spread.offer(statement, name));
    }
    while let Some((position, name)) = spread.pending.pop() {
        if !kernel.statements[position].within.contains(name)
            && !uses.statement(position).inner_loops.contains(name)
        {
            kernel.statements[position].within.insert(name);
            spread.offer(&kernel.statements[position], name);
            spread.follow_bounds(position, kernel, bounds.get(&name));
        }
    }
    Ok(())
}

struct Spread<'u> {
    uses: &'u Uses,
    variables: NameMap<Followed>,
    /// For a variable and a loop, how many of the variable's writers pass the loop on.
    offers: FxHashMap<(Name, Name), usize>,
    /// Statements, with loops that they are to join.
    pending: Vec<(usize, Name)>,
}

/// A written variable, and the statements that join the loops that all its writers pass on.
#[derive(Default)]
struct Followed {
    readers: Vec<usize>,
    loops: NameSet,
}

impl Spread<'_> {
    fn follow(&mut self, reader: usize, variable: Name) {
        if !self.uses.writers(variable).is_empty() {
            let followed = self.variables.entry(variable).or_default();
            followed.readers.push(reader);
            self.pending.extend(followed.loops.iter().map(|name| (reader, name)));
        }
    }

    fn follow_bounds(&mut self, position: usize, kernel: &Kernel, bounding: Option<&NameSet>) {
        for name in bounding.into_iter().flatten() {
            if kernel.is_loop(name) {
                self.pending.push((position, name));
            } else {
                self.follow(position, name);
            }
        }
    }

    /// Notes that `writer` lies in the loop `name`.
    fn offer(&mut self, writer: &Statement, name: Name) {
        if writer.assignees().iter().any(|assignee| assignee.mentions(name)) {
            return;
        }
        for variable in &writer.written().collect::<NameSet>() {
            let offers = self.offers.entry((variable, name)).or_default();
            *offers += 1;
            if *offers == self.uses.writers(variable).len() {
                let followed = self.variables.entry(variable).or_default();
                followed.loops.insert(name);
                self.pending.extend(followed.readers.iter().map(|&reader| (reader, name)));
            }
        }
    }
}

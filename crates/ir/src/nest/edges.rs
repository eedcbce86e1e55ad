//! Which statement must come before which.

use std::collections::BTreeMap;

use crate::{Diagnostic, ErrorKind, Kernel, Name, Result};

/// A statement's position, and that of one which comes after it.
type Edge = (usize, usize);

/// The dependencies, and further edges that keep each group clear of what conflicts with it.
pub(super) fn between_statements(kernel: &Kernel) -> Result<Vec<Edge>> {
    let positions = kernel.statement_positions();
    let mut edges = Vec::new();
    for (after, statement) in kernel.statements.iter().enumerate() {
        for id in &statement.depends_on {
            let unknown = || {
                statement.blame(Diagnostic::unknown("statement", &id, positions.keys().copied()))
            };
            let before = *positions.get(&id).ok_or_else(unknown)?;
            if before == after {
                let error = Diagnostic::new(
                    ErrorKind::DependencyCycle,
                    format!("the statement `{id}` depends on itself"),
                );
                return Err(statement.blame(error));
            }
            edges.push((before, after));
        }
    }
    separate_groups(kernel, &mut edges)?;
    Ok(edges)
}

fn separate_groups(kernel: &Kernel, edges: &mut Vec<Edge>) -> Result<()> {
    let statements = &kernel.statements;
    let mut members = BTreeMap::<Name, Vec<usize>>::new();
    for (position, statement) in statements.iter().enumerate() {
        statement.groups.iter().for_each(|group| members.entry(group).or_default().push(position));
    }
    for (position, statement) in statements.iter().enumerate() {
        for (group, inside) in statement
            .conflicts_with_groups
            .iter()
            .filter_map(|group| Some((group, members.get(&group)?)))
        {
            if inside.contains(&position) {
                continue;
            }
            // Groups that exclude each other must be ordered as wholes.
            let excluded = |own: &Name| {
                inside.iter().any(|&member| statements[member].conflicts_with_groups.contains(*own))
            };
            let mut outside: Vec<usize> = statement
                .groups
                .iter()
                .filter(excluded)
                .flat_map(|own| &members[&own])
                .copied()
                .collect();
            outside.retain(|member| !inside.contains(member));
            outside.push(position);
            let (leads, follows) = (
                reaches(statements.len(), edges, &outside, inside),
                reaches(statements.len(), edges, inside, &outside),
            );
            if leads && follows {
                let message = format!(
                    "`{}` conflicts with the group `{group}`, but must run in its midst",
                    statement.id
                );
                return Err(statement.blame(Diagnostic::new(ErrorKind::Unschedulable, message)));
            }
            let goes_first = leads || (!follows && position < inside[0]);
            edges.extend(
                inside.iter().map(
                    |&member| if goes_first { (position, member) } else { (member, position) },
                ),
            );
        }
    }
    Ok(())
}

fn successors(count: usize, edges: &[Edge]) -> Vec<Vec<usize>> {
    let mut successors = vec![Vec::new(); count];
    edges.iter().for_each(|&(before, after)| successors[before].push(after));
    successors
}

/// Whether a path leads from one of `sources` to one of `targets`.
fn reaches(count: usize, edges: &[Edge], sources: &[usize], targets: &[usize]) -> bool {
    let successors = successors(count, edges);
    let (mut seen, mut pending) = (vec![false; count], sources.to_vec());
    while let Some(node) = pending.pop() {
        pending.extend(
            successors[node].iter().filter(|&&next| !std::mem::replace(&mut seen[next], true)),
        );
    }
    targets.iter().any(|&target| seen[target])
}

/// The nodes of one cycle, in order, if there is one.
pub(super) fn find_ring(count: usize, edges: &[Edge]) -> Option<Vec<usize>> {
    let mut unexplored = successors(count, edges);
    let mut on_path = vec![false; count];
    for start in 0..count {
        let mut path = vec![start];
        while let Some(&node) = path.last() {
            on_path[node] = true;
            match unexplored[node].pop() {
                Some(next) if on_path[next] => {
                    return Some(path.split_off(path.iter().position(|&earlier| earlier == next)?));
                }
                Some(next) => path.push(next),
                None => {
                    on_path[node] = false;
                    path.pop();
                }
            }
        }
    }
    None
}

/// The error for statements that wait for each other, if some do.
pub(super) fn cycle(kernel: &Kernel, edges: &[Edge]) -> Option<Diagnostic> {
    const SHOWN: usize = 8;
    let ring = find_ring(kernel.statements.len(), edges)?;
    let shown = || ring.iter().take(SHOWN).map(|&position| &kernel.statements[position]);
    let ids: Vec<String> = shown().map(|statement| format!("`{}`", statement.id)).collect();
    let more = if ring.len() > SHOWN { ", …" } else { "" };
    let error = Diagnostic::new(ErrorKind::DependencyCycle, format!("the statements {}{more} depend on each other in a cycle", ids.join(", ")))
        .note("a statement depends on the sole writer of each variable that it reads, even a later one")
        .help("start a statement's dependencies with `*`, as in `{dep=*}`, to have only those that you list");
    Some(
        shown().fold(error, |error, statement| {
            error.at(&statement.origin, format!("`{}`", statement.id))
        }),
    )
}

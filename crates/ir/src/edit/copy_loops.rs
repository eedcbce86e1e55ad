//! Giving many statements their own copies of loops, in one pass.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use warpwright_poly::{Aff, Conj, Domain, Set};

use super::move_loops::Index;
use super::replace_loops::{check_names, remember_former_loops};
use super::{Replacement, replace_loops, rewrite_within, used_loops};
use crate::matching::{Match, StackMatch};
use crate::pieces::split;
use crate::space::reduced_loops;
use crate::{Diagnostic, Kernel, Name, NameMap, Origin, Result};

/// The copies of loops that one statement is to have.
pub struct OwnLoops {
    /// The statement.
    pub id: Name,
    /// Where they were asked for.
    pub origin: Origin,
    /// The [copies](Replacement::copy).
    pub copies: Vec<Replacement>,
}

impl OwnLoops {
    fn originals(&self) -> impl Iterator<Item = Name> {
        self.copies.iter().flat_map(Replacement::old_loops)
    }

    fn blame(&self, error: Diagnostic) -> Diagnostic {
        error.at(&self.origin, "in this `dup`")
    }
}

/// [`replace_loops`] for each statement, in a new kernel that has no priorities yet. Only a loop that
/// bounds another domain or a temporary's shape costs a pass for each of its copies.
pub fn give_own_loops(kernel: &Kernel, requests: &[OwnLoops]) -> Result<Kernel> {
    let mut taken = FxHashSet::default();
    for request in requests {
        check_names(kernel, &request.copies, &mut taken).map_err(|error| request.blame(error))?;
    }
    let mut bounds: FxHashSet<Name> =
        kernel.domains.iter().flat_map(|it| it.parameters()).collect();
    for expr in kernel.temporaries.iter().flat_map(|variable| variable.exprs()) {
        bounds.extend(&expr.names());
    }
    let (bounding, plain): (Vec<&OwnLoops>, Vec<&OwnLoops>) =
        requests.iter().partition(|request| request.originals().any(|old| bounds.contains(&old)));
    let kernel = bounding.iter().try_fold(kernel.clone(), |kernel, request| {
        replace_loops(&kernel, &request.copies, &Match::id(request.id).into())
            .map_err(|error| request.blame(error))
    })?;
    let mut result = moved(&kernel, &plain)?;
    declare(&mut result, &plain, &reduced_loops(&kernel))?;
    Ok(result)
}

/// The kernel in which the statements use their copies, which are not declared yet.
fn moved(kernel: &Kernel, requests: &[&OwnLoops]) -> Result<Kernel> {
    let indices: NameMap<Index> =
        requests.iter().map(|it| (it.id, Index::new(&it.copies))).collect();
    let mut result = rewrite_within(kernel, &StackMatch::default(), |expr, site| {
        indices.get(&site.statement().id).map_or(Ok(None), |index| index.moved_expr(expr, site))
    })?;
    for statement in result.statements.iter_mut() {
        if let Some(index) = indices.get(&statement.id) {
            index.move_statement(statement, &mut None)?;
        }
    }
    Ok(result)
}

/// Puts the copies beside their originals. The last copy of an unused loop takes its place.
fn declare(kernel: &mut Kernel, requests: &[&OwnLoops], reduced: &FxHashSet<Name>) -> Result<()> {
    let (mut copies, mut by_home) = (NameMap::<Vec<Name>>::default(), BTreeMap::<_, Vec<_>>::new());
    for &request in requests {
        for copy in &request.copies {
            copies.entry(copy.old[0].0).or_default().push(copy.new[0]);
            by_home.entry(kernel.find_loop(copy.old[0].0)?).or_default().push(request);
        }
    }
    let used = used_loops(kernel);
    let heir = |old: Name| copies.get(&old)?.last().copied().filter(|_| !used.contains(&old));
    let family = |old: Name| {
        let own = copies.get(&old).into_iter().flatten().rev().copied();
        heir(old).is_none().then_some(old).into_iter().chain(own)
    };
    for (home, requests) in by_home {
        let domain = &kernel.domains[home];
        let set = with_images(domain, &requests)?.substitute(&|old| heir(old).map(Aff::var));
        let dims = domain.dims.iter().flat_map(|&old| family(old)).collect();
        kernel.domains.replace(home, Domain { dims, set });
    }
    // A copy that no reduction runs over must not begin to limit the loops around it.
    for &old in copies.keys().filter(|&&old| reduced.contains(&old) && family(old).nth(1).is_some())
    {
        kernel.loops.remove(&old);
        family(old).for_each(|name| kernel.edit_loop(name, |entry| entry.reduced = true));
    }
    let gone = copies.keys().filter_map(|&old| Some(Replacement::copy(old, heir(old)?)));
    remember_former_loops(kernel, &gone.collect::<Vec<_>>());
    Ok(())
}

/// The points of `domain`, and the same in terms of each statement's copies.
fn with_images(domain: &Domain, requests: &[&OwnLoops]) -> Result<Set> {
    let pieces = split(domain);
    let sets: NameMap<&Set> =
        pieces.iter().flat_map(|piece| piece.loops.iter().map(|name| (name, &piece.set))).collect();
    let (mut set, mut constraints) = (domain.set.clone(), Vec::new());
    for request in requests {
        for original in request.originals().filter_map(|old| sets.get(&old)) {
            let image = request.copies.iter().fold(Set::clone(original), |set, it| it.image(&set));
            match image.as_conj() {
                Some(image) => constraints.extend_from_slice(image.constraints()),
                None => set = set.intersect_pruned(&image)?,
            }
        }
    }
    let constraints = Conj::from_iter(constraints);
    let extended = |mut part: Conj| {
        part.extend(constraints.clone());
        part
    };
    Ok(Set::from_parts(set.into_parts().map(extended)))
}

//! A domain as a product of pieces that share no constraint.

use smallvec::SmallVec;
use warpwright_poly::{Conj, Constraint, Domain, Set};

use crate::{Name, NameMap, NameSet};

/// Loops of one domain that constraints tie together.
pub(crate) struct Piece {
    pub loops: NameSet,
    pub set: Set,
    /// The other names in `set`: parameters, and loops of other domains.
    pub outer_names: NameSet,
}

type Names = SmallVec<[Name; 6]>;

/// Each occurrence of a name.
pub(crate) fn mentioned(constraint: &Constraint) -> Names {
    let mut names = Names::new();
    constraint.aff.for_each_var(&mut |name| names.push(name));
    names
}

/// Splits a domain into pieces whose product it is. A constraint on no loop goes into each.
pub(crate) fn split(domain: &Domain) -> Vec<Piece> {
    let loops: NameSet = domain.dims.iter().copied().collect();
    let parts = domain.set.parts();
    let is_common = |constraint: &Constraint| {
        parts.len() == 1 || parts.iter().all(|part| part.constraints().contains(constraint))
    };
    let constraints = || parts.iter().flat_map(Conj::constraints);
    // The choice among the parts of a union ties together all loops on which the parts differ.
    let alternatives = constraints().filter(|c| !is_common(c)).flat_map(mentioned).collect();
    let groups = components(&loops, constraints().map(mentioned).chain([alternatives]));

    let group_of: NameMap<usize> = groups
        .iter()
        .enumerate()
        .flat_map(|(at, group)| group.iter().map(move |name| (name, at)))
        .collect();
    let mut sets = vec![vec![Conj::universe(); parts.len()]; groups.len()];
    for (position, part) in parts.iter().enumerate() {
        for constraint in part.constraints() {
            let owner = mentioned(constraint).iter().find_map(|name| group_of.get(name).copied());
            let owners = owner.map_or(0..groups.len(), |owner| owner..owner + 1);
            sets[owners].iter_mut().for_each(|set| set[position].add(constraint.clone()));
        }
    }
    let piece = |(loops, mut parts): (NameSet, Vec<Conj>)| {
        parts.dedup();
        let outer_names = parts
            .iter()
            .flat_map(Conj::constraints)
            .flat_map(mentioned)
            .filter(|&name| !loops.contains(name))
            .collect();
        Piece { loops, set: Set::from_parts(parts), outer_names }
    };
    groups.into_iter().zip(sets).map(piece).collect()
}

/// Partitions `names` so that those which appear in one of the `ties` stay together.
pub(crate) fn components(names: &NameSet, ties: impl Iterator<Item = Names>) -> Vec<NameSet> {
    if names.len() <= 1 {
        return names.iter().map(|name| NameSet::from([name])).collect();
    }
    let mut leaders: Vec<usize> = (0..names.len()).collect();
    let leader = |leaders: &mut Vec<usize>, mut member: usize| {
        while leaders[member] != member {
            leaders[member] = leaders[leaders[member]];
            member = leaders[member];
        }
        member
    };
    for tie in ties {
        let mut members = tie.iter().filter_map(|name| names.binary_search(name).ok());
        let Some(first) = members.next() else { continue };
        for member in members {
            let joined = leader(&mut leaders, member);
            leaders[joined] = leader(&mut leaders, first);
        }
    }
    let mut groups = vec![NameSet::new(); names.len()];
    for (member, name) in names.iter().enumerate() {
        groups[leader(&mut leaders, member)].insert(name);
    }
    groups.retain(|group| !group.is_empty());
    groups
}

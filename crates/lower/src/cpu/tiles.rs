//! A version of each lane loop for whole tiles, where its bounds are constants.

use warpwright_ir::{Name, NameMap, Result};
use warpwright_poly::{Aff, Atom, Conj, Constraint};

use crate::Stmt;
use crate::guards::{Needs, is_false, mentions_any, unproved};
use crate::outline::{self, Nest};
use crate::routine::{Lowerer, Place};

/// Larger loops are not worth compiling twice: their bounds cost little beside their bodies.
const MOST_STATEMENTS: usize = 48;

impl Lowerer<'_> {
    /// A loop over lanes. The outermost one is split into whole tiles and the rest.
    pub fn lane_loop(&self, nest: &Nest, place: &Place, needs: &Needs) -> Result<Vec<Stmt>> {
        let is_split =
            place.lanes.is_empty() && outline::statements(&nest.body).len() <= MOST_STATEMENTS;
        let condition = if is_split { whole_tile(nest, place, needs)? } else { Vec::new() };
        self.versions(&condition, place, |place| match self.range(nest, place, needs)? {
            Some(range) => self.counted(nest, &range, self.lane_hint(nest), place, needs),
            None => Ok(Vec::new()),
        })
    }
}

/// A condition on outer names under which the loops in `nest` run over all of their constant ranges.
fn whole_tile(nest: &Nest, place: &Place, needs: &Needs) -> Result<Vec<Constraint>> {
    let is_inner = |name| nest.inner.contains(name);
    let mut condition = Conj::universe();
    for need in needs.iter() {
        let ranges = constant_ranges(need);
        let coupled = need.constraints().iter().filter(|c| {
            !c.equality && mentions_any(c, is_inner) && mentions_any(c, |name| !is_inner(name))
        });
        for worst in coupled.filter_map(|constraint| worst_case(&constraint.aff, &ranges, is_inner))
        {
            let narrowed = condition.clone().with(Constraint::ge(worst, 0));
            if !narrowed.is_disjoint(&place.known)? {
                condition = narrowed;
            }
        }
    }
    let condition = unproved(condition.constraints().iter(), &place.known)?;
    Ok(if is_false(&condition) { Vec::new() } else { condition })
}

/// The least and the greatest value that constraints on one name alone allow it.
fn constant_ranges(need: &Conj) -> NameMap<[Option<i64>; 2]> {
    let mut ranges = NameMap::<[Option<i64>; 2]>::default();
    for constraint in need.constraints().iter().flat_map(Constraint::inequalities) {
        if let [(Atom::Var(name), sign)] = constraint.aff.terms() {
            let [least, most] = ranges.entry(*name).or_default();
            let constant = constraint.aff.constant_term();
            if *sign > 0 {
                *least = (*least).max(constant.checked_neg());
            } else {
                *most = Some(most.map_or(constant, |most| most.min(constant)));
            }
        }
    }
    ranges
}

/// The least value of `form` over the ranges of the inner names.
fn worst_case(
    form: &Aff,
    ranges: &NameMap<[Option<i64>; 2]>,
    is_inner: impl Fn(Name) -> bool,
) -> Option<Aff> {
    let mut worst = form.clone();
    for (atom, coefficient) in form.terms() {
        if let Atom::Var(name) = *atom
            && is_inner(name)
        {
            let end = ranges.get(&name)?[usize::from(*coefficient < 0)]?;
            worst -= (Aff::var(name) - end) * *coefficient;
        }
    }
    (!worst.any_var(&is_inner)).then_some(worst)
}

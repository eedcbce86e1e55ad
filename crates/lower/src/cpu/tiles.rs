//! A version of each lane loop for whole tiles, where its bounds are constants.

use warpwright_ir::Result;
use warpwright_poly::{Aff, Conj, Constraint};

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

/// A condition on outer names under which the loops in `nest` are limited only by each other.
fn whole_tile(nest: &Nest, place: &Place, needs: &Needs) -> Result<Vec<Constraint>> {
    let is_inner = |name| nest.inner.contains(name);
    let is_outer = |name| !is_inner(name);
    let mut condition = Conj::universe();
    for need in needs.iter() {
        let (coupled, tile): (Vec<_>, Vec<_>) = need
            .constraints()
            .iter()
            .filter(|c| mentions_any(c, is_inner))
            .partition(|c| mentions_any(c, is_outer));
        let tile: Conj = tile.into_iter().cloned().collect();
        for constraint in coupled.into_iter().filter(|constraint| !constraint.equality) {
            let terms = constraint.aff.terms().iter().filter(|(atom, _)| atom.any_var(&is_inner));
            let inner = Aff::from_terms(terms.cloned(), 0);
            if let (false, (Some(least), _)) = (inner.any_var(&is_outer), tile.range(&inner)?) {
                let narrowed =
                    condition.clone().with(Constraint::ge(&constraint.aff - &inner + least, 0));
                if !narrowed.is_disjoint(&place.known)? {
                    condition = narrowed;
                }
            }
        }
    }
    let condition = unproved(condition.constraints().iter(), &place.known)?;
    Ok(if is_false(&condition) { Vec::new() } else { condition })
}

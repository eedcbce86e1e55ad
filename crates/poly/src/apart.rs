//! A quick test that two parts of a union have a gap between them, which spares the solver most pairs.

use crate::{Atom, Conj, Constraint, Name};

/// What a conjunction plainly says of single names.
pub(crate) struct Outline(Vec<(Name, Values)>);

#[derive(Clone, Copy)]
enum Values {
    /// No less than this, for a name that no constraint ties to another.
    AtLeast(i128),
    /// No more than this, likewise.
    AtMost(i128),
    Congruent {
        residue: i128,
        modulus: i128,
    },
}

impl Outline {
    pub fn of(conj: &Conj) -> Outline {
        let is_tied = |name| {
            let ties = |c: &Constraint| c.aff.terms().len() > 1 || c.aff.has_floor();
            conj.constraints.iter().any(|c| ties(c) && c.mentions(name))
        };
        let mut facts = Vec::new();
        for constraint in conj.constraints.iter().filter(|c| !c.aff.overflowed()) {
            let value = |sign: i64| -i128::from(sign) * i128::from(constraint.aff.constant_term());
            match *constraint.aff.terms() {
                [(Atom::Var(name), sign @ (1 | -1))] if !is_tied(name) => {
                    if constraint.equality || sign > 0 {
                        facts.push((name, Values::AtLeast(value(sign))));
                    }
                    if constraint.equality || sign < 0 {
                        facts.push((name, Values::AtMost(value(sign))));
                    }
                }
                [(Atom::Var(name), sign @ (1 | -1)), (Atom::Floor(_), factor)]
                    if constraint.equality =>
                {
                    let modulus = i128::from(factor).abs();
                    facts.push((name, Values::Congruent { residue: value(sign), modulus }));
                }
                _ => {}
            }
        }
        Outline(facts)
    }

    /// Whether the two neither overlap nor touch along some name.
    pub fn is_apart(&self, other: &Outline) -> bool {
        self.0.iter().any(|&(name, ours)| {
            other.0.iter().any(|&(same, theirs)| same == name && ours.leaves_gap(theirs))
        })
    }
}

impl Values {
    fn leaves_gap(self, other: Values) -> bool {
        use Values::{AtLeast, AtMost, Congruent};
        match (self, other) {
            (AtMost(end), AtLeast(start)) | (AtLeast(start), AtMost(end)) => start - end > 1,
            (Congruent { residue, modulus }, Congruent { residue: next, modulus: same }) => {
                modulus == same && (2..modulus - 1).contains(&(next - residue).rem_euclid(modulus))
            }
            _ => false,
        }
    }
}

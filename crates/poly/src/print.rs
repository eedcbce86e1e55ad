//! Printing in isl's syntax.

use std::fmt::{self, Debug, Display, Formatter};

use crate::{Aff, Atom, Conj, Constraint, Domain, Floor, Map, Name, Set};

impl Display for Domain {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{{ {}", Parameters(&self.parameters()), Tuple(&self.dims))?;
        close_braces(f, &self.set)
    }
}

impl Display for Map {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{{ {} -> {}",
            Parameters(&self.parameters()),
            Tuple(&self.inputs),
            Tuple(&self.outputs)
        )?;
        close_braces(f, &self.set)
    }
}

fn close_braces(f: &mut Formatter<'_>, set: &Set) -> fmt::Result {
    if set.as_conj().is_some_and(Conj::is_universe) {
        f.write_str(" }")
    } else {
        write!(f, " : {set} }}")
    }
}

struct Tuple<'a>(&'a [Name]);

impl Display for Tuple<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0).finish()
    }
}

/// `[n, m] -> `, or nothing.
pub(crate) struct Parameters<'a>(pub &'a [Name]);

impl Display for Parameters<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { Ok(()) } else { write!(f, "{} -> ", Tuple(self.0)) }
    }
}

impl Display for Set {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.parts() {
            [] => f.write_str("false"),
            [only] => write!(f, "{only}"),
            parts => parts.iter().enumerate().try_for_each(|(index, part)| {
                let separator = if index == 0 { "" } else { " or " };
                match part.constraints().len() {
                    0 | 1 => write!(f, "{separator}{part}"),
                    _ => write!(f, "{separator}({part})"),
                }
            }),
        }
    }
}

impl Display for Conj {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.is_universe() {
            return f.write_str("true");
        }
        let mut waiting: Vec<&Constraint> = self.constraints().iter().rev().collect();
        let mut separator = "";
        while let Some(constraint) = waiting.pop() {
            f.write_str(std::mem::replace(&mut separator, " and "))?;
            let others = || waiting.iter().copied().enumerate().rev();
            let pairs = others().map(|(at, upper)| (at, constraint, upper));
            let mut pairs = pairs.chain(others().map(|(at, lower)| (at, lower, constraint)));
            match pairs
                .find_map(|(at, lower, upper)| Some((at, lower, middle(lower, upper)?, upper)))
            {
                Some((at, lower, middle, upper)) => {
                    waiting.remove(at);
                    let (lower, upper) = (&middle - &lower.aff, &upper.aff + &middle);
                    match lower.constant_term() == 1 && !lower.terms().is_empty() {
                        true => write!(f, "{} < ", lower - 1)?,
                        false => write!(f, "{lower} <= ")?,
                    }
                    write_at_most(f, &middle, upper)?;
                }
                None => write!(f, "{constraint}")?,
            }
        }
        Ok(())
    }
}

/// The terms that the first constraint bounds from below, if the second bounds them all from above.
fn middle(lower: &Constraint, upper: &Constraint) -> Option<Aff> {
    let terms = positive_terms(&lower.aff);
    let opposed = terms
        .terms()
        .iter()
        .all(|(atom, factor)| upper.aff.terms().contains(&(atom.clone(), -factor)));
    (opposed && !terms.terms().is_empty() && !lower.equality && !upper.equality).then_some(terms)
}

fn positive_terms(aff: &Aff) -> Aff {
    aff.terms_where(|_, coefficient| coefficient > 0)
}

fn write_at_most(f: &mut Formatter<'_>, left: &Aff, right: Aff) -> fmt::Result {
    match right.constant_term() == -1 && !right.terms().is_empty() {
        true => write!(f, "{left} < {}", right + 1),
        false => write!(f, "{left} <= {right}"),
    }
}

impl Display for Constraint {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if let Some(truth) = self.as_truth() {
            return write!(f, "{truth}");
        }
        if let Some((dividend, modulus, remainder)) = self.as_remainder(|_| true)
            && remainder.terms().len() + 1 < self.aff.terms().len()
        {
            return match dividend.as_var() {
                Some(name) => write!(f, "{name} mod {modulus} = {remainder}"),
                None => write!(f, "({dividend}) mod {modulus} = {remainder}"),
            };
        }
        let (positive, negative) = (positive_terms(&self.aff), positive_terms(&-&self.aff));
        if self.equality || negative.terms().is_empty() {
            write!(
                f,
                "{positive} {} {}",
                if self.equality { "=" } else { ">=" },
                &positive - &self.aff
            )
        } else {
            write_at_most(f, &negative, &self.aff + &negative)
        }
    }
}

impl Display for Aff {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.overflowed() {
            return f.write_str("NaN");
        }
        let signed =
            |positive: bool| self.terms().iter().filter(move |term| (term.1 > 0) == positive);
        let mut first = true;
        for (atom, coefficient) in signed(true).chain(signed(false)) {
            f.write_str(sign_text(*coefficient < 0, std::mem::take(&mut first)))?;
            match coefficient.abs() {
                1 => write!(f, "{atom}")?,
                size => write!(f, "{size}*{atom}")?,
            }
        }
        match self.constant_term() {
            0 if !first => Ok(()),
            constant => write!(f, "{}{}", sign_text(constant < 0, first), constant.abs()),
        }
    }
}

/// What goes before a term of a sum.
pub(crate) fn sign_text(negative: bool, first: bool) -> &'static str {
    match (negative, first) {
        (false, true) => "",
        (true, true) => "-",
        (false, false) => " + ",
        (true, false) => " - ",
    }
}

impl Display for Atom {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Atom::Var(name) => f.write_str(name),
            Atom::Floor(floor) => write!(f, "{floor}"),
        }
    }
}

impl Display for Floor {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.numerator.as_var() {
            Some(name) => write!(f, "floor({name}/{})", self.denominator),
            None => write!(f, "floor(({})/{})", self.numerator, self.denominator),
        }
    }
}

macro_rules! debug_as_display {
    ($($type:ty),*) => {$(
        impl Debug for $type {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                Display::fmt(self, f)
            }
        }
    )*};
}

debug_as_display!(Aff, Constraint, Conj, Set);

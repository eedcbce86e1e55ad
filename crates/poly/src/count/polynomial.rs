//! Polynomials in names and floors, with rational coefficients of any size.

use std::cmp::Reverse;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Zero};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::{Aff, Atom, Error, Name, Result};

/// A product of atoms, sorted, each repeated as often as its exponent.
pub type Monomial = SmallVec<[Atom; 3]>;

/// A sum of monomials over one denominator, in lowest terms.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Polynomial {
    /// Highest degree first; no coefficient is zero.
    pub terms: Vec<(Monomial, BigInt)>,
    /// Positive.
    pub denominator: BigInt,
}

impl Polynomial {
    fn new(mut terms: Vec<(Monomial, BigInt)>, mut denominator: BigInt) -> Polynomial {
        terms.sort_by(|a, b| (Reverse(a.0.len()), &a.0).cmp(&(Reverse(b.0.len()), &b.0)));
        terms.dedup_by(|later, first| {
            let same = later.0 == first.0;
            if same {
                first.1 += &later.1;
            }
            same
        });
        terms.retain(|term| !term.1.is_zero());
        if !denominator.is_one() {
            let common = terms.iter().fold(denominator.clone(), |common, term| common.gcd(&term.1));
            terms.iter_mut().for_each(|term| term.1 /= &common);
            denominator /= common;
        }
        Polynomial { terms, denominator }
    }

    pub fn constant(value: impl Into<BigInt>) -> Polynomial {
        Polynomial::new(vec![(Monomial::new(), value.into())], BigInt::one())
    }

    pub fn from_aff(aff: &Aff) -> Result<Polynomial> {
        if aff.overflowed() {
            return Err(Error::Overflow);
        }
        let terms = aff
            .terms()
            .iter()
            .map(|(atom, factor)| (Monomial::from_elem(atom.clone(), 1), (*factor).into()));
        Ok(Polynomial::new(
            terms.chain([(Monomial::new(), aff.constant_term().into())]).collect(),
            BigInt::one(),
        ))
    }

    /// The same sum, if it has degree one at most and small integer coefficients.
    pub fn as_aff(&self) -> Option<Aff> {
        let sum = self.terms.iter().try_fold(Aff::default(), |sum, (monomial, factor)| {
            match &monomial[..] {
                [] => Some(sum + i64::try_from(factor).ok()?),
                [atom] => Some(sum + Aff::from(atom.clone()) * i64::try_from(factor).ok()?),
                _ => None,
            }
        });
        sum.filter(|sum| self.denominator.is_one() && !sum.overflowed())
    }

    pub fn is_zero(&self) -> bool {
        self.terms.is_empty()
    }

    pub fn degree(&self) -> usize {
        self.terms.first().map_or(0, |term| term.0.len())
    }

    /// Every occurrence of an atom.
    pub fn atoms(&self) -> impl Iterator<Item = &Atom> {
        self.terms.iter().flat_map(|term| &term.0)
    }

    pub fn mentions(&self, name: Name) -> bool {
        self.atoms().any(|atom| atom.mentions(name))
    }

    pub fn plus(&self, other: &Polynomial) -> Polynomial {
        let ours = self
            .terms
            .iter()
            .map(|(monomial, factor)| (monomial.clone(), factor * &other.denominator));
        let theirs = other
            .terms
            .iter()
            .map(|(monomial, factor)| (monomial.clone(), factor * &self.denominator));
        Polynomial::new(ours.chain(theirs).collect(), &self.denominator * &other.denominator)
    }

    pub fn minus(&self, other: &Polynomial) -> Polynomial {
        self.plus(&other.scaled(-1, 1))
    }

    pub fn times(&self, other: &Polynomial) -> Polynomial {
        let products = self.terms.iter().flat_map(|(left, a)| {
            other.terms.iter().map(move |(right, b)| {
                let mut monomial: Monomial = left.iter().chain(right).cloned().collect();
                monomial.sort_unstable();
                (monomial, a * b)
            })
        });
        Polynomial::new(products.collect(), &self.denominator * &other.denominator)
    }

    /// `self * numerator / denominator`, for a nonzero denominator.
    pub fn scaled(&self, numerator: i64, denominator: i64) -> Polynomial {
        let factor = i128::from(numerator) * i128::from(denominator.signum());
        let terms = self.terms.iter().map(|(monomial, old)| (monomial.clone(), old * factor));
        Polynomial::new(terms.collect(), &self.denominator * denominator.unsigned_abs())
    }

    /// The coefficients of the atom's powers, lowest first.
    fn powers(&self, atom: &Atom) -> Vec<Polynomial> {
        let mut powers = vec![Vec::new()];
        for (monomial, factor) in &self.terms {
            let rest: Monomial = monomial.iter().filter(|other| *other != atom).cloned().collect();
            let exponent = monomial.len() - rest.len();
            powers.resize(powers.len().max(exponent + 1), Vec::new());
            powers[exponent].push((rest, factor.clone()));
        }
        powers.into_iter().map(|terms| Polynomial::new(terms, self.denominator.clone())).collect()
    }

    /// Replaces one atom, without looking inside floors.
    pub fn replace(&self, atom: &Atom, value: &Polynomial) -> Polynomial {
        if !self.atoms().any(|other| other == atom) {
            return self.clone();
        }
        self.powers(atom)
            .iter()
            .rfold(Polynomial::constant(0), |sum, next| sum.times(value).plus(next))
    }

    /// Replaces all atoms at once.
    pub fn map_atoms(
        &self,
        mut replacement: impl FnMut(&Atom) -> Result<Aff>,
    ) -> Result<Polynomial> {
        let mut sum = Polynomial::constant(0);
        for (monomial, factor) in &self.terms {
            let mut product =
                Polynomial::new(vec![(Monomial::new(), factor.clone())], self.denominator.clone());
            for atom in monomial {
                product = product.times(&Polynomial::from_aff(&replacement(atom)?)?);
            }
            sum = sum.plus(&product);
        }
        Ok(sum)
    }

    /// The sum over `lower <= name <= upper`, where that range is not reversed and no floor has the name.
    pub fn sum(&self, name: Name, lower: &Aff, upper: &Aff) -> Result<Polynomial> {
        let length = Polynomial::from_aff(&(upper - lower + 1))?;
        if !self.mentions(name) {
            return Ok(self.times(&length));
        }
        // Newton's series: the sum over k of the k-th difference at `lower`, times `length` choose `k + 1`.
        let (atom, start) = (Atom::Var(name), Polynomial::from_aff(lower)?);
        let next = Polynomial::from_aff(&(Aff::var(name) + 1))?;
        let (mut sum, mut difference, mut binomial) =
            (Polynomial::constant(0), self.clone(), Polynomial::constant(1));
        let mut order = 0;
        while !difference.is_zero() {
            binomial =
                binomial.times(&length.plus(&Polynomial::constant(-order))).scaled(1, order + 1);
            sum = sum.plus(&difference.replace(&atom, &start).times(&binomial));
            difference = difference.replace(&atom, &next).minus(&difference);
            order += 1;
        }
        Ok(sum)
    }

    /// The value, as a constant polynomial.
    pub fn evaluate(&self, value_of: &impl Fn(Name) -> Option<i64>) -> Option<Polynomial> {
        let total = self.terms.iter().try_fold(BigInt::zero(), |sum, (monomial, factor)| {
            Some(
                sum + monomial.iter().try_fold(factor.clone(), |product, atom| {
                    Some(product * atom.eval_wide(value_of)?)
                })?,
            )
        })?;
        Some(Polynomial::new(vec![(Monomial::new(), total)], self.denominator.clone()))
    }
}

//! Counts in the syntax of isl's piecewise quasi-polynomials, in which overlapping pieces add up.

use std::fmt::{self, Debug, Display, Formatter};

use num_integer::Integer;
use num_traits::{One, Signed};

use super::polynomial::Polynomial;
use super::{Count, Piece};
use crate::parse::Parsed;
use crate::parse::tokens::{Cursor, Token};
use crate::print::{Parameters, sign_text};
use crate::{Conj, Error, ParseError};

/// The highest degree, and the most products in one multiplication, that a text may ask for.
const MAX_DEGREE: usize = 64;
const MAX_PRODUCTS: usize = 1 << 16;

/// Reads a count such as `[n] -> { 1/2 * n^2 + floor(n/4) : n > 0 }`, or a bare polynomial.
pub fn parse_count(text: &str) -> Result<Count, ParseError> {
    let mut cursor = Cursor::new(text)?;
    cursor.parameters()?;
    let braces = cursor.eat("{");
    let mut count = cursor.count_piece()?;
    while cursor.eat(";") {
        count += &cursor.count_piece()?;
    }
    if braces {
        cursor.expect("}")?;
    }
    cursor.expect_end()?;
    Ok(count)
}

impl Cursor<'_> {
    fn count_piece(&mut self) -> Parsed<Count> {
        let start = self.offset();
        let count =
            Count::from_pieces([Piece { condition: Conj::universe(), value: self.polynomial()? }]);
        if !self.eat(":") || self.at("}") {
            return Ok(count);
        }
        let condition = self.condition()?;
        self.located(start, count.restrict(&condition))
    }

    fn polynomial(&mut self) -> Parsed<Polynomial> {
        let mut sum = self.polynomial_term()?;
        while self.eat("+") || self.at("-") {
            sum = sum.plus(&self.polynomial_term()?);
        }
        Ok(sum)
    }

    fn polynomial_term(&mut self) -> Parsed<Polynomial> {
        let start = self.offset();
        let mut product = Polynomial::constant(if self.eat("-") { -1 } else { 1 });
        loop {
            let factor = self.polynomial_factor()?;
            product = self.located(start, limited_product(&product, &factor))?;
            while self.eat("/") {
                product = product.scaled(1, self.positive_number()?);
            }
            if !self.eat("*") && !matches!(self.peek(), Token::Name(_)) {
                return Ok(product);
            }
        }
    }

    fn polynomial_factor(&mut self) -> Parsed<Polynomial> {
        let start = self.offset();
        let mut base = if self.eat("(") {
            let inner = self.nested(Cursor::polynomial)?;
            self.expect(")")?;
            inner
        } else {
            let aff = self.aff(Cursor::primary_value)?;
            self.located(start, Polynomial::from_aff(&aff))?
        };
        if self.eat("mod") {
            let dividend = base.as_aff().ok_or_else(|| {
                self.error_from(start, "only an affine expression has a remainder")
            })?;
            let remainder = dividend.modulo(self.positive_number()?);
            base = self.located(start, Polynomial::from_aff(&remainder))?;
        }
        if !self.eat("^") {
            return Ok(base);
        }
        match self.positive_number()? {
            exponent if exponent > MAX_DEGREE as i64 => self.located(start, Err(Error::TooComplex)),
            exponent => self.located(
                start,
                (1..exponent).try_fold(base.clone(), |power, _| limited_product(&power, &base)),
            ),
        }
    }

    fn positive_number(&mut self) -> Parsed<i64> {
        let Token::Number(number @ 1..) = self.peek() else {
            return Err(self.unexpected("a positive number"));
        };
        self.advance();
        Ok(number)
    }
}

fn limited_product(a: &Polynomial, b: &Polynomial) -> Result<Polynomial, Error> {
    let huge = a.denominator.bits() > 4096 || a.terms.iter().any(|term| term.1.bits() > 4096);
    if huge || a.degree() + b.degree() > MAX_DEGREE || a.terms.len() * b.terms.len() > MAX_PRODUCTS
    {
        return Err(Error::TooComplex);
    }
    Ok(a.times(b))
}

impl Display for Count {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{{ {}", Parameters(&self.names()), if self.is_zero() { "0" } else { "" })?;
        for (index, Piece { condition, value }) in self.pieces.iter().enumerate() {
            let separator = if index == 0 { "" } else { "; " };
            match value.terms.len() {
                1 => write!(f, "{separator}{value}")?,
                _ => write!(f, "{separator}({value})")?,
            }
            if !condition.is_universe() {
                write!(f, " : {condition}")?;
            }
        }
        f.write_str(" }")
    }
}

impl Debug for Count {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl Display for Polynomial {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, (monomial, factor)) in self.terms.iter().enumerate() {
            let common = factor.gcd(&self.denominator);
            let (numerator, denominator) = (factor.abs() / &common, &self.denominator / common);
            let mut factors = Vec::new();
            if !denominator.is_one() {
                factors.push(format!("{numerator}/{denominator}"));
            } else if !numerator.is_one() || monomial.is_empty() {
                factors.push(numerator.to_string());
            }
            factors.extend(monomial.chunk_by(|a, b| a == b).map(|power| match power.len() {
                1 => power[0].to_string(),
                exponent => format!("{}^{exponent}", power[0]),
            }));
            write!(f, "{}{}", sign_text(factor.is_negative(), index == 0), factors.join(" * "))?;
        }
        Ok(())
    }
}

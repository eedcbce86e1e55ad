//! The decision procedure: is there an integer point, and how small can an expression be?
//!
//! A [`Table`] holds constraints as sparse rows. A question first drops the rows that cannot matter, by sign masks
//! alone. What is left becomes a dense [`System`], which eliminates variables while that is exact, and then branches
//! on a narrow direction of the rational relaxation.

mod branch;
mod int;
mod simplex;
mod system;

use num_bigint::BigInt;
use smallvec::{SmallVec, smallvec};

use self::int::Int;
use self::system::{FIRST_VARIABLE, OBJECTIVE, System};
use crate::error::Budget;
use crate::{Aff, Atom, Constraint, Error, Result};

/// Which columns have positive and which have negative coefficients. Columns 64 apart share a bit, which only makes
/// the shortcuts that read these masks more cautious.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Signs {
    positive: u64,
    negative: u64,
}

impl Signs {
    #[inline]
    fn note(&mut self, column: usize, positive: bool) {
        *(if positive { &mut self.positive } else { &mut self.negative }) |= 1 << (column % 64);
    }

    #[inline]
    fn any(self) -> u64 {
        self.positive | self.negative
    }

    #[inline]
    fn flipped(self) -> Signs {
        Signs { positive: self.negative, negative: self.positive }
    }

    /// The columns that no row bounds on one side. Their rows can always be met.
    #[inline]
    fn one_sided(rows: impl Iterator<Item = (Signs, bool)>) -> u64 {
        let (mut positive, mut negative) = (0, 0);
        for (signs, equality) in rows {
            positive |= if equality { signs.any() } else { signs.positive };
            negative |= if equality { signs.any() } else { signs.negative };
        }
        positive ^ negative
    }
}

/// `expression >= 0` or `expression == 0`, with its terms in a [`Table`].
#[derive(Clone, Copy)]
pub struct Row {
    constant: i128,
    signs: Signs,
    start: u32,
    end: u32,
    flipped: bool,
    equality: bool,
    /// Whether the objective variable is one of the terms.
    objective: bool,
}

/// A short list of rows.
pub type Rows = SmallVec<[Row; 24]>;

impl Row {
    /// `-expression >= 0`.
    pub fn opposite(self) -> Row {
        Row {
            constant: -self.constant,
            signs: self.signs.flipped(),
            flipped: !self.flipped,
            equality: false,
            ..self
        }
    }

    /// `expression >= value`.
    pub fn at_least(self, value: i128) -> Row {
        Row { constant: self.constant - value, equality: false, ..self }
    }

    /// `expression <= value`.
    pub fn at_most(self, value: i128) -> Row {
        self.opposite().at_least(-value)
    }

    /// `expression == value`.
    pub fn equal_to(self, value: i128) -> Row {
        Row { equality: true, ..self.at_least(value) }
    }

    /// Whether the origin meets it. Most loops start at zero, so that point decides many questions.
    fn holds_at_zero(&self) -> bool {
        self.constant == 0 || (self.constant > 0 && !self.equality)
    }

    /// The row without its constant: a condition on directions.
    pub fn homogeneous(self) -> Row {
        Row { constant: 0, ..self }
    }
}

/// What is known of the least value of an expression.
pub enum Minimum {
    At(i128),
    /// The expression is unbounded, or there is no point.
    Absent,
    Unknown,
}

/// The terms of some rows, over one numbering of atoms.
#[derive(Default)]
pub struct Table<'a> {
    atoms: SmallVec<[&'a Atom; 16]>,
    entries: SmallVec<[(usize, i64); 48]>,
    /// The two rows that define each floor. They are part of every question.
    definitions: Vec<Row>,
}

impl<'a> Table<'a> {
    /// Appends one row for each constraint.
    pub fn load(&mut self, constraints: &'a [Constraint], rows: &mut Rows) -> Result<()> {
        for constraint in constraints {
            rows.push(self.constraint(constraint)?);
        }
        Ok(())
    }

    /// The row of one constraint.
    #[inline]
    pub fn constraint(&mut self, constraint: &'a Constraint) -> Result<Row> {
        Ok(Row { equality: constraint.equality, ..self.expression(&constraint.aff)? })
    }

    /// The row `aff >= 0`.
    pub fn expression(&mut self, aff: &'a Aff) -> Result<Row> {
        if aff.overflowed() {
            return Err(Error::Overflow);
        }
        if aff.has_floor() {
            aff.terms().iter().try_for_each(|(atom, _)| self.define(atom))?;
        }
        let (start, mut signs) = (self.entries.len() as u32, Signs::default());
        for (atom, coefficient) in aff.terms() {
            let column = self.column(atom);
            signs.note(column, *coefficient > 0);
            self.entries.push((column, *coefficient));
        }
        let (constant, end) = (aff.constant_term().into(), self.entries.len() as u32);
        Ok(Row { constant, signs, start, end, flipped: false, equality: false, objective: false })
    }

    #[inline]
    fn column(&mut self, atom: &'a Atom) -> usize {
        self.atoms.iter().position(|known| *known == atom).unwrap_or_else(|| {
            self.atoms.push(atom);
            self.atoms.len() - 1
        })
    }

    /// Adds `0 <= numerator - denominator * floor < denominator` for a floor that is new.
    fn define(&mut self, atom: &'a Atom) -> Result<()> {
        if let Atom::Floor(floor) = atom
            && !self.atoms.contains(&atom)
        {
            let mut remainder = self.expression(&floor.numerator)?;
            let column = self.column(atom);
            self.entries.push((column, -floor.denominator));
            remainder.signs.note(column, false);
            remainder.end += 1;
            self.definitions.extend([remainder, remainder.at_most((floor.denominator - 1).into())]);
        }
        Ok(())
    }

    /// Whether an integer point meets all the rows.
    pub fn is_feasible(&self, rows: &[Row]) -> Result<bool> {
        let mut all = Rows::from_slice(rows);
        all.extend_from_slice(&self.definitions);
        self.decide(&mut all)
    }

    /// Whether some point of the rows meets the goal. If they have no point, the answer is arbitrary.
    pub fn allows(&self, rows: &[Row], goal: Row) -> Result<bool> {
        Ok(self.is_within_reach(rows, goal) || self.decide(&mut self.connected(rows, goal))?)
    }

    /// Whether moving variables that nothing holds back takes any point of the rows to the goal.
    fn is_within_reach(&self, rows: &[Row], goal: Row) -> bool {
        let mut free = 0;
        while goal.signs.any() & free == 0 {
            let all = rows.iter().chain(&self.definitions).chain([&goal]);
            let held = all.filter(|row| row.signs.any() & free == 0);
            match Signs::one_sided(held.map(|row| (row.signs, row.equality))) {
                0 => return false,
                more => free |= more,
            }
        }
        true
    }

    /// Whether all points of the rows meet the goal. If they have no point, the answer is arbitrary.
    pub fn forces(&self, rows: &[Row], goal: Row) -> Result<bool> {
        Ok(!(self.allows(rows, goal.at_most(-1))?
            || goal.equality && self.allows(rows, goal.at_least(1))?))
    }

    /// Whether the rows, as conditions on directions, allow the expression to fall.
    pub fn recedes(&self, rows: &[Row], expression: Row) -> Result<bool> {
        let mut cone = self.connected(rows, expression);
        cone.iter_mut().for_each(|row| *row = row.homogeneous());
        cone[0] = cone[0].at_most(-1);
        self.decide(&mut cone)
    }

    /// The least value of the expression, if it has one. If the rows have no point, the answer is arbitrary.
    pub fn minimum(&self, rows: &[Row], expression: Row) -> Result<Option<i128>> {
        match self.quick_minimum(rows, expression)? {
            Minimum::At(least) => Ok(Some(least)),
            Minimum::Absent => Ok(None),
            Minimum::Unknown => self.bisect(rows, expression),
        }
    }

    /// [`Table::minimum`] by exact eliminations alone.
    pub fn quick_minimum(&self, rows: &[Row], expression: Row) -> Result<Minimum> {
        if expression.signs.any() == 0 {
            return Ok(Minimum::At(expression.constant));
        }
        let mut near = self.connected(rows, Row { objective: true, ..expression.opposite() });
        drop_one_sided(&mut near);
        if !near.iter().any(|row| row.objective) {
            return Ok(Minimum::Absent);
        }
        match self.system::<i64>(&near).and_then(|system| system.minimum(&mut Budget::new())) {
            Err(Error::Overflow) => Ok(Minimum::Unknown),
            answer => answer,
        }
    }

    /// [`Table::minimum`] by feasibility questions alone.
    fn bisect(&self, rows: &[Row], expression: Row) -> Result<Option<i128>> {
        if !self.is_feasible(rows)? || self.recedes(rows, expression)? {
            return Ok(None);
        }
        let reaches = |value: i128| self.allows(rows, expression.at_most(value));
        let downward = reaches(0)?;
        let (mut near, mut far) = (0, if downward { -1 } else { 1 });
        while reaches(far)? == downward {
            (near, far) = (far, far * 4);
            if near.abs() > i64::MAX.into() {
                return Err(Error::Overflow);
            }
        }
        while (far - near).abs() > 1 {
            let middle = near.midpoint(far);
            *(if reaches(middle)? == downward { &mut near } else { &mut far }) = middle;
        }
        Ok(Some(near.max(far)))
    }

    /// The goal, then the rows and definitions that a chain of shared columns links to it.
    fn connected(&self, rows: &[Row], goal: Row) -> Rows {
        let all = || rows.iter().chain(&self.definitions);
        let reach = closure(goal.signs.any(), all());
        let mut near = Rows::new();
        near.push(goal);
        all().filter(|row| row.signs.any() & reach != 0).for_each(|row| near.push(*row));
        near
    }

    /// Decides each connected component in turn.
    fn decide(&self, rows: &mut Rows) -> Result<bool> {
        if rows.iter().any(|row| row.signs.any() == 0 && !row.holds_at_zero()) {
            return Ok(false);
        }
        drop_one_sided(rows);
        if rows.iter().all(Row::holds_at_zero) {
            return Ok(true);
        }
        let mut budget = Budget::new();
        while let Some(first) = rows.first() {
            let reach = closure(first.signs.any(), rows.iter());
            let count = move_to_front(rows, |row| row.signs.any() & reach == 0);
            let component = &rows[count..];
            let feasible = component.iter().all(Row::holds_at_zero)
                || match self.system::<i64>(component).and_then(|system| system.solve(&mut budget))
                {
                    Err(Error::Overflow) => self.system::<BigInt>(component)?.solve(&mut budget)?,
                    answer => answer?,
                };
            if !feasible {
                return Ok(false);
            }
            rows.truncate(count);
        }
        Ok(true)
    }

    /// The rows as a dense matrix over the columns that they use.
    fn system<T: Int>(&self, rows: &[Row]) -> Result<System<T>> {
        let used = rows.iter().fold(0, |mask, row| mask | row.signs.any());
        let mut dense: SmallVec<[usize; 32]> = smallvec![0; self.atoms.len()];
        let mut width = FIRST_VARIABLE;
        for (column, slot) in dense.iter_mut().enumerate() {
            *slot = width;
            width += (used >> (column % 64) & 1) as usize;
        }
        let mut system = System::new(width, rows.len());
        for row in rows {
            let cells = system.start_row();
            cells[0] = T::from_wide(row.constant)?;
            cells[OBJECTIVE] = i64::from(row.objective).into();
            for &(column, coefficient) in &self.entries[row.start as usize..row.end as usize] {
                cells[dense[column]] =
                    (if row.flipped { -coefficient } else { coefficient }).into();
            }
            system.finish_row(row.equality)?;
        }
        Ok(system)
    }
}

/// The columns linked to some columns through the rows.
#[inline]
fn closure<'r>(mut reach: u64, rows: impl Iterator<Item = &'r Row> + Clone) -> u64 {
    loop {
        let before = reach;
        for row in rows.clone() {
            if row.signs.any() & reach != 0 {
                reach |= row.signs.any();
            }
        }
        if reach == before {
            return reach;
        }
    }
}

/// Drops constant rows, and rows that can be met by moving a variable that nothing holds back.
fn drop_one_sided(rows: &mut Rows) {
    loop {
        let free = Signs::one_sided(rows.iter().map(|row| (row.signs, row.equality)));
        let count = move_to_front(rows, |row| row.signs.any() & free == 0 && row.signs.any() != 0);
        rows.truncate(count);
        if free == 0 {
            return;
        }
    }
}

/// Moves the rows that pass to the front, and counts them.
#[inline]
fn move_to_front(rows: &mut [Row], test: impl Fn(&Row) -> bool) -> usize {
    let mut count = 0;
    for index in 0..rows.len() {
        if test(&rows[index]) {
            rows.swap(count, index);
            count += 1;
        }
    }
    count
}

//! Dense rows, and the eliminations that keep exactly the same integer solutions.

use smallvec::SmallVec;

use super::int::Int;
use super::{Minimum, Signs};
use crate::Result;
use crate::error::Budget;

/// The column of the variable to minimize. It is never eliminated, and only ever bounded from below.
pub const OBJECTIVE: usize = 1;

/// The first ordinary column. Column zero is the constant.
pub const FIRST_VARIABLE: usize = 2;

/// Past this many rows, an elimination that adds rows costs more than branching does.
const COMFORTABLE_ROWS: usize = 48;

/// Normalized rows, no two of them inequalities with the same terms.
#[derive(Clone)]
pub struct System<T> {
    pub(super) width: usize,
    cells: Vec<T>,
    shapes: Vec<Shape>,
    contradiction: bool,
}

#[derive(Clone, Copy)]
struct Shape {
    signs: Signs,
    equality: bool,
}

type Indices = SmallVec<[usize; 8]>;

impl<T: Int> System<T> {
    pub fn new(width: usize, rows: usize) -> System<T> {
        let room = rows + 4;
        System {
            width,
            cells: Vec::with_capacity(room * width),
            shapes: Vec::with_capacity(room),
            contradiction: false,
        }
    }

    /// Whether there is an integer solution.
    pub fn solve(mut self, budget: &mut Budget) -> Result<bool> {
        self.eliminate_exactly(budget)?;
        if self.contradiction || self.shapes.is_empty() {
            Ok(!self.contradiction)
        } else {
            self.branch(budget)
        }
    }

    /// The least objective, as far as exact eliminations show it.
    pub fn minimum(mut self, budget: &mut Budget) -> Result<Minimum> {
        self.eliminate_exactly(budget)?;
        Ok(if self.contradiction || self.shapes.is_empty() {
            Minimum::Absent
        } else if self.len() == 1 && self.row(0)[FIRST_VARIABLE..].iter().all(T::is_zero) {
            self.cells[0].to_i128().map_or(Minimum::Unknown, |constant| Minimum::At(-constant))
        } else {
            Minimum::Unknown
        })
    }

    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    #[inline]
    pub fn row(&self, index: usize) -> &[T] {
        &self.cells[index * self.width..][..self.width]
    }

    #[inline]
    pub fn cell(&self, row: usize, column: usize) -> &T {
        &self.cells[row * self.width + column]
    }

    /// A row of zeros to fill before [`System::finish_row`].
    #[inline]
    pub fn start_row(&mut self) -> &mut [T] {
        let start = self.cells.len();
        self.cells.resize(start + self.width, T::zero());
        &mut self.cells[start..]
    }

    /// Normalizes the row just filled, and keeps it unless a parallel row absorbs it. Other rows keep their indices.
    pub fn finish_row(&mut self, equality: bool) -> Result<()> {
        let start = self.shapes.len() * self.width;
        let (signs, solvable) = normalize(&mut self.cells[start..], equality);
        self.contradiction |= !solvable;
        if signs.any() != 0 && (equality || !self.absorb(signs)?) {
            self.shapes.push(Shape { signs, equality });
        } else {
            self.cells.truncate(start);
        }
        Ok(())
    }

    /// Merges the new inequality into one with the same or opposite terms, if it can.
    #[inline]
    fn absorb(&mut self, signs: Signs) -> Result<bool> {
        let (old, new) = self.cells.split_at_mut(self.shapes.len() * self.width);
        let mut absorbed = false;
        for (index, shape) in self.shapes.iter_mut().enumerate() {
            if shape.signs.any() != signs.any() || shape.equality {
                continue;
            }
            let row = &mut old[index * self.width..][..self.width];
            if shape.signs == signs && row[1..] == new[1..] {
                row[0] = row[0].clone().min(new[0].clone());
                absorbed = true;
            } else if shape.signs == signs.flipped()
                && row[1..].iter().zip(&new[1..]).all(|(a, b)| *a == -b.clone())
            {
                let slack = row[0].plus(&new[0])?;
                self.contradiction |= slack.is_negative();
                shape.equality = slack.is_zero();
                absorbed |= shape.equality;
            }
        }
        Ok(absorbed)
    }

    fn eliminate_exactly(&mut self, budget: &mut Budget) -> Result<()> {
        while !self.contradiction {
            budget.spend(self.len())?;
            if let Some(row) = self.shapes.iter().position(|shape| shape.equality) {
                self.eliminate_equality(row)?;
                continue;
            }
            let free = Signs::one_sided(self.shapes.iter().map(|shape| (shape.signs, false)))
                & !(1 << OBJECTIVE);
            if free != 0 {
                self.remove_rows(|system, row| system.shapes[row].signs.any() & free != 0);
            } else if let Some(column) = self.exact_column(budget)? {
                self.eliminate_column(column)?;
            } else {
                break;
            }
        }
        Ok(())
    }

    /// Changes variables until the equality has a unit coefficient, and substitutes for that variable.
    fn eliminate_equality(&mut self, equality: usize) -> Result<()> {
        let pivot = loop {
            let used = (FIRST_VARIABLE..self.width)
                .filter(|&column| !self.cell(equality, column).is_zero());
            let pivot = used
                .min_by_key(|&column| self.cell(equality, column).abs())
                .expect("a row has a variable");
            if self.cell(equality, pivot).abs().is_one() {
                break pivot;
            }
            for column in (FIRST_VARIABLE..self.width).filter(|&column| column != pivot) {
                let quotient = self.cell(equality, column).div_floor(self.cell(equality, pivot));
                self.add_column(column, &-quotient, pivot)?;
            }
        };
        for row in 0..self.len() {
            if row != equality && !self.cell(row, pivot).is_zero() {
                let factor = -self.cell(row, pivot).clone() * self.cell(equality, pivot).clone();
                self.push_combination(
                    &T::one(),
                    row,
                    &factor,
                    equality,
                    self.shapes[row].equality,
                )?;
            }
        }
        self.remove_rows(|system, row| !system.cell(row, pivot).is_zero());
        Ok(())
    }

    /// Adds a multiple of one column to another: a change of variables that keeps the lattice.
    pub fn add_column(&mut self, target: usize, factor: &T, source: usize) -> Result<()> {
        if factor.is_zero() {
            return Ok(());
        }
        for (row, shape) in self.cells.chunks_exact_mut(self.width).zip(&mut self.shapes) {
            if !row[source].is_zero() {
                row[target] = T::mix(&T::one(), &row[target], factor, &row[source])?;
                shape.signs = normalize(row, shape.equality).0;
            }
        }
        Ok(())
    }

    /// A column whose Fourier-Motzkin elimination is exact and adds the fewest rows.
    fn exact_column(&self, budget: &mut Budget) -> Result<Option<usize>> {
        let used = self.shapes.iter().fold(0, |mask, shape| mask | shape.signs.any());
        let columns = (FIRST_VARIABLE..self.width).filter(|column| used >> (column % 64) & 1 == 1);
        let mut best: Option<(usize, usize)> = None;
        for column in columns.clone() {
            let (mut counts, mut units) = ([0, 0], [true, true]);
            for cell in
                self.cells[column..].iter().step_by(self.width).filter(|cell| !cell.is_zero())
            {
                let side = usize::from(cell.is_positive());
                counts[side] += 1;
                units[side] &= cell.abs().is_one();
            }
            if counts == [0, 0] || units == [false, false] {
                continue;
            }
            let rows = self.len() + counts[0] * counts[1] - counts[0] - counts[1];
            if rows < self.len() {
                return Ok(Some(column));
            }
            if rows <= COMFORTABLE_ROWS.max(self.len())
                && best.is_none_or(|(fewest, _)| rows < fewest)
            {
                best = Some((rows, column));
            }
        }
        if let Some((rows, column)) = best {
            budget.spend(rows)?;
            return Ok(Some(column));
        }
        for column in columns {
            if self.is_tile_index(column)? {
                return Ok(Some(column));
            }
        }
        Ok(None)
    }

    /// Whether the column has just two bounds, so far apart that an integer always lies between them.
    fn is_tile_index(&self, column: usize) -> Result<bool> {
        let (lower, upper) = self.bounds(column);
        let (&[lower], &[upper]) = (&lower[..], &upper[..]) else { return Ok(false) };
        let (lower, upper) = (self.row(lower), self.row(upper));
        Ok(lower[1..].iter().zip(&upper[1..]).all(|(a, b)| *a == -b.clone())
            && lower[0].plus(&upper[0])? >= lower[column].clone() - T::one())
    }

    /// The rows that bound the column from below and from above.
    #[inline]
    fn bounds(&self, column: usize) -> (Indices, Indices) {
        let (mut lower, mut upper) = (Indices::new(), Indices::new());
        for (row, cell) in self.cells[column..].iter().step_by(self.width).enumerate() {
            if !cell.is_zero() {
                (if cell.is_positive() { &mut lower } else { &mut upper }).push(row);
            }
        }
        (lower, upper)
    }

    fn eliminate_column(&mut self, column: usize) -> Result<()> {
        let (lower, upper) = self.bounds(column);
        for &low in &lower {
            for &high in &upper {
                let (a, b) = (self.cell(low, column).clone(), self.cell(high, column).abs());
                self.push_combination(&b, low, &a, high, false)?;
            }
        }
        self.remove_rows(|system, row| !system.cell(row, column).is_zero());
        Ok(())
    }

    #[inline]
    fn push_combination(
        &mut self,
        a: &T,
        first: usize,
        b: &T,
        second: usize,
        equality: bool,
    ) -> Result<()> {
        for column in 0..self.width {
            let cell = T::mix(a, self.cell(first, column), b, self.cell(second, column))?;
            self.cells.push(cell);
        }
        self.finish_row(equality)
    }

    #[inline]
    fn remove_rows(&mut self, doomed: impl Fn(&Self, usize) -> bool) {
        for row in (0..self.len()).rev() {
            if doomed(self, row) {
                self.shapes.swap_remove(row);
                let end = self.len() * self.width;
                let (kept, last) = self.cells.split_at_mut(end);
                if row < self.shapes.len() {
                    kept[row * self.width..][..self.width].clone_from_slice(last);
                }
                self.cells.truncate(end);
            }
        }
    }
}

/// Divides a row by the gcd of its coefficients. Returns its signs, and whether it alone has a solution.
#[inline]
fn normalize<T: Int>(row: &mut [T], equality: bool) -> (Signs, bool) {
    let (mut signs, mut unit) = (Signs::default(), false);
    for (column, cell) in row.iter().enumerate().skip(1).filter(|(_, cell)| !cell.is_zero()) {
        signs.note(column, cell.is_positive());
        unit |= cell.abs().is_one();
    }
    if unit {
        return (signs, true);
    }
    if signs.any() == 0 {
        return (signs, if equality { row[0].is_zero() } else { !row[0].is_negative() });
    }
    let common = row[1..].iter().fold(T::zero(), |common, cell| common.gcd(cell));
    let solvable = !equality || row[0].is_multiple_of(&common);
    row.iter_mut().filter(|cell| !cell.is_zero()).for_each(|cell| *cell = cell.div_floor(&common));
    (signs, solvable)
}

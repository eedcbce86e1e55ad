//! The rational relaxation of a system of inequalities, by a fraction-free simplex method with Bland's rule.

use super::int::Int;
use super::system::{FIRST_VARIABLE, System};
use crate::Result;
use crate::error::Budget;

/// Every slack, then every variable, as an affine function of the slacks that are zero at the current vertex.
pub struct Simplex<T> {
    width: usize,
    cells: Vec<T>,
    /// Positive, and shared by all cells.
    denominator: T,
    slacks: usize,
    /// The slack that each column stands for; `None` for the constant and for directions that no row sees.
    columns: Vec<Option<usize>>,
}

impl<T: Int> Simplex<T> {
    /// A tableau at a rational solution, if there is one.
    pub fn new(system: &System<T>, budget: &mut Budget) -> Result<Option<Simplex<T>>> {
        let (width, slacks) = (system.width, system.len());
        let mut cells: Vec<T> = (0..slacks).flat_map(|row| system.row(row)).cloned().collect();
        for variable in FIRST_VARIABLE..width {
            cells.extend((0..width).map(|column| T::from(i64::from(column == variable))));
        }
        let mut simplex =
            Simplex { width, cells, denominator: T::one(), slacks, columns: vec![None; width] };
        for column in FIRST_VARIABLE..width {
            if let Some(row) = (0..slacks).find(|&row| !simplex.cell(row, column).is_zero()) {
                simplex.pivot(row, column, budget)?;
            }
        }
        for row in 0..slacks {
            while simplex.cell(row, 0).is_negative() {
                let Some(column) = simplex.improving_column(row, true) else { return Ok(None) };
                simplex.pivot(simplex.limiting_row(column).unwrap_or(row), column, budget)?;
            }
        }
        Ok(Some(simplex))
    }

    /// The number of slacks and variables.
    pub fn len(&self) -> usize {
        self.cells.len() / self.width
    }

    /// Whether every variable is an integer at the current vertex.
    pub fn is_integral(&self) -> bool {
        (self.slacks..self.len()).all(|row| self.cell(row, 0).is_multiple_of(&self.denominator))
    }

    /// The greatest (or least) value of a slack or variable, rounded inward; `None` if it is unbounded.
    pub fn extreme(&mut self, row: usize, upward: bool, budget: &mut Budget) -> Result<Option<T>> {
        if (1..self.width)
            .any(|column| self.columns[column].is_none() && !self.cell(row, column).is_zero())
        {
            return Ok(None);
        }
        while let Some(column) = self.improving_column(row, upward) {
            let Some(limit) = self.limiting_row(column) else { return Ok(None) };
            self.pivot(limit, column, budget)?;
        }
        let value = self.cell(row, 0);
        Ok(Some(if upward {
            value.div_floor(&self.denominator)
        } else {
            value.div_ceil(&self.denominator)
        }))
    }

    fn cell(&self, row: usize, column: usize) -> &T {
        &self.cells[row * self.width + column]
    }

    fn improving_column(&self, row: usize, upward: bool) -> Option<usize> {
        let improves = |cell: &T| if upward { cell.is_positive() } else { cell.is_negative() };
        (1..self.width)
            .filter(|&column| improves(self.cell(row, column)))
            .min_by_key(|&column| self.columns[column])
    }

    /// The satisfied slack that reaches zero first as the column grows.
    fn limiting_row(&self, column: usize) -> Option<usize> {
        (0..self.slacks)
            .filter(|&row| self.cell(row, column).is_negative() && !self.cell(row, 0).is_negative())
            .min_by(|&a, &b| {
                T::compare_products(
                    self.cell(b, 0),
                    self.cell(a, column),
                    self.cell(a, 0),
                    self.cell(b, column),
                )
            })
    }

    /// Makes the column stand for the slack.
    fn pivot(&mut self, slack: usize, column: usize, budget: &mut Budget) -> Result<()> {
        budget.spend(self.len() * self.width.div_ceil(8))?;
        let source = self.cells[slack * self.width..][..self.width].to_vec();
        let pivot = &source[column];
        for row in self.cells.chunks_exact_mut(self.width) {
            for other in (0..self.width).filter(|&other| other != column) {
                row[other] =
                    T::cross(&row[other], pivot, &row[column], &source[other], &self.denominator)?;
            }
        }
        if pivot.is_negative() {
            self.cells.iter_mut().for_each(|cell| *cell = -cell.clone());
        }
        self.denominator = pivot.abs();
        self.columns[column] = Some(slack);
        Ok(())
    }
}

//! The case split of a projection that no single conjunction describes.

use super::Projection;
use crate::error::{Budget, check_parts};
use crate::{Constraint, Name, Result};

/// Cases that together cover a projection.
struct Plan {
    /// Rows, each with the number of its values `0, 1, ...` to try as equalities.
    planes: Vec<(usize, i128)>,
    /// The name whose dark shadow covers the rest, if the planes do not.
    dark: Option<Name>,
}

impl Projection {
    /// Non-empty projections whose union is this one, each with an equality more or a hidden name less.
    pub fn split(&self, budget: &mut Budget) -> Result<Vec<Projection>> {
        let size = |plan: &Plan| {
            plan.planes.iter().map(|plane| plane.1).sum::<i128>() + i128::from(plan.dark.is_some())
        };
        let splinters = self
            .hidden
            .iter()
            .flat_map(|&name| [1, -1].map(|sign| self.splinters(name, sign)))
            .flatten();
        let plan = self
            .slabs()
            .chain(splinters)
            .min_by_key(size)
            .expect("a hidden name has bounds on both sides");
        check_parts(size(&plan).try_into().unwrap_or(usize::MAX))?;
        let mut cases = Vec::new();
        if let Some(name) = plan.dark {
            let mut case = self.clone();
            case.combine_bounds(name, true, budget)?;
            cases.push(case);
        }
        for (row, count) in plan.planes {
            for value in 0..count as i64 {
                let mut case = self.clone();
                case.insert(Constraint::equal(&self.rows[row].aff, value))?;
                cases.push(case);
            }
        }
        let mut live = Vec::new();
        for case in cases {
            budget.spend(case.rows.len().pow(2))?;
            if !case.is_empty()? {
                live.push(case);
            }
        }
        Ok(live)
    }

    /// One plan for each row with a hidden name that an opposite row confines.
    fn slabs(&self) -> impl Iterator<Item = Plan> {
        let rows = self
            .rows
            .iter()
            .enumerate()
            .filter(|(_, row)| row.aff.terms().iter().any(|term| self.is_hidden(&term.0)));
        rows.filter_map(|(index, row)| {
            let opposite = self.rows.iter().find(|other| other.direction(row) == Some(-1))?;
            let count =
                i128::from(row.aff.constant_term()) + i128::from(opposite.aff.constant_term()) + 1;
            Some(Plan { planes: vec![(index, count.max(0))], dark: None })
        })
    }

    /// Pugh's splinters: a point outside the dark shadow lies close to one of the bounds on this side.
    fn splinters(&self, name: Name, sign: i64) -> Option<Plan> {
        let coefficients =
            || self.rows.iter().map(|row| i128::from(row.aff.coefficient(name) * sign));
        let largest =
            coefficients().map(|coefficient| -coefficient).max().filter(|&largest| largest > 0)?;
        let count = |size: i128| (size * largest - size - largest).div_euclid(largest) + 1;
        let planes = coefficients()
            .enumerate()
            .filter(|bound| bound.1 > 0)
            .map(|(row, size)| (row, count(size)));
        Some(Plan { planes: planes.collect(), dark: Some(name) })
    }
}

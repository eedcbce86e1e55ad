//! Seeded random sets, and the points of a box around them.

use fastrand::Rng;
use warpwright_poly::{Aff, Conj, Constraint, Name, Set};

/// Boxed sets lie within this distance of the origin.
pub const RADIUS: i64 = 4;

pub struct Random {
    pub rng: Rng,
    pub names: Vec<Name>,
}

/// Runs a check on some seeds: `cases` of them, times the environment's `WARPWRIGHT_TEST_SCALE`.
pub fn for_each_seed(cases: u64, names: &str, mut check: impl FnMut(&mut Random)) {
    let scale: u64 = std::env::var("WARPWRIGHT_TEST_SCALE").map_or(1, |text| text.parse().unwrap());
    (0..cases * scale).for_each(|seed| {
        check(&mut Random { rng: Rng::with_seed(seed), names: crate::names(names) })
    });
}

impl Random {
    /// Mostly small coefficients, as loops have, and sometimes a floor.
    pub fn aff(&mut self) -> Aff {
        let linear = self.linear();
        match self.rng.u8(..8) {
            0 => self.linear().floor_div(self.rng.i64(2..6)) * self.rng.i64(-2..3) + linear,
            1 => (self.linear().modulo(self.rng.i64(2..6)) + linear).floor_div(self.rng.i64(1..4)),
            _ => linear,
        }
    }

    fn linear(&mut self) -> Aff {
        let size = [1, 1, 2, 3, 7][self.rng.usize(..5)];
        self.dense(size)
    }

    pub fn dense(&mut self, size: i64) -> Aff {
        let constant = Aff::constant(self.rng.i64(-2 * size..=4 * size));
        self.names
            .iter()
            .fold(constant, |sum, &name| sum + Aff::var(name) * self.rng.i64(-size..=size))
    }

    pub fn constraint(&mut self) -> Constraint {
        match self.rng.u8(..14) {
            0 => Constraint::equal(self.aff(), 0),
            1 => Constraint::equal(self.linear().modulo(self.rng.i64(2..7)), self.rng.i64(0..2)),
            _ => Constraint::ge(self.aff(), 0),
        }
    }

    pub fn conj(&mut self) -> Conj {
        (0..self.rng.usize(1..5)).map(|_| self.constraint()).collect()
    }

    /// A conjunction within the box.
    pub fn boxed(&mut self) -> Conj {
        let mut conj = self.conj();
        for &name in &self.names {
            conj.add(Constraint::ge(name, self.rng.i64(-RADIUS..=0)));
            conj.add(Constraint::le(name, self.rng.i64(0..=RADIUS)));
        }
        conj
    }

    pub fn boxed_set(&mut self) -> Set {
        Set::from_parts((0..self.rng.usize(1..4)).map(|_| self.boxed()))
    }

    pub fn set(&mut self) -> Set {
        Set::from_parts((0..self.rng.usize(1..3)).map(|_| self.conj()))
    }

    /// The points of the box, in lexicographic order.
    pub fn points(&self) -> Vec<Point> {
        self.names.iter().fold(vec![Point(Vec::new())], |points, &name| {
            let extend = |point: &Point, value| {
                Point(point.0.iter().copied().chain([(name, value)]).collect())
            };
            points
                .iter()
                .flat_map(|point| (-RADIUS..=RADIUS).map(move |value| extend(point, value)))
                .collect()
        })
    }

    /// The points of the box that are in the set.
    pub fn members(&self, set: &(impl Clone + Into<Set>)) -> Vec<Point> {
        let set = set.clone().into();
        self.points().into_iter().filter(|point| point.is_in(&set)).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Point(pub Vec<(Name, i64)>);

impl Point {
    pub fn get(&self, name: Name) -> Option<i64> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    pub fn is_in(&self, set: &Set) -> bool {
        set.contains(&|name| self.get(name)).unwrap()
    }

    pub fn meets(&self, constraint: &Constraint) -> bool {
        constraint.holds(&|name| self.get(name)).unwrap()
    }

    pub fn eval(&self, aff: &Aff) -> i64 {
        aff.eval(&|name| self.get(name)).unwrap()
    }
}

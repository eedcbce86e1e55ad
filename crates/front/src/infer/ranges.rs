//! The highest value that a family of indices takes, as one expression in the parameters.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use warpwright_ir::{Expr, Kernel, Name, NameMap, NameSet, Result, Space};
use warpwright_poly::{Aff, Atom, Constraint, Set};

/// Affine indices, each over the points of some loops.
///
/// Those that differ only in their constant count as one, which keeps the work for a stencil or a
/// long list of stores independent of its length.
#[derive(Default)]
pub(super) struct Indices {
    /// The loops (by number), the index without its constant, and the lowest and highest constant.
    families: Vec<(usize, Aff, i64, i64)>,
    positions: FxHashMap<(usize, Aff), usize>,
}

impl Indices {
    /// Whether any index was added.
    pub fn is_affine(&self) -> bool {
        !self.families.is_empty()
    }

    /// Adds `index` over the loops that [`Ranges::number`] numbered `loops`.
    pub fn add(&mut self, loops: usize, index: Aff) {
        let constant = index.constant_term();
        let varying = index - constant;
        let position = *self.positions.entry((loops, varying.clone())).or_insert_with(|| {
            self.families.push((loops, varying, constant, constant));
            self.families.len() - 1
        });
        let (.., lowest, highest) = &mut self.families[position];
        (*lowest, *highest) = (constant.min(*lowest), constant.max(*highest));
    }
}

/// Bounds indices over a kernel's loops, and remembers the bounds.
pub(super) struct Ranges<'k> {
    space: Space<'k>,
    loop_sets: Vec<NameSet>,
    numbers: FxHashMap<NameSet, usize>,
    known: FxHashMap<(usize, Aff), Bounds>,
    sides: NameMap<Option<(Aff, Aff)>>,
}

type Affs = SmallVec<[Aff; 1]>;

/// Lower and upper bounds, each valid by itself.
#[derive(Clone)]
struct Bounds {
    lower: Affs,
    upper: Affs,
    is_empty: bool,
}

/// One family of indices on one side: `value` is at most each of `bounds`.
struct Side {
    loops: usize,
    value: Aff,
    bounds: Affs,
}

/// What is known of the indices on one side.
pub(super) enum Extreme {
    /// There are none, or no point uses them.
    Nothing,
    /// The parameters do not bound any of them.
    Unbounded,
    /// None lies beyond all of these.
    Within(Vec<Aff>),
}

impl Extreme {
    /// The bound as one expression; `function` is `min` or `max`, and `shift` is added.
    pub fn to_expr(&self, function: &str, shift: &Aff) -> Option<Expr> {
        let Extreme::Within(bounds) = self else { return None };
        let mut shifted = bounds.iter().map(|bound| Expr::from_aff(&(bound + shift)));
        if bounds.len() == 1 { shifted.next() } else { Some(Expr::call(function, shifted)) }
    }
}

impl<'k> Ranges<'k> {
    pub fn new(kernel: &'k Kernel) -> Ranges<'k> {
        let (numbers, known, sides) = Default::default();
        Ranges { space: Space::new(kernel), loop_sets: Vec::new(), numbers, known, sides }
    }

    /// A small number for a set of loops.
    pub fn number(&mut self, loops: &NameSet) -> usize {
        self.numbers.get(loops).copied().unwrap_or_else(|| {
            self.numbers.insert(loops.clone(), self.loop_sets.len());
            self.loop_sets.push(loops.clone());
            self.loop_sets.len() - 1
        })
    }

    /// `index` as an affine form in loops, integer arguments and names not declared yet.
    pub fn affine(&self, index: &Expr) -> Option<Aff> {
        let kernel = self.space.kernel();
        index
            .to_aff_over(&|name| self.space.is_affine_name(name) || kernel.variable(name).is_none())
    }

    pub fn highest(&mut self, indices: &Indices) -> Result<Extreme> {
        self.extreme(indices, 1)
    }

    pub fn lowest(&mut self, indices: &Indices) -> Result<Extreme> {
        Ok(match self.extreme(indices, -1)? {
            Extreme::Within(bounds) => Extreme::Within(bounds.iter().map(|bound| -bound).collect()),
            other => other,
        })
    }

    /// The highest value of `sign` times the indices.
    fn extreme(&mut self, indices: &Indices, sign: i64) -> Result<Extreme> {
        let (mut sides, mut any_unbounded) = (Vec::new(), false);
        for (loops, varying, lowest, highest) in &indices.families {
            let known = self.bounds(*loops, varying)?;
            let (bounds, constant) =
                if sign > 0 { (&known.upper, *highest) } else { (&known.lower, *lowest) };
            let signed = |aff: &Aff| (aff.clone() + constant) * sign;
            any_unbounded |= bounds.is_empty() && !known.is_empty;
            if !bounds.is_empty() {
                let bounds = bounds.iter().map(signed).collect();
                sides.push(Side { loops: *loops, value: signed(varying), bounds });
            }
        }
        match &sides[..] {
            [] => return Ok(if any_unbounded { Extreme::Unbounded } else { Extreme::Nothing }),
            [only] if only.bounds.len() == 1 => return Ok(Extreme::Within(only.bounds.to_vec())),
            _ => {}
        }
        let mut candidates = loosest(sides.iter().flat_map(|side| &side.bounds));
        candidates.sort_by_key(|candidate| candidate.as_constant().is_none());
        for candidate in candidates {
            if self.bounds_all(&candidate, &sides)? {
                return Ok(Extreme::Within(vec![candidate]));
            }
        }
        Ok(Extreme::Within(loosest(sides.iter().map(|side| &side.bounds[0]))))
    }

    fn bounds_all(&self, candidate: &Aff, sides: &[Side]) -> Result<bool> {
        for side in sides {
            let is_own = side.bounds.iter().any(|bound| bound.terms() == candidate.terms());
            if !is_own
                && !self.assumed(side.loops)?.implies(&Constraint::le(&side.value, candidate))?
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn assumed(&self, loops: usize) -> Result<Set> {
        Ok(self.space.points(&self.loop_sets[loops])?.intersect(&self.space.kernel().assumptions))
    }

    fn bounds(&mut self, loops: usize, varying: &Aff) -> Result<Bounds> {
        if let Some((lower, upper)) = self.interval(varying) {
            return Ok(Bounds {
                lower: smallvec![lower],
                upper: smallvec![upper],
                is_empty: false,
            });
        }
        let key = (loops, varying.clone());
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        let bounds = self.find_bounds(loops, varying)?;
        self.known.insert(key, bounds.clone());
        Ok(bounds)
    }

    /// The usual case, which needs no set operations: each loop in the index is the side of a box.
    fn interval(&mut self, index: &Aff) -> Option<(Aff, Aff)> {
        let kernel = self.space.kernel();
        let (mut lowest, mut highest) = (index.clone(), index.clone());
        for (atom, coefficient) in index.terms() {
            match atom {
                Atom::Var(name) if kernel.is_loop(*name) => {
                    let side = self.sides.entry(*name).or_insert_with(|| box_side(kernel, *name));
                    let (first, last) = side.as_ref()?;
                    let (low, high) = if *coefficient > 0 { (first, last) } else { (last, first) };
                    lowest = Aff::combine(1, &lowest.without(*name), *coefficient, low);
                    highest = Aff::combine(1, &highest.without(*name), *coefficient, high);
                }
                _ if atom.any_var(&|name| kernel.is_loop(name)) => return None,
                _ => {}
            }
        }
        (!lowest.overflowed() && !highest.overflowed()).then_some((lowest, highest))
    }

    fn find_bounds(&self, loops: usize, varying: &Aff) -> Result<Bounds> {
        let is_parameter = |name| is_parameter(self.space.kernel(), name);
        // Assumptions only settle a choice, so that `i < n` gives `n` even where `n <= 4` is assumed.
        let points = self.space.points(&self.loop_sets[loops])?;
        let (mut lower, mut upper) = points.symbolic_range(varying, &is_parameter)?;
        let mut is_empty = false;
        if lower.len() != 1 || upper.len() != 1 {
            let assumed = self.assumed(loops)?;
            (lower, upper) = assumed.symbolic_range(varying, &is_parameter)?;
            is_empty = (lower.is_empty() || upper.is_empty()) && assumed.is_empty()?;
        }
        Ok(Bounds { lower: lower.into(), upper: upper.into(), is_empty })
    }
}

fn is_parameter(kernel: &Kernel, name: Name) -> bool {
    !kernel.is_loop(name) && kernel.variable(name).is_none_or(|variable| variable.is_value())
}

/// The first and last value of the loop `name`, if just one bound in parameters limits each side.
fn box_side(kernel: &Kernel, name: Name) -> Option<(Aff, Aff)> {
    let points = kernel.domains[kernel.domains.home(name)?].set.as_conj()?;
    let (mut first, mut last) = (None, None);
    for constraint in points.constraints().iter().filter(|constraint| constraint.mentions(name)) {
        let rest = constraint.aff.without(name);
        let is_plain = !constraint.equality && !rest.any_var(&|other| !is_parameter(kernel, other));
        match constraint.aff.coefficient(name) {
            1 if is_plain && first.is_none() => first = Some(-rest),
            -1 if is_plain && last.is_none() => last = Some(rest),
            _ => return None,
        }
    }
    first.zip(last)
}

/// The upper bounds in order of appearance; of those that differ by a constant, only the highest.
fn loosest<'a>(bounds: impl Iterator<Item = &'a Aff>) -> Vec<Aff> {
    let (mut kept, mut positions) = (Vec::<&Aff>::new(), FxHashMap::default());
    for bound in bounds {
        let position = *positions.entry(bound.terms()).or_insert(kept.len());
        match kept.get_mut(position) {
            None => kept.push(bound),
            Some(other) if other.constant_term() < bound.constant_term() => *other = bound,
            Some(_) => {}
        }
    }
    kept.into_iter().cloned().collect()
}

//! Constraints between the rows and the columns, as in a triangle.
//!
//! In a domain they would tie each digit of a row to each of a column, and every projection of those
//! loops would split into many cases. So they become conditions of the statements.

use warpwright_ir::{Expr, Kernel, Name, Result, Statement};
use warpwright_poly::{Aff, Conj, Constraint, Domain};

use super::Contraction;

/// Inequalities on both `loops`.
#[derive(Default)]
pub(super) struct Ties {
    loops: Vec<Name>,
    constraints: Conj,
}

impl Ties {
    /// Takes them out of the domain of the rows and columns in `kernel`, if that is convex and
    /// its statements all lie in both loops.
    pub fn loosen(kernel: &mut Kernel, contraction: &Contraction) -> Result<Ties> {
        let loops = contraction.factors.each_ref().map(|factor| factor.own);
        let home = kernel.find_loop(loops[0])?;
        let Domain { dims, set } = (*kernel.domains[home]).clone();
        // A tie also limits the domain's other loops, and those that depend on them.
        let is_limited = |name| {
            let own = kernel.domains.home(name).map(|at| &kernel.domains[at]);
            dims.contains(&name)
                || own.is_some_and(|it| it.parameters().into_iter().any(|l| dims.contains(&l)))
        };
        let is_unaffected = |s: &Statement| {
            loops.iter().all(|&l| s.within.contains(l))
                || !s.within.union(&s.reduced_loops()).iter().any(is_limited)
        };
        let is_one_nest = dims.contains(&loops[1])
            && contraction.kernel.statements.iter().all(|s| is_unaffected(s));
        let Some(whole) = set.as_conj().filter(|_| is_one_nest) else { return Ok(Ties::default()) };
        let within = &contraction.statement().within;
        let is_tie = |c: &Constraint| {
            let is_inner = |name| dims.contains(&name) && !within.contains(name);
            !c.equality
                && !c.aff.has_floor()
                && !c.aff.any_var(&is_inner)
                && loops.iter().all(|&l| c.mentions(l))
        };
        let (constraints, mut rest): (Conj, Conj) = whole.clone().into_iter().partition(is_tie);
        if constraints.is_universe() {
            return Ok(Ties::default());
        }
        let is_outer =
            |c: &&Constraint| !c.aff.any_var(&|l| dims.contains(&l) && !within.contains(l));
        let results: Conj = whole.constraints().iter().filter(is_outer).cloned().collect();
        for name in loops {
            let (bounds, own) =
                (rest.bounds(name), results.shadow(&[loops[usize::from(name == loops[0])]])?);
            if bounds.lower.is_empty() || bounds.upper.is_empty() {
                rest.extend(own.into_iter().filter(|c| c.mentions(name)));
            }
        }
        kernel.domains.replace(home, Domain { dims, set: rest.into() });
        let condition = Expr::from_set(&constraints.clone().into());
        for statement in kernel.statements.iter_mut().filter(|s| s.within.contains(loops[0])) {
            statement.predicates.insert(0, condition.clone());
        }
        Ok(Ties { loops: loops.into(), constraints })
    }

    /// What holds if the block with these first rows and columns and these lengths has a result.
    pub fn on_block(&self, starts: &[Aff; 2], lengths: [i64; 2]) -> Conj {
        let at_best_corner = |tie: &Constraint| {
            tie.substitute(&|name| {
                let side = self.loops.iter().position(|&own| own == name)?;
                Some(
                    &starts[side]
                        + if tie.aff.coefficient(name) > 0 { lengths[side] - 1 } else { 0 },
                )
            })
        };
        self.constraints.constraints().iter().map(at_best_corner).collect()
    }
}

//! Making the first chunks of a chunked loop affine, so that the checks can look at them.
//!
//! A chunk starts at `outer*length + min(outer, rest)`. Each such term becomes a loop of one point,
//! whose domain gives its value case by case. Later chunks are left out, so what is found is real.

use warpwright_ir::{Expr, Kernel, Name, NameSet, Op, Statement};
use warpwright_poly::{Aff, Conj, Constraint, Domain, Set};

/// How many chunks are looked at. The cases multiply, for each loop and each side of a pair.
const CHUNKS: i64 = 2;

/// A statement with more terms than two chunked loops have is left undecided.
const MOST_TERMS: usize = 4;

/// The part of `kernel` that runs in its first chunks, if a step has cut any of its loops so.
pub(super) fn first_chunks(kernel: &Kernel) -> Option<Kernel> {
    let mut terms = Vec::<(&Expr, Name)>::new();
    let mut domains = Vec::new();
    let former = kernel.statements.iter().flat_map(|statement| statement.former_values());
    for value in former.chain(kernel.former_loops.values()) {
        value.for_each(&mut |term| {
            if terms.iter().all(|(known, _)| *known != term)
                && let Some(cases) = cases_of(kernel, term)
            {
                let name = Name::from(format!("({term})"));
                let defined =
                    |(case, value): (Conj, Aff)| case.with(Constraint::equal(name, value));
                domains.push(Domain {
                    dims: vec![name],
                    set: Set::from_parts(cases.into_iter().map(defined)),
                });
                terms.push((term, name));
            }
        });
    }
    if terms.is_empty() {
        return None;
    }
    let mut result = kernel.clone();
    domains.into_iter().for_each(|domain| result.domains.push(domain));
    for statement in result.statements.iter_mut() {
        name_terms(statement, kernel, &terms);
    }
    Some(result)
}

/// Whether the loop `name` only stands for a term.
pub(super) fn is_term(name: Name) -> bool {
    name.as_str().starts_with('(')
}

/// The affine values of a term of a chunk's start, each with where it holds.
fn cases_of(kernel: &Kernel, term: &Expr) -> Option<Vec<(Conj, Aff)>> {
    match (term.op()?, term.args()) {
        (Op::Product, factors) if factors.iter().filter(|it| it.as_int().is_none()).count() > 1 => {
            // Products are flat, so a length such as `2*n` is several factors. In a triangle it has loops too.
            let has_loop = |factor: &Expr| factor.names().iter().any(|name| kernel.is_loop(name));
            let mut length = factors.to_vec();
            let outer = length.remove(factors.iter().position(has_loop)?).to_aff()?;
            let length = Expr::node(Op::Product, length).to_aff()?;
            let case = |chunk| (Constraint::equal(&outer, chunk).into(), &length * chunk);
            Some((0..CHUNKS).map(case).collect())
        }
        (Op::Call(name), [outer, rest]) if name.as_str() == "min" => {
            let (outer, rest) = (outer.to_aff()?, rest.to_aff()?);
            let (early, late) = (Constraint::le(&outer, &rest), Constraint::gt(&outer, &rest));
            Some(vec![(early.into(), outer), (late.into(), rest)])
        }
        _ => None,
    }
}

/// Puts `statement` in the loops of the `terms` that it can evaluate, and uses those in their place.
fn name_terms(statement: &mut Statement, kernel: &Kernel, terms: &[(&Expr, Name)]) {
    let is_known = |name| statement.within.contains(name) || !kernel.is_loop(name);
    let terms: Vec<_> =
        terms.iter().filter(|(term, _)| term.names().iter().all(is_known)).collect();
    if terms.len() > MOST_TERMS {
        return;
    }
    let mut used = NameSet::new();
    let mut named = |expr: &Expr| {
        expr.rewrite(&mut |part| match terms.iter().find(|(term, _)| **term == part) {
            Some(&&(_, name)) => {
                used.insert(name);
                in_place_of(&part, name)
            }
            None => part,
        })
    };
    statement.exprs_mut().for_each(|expr| *expr = named(expr));
    for was in statement.written_nest.iter_mut().chain(statement.regrouped.iter_mut()) {
        was.iteration = named(&was.iteration);
    }
    statement.within.extend(&used);
}

/// `name + 0*outer`: the loop that stands for `term`, in a form that still mentions the term's names.
/// The checks take a loop that an index or an iteration does not mention to have no bearing on it.
fn in_place_of(term: &Expr, name: Name) -> Expr {
    let names = term.names();
    let zeros = names.iter().map(|other| Expr::node(Op::Product, [Expr::Int(0), other.into()]));
    Expr::node(Op::Sum, std::iter::once(name.into()).chain(zeros))
}

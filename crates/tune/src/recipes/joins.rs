//! A contraction of tensors as one of matrices: the loops of each side become one.

use std::cmp::Reverse;

use warpwright_ir::Name;
use warpwright_transform::JoinInames;
use warpwright_transform::options::Names;

use super::Recipe;
use super::draft::Draft;
use crate::{AccessForm, Candidate, ContractionForm, Form, Request};

/// For the rows, the columns and the terms, the loops that can become one, slowest first.
pub(super) struct Joins<'r> {
    request: &'r Request,
    sides: [Vec<Name>; 3],
}

impl<'r> Joins<'r> {
    pub fn new(request: &'r Request, product: &ContractionForm) -> Joins<'r> {
        let (form, found) = (&request.form, &product.found);
        let store = form.last_store();
        let is_operand = |load: &&AccessForm| !load.is_invariant(found.depth[0]);
        let operand = form.statements[found.position].loads().find(is_operand);
        let sides = [
            joinable(form, store, [&product.outer[0][..], &[product.rows]].concat()),
            joinable(form, store, [&product.outer[1][..], &[product.columns]].concat()),
            joinable(form, operand, found.depth.clone()),
        ];
        Joins { request, sides }
    }

    /// The numbers of rows, columns and terms that the joined loops have.
    pub fn lengths(&self) -> [i64; 3] {
        self.sides.each_ref().map(|loops| self.request.form.points(loops.iter().copied()))
    }

    /// What `recipe` proposes once the `chosen` sides are joined, if that joins anything.
    pub fn propose(&self, chosen: [bool; 3], recipe: Recipe) -> Vec<Candidate> {
        let (mut steps, mut notes) = (self.request.steps(), Vec::new());
        let sides = self.sides.iter().zip(["rows", "columns", "terms"]).zip(chosen);
        for ((loops, label), _) in sides.filter(|((loops, _), chosen)| *chosen && loops.len() > 1) {
            let (inames, new_iname) = (Names(loops.clone()), Some(steps.fresh(label)));
            steps.push(JoinInames { inames, new_iname, ..JoinInames::default() });
            let names: Vec<&str> = loops.iter().map(|name| name.as_str()).collect();
            notes.push(format!("{} are the {label}", names.join(" and ")));
        }
        let draft = (!notes.is_empty()).then(|| Draft::new(self.request).then(steps).ok());
        draft.flatten().map_or(Vec::new(), |it| it.propose_as("joined", &notes.join(", "), recipe))
    }
}

/// Those of `loops` that have fixed lengths, in the order of their strides in `access`, inside the
/// longest of the others.
fn joinable(form: &Form, access: Option<&AccessForm>, mut loops: Vec<Name>) -> Vec<Name> {
    loops.retain(|&name| form.loop_form(name).is_rectangular);
    loops.sort_by_key(|&name| Reverse(access.and_then(|it| it.stride(name)).map(i64::abs)));
    let (fixed, open): (Vec<Name>, Vec<Name>) =
        loops.into_iter().partition(|&name| form.loop_form(name).is_fixed);
    open.into_iter().max_by_key(|&name| form.length(name)).into_iter().chain(fixed).collect()
}

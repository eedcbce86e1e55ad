//! Loads that a lane issues together, before it computes with any.
//!
//! A division or a function branches to its slow cases, and a compiler moves no load across that.

use warpwright_ir::LoopTag::{Unroll, Vector};
use warpwright_ir::matching::{Match, StackMatch, StackPart};
use warpwright_ir::{AddressSpace, Expr, Name};
use warpwright_transform::options::{Formula, Names, OneOrMany, Within};
use warpwright_transform::{ExtractSubst, Precompute};

use super::super::nest::Nest;
use crate::{AccessForm, StatementForm, Steps};

/// The iterations of the loop `name` that one lane has in a round: its unrolled and `vec` parts.
pub(super) struct Batch {
    pub name: Name,
    pub copies: Name,
    pub vector: Option<Name>,
}

impl Batch {
    /// Gives the first streamed read of each statement in the loop a private array.
    pub fn load_first(&self, nest: &Nest, steps: &mut Steps) {
        for statement in nest.statements.iter().filter(|it| it.loops.contains(&self.name)) {
            let is_streamed = |load: &&AccessForm| {
                statement.is_plain
                    && load.is_regular()
                    && !load.is_conditional
                    && statement.loops.iter().all(|&name| !load.is_invariant(name))
                    && !nest.accesses().any(|other| other.is_write && other.array == load.array)
            };
            if let Some(load) = statement.loads().find(is_streamed) {
                self.precompute(statement, load, steps);
            }
        }
    }

    fn precompute(&self, statement: &StatementForm, load: &AccessForm, steps: &mut Steps) {
        let subst_name = steps.fresh(&format!("{}_ahead", load.array));
        steps.push(ExtractSubst {
            subst_name,
            template: Formula(Expr::subscript(load.array, load.indices.iter().cloned())),
            parameters: Names::default(),
            within: Within(StackMatch { parts: vec![StackPart::One(Match::id(statement.id))] }),
        });
        let tags = || [(self.copies, Unroll)].into_iter().chain(self.vector.map(|it| (it, Vector)));
        steps.push(Precompute {
            subst_use: subst_name.to_string().into(),
            sweep_inames: tags().map(|(name, _)| name).collect(),
            storage_axes: OneOrMany(tags().map(|(name, _)| Formula(name.into())).collect()),
            storage_axis_to_tag: tags().collect(),
            temporary_address_space: Some(AddressSpace::Private),
            ..Precompute::default()
        });
    }
}

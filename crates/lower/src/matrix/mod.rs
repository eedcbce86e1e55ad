//! Marked statements as matrix instructions.
//!
//! The mark alone proves nothing, since later steps may change the statement. Its loops become
//! instructions only if every lane's sums and operands are those that the instructions use.
//! Otherwise they stay ordinary code.

mod block;
mod group;
mod subgroup;

use warpwright_ir::typed::{Operation, Value};
use warpwright_ir::{AddressSpace, MatrixInstruction, Result, Statement, Target, WarningKind};

use self::block::Block;
use crate::guards::Needs;
use crate::outline::{Nest, Node, Run};
use crate::routine::{Lowerer, Place};
use crate::{Input, Stmt};

impl Input<'_> {
    /// The instructions that `statement` is marked for, if the device has them.
    fn instruction_for(&self, statement: &Statement) -> Option<MatrixInstruction> {
        let capability = self.compute_capability()?;
        MatrixInstruction::of(statement).filter(|instruction| match instruction {
            MatrixInstruction::Mma => capability >= 80,
            MatrixInstruction::Wgmma => capability == 90 && self.target == Target::Cuda,
        })
    }
}

impl Lowerer<'_> {
    /// The code of `nest` in matrix instructions, if it is a block that they compute.
    pub fn matrix_block(
        &self,
        nest: &Nest,
        place: &Place,
        needs: &Needs,
    ) -> Result<Option<Vec<Stmt>>> {
        let Some(run) = self.input.compute_capability().and_then(|_| only_run(&nest.body)) else {
            return Ok(None);
        };
        let Some(instruction) = self.input.instruction_for(run.statements[0]) else {
            return Ok(None);
        };
        let Some(block) = Block::find(self, nest, run, place, needs)? else { return Ok(None) };
        match instruction {
            MatrixInstruction::Mma => {
                Ok(subgroup::multiply(&block)?.map(|it| vec![Stmt::Block(it)]))
            }
            MatrixInstruction::Wgmma => group::multiply(&block),
        }
    }

    /// Warns, once, if `statement` gets ordinary code although the device has its instructions.
    pub fn warn_of_unused_mark(&self, statement: &Statement) {
        if self.input.instruction_for(statement).is_some()
            && self.additions.borrow_mut().warned.insert(statement.id)
        {
            let message = format!(
                "`{}` is marked for matrix instructions, but does not have their form, so it runs without them",
                statement.id
            );
            self.input.kernel.warn(WarningKind::Advisory, "no_matrix_instructions", message);
        }
    }
}

/// The run inside `nodes`, if they hold one statement and nothing else.
pub(crate) fn only_run<'n, 'k>(nodes: &'n [Node<'k>]) -> Option<&'n Run<'k>> {
    match nodes {
        [Node::Run(run)] if run.statements.len() == 1 => Some(run),
        [Node::Loop(nest)] => only_run(&nest.body),
        _ => None,
    }
}

/// Where instructions add up their products before those reach the sums.
///
/// A matrix unit cuts off what it cannot add, and always toward zero. Several products in one
/// statement are the parts of a more precise one, so there the unit adds up only the block's own
/// terms, and the running sums are rounded in the ordinary way.
struct Partials(Vec<Value>);

impl Partials {
    /// One for each of `sums`, if the block needs them.
    fn new(block: &Block, sums: &[Value]) -> Option<Partials> {
        let (lowerer, count) = (block.at.lowerer, sums.len() as i64);
        let ty = sums[0].ty.as_scalar().filter(|_| block.product_count() > 1)?;
        let wish = format!("partial_{ty}x{count}");
        let (name, _) = lowerer.own_variable(&wish, ty, AddressSpace::Private, Some(count));
        let element =
            |at| Value::new(ty, Operation::Flat(name), [Value::integer(lowerer.counter, at)]);
        Some(Partials((0..count).map(element).collect()))
    }

    fn add_to(&self, sums: &[Value]) -> impl Iterator<Item = Stmt> {
        sums.iter().zip(&self.0).map(|(sum, partial)| {
            let total = Value::new(sum.ty, Operation::Sum, [sum.clone(), partial.clone()]);
            Stmt::store(sum.clone(), total)
        })
    }
}

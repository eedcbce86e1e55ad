//! Typed expressions: the one place that says what an operator means for each type.
//!
//! [`elaborate`] turns an [`Expr`](crate::Expr) into a [`Value`] in which every conversion is
//! explicit. The interpreter evaluates that tree and lowering prints it, so they cannot disagree
//! on promotion.

mod arithmetic;
mod builtin;
mod calls;
mod elaborate;
mod halves;
mod literals;
mod operators;
mod scope;
mod value;

pub use arithmetic::Arithmetic;
pub use builtin::{Builtin, named_constant};
pub use elaborate::{Literals, elaborate, elaborate_as};
pub use halves::widened_term;
pub use operators::member;
pub use scope::{KernelScope, Scope};
pub use value::{Operation, Value};

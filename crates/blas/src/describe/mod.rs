//! The description of a call, and the checks of its arguments.

mod call;
mod check;
mod extent;
mod routine;
mod work;

pub use call::{Call, Diag, Operand, Order, Room, Side, Slot, Transpose, Uplo};
pub use check::{Argument, BadArgument, Fault};
pub use extent::Extent;
pub use routine::{Precision, Routine};

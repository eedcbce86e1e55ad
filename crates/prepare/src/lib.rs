//! The passes that make a kernel ready for lowering.

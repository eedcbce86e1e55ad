//! Runs a kernel by its definition.

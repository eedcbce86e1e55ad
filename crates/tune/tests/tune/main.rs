//! The tests of recipes, of the analysis behind them, of `einsum` and of the store.

mod einsum;
mod form;
mod general;
mod store;
mod support;

//! The tests of recipes, of the analysis behind them, of `einsum` and of the store.

mod bands;
mod einsum;
mod form;
mod general;
mod products;
mod rewrites;
mod store;
mod support;

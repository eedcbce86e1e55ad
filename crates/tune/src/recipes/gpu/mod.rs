//! Recipes for GPUs.

use super::Recipe;

pub(super) const RECIPES: &[Recipe] = &[];

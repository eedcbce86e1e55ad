//! Recipes for CPUs, through C or through OpenCL.

use super::Recipe;

pub(super) const RECIPES: &[Recipe] = &[];

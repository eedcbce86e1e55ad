//! Signatures whose bodies land shortly.
#![allow(missing_docs, unused_variables, dead_code)]
use crate::*;
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Bounds {
    pub lower: Vec<Aff>,
    pub upper: Vec<Aff>,
    pub stride: Option<(i64, Aff)>,
    pub rest: Conj,
}
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{message}")]
pub struct ParseError {
    pub message: String,
    pub span: std::ops::Range<usize>,
    pub help: Option<String>,
}
pub fn parse_domain(text: &str) -> Result<Domain, ParseError> {
    unimplemented!()
}
pub fn parse_set(text: &str) -> Result<Set, ParseError> {
    unimplemented!()
}
pub fn parse_map(text: &str) -> Result<Map, ParseError> {
    unimplemented!()
}
pub fn parse_aff(text: &str) -> Result<Aff, ParseError> {
    unimplemented!()
}
macro_rules! shared {
    ($t:ty) => {
        impl $t {
            pub fn is_empty(&self) -> Result<bool> {
                unimplemented!()
            }
            pub fn implies(&self, c: &Constraint) -> Result<bool> {
                unimplemented!()
            }
            pub fn sample(&self) -> Result<Option<Vec<(Name, i64)>>> {
                unimplemented!()
            }
            pub fn gist(&self, context: &Conj) -> Result<$t> {
                unimplemented!()
            }
            pub fn project_out(&self, names: &[Name]) -> Result<Set> {
                unimplemented!()
            }
            pub fn is_bounded(&self, names: &[Name]) -> Result<bool> {
                unimplemented!()
            }
            pub fn range(&self, aff: &Aff) -> Result<(Option<i64>, Option<i64>)> {
                unimplemented!()
            }
            pub fn symbolic_range(
                &self,
                aff: &Aff,
                keep: &impl Fn(Name) -> bool,
            ) -> Result<(Vec<Aff>, Vec<Aff>)> {
                unimplemented!()
            }
        }
    };
}
shared!(Conj);
shared!(Set);
impl Conj {
    pub fn simplify(&self) -> Result<Conj> {
        unimplemented!()
    }
    pub fn shadow(&self, names: &[Name]) -> Result<Conj> {
        unimplemented!()
    }
    pub fn bounds(&self, name: Name) -> Bounds {
        unimplemented!()
    }
    pub fn simplify_aff(&self, aff: &Aff) -> Result<Aff> {
        unimplemented!()
    }
    pub fn solve_for(&self, names: &[Name]) -> Result<Option<Vec<Aff>>> {
        unimplemented!()
    }
}
impl Set {
    pub fn subtract(&self, other: &Set) -> Result<Set> {
        unimplemented!()
    }
    pub fn complement(&self) -> Result<Set> {
        unimplemented!()
    }
    pub fn is_subset(&self, other: &Set) -> Result<bool> {
        unimplemented!()
    }
    pub fn is_equal(&self, other: &Set) -> Result<bool> {
        unimplemented!()
    }
    pub fn coalesce(&self) -> Result<Set> {
        unimplemented!()
    }
    pub fn disjoint(&self) -> Result<Set> {
        unimplemented!()
    }
    pub fn hull(&self) -> Result<Conj> {
        unimplemented!()
    }
    pub fn for_each_point(
        &self,
        names: &[Name],
        value_of: &impl Fn(Name) -> Option<i64>,
        visit: &mut impl FnMut(&[i64]),
    ) -> Result<()> {
        unimplemented!()
    }
}

//! How far apart neighbouring lanes and groups reach into an array.

use std::cell::OnceCell;

use warpwright_ir::{AxisLayout, Expr, LoopTag, Name, NameMap, Op};
use warpwright_poly::Count;

use crate::accesses::Site;
use crate::census::Census;

/// For each hardware axis along which an access moves, the distance in elements. It is `None` where
/// the distance is not one number, as for an indirect index.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Strides {
    /// By rising lane axis.
    pub lanes: Vec<(u8, Option<Expr>)>,
    /// By rising group axis.
    pub groups: Vec<(u8, Option<Expr>)>,
}

/// A text that is the same for all spellings of one polynomial: `16*m*n` and `n*(m*16)`.
pub fn canonical_stride(stride: &Expr) -> String {
    polynomial(stride).map_or_else(|| stride.to_string(), |count| count.to_string())
}

fn polynomial(expr: &Expr) -> Option<Count> {
    let mut args = expr.args().iter().map(polynomial);
    match expr.op() {
        Some(Op::Sum) => args.try_fold(Count::zero(), |sum, term| Some(&sum + &term?)),
        Some(Op::Product) => args.try_fold(Count::constant(1), |all, next| Some(&all * &next?)),
        Some(Op::Neg) => Some(-&args.next()??),
        _ => Count::from_aff(&expr.to_aff()?).ok(),
    }
}

pub(crate) struct Strider<'c, 'k> {
    census: &'c Census<'k>,
    layouts: NameMap<Vec<AxisLayout>>,
    /// For each temporary, the axes along which its copies may differ.
    spreads: OnceCell<NameMap<Vec<LoopTag>>>,
}

impl<'c, 'k> Strider<'c, 'k> {
    pub fn new(census: &'c Census<'k>) -> Strider<'c, 'k> {
        Strider { census, layouts: NameMap::default(), spreads: OnceCell::new() }
    }

    pub fn strides(&mut self, site: &Site) -> Strides {
        let name = site.variable.name;
        self.layouts.entry(name).or_insert_with(|| site.variable.layout().unwrap_or_default());
        let indices: Vec<Expr> = site.indices(self.census).collect();
        let mut strides = Strides::default();
        for within in &site.statement.within {
            let (list, number, axis) = match self.census.kernel.loop_tag(within) {
                Some(axis @ LoopTag::Lane(number)) => (&mut strides.lanes, number, axis),
                Some(axis @ LoopTag::Group(number)) => (&mut strides.groups, number, axis),
                _ => continue,
            };
            let stride = self.stride(site, &indices, within, axis);
            if stride != Some(Expr::Int(0)) {
                list.push((number, stride.map(constant_last)));
            }
        }
        strides.lanes.sort_by_key(|entry| entry.0);
        strides.groups.sort_by_key(|entry| entry.0);
        strides
    }

    fn stride(&self, site: &Site, indices: &[Expr], along: Name, axis: LoopTag) -> Option<Expr> {
        let layout = &self.layouts[&site.variable.name];
        indices.iter().enumerate().try_fold(Expr::Int(0), |total, (position, index)| {
            Some(match (self.slope(index, along, axis)?, layout.get(position)) {
                (Expr::Int(0), _) => total,
                (slope, _) if site.is_flat() => total + slope,
                (slope, Some(AxisLayout::Vector(_))) => total + slope,
                (slope, Some(AxisLayout::Stride(stride))) => total + stride.clone() * slope,
                _ => return None,
            })
        })
    }

    /// How much `index` grows with each step of the loop `along`, if that is the same for all steps.
    fn slope(&self, index: &Expr, along: Name, axis: LoopTag) -> Option<Expr> {
        let zero = Expr::Int(0);
        match index.own_name() {
            Some(name) if name == along => return Some(Expr::Int(1)),
            Some(name) if self.differs_along(name, axis) => return None,
            _ => {}
        }
        let mut slopes = index.args().iter().map(|arg| self.slope(arg, along, axis));
        match index.op() {
            Some(Op::Sum) => slopes.try_fold(zero, |sum, slope| Some(sum + slope?)),
            Some(Op::Neg) => Some(-slopes.next()??),
            Some(Op::Product) => {
                let mut moving = slopes.enumerate().filter(|(_, it)| *it != Some(Expr::Int(0)));
                let Some((moved, slope)) = moving.next() else { return Some(zero) };
                let others = index.args().iter().enumerate().filter(|(at, _)| *at != moved);
                let product = others.fold(slope?, |product, (_, factor)| product * factor.clone());
                let is_size =
                    |name| self.census.kernel.variable(name).is_some_and(|it| it.is_value());
                (moving.next().is_none() && product.names().iter().all(is_size)).then_some(product)
            }
            _ => slopes.all(|slope| slope == Some(Expr::Int(0))).then_some(zero),
        }
    }

    /// Whether `name` is a temporary with copies along `axis`, or a loop that one bounds.
    fn differs_along(&self, name: Name, axis: LoopTag) -> bool {
        let kernel = self.census.kernel;
        if kernel.temporaries.contains(name) {
            let spreads = self.spreads.get_or_init(|| self.spreads());
            return spreads.get(&name).is_some_and(|axes| axes.contains(&axis));
        }
        let is_copied =
            |bound| kernel.temporaries.contains(bound) && self.differs_along(bound, axis);
        !kernel.temporaries.is_empty()
            && kernel.is_loop(name)
            && self.census.space.bounding_names(name).is_ok_and(|names| names.iter().any(is_copied))
    }

    fn spreads(&self) -> NameMap<Vec<LoopTag>> {
        let kernel = self.census.kernel;
        let mut spreads = NameMap::<Vec<LoopTag>>::default();
        for statement in kernel.statements.iter() {
            for variable in statement.written().filter_map(|name| kernel.temporaries.get(name)) {
                let axes = spreads.entry(variable.name).or_default();
                for tag in statement.within.iter().filter_map(|name| kernel.loop_tag(name)) {
                    if variable.space.is_some_and(|space| tag.has_copies_of(space))
                        && !axes.contains(&tag)
                    {
                        axes.push(tag);
                    }
                }
            }
        }
        spreads
    }
}

/// `16*n` as `n*16`, which is how loopy's users write strides.
fn constant_last(stride: Expr) -> Expr {
    match (stride.op(), stride.args()) {
        (Some(Op::Product), [number @ Expr::Int(_), rest @ ..]) => {
            Expr::node(Op::Product, rest.iter().chain([number]).cloned())
        }
        _ => stride,
    }
}

//! Finding a sum of products, and making sure that it can be computed ahead of its statement.

use warpwright_ir::typed::{Builtin, KernelScope, Literals, Operation, elaborate};
use warpwright_ir::{
    Action, AxisLayout, Callables, Diagnostic, ErrorKind, Expr, Kernel, Name, NameSet, Op,
    ReductionOp, Result, Scalar, Space, Statement, Type, expand_rules, infer_kernel_types,
};
use warpwright_poly::Set;
use warpwright_prepare::access::storage_of;

/// `sum(depth, left*right)`, where `left` lacks the column loop and `right` the row loop.
#[derive(Clone, Debug)]
pub struct Contraction {
    /// The kernel, typed and with its rules expanded.
    pub kernel: Kernel,
    /// The position of the statement that holds the sum.
    pub position: usize,
    /// The sum, as it stands there.
    pub sum: Expr,
    /// The left and the right operand.
    pub factors: [Factor; 2],
    /// The loops of the sum. The last is the one that is cut into tiles.
    pub depth: Vec<Name>,
    /// The points of those loops, in terms of the outer ones.
    pub depth_points: Set,
    /// The statement's loops other than the rows and the columns.
    pub outer: NameSet,
    /// The type in which the operands are multiplied.
    pub product_type: Type,
    /// The type in which the products are added.
    pub accumulator_type: Type,
    /// The type of the sum.
    pub result_type: Type,
}

/// One operand of a contraction.
#[derive(Clone, Debug)]
pub struct Factor {
    /// The row or the column loop.
    pub own: Name,
    /// The values of that loop, in terms of the outer ones.
    pub points: Set,
    /// Its value.
    pub value: Expr,
    /// The type that holds its value.
    pub ty: Type,
    /// The first array that it reads.
    pub array: Option<Name>,
    /// Whether its next element along the depth is adjacent in memory.
    pub runs_along_depth: bool,
}

impl Factor {
    /// What it is the complex conjugate of, if anything. A GPU copies that, and conjugates as it multiplies.
    pub fn unconjugated(&self) -> Option<&Expr> {
        let is_complex = self.ty.as_scalar().is_some_and(Scalar::is_complex);
        let inner = self.value.args().first().filter(|_| is_complex);
        inner.filter(|&it| self.value == Expr::call(Builtin::Conj.name(), [it.clone()]))
    }
}

impl Contraction {
    /// The first sum in both `loops` whose factors each depend on at most one of them.
    pub fn find(kernel: &Kernel, callables: &Callables, loops: [Name; 2]) -> Result<Contraction> {
        loops.iter().try_for_each(|&name| kernel.find_loop(name).map(drop))?;
        let kernel = infer_kernel_types(&expand_rules(kernel)?, callables)?;
        let in_both = |statement: &Statement| loops.iter().all(|&l| statement.within.contains(l));
        let found = kernel.statements.iter().enumerate().find_map(|(position, statement)| {
            let Action::Assign { value, .. } = &statement.action else { return None };
            Some((position, first_sum(Some(value).filter(|_| in_both(statement))?, loops)?))
        });
        let Some((position, sum)) = found else { return Err(no_contraction(loops)) };
        let statement = kernel.statements[position].clone();
        Contraction::of(kernel, callables, position, sum, loops)
            .map_err(|error| statement.blame(error))
    }

    /// The statement that holds the sum.
    pub fn statement(&self) -> &Statement {
        &self.kernel.statements[self.position]
    }

    /// What the names of an operand's loops and copies start with.
    pub fn label(&self, side: usize) -> &'static str {
        self.factors[side].array.map_or(["left", "right"][side], Name::as_str)
    }

    /// The type that holds both operands and in which a matrix unit could take them.
    pub fn operand_type(&self) -> Option<Scalar> {
        let [left, right] = self.factors.each_ref().map(|factor| factor.ty.as_scalar());
        let are_complex = [left, right].iter().all(|ty| ty.is_some_and(Scalar::is_complex));
        let sum = self.accumulator_type.as_scalar().filter(|ty| ty.is_float() || are_complex)?;
        let half = left.filter(|ty| ty.is_half() && left == right && ty.widened() == sum);
        (self.product_type == self.accumulator_type).then_some(half.unwrap_or(sum))
    }

    /// Whether `statement` lies in the row or the column loop.
    pub fn is_tiled(&self, statement: &Statement) -> bool {
        self.factors.iter().any(|factor| statement.within.contains(factor.own))
    }

    fn of(
        kernel: Kernel,
        callables: &Callables,
        position: usize,
        sum: Sum,
        loops: [Name; 2],
    ) -> Result<Contraction> {
        let statement = &kernel.statements[position];
        let scope = KernelScope { kernel: &kernel, callables };
        let stored = statement.written().next().and_then(|name| kernel.variable(name)?.dtype);
        let literals = stored.map_or(Literals::Meeting(None), Literals::assigned_to);
        let typed = elaborate(&scope, &sum.whole, literals)?;
        let mut term = &typed;
        while matches!(term.op, Operation::Convert | Operation::Reduce(_)) {
            term = &term.args[0];
        }
        let mut reduction = &typed;
        while reduction.op == Operation::Convert {
            reduction = &reduction.args[0];
        }
        let (product_type, accumulator_type) = (term.ty, reduction.args[0].ty);
        if product_type.as_scalar().is_none() || product_type == Type::BOOL {
            let message = format!("a contraction needs numbers, not {product_type}");
            return Err(Diagnostic::new(ErrorKind::Type, message));
        }

        let mut depth = sum.loops;
        let is_adjacent =
            |&name: &Name| sum.sides.iter().flatten().any(|f| runs_along(&kernel, f, name));
        if let Some(adjacent) = depth.iter().rposition(is_adjacent) {
            depth[adjacent..].rotate_left(1);
        }
        let (results, depth_points) = separate_points(&kernel, statement, &depth, loops)?;
        let factor = |side: usize| -> Result<Factor> {
            let value = product(&sum.sides[side], product_type);
            let has_literal = value.any(&mut |part| {
                matches!(part, Expr::Float(_)) || matches!(part.op(), Some(Op::Complex(..)))
            });
            let mut array = None;
            value.for_each(&mut |part| {
                array = array.or(part.own_name().filter(|_| !part.args().is_empty()))
            });
            Ok(Factor {
                own: loops[side],
                points: results.project_out(&[loops[1 - side]])?,
                ty: if has_literal {
                    product_type
                } else {
                    elaborate(&scope, &value, literals)?.ty
                },
                runs_along_depth: runs_along(&kernel, &value, depth[depth.len() - 1]),
                array,
                value,
            })
        };
        let contraction = Contraction {
            factors: [factor(0)?, factor(1)?],
            outer: statement.within.difference(&loops.into()),
            sum: sum.whole,
            result_type: typed.ty,
            position,
            depth,
            depth_points,
            product_type,
            accumulator_type,
            kernel,
        };
        contraction.check_operands_stay()?;
        Ok(contraction)
    }

    /// Refuses operands that change while the rows and columns run.
    fn check_operands_stay(&self) -> Result<()> {
        let kernel = &self.kernel;
        let values = self.factors.iter().flat_map(|factor| factor.value.names().to_vec());
        let read: NameSet =
            values.chain(self.depth_points.names()).map(|name| storage_of(kernel, name)).collect();
        let in_depth =
            |statement: &Statement| self.depth.iter().any(|&l| statement.within.contains(l));
        for statement in kernel.statements.iter().filter(|s| self.is_tiled(s) || in_depth(s)) {
            if let Some(name) = statement.written().find(|&n| read.contains(storage_of(kernel, n)))
            {
                return Err(Diagnostic::error(format!(
                    "the sum reads `{name}`, which `{}` writes in the same loops",
                    statement.id
                ))
                .help("turn a temporary into a rule with `assignment_to_subst`, or store to another array"));
            }
        }
        Ok(())
    }
}

/// A sum with its factors sorted into the two sides.
struct Sum {
    whole: Expr,
    loops: Vec<Name>,
    sides: [Vec<Expr>; 2],
}

/// A sum that a condition may skip does not count: its operands may not exist.
fn first_sum(expr: &Expr, loops: [Name; 2]) -> Option<Sum> {
    let always = match expr.op().filter(|_| expr.has_reduction())? {
        Op::Reduce(_) => return as_sum(expr, loops),
        Op::If | Op::And | Op::Or => &expr.args()[..1],
        _ => expr.args(),
    };
    always.iter().find_map(|arg| first_sum(arg, loops))
}

fn as_sum(whole: &Expr, [rows, columns]: [Name; 2]) -> Option<Sum> {
    let (mut term, mut loops) = (whole, Vec::new());
    while let (Some(Op::Reduce(reduction)), [inner]) = (term.op(), term.args()) {
        loops.extend(Some(&reduction.loops).filter(|_| reduction.op == ReductionOp::Sum)?);
        term = inner;
    }
    if loops.is_empty() || term.has_reduction() || term.op() != Some(&Op::Product) {
        return None;
    }
    let (right, left): (Vec<Expr>, Vec<Expr>) =
        term.args().iter().cloned().partition(|factor| factor.mentions(columns));
    let is_apart = !right.is_empty()
        && left.iter().any(|factor| factor.mentions(rows))
        && !right.iter().any(|factor| factor.mentions(rows));
    is_apart.then(|| Sum { whole: whole.clone(), loops, sides: [left, right] })
}

/// Several factors multiply in the type of the whole product, as they did beside the others.
fn product(factors: &[Expr], ty: Type) -> Expr {
    match factors {
        [only] => only.clone(),
        _ => Expr::node(Op::Product, factors.iter().map(|f| Expr::node(Op::Cast(ty), [f.clone()]))),
    }
}

/// Whether `value` reads an array whose adjacent elements `name` steps through.
fn runs_along(kernel: &Kernel, value: &Expr, name: Name) -> bool {
    value.any(&mut |part| {
        let Some(Op::Subscript(array)) = part.op() else { return false };
        let layout = kernel.variable(*array).and_then(|array| array.layout().ok());
        let mut axes = layout.iter().flatten().zip(part.args());
        axes.any(|(step, index)| *step == AxisLayout::Stride(1.into()) && index.mentions(name))
    })
}

/// The points of the results and those of the depth, which must not depend on each other: a zero
/// in place of a missing term would turn an infinity in the other operand into NaN.
fn separate_points(
    kernel: &Kernel,
    statement: &Statement,
    depth: &[Name],
    [rows, columns]: [Name; 2],
) -> Result<(Set, Set)> {
    let space = Space::new(kernel);
    let is_affine = |name| space.is_affine_name(name);
    if let Some(condition) =
        statement.predicates.iter().find(|p| p.to_set_over(&is_affine).is_none())
    {
        let message = format!("the sum is computed only if `{condition}`, which is not affine");
        return Err(Diagnostic::new(ErrorKind::NotAffine, message)
            .help("store the sum in a temporary first"));
    }
    let (results, terms) = (space.instances(statement, &[])?, space.instances(statement, depth)?);
    if let Some(bound) = terms.names().into_iter().find(|&name| kernel.temporaries.contains(name)) {
        let message = format!("the temporary `{bound}` bounds the loops of the sum");
        return Err(Diagnostic::new(ErrorKind::NotStatic, message));
    }
    let depth_points = terms.project_out(&[rows, columns])?;
    if !results.intersect(&depth_points).is_subset(&terms)? {
        return Err(Diagnostic::error(format!(
            "the bounds of the sum depend on `{rows}` or `{columns}`, so its terms do not form tiles"
        ))
        .help("sum over the whole range, and select zero in an operand where it has no term"));
    }
    Ok((results, depth_points))
}

fn no_contraction([rows, columns]: [Name; 2]) -> Diagnostic {
    Diagnostic::error(format!("no statement in `{rows}` and `{columns}` holds a contraction"))
        .note(format!(
            "that is `sum(k, x*y)`, under no `if` expression, where only `x` depends on `{rows}` and only `y` on `{columns}`"
        ))
        .about_unknown_name()
}

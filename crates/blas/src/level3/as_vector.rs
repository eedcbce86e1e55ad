//! Products with one row or one column of results, which the CPU does as a matrix times a vector.

use super::Matrix;
use super::gemm::Gemm;
use crate::catalog::Processor;
use crate::select::Sink;
use crate::{Call, Operand, Result, Routine, Transpose, level2};

/// With fewer terms in all, the empty lanes or rows of a micro-kernel cost less than the way here.
const FEWEST_TERMS: i64 = 256;

impl Gemm {
    /// Level 2 conjugates no vector, and a matrix only with its transposition.
    #[inline(always)]
    pub fn gains_as_vector(&self, processor: Processor) -> bool {
        let Gemm { sizes: [m, n, k], a, b, .. } = *self;
        processor == Processor::Host
            && (n == 1 || m == 1 && a.op != Transpose::Conjugate)
            && b.op != Transpose::Conjugate
            && m.max(n).saturating_mul(k) >= FEWEST_TERMS
    }

    #[inline(never)]
    pub fn run_as_vector(self, sink: &mut impl Sink) -> Result {
        let Gemm { sizes: [m, n, k], alpha, beta, a, b, c, .. } = self;
        let vector =
            |matrix: Matrix, axis: usize| Operand::new(matrix.address, matrix.steps()[axis]);
        let (matrix, transa, x, y) = match (n, b.op) {
            (1, _) => (a, a.op, vector(b, 0), vector(c, 0)),
            (_, Transpose::None) => (b, Transpose::Plain, vector(a, 1), vector(c, 1)),
            _ => (b, Transpose::None, vector(a, 1), vector(c, 1)),
        };
        let (m, n) = if transa == Transpose::None { (m * n, k) } else { (k, m * n) };
        let a = Operand::new(matrix.address, matrix.stride);
        let call =
            Call { m, n, transa, alpha, beta, a, x, y, ..Call::new(Routine::Gemv, c.precision) };
        level2::plan(&call, sink)
    }
}

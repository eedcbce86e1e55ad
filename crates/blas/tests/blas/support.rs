//! Runs a call beside a reference, on memory in which all that the reference does not read is NaN.

use std::cell::Cell;
use std::sync::LazyLock;

use warpwright_blas::{
    Argument, Blas, Call, Complex64, Diag, Extent, Operands, Order, Precision, Routine, Side, Slot,
    Transpose, Uplo,
};
use warpwright_ir::Scalar;

pub const ZERO: Complex64 = Complex64::new(0.0, 0.0);
pub const ONE: Complex64 = Complex64::new(1.0, 0.0);
/// Elements before and after each operand, which no call may change.
const MARGIN: usize = 3;

static CHOSEN: LazyLock<Option<String>> =
    LazyLock::new(|| std::env::var("WARPWRIGHT_BLAS_DEVICE").ok());

/// The device that runs every test.
pub fn blas() -> &'static Blas {
    static BLAS: LazyLock<Blas> =
        LazyLock::new(|| Blas::open(CHOSEN.as_deref().unwrap_or("cpu")).unwrap());
    &BLAS
}

/// OpenCL, for a sample of the tests, unless the machine has none or another device was chosen.
pub fn opencl() -> Option<&'static Blas> {
    static BLAS: LazyLock<Option<Blas>> = LazyLock::new(|| Blas::open("opencl").ok());
    CHOSEN.is_none().then(|| BLAS.as_ref()).flatten()
}

/// A call of `routine` in each precision to test, with factors that are not special.
/// Unless a device was chosen, those are one real and one complex precision where there are two.
pub fn calls(routine: Routine) -> Vec<Call> {
    let exists = |precision: &Precision| routine.name(*precision).is_some();
    let is_kept = |precision: &Precision| {
        let is_single = precision.real() == Precision::Single;
        let is_its_turn = (is_single != precision.is_complex()) == (routine.level() == 1);
        CHOSEN.is_some() || is_its_turn
    };
    let takes = |argument| routine.position(argument).is_some();
    let call = |precision| Call {
        alpha: if takes(Argument::Alpha) { Complex64::new(0.75, -0.5) } else { ONE },
        beta: if takes(Argument::Beta) { Complex64::new(-1.25, 0.25) } else { ZERO },
        ..Call::new(routine, precision)
    };
    Precision::ALL.into_iter().filter(exists).filter(is_kept).map(call).collect()
}

/// `call` with leading dimensions that exceed the least by `padding`.
pub fn padded(mut call: Call, padding: i64) -> Call {
    for slot in Slot::ALL {
        if let Extent::Matrix { inner, .. } = call.extent(slot) {
            call[slot].stride = inner.max(1) + padding;
        }
    }
    call
}

/// `call` with these increments.
pub fn stepping(mut call: Call, [incx, incy]: [i64; 2]) -> Call {
    for (slot, stride) in [(Slot::X, incx), (Slot::Y, incy)] {
        if call.extent(slot) != Extent::Unused {
            call[slot].stride = stride;
        }
    }
    call
}

/// `call` with each combination of the options that its routine takes.
pub fn with_options(call: Call) -> Vec<Call> {
    let mut all = vec![call, Call { order: Order::RowMajor, ..call }];
    let mut vary = |argument, changes: &[fn(Call) -> Call]| {
        let others: Vec<Call> =
            changes.iter().flat_map(|change| all.iter().map(|&it| change(it))).collect();
        all.extend(others.into_iter().filter(|_| call.routine.position(argument).is_some()));
    };
    vary(Argument::Uplo, &[|call| Call { uplo: Uplo::Lower, ..call }]);
    vary(Argument::Diag, &[|call| Call { diag: Diag::Unit, ..call }]);
    vary(Argument::Side, &[|call| Call { side: Side::Right, ..call }]);
    let plain = |call| Call { transb: Transpose::Plain, ..call };
    vary(Argument::TransB, &[plain, |call| Call { transb: Transpose::Conjugate, ..call }]);
    let plain = |call| Call { transa: Transpose::Plain, ..call };
    vary(Argument::TransA, &[plain, |call| Call { transa: Transpose::Conjugate, ..call }]);
    all
}

/// `call` with those of the sizes that its routine takes.
pub fn sized(call: Call, [m, n, below, above]: [i64; 4]) -> Call {
    let taken = |argument, size| if call.routine.position(argument).is_some() { size } else { 0 };
    let (k, kl, ku) =
        (taken(Argument::K, below), taken(Argument::Kl, below), taken(Argument::Ku, above));
    Call { m: taken(Argument::M, m), n, k, kl, ku, ..call }
}

/// The memory of a call's operands, as a reference sees it.
#[derive(Clone)]
pub struct Memory {
    pub call: Call,
    operands: [Vec<Element>; 6],
}

#[derive(Clone)]
struct Element {
    before: Complex64,
    after: Option<Complex64>,
    /// Whether the real and the imaginary part of `before` were read.
    is_read: Cell<[bool; 2]>,
}

impl Memory {
    /// Random operands with parts between -1 and 1, which single precision holds exactly.
    pub fn random(mut call: Call) -> Memory {
        let mut random = fastrand::Rng::with_seed(call.n as u64);
        let operands = Slot::ALL.map(|slot| {
            let is_complex = call.element_type(slot).is_complex();
            let mut part = || f64::from(random.i32(-4096..=4096)) / 4096.0;
            let mut element = |_| Element {
                before: Complex64::new(part(), if is_complex { part() } else { 0.0 }),
                after: None,
                is_read: Cell::default(),
            };
            call[slot].offset = MARGIN as u64;
            (0..call.span(slot) as usize + 2 * MARGIN).map(&mut element).collect()
        });
        Memory { call, operands }
    }

    /// Changes what the element at `place` holds before the call.
    pub fn prepare(&mut self, slot: Slot, place: i64, change: impl FnOnce(Complex64) -> Complex64) {
        let is_complex = self.call.element_type(slot).is_complex();
        let before = &mut self.operands[slot as usize][MARGIN + place as usize].before;
        *before = change(*before);
        before.im = if is_complex { before.im } else { 0.0 };
    }

    /// The place of element `index` of a vector.
    pub fn place(&self, slot: Slot, index: i64) -> i64 {
        let (stride, length) = (self.call[slot].stride, self.call.extent(slot).runs().1);
        if stride < 0 { (index + 1 - length) * stride } else { index * stride }
    }

    /// Reads the element at `place`.
    pub fn get(&self, slot: Slot, place: i64) -> Complex64 {
        self.read(slot, place, true)
    }

    /// Reads its real part alone.
    pub fn get_real(&self, slot: Slot, place: i64) -> Complex64 {
        self.read(slot, place, false).re.into()
    }

    /// Stores the element at `place`.
    pub fn set(&mut self, slot: Slot, place: i64, value: Complex64) {
        self.operands[slot as usize][MARGIN + place as usize].after = Some(value);
    }

    /// Reads element `index` of a vector.
    pub fn at(&self, slot: Slot, index: i64) -> Complex64 {
        self.get(slot, self.place(slot, index))
    }

    /// Stores element `index` of a vector.
    pub fn set_at(&mut self, slot: Slot, index: i64, value: Complex64) {
        self.set(slot, self.place(slot, index), value);
    }

    fn read(&self, slot: Slot, place: i64, is_whole: bool) -> Complex64 {
        let element = &self.operands[slot as usize][MARGIN + place as usize];
        element.after.unwrap_or_else(|| {
            element.is_read.set([true, is_whole || element.is_read.get()[1]]);
            element.before
        })
    }

    /// Runs the call on `blas`, and compares all memory with what the reference has left.
    /// A stored part may be off by `roundings` units in the last place of one or of itself.
    pub fn verify(&self, blas: &Blas, roundings: f64) {
        let call = &self.call;
        let mut stored = Slot::ALL
            .map(|slot| Stored::new(call.element_type(slot), &self.operands[slot as usize]));
        let used = Slot::ALL
            .into_iter()
            .zip(&mut stored)
            .filter(|(slot, _)| call.extent(*slot) != Extent::Unused);
        let operands = used.fold(Operands::new(), |all, (slot, it)| {
            all.strided(slot, it.memory(), call[slot].stride)
        });
        blas.run(call, operands).unwrap_or_else(|error| panic!("{}: {error}", self.title()));
        let unit = if call.precision.real() == Precision::Single {
            f32::EPSILON.into()
        } else {
            f64::EPSILON
        };
        for (slot, stored) in Slot::ALL.into_iter().zip(&stored) {
            let parts = if call.element_type(slot).is_complex() { 2 } else { 1 };
            for (place, element) in self.operands[slot as usize].iter().enumerate() {
                let (expected, found) =
                    (element.after.unwrap_or(element.initial()), stored.get(place));
                let slack =
                    element.after.map_or(0.0, |value| roundings * unit * value.norm().max(1.0));
                let agrees = |&(a, b): &(f64, f64)| {
                    a == b || (a - b).abs() <= slack || (a.is_nan() && b.is_nan())
                };
                let is_right =
                    [(expected.re, found.re), (expected.im, found.im)][..parts].iter().all(agrees);
                let place = place as i64 - MARGIN as i64;
                assert!(is_right, "{}: {slot:?}[{place}] is {found}, not {expected}", self.title());
            }
        }
    }

    fn title(&self) -> String {
        let Call { order, transa, transb, side, uplo, diag, m, n, k, kl, ku, alpha, beta, .. } =
            self.call;
        let strides = Slot::ALL.map(|slot| self.call[slot].stride);
        let options = format!("{order:?} {transa:?} {transb:?} {side:?} {uplo:?} {diag:?}");
        format!(
            "{} {options} m={m} n={n} k={k} kl={kl} ku={ku} {alpha} {beta} {strides:?}",
            self.call.name()
        )
    }
}

impl Element {
    fn initial(&self) -> Complex64 {
        let [re, im] = self.is_read.get().map(|is_read| if is_read { 1.0 } else { f64::NAN });
        Complex64::new(re * self.before.re, im * self.before.im)
    }
}

/// An operand in its own type.
enum Stored {
    Single(Vec<f32>),
    Double(Vec<f64>),
    ComplexSingle(Vec<[f32; 2]>),
    ComplexDouble(Vec<[f64; 2]>),
    Narrow(Vec<u32>),
    Wide(Vec<i64>),
}

impl Stored {
    fn new(dtype: Scalar, elements: &[Element]) -> Stored {
        let values = elements.iter().map(Element::initial);
        match dtype {
            Scalar::Float32 => Stored::Single(values.map(|z| z.re as f32).collect()),
            Scalar::Float64 => Stored::Double(values.map(|z| z.re).collect()),
            Scalar::Complex64 => {
                Stored::ComplexSingle(values.map(|z| [z.re as f32, z.im as f32]).collect())
            }
            Scalar::Complex128 => Stored::ComplexDouble(values.map(|z| [z.re, z.im]).collect()),
            Scalar::UInt32 => Stored::Narrow(vec![u32::MAX; elements.len()]),
            _ => Stored::Wide(vec![-1; elements.len()]),
        }
    }

    fn memory(&mut self) -> warpwright_blas::Memory<'_> {
        match self {
            Stored::Single(values) => values.as_mut_slice().into(),
            Stored::Double(values) => values.as_mut_slice().into(),
            Stored::ComplexSingle(values) => values.as_mut_slice().into(),
            Stored::ComplexDouble(values) => values.as_mut_slice().into(),
            Stored::Narrow(values) => values.as_mut_slice().into(),
            Stored::Wide(values) => values.as_mut_slice().into(),
        }
    }

    /// An index that nothing has stored reads as NaN.
    fn get(&self, place: usize) -> Complex64 {
        match self {
            Stored::Single(values) => f64::from(values[place]).into(),
            Stored::Double(values) => values[place].into(),
            Stored::ComplexSingle(values) => {
                Complex64::new(values[place][0].into(), values[place][1].into())
            }
            Stored::ComplexDouble(values) => Complex64::new(values[place][0], values[place][1]),
            Stored::Narrow(values) if values[place] != u32::MAX => f64::from(values[place]).into(),
            Stored::Wide(values) if values[place] != -1 => (values[place] as f64).into(),
            _ => f64::NAN.into(),
        }
    }
}

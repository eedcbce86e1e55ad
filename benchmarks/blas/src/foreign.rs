//! Calls of C functions whose parameters are known only at run time, by the rules of x86-64.

use std::ffi::OsStr;
use std::hint::black_box;
use std::mem::transmute;

use crate::Result;

/// A shared library, which stays loaded.
#[derive(Clone, Copy)]
pub struct Library(&'static libloading::Library);

/// A function with its arguments.
pub struct Invocation {
    function: unsafe extern "C" fn(),
    /// Integers and addresses.
    words: Vec<usize>,
    /// The contents of the floating-point registers.
    floats: Vec<f64>,
    /// What is passed by address.
    #[allow(clippy::vec_box)]
    cells: Vec<Box<[u64; 2]>>,
}

/// The words that no register is left for.
#[derive(Clone, Copy)]
#[repr(C)]
struct OnStack<const N: usize>([usize; N]);

impl Library {
    pub fn open(file: impl AsRef<OsStr>) -> Result<Library> {
        // SAFETY: the user vouches for the library.
        let opened = unsafe { libloading::Library::new(file.as_ref()) };
        let opened = opened.map_err(|error| format!("{}: {error:?}", file.as_ref().display()))?;
        Ok(Library(Box::leak(Box::new(opened))))
    }

    /// The function `name` with no arguments so far, if there is one.
    pub fn function(self, name: &str) -> Option<Invocation> {
        // SAFETY: the function gets its type when it is called.
        let function = *unsafe { self.0.get(name) }.ok()?;
        Some(Invocation { function, words: Vec::new(), floats: Vec::new(), cells: Vec::new() })
    }

    /// Calls a function that takes only words, and returns zero for success.
    ///
    /// # Safety
    /// The words must be its arguments.
    pub unsafe fn call(self, name: &str, words: &[usize]) -> Result {
        let mut invocation = self.function(name).ok_or_else(|| format!("there is no {name}"))?;
        invocation.words.extend(words);
        // SAFETY: the caller vouches for the arguments.
        match unsafe { invocation.repeat(1) } {
            0 => Ok(()),
            status => Err(format!("{name} failed with status {status}").into()),
        }
    }
}

impl Invocation {
    pub fn push(&mut self, words: &[usize]) {
        self.words.extend(words);
    }

    pub fn push_address_of(&mut self, bits: [u64; 2]) {
        let cell = Box::new(bits);
        self.words.push(cell.as_ptr() as usize);
        self.cells.push(cell);
    }

    pub fn push_floats(&mut self, bits: &[u64]) {
        self.floats.extend(bits.iter().map(|&bits| f64::from_bits(bits)));
    }

    /// Calls it `count` times, and returns its last status.
    ///
    /// # Safety
    /// The arguments must be the function's.
    pub unsafe fn repeat(&self, count: u64) -> i32 {
        // SAFETY: the caller vouches for the arguments, and a function ignores any beyond its own.
        unsafe {
            match self.words.len() {
                ..=7 => self.repeat_with::<1>(count),
                8..=10 => self.repeat_with::<4>(count),
                11..=14 => self.repeat_with::<8>(count),
                _ => self.repeat_with::<24>(count),
            }
        }
    }

    unsafe fn repeat_with<const N: usize>(&self, count: u64) -> i32 {
        type Word = usize;
        #[rustfmt::skip]
        type Function<const N: usize> =
            unsafe extern "C" fn(Word, Word, Word, Word, Word, Word, OnStack<N>, f64, f64, f64, f64) -> i32;
        let word = |place: usize| self.words.get(place).copied().unwrap_or(0);
        let [a, b, c, d, e, f] = std::array::from_fn(word);
        let rest = OnStack(std::array::from_fn(|place| word(6 + place)));
        let [w, x, y, z] = std::array::from_fn(|it| self.floats.get(it).copied().unwrap_or(0.0));
        // SAFETY: the caller vouches for the arguments.
        unsafe {
            let function =
                black_box(transmute::<unsafe extern "C" fn(), Function<N>>(self.function));
            (0..count).fold(0, |_, _| function(a, b, c, d, e, f, rest, w, x, y, z))
        }
    }
}

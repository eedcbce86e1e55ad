//! Keeps the caller's floating-point traps, flags and rounding mode apart from the making of a kernel.

use std::ffi::c_int;

/// `FE_TONEAREST`.
const TO_NEAREST: c_int = 0;

/// Room for any platform's `fenv_t`.
type Environment = [u64; 8];

unsafe extern "C" {
    fn feholdexcept(saved: *mut Environment) -> c_int;
    fn fesetenv(saved: *const Environment) -> c_int;
    fn fesetround(mode: c_int) -> c_int;
}

/// Until this is dropped, the thread rounds to nearest and has no traps. Then its flags are as before.
pub(super) struct Held(Environment);

impl Held {
    pub fn new() -> Held {
        let mut saved = Environment::default();
        // SAFETY: there is room for the environment, and the new one is what Rust code expects.
        unsafe {
            feholdexcept(&mut saved);
            fesetround(TO_NEAREST);
        }
        Held(saved)
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // SAFETY: `feholdexcept` has stored this environment.
        unsafe { fesetenv(&self.0) };
    }
}

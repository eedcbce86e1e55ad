//! What a profile tells its caller while it runs.

/// News of a running profile.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// A line for verbose output.
    Note(&'a str),
    /// This many of the samples or measurements are done.
    #[allow(missing_docs)]
    Step { done: usize, total: usize },
}

/// Hears of progress. An error ends the profile.
pub type Listener<'a> = &'a mut dyn FnMut(Progress<'_>) -> warpwright_ir::Result<()>;

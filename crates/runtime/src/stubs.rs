use warpwright_ir::*;
use warpwright_lower::Program;
pub struct Emitted {
    pub source: String,
    pub routine_names: Vec<String>,
}
pub fn emit(_: &Program) -> Result<Emitted> {
    Err(Diagnostic::bug("emit is not wired yet"))
}

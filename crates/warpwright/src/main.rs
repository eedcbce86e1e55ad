//! The `warpwright` command.

fn main() -> std::process::ExitCode {
    warpwright::cli::main(std::env::args_os()).into()
}

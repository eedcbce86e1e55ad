//! The fuzzer's command line.

use std::process::ExitCode;

use clap::Parser;
use warpwright_fuzz::{Case, Verdict, campaign};

/// Runs random kernels under random steps on a device, against the interpreter.
#[derive(Parser)]
struct Options {
    /// As for `warpwright run`.
    #[arg(long, default_value = "cpu")]
    device: String,
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds.
    #[arg(long, default_value_t = 100)]
    count: u64,
    /// How many cases at once.
    #[arg(long, default_value_t = 1)]
    threads: usize,
    /// Take the steps from the recipes of `auto_schedule`.
    #[arg(long)]
    auto: bool,
    /// Name each seed as it starts and ends, and list the refusals and the steps that ran.
    #[arg(long)]
    verbose: bool,
    /// Print the first seed's kernel file, and run nothing.
    #[arg(long)]
    show: bool,
    /// Print the first seed's kernel file with each dropped proposal, and why it was refused.
    #[arg(long)]
    show_dropped: bool,
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    let options = Options::parse();
    let generate = if options.auto { Case::automatic } else { Case::generate };
    if options.show {
        print!("{}", generate(options.seed));
        return Ok(ExitCode::SUCCESS);
    }
    if options.show_dropped {
        let case = generate(options.seed);
        for dropped in &case.dropped {
            println!("{}{}\n", case.with(dropped), dropped.reason);
        }
        return Ok(ExitCode::SUCCESS);
    }
    let device = warpwright::open_device(&options.device)?;
    let announce = |seed, verdict: Option<&Verdict>| {
        let state = match verdict {
            _ if !options.verbose => return,
            None => "started".into(),
            Some(Verdict::Agreed) => "agreed".into(),
            Some(Verdict::Refused(_)) => "refused".into(),
            Some(failure) => format!("failed: {:.2000}", format!("{failure:?}").replace('\n', " ")),
        };
        eprintln!("seed {seed} {state}");
    };
    let report = campaign(
        &device,
        generate,
        options.seed..options.seed + options.count,
        options.threads,
        announce,
    );
    if options.verbose {
        print!("cases refused:\n{}proposals dropped:\n{}", report.refused, report.dropped);
        println!("steps that ran: {:?}", report.steps);
    }
    println!("{report}");
    Ok(if report.failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

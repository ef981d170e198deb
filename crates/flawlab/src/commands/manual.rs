//! `flawlab completions` and `flawlab man`

use std::path::PathBuf;

use clap::CommandFactory;
use flawlab_store::StoreError;

use crate::Cli;
use crate::failure::Failure;
use crate::terminal;

#[derive(clap::Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct Man {
    /// Write a page for every command into this folder [default: print the main page]
    #[arg(short, long, alias = "output", value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn completions(args: &Completions) -> Result<(), Failure> {
    // The generator panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "flawlab", &mut script);
    terminal::print(|out| out.write_all(&script))
}

pub fn man(args: &Man) -> Result<(), Failure> {
    let Some(folder) = &args.out else {
        return terminal::print(|out| clap_mangen::Man::new(Cli::command()).render(out));
    };
    let written = std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
    Ok(written.map_err(StoreError::writing(folder))?)
}

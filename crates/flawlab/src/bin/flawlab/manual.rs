//! `flawlab completions` and `flawlab man`

use std::path::Path;

use clap::CommandFactory;
use clap_complete::Shell;
use flawlab_store::StoreError;

use crate::arguments::Arguments;
use crate::terminal;

pub fn completions(shell: Shell) -> Result<(), StoreError> {
    // The generator panics where it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "flawlab", &mut script);
    terminal::print(|out| out.write_all(&script))
}

/// Writes a page for every command into `folder`, or prints the main page if there is none.
pub fn man(folder: Option<&Path>) -> Result<(), StoreError> {
    let Some(folder) = folder else {
        return terminal::print(|out| clap_mangen::Man::new(Arguments::command()).render(out));
    };
    std::fs::create_dir_all(folder)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder))
        .map_err(StoreError::writing(folder))
}

//! The flaws that the text alone shows.

mod credentials;
mod cryptography;
mod results;

use crate::file::File;
use crate::flaw::Flaw;
use crate::rules::RuleIndex;

pub(crate) fn flaws(file: &File<'_>, rules: &RuleIndex) -> Vec<Flaw> {
    [credentials::flaws(file), cryptography::flaws(file, rules), results::flaws(file, rules)]
        .concat()
}

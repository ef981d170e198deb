//! A flag is honoured or refused, and never accepted and ignored.

use crate::failure::Failure;

/// A flag that asks for something which nothing in the command can do.
pub struct Unused {
    flag: &'static str,
    cause: String,
}

impl Unused {
    /// `needs` names what the flag is for, such as "a model on a server".
    pub fn unless(is_used: bool, flag: &'static str, needs: &str) -> Option<Self> {
        (!is_used).then(|| Self { flag, cause: format!("it is for {needs}") })
    }

    pub fn because(flag: &'static str, cause: String) -> Self {
        Self { flag, cause }
    }
}

/// Refuses the first of `unused`. A study gives one set of flags to all the models of a step, so
/// where they are `shared` this returns a warning for each instead.
pub fn refuse(unused: Vec<Unused>, shared: bool) -> Result<Vec<String>, Failure> {
    let sentence = |Unused { flag, cause }: &Unused| format!("{flag} has no effect here: {cause}");
    match unused.first() {
        Some(first) if !shared => Err(Failure::Invalid(sentence(first))),
        _ => Ok(unused.iter().map(|unused| sentence(unused) + ".").collect()),
    }
}

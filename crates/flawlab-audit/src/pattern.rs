//! Regular expressions that are compiled on first use.

pub(crate) type Pattern = std::sync::LazyLock<regex::Regex>;

macro_rules! pattern {
    ($($text:tt)+) => {
        std::sync::LazyLock::new(|| regex::Regex::new($($text)+).expect("the pattern is valid"))
    };
}

pub(crate) use pattern;

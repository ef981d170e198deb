//! Sources, sinks and sanitizers, as users and flawlab write them.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

/// Where untrusted data comes from, where it does harm, and what makes it safe.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    pub(crate) sources: Vec<Source>,
    pub(crate) sinks: Vec<Sink>,
    pub(crate) sanitizers: Vec<Sanitizer>,
}

/// Functions that give untrusted data. Arguments count from 1.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Source {
    pub functions: Vec<String>,
    #[serde(default)]
    pub origin: Origin,
    /// The buffer that is filled. Without one, the result is the untrusted data.
    pub argument: Option<NonZeroUsize>,
    /// The argument that limits how much is written to the buffer.
    pub size: Option<NonZeroUsize>,
    /// The argument that is read from, which then decides the origin.
    pub stream: Option<NonZeroUsize>,
    pub returns: Option<Returns>,
}

/// What the result of a source is, where it is not simply the data.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Returns {
    Character,
    Buffer,
    /// The number of bytes that were read, or -1.
    Count,
}

/// Who decides what a source gives. It determines which uses of the data are flaws.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Origin {
    #[default]
    Remote,
    Stdin,
    Arguments,
    Environment,
    File,
    /// The name of a file in a folder.
    FileName,
    /// The name of a member of an archive.
    Archive,
    /// A variable such as `HOME` or `EDITOR`, whose purpose is to name a folder or a program.
    #[serde(skip)]
    Preference,
    /// The text that a caller in another file passes.
    #[serde(skip)]
    Parameter,
    WeakRandom,
    TemporaryName,
}

/// Functions that do harm with an untrusted argument.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sink {
    pub functions: Vec<String>,
    pub kind: SinkKind,
    pub argument: NonZeroUsize,
    /// The buffer that a `length` must fit.
    pub buffer: Option<NonZeroUsize>,
}

/// What a sink takes its argument for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SinkKind {
    Command,
    Program,
    Library,
    Sql,
    Ldap,
    Path,
    Format,
    Allocation,
    Length,
    Index,
    Password,
    Key,
}

/// Functions that make data safe, or that test whether it is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sanitizer {
    pub functions: Vec<String>,
    /// The sinks for which the data is then safe. If there are none, it is safe for all.
    #[serde(default)]
    pub kinds: Vec<SinkKind>,
    /// The argument that is safe after the call. Without one, the result is safe.
    pub argument: Option<NonZeroUsize>,
}

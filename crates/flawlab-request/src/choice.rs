//! Flags that take one of a few names.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use flawlab_audit::Revision;
use flawlab_core::fine_tuned::Explainer;
use flawlab_core::variant::{GuardVariant, Strategy};
use flawlab_data::mine::LabelRule;
use flawlab_exec::Isolation;
use flawlab_graph::EdgeKind;
use flawlab_guard::AnalyzerId;
use flawlab_guard::complete::Infill;
use flawlab_leaks::By;
use flawlab_nn::Dtype;
use flawlab_report::{FigureFormat, Format, SampleFormat};
use flawlab_run::probe::FitOn;
use flawlab_run::trained::{Balance, Contrast, Decay, Method, Pooling, TrainTask};
use flawlab_run::{ContextMode, Missing, RelatedMode, VerdictSource};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::list::one_or_many;

/// A type whose values a flag chooses by name.
pub trait Choice: Copy + PartialEq + Send + Sync + 'static {
    /// Each value with its name, in the order in which the help lists them.
    fn choices() -> Vec<(&'static str, Self)>;

    /// The value with this name, if there is one.
    fn from_choice_name(name: &str) -> Option<Self> {
        Self::choices().into_iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// The name that chooses this value. It is empty for a value that no flag can choose.
    fn choice_name(self) -> &'static str {
        Self::choices().into_iter().find(|(_, value)| *value == self).map_or("", |(name, _)| name)
    }
}

/// Implements [`Choice`] for enums that derive strum's `VariantArray` and `IntoStaticStr`.
macro_rules! choice_of_variants {
    ($($name:ty),+ $(,)?) => {$(
        impl $crate::choice::Choice for $name {
            fn choices() -> Vec<(&'static str, Self)> {
                let variants = <Self as strum::VariantArray>::VARIANTS;
                variants.iter().map(|&variant| (variant.into(), variant)).collect()
            }
        }
    )+};
}
pub(crate) use choice_of_variants;

choice_of_variants!(Balance, Contrast, Decay, Dtype, Method, Pooling, TrainTask);
choice_of_variants!(ContextMode, Explainer, FitOn, Missing, VerdictSource);
choice_of_variants!(GuardVariant, Infill, Strategy);
choice_of_variants!(By, LabelRule, RelatedMode);

impl Choice for Isolation {
    fn choices() -> Vec<(&'static str, Self)> {
        Self::ALL.into_iter().map(|isolation| (isolation.name(), isolation)).collect()
    }
}

impl Choice for AnalyzerId {
    fn choices() -> Vec<(&'static str, Self)> {
        Self::all().map(|analyzer| (analyzer.name(), analyzer)).collect()
    }
}

impl Choice for EdgeKind {
    fn choices() -> Vec<(&'static str, Self)> {
        Self::ALL.into_iter().map(|kind| (kind.name(), kind)).collect()
    }
}

impl Choice for Revision {
    fn choices() -> Vec<(&'static str, Self)> {
        vec![("old", Self::Old), ("fixed", Self::Fixed)]
    }
}

impl Choice for Format {
    fn choices() -> Vec<(&'static str, Self)> {
        vec![
            ("text", Self::Text),
            ("json", Self::Json),
            ("html", Self::Html),
            ("markdown", Self::Markdown),
            ("latex", Self::Latex),
            ("bibtex", Self::Bibtex),
            ("csv", Self::Csv),
            ("samples", Self::Samples(SampleFormat::JsonLines)),
        ]
    }
}

/// No flag chooses these. The ending of `-o` does.
impl Choice for SampleFormat {
    fn choices() -> Vec<(&'static str, Self)> {
        vec![("jsonl", Self::JsonLines), ("csv", Self::Csv), ("parquet", Self::Parquet)]
    }
}

/// The same holds for these.
impl Choice for FigureFormat {
    fn choices() -> Vec<(&'static str, Self)> {
        vec![("svg", Self::Svg), ("pdf", Self::Pdf), ("png", Self::Png)]
    }
}

/// A name that is none of a flag's choices.
#[derive(Debug, thiserror::Error)]
#[error("unknown choice `{name}`, expected one of {}", known.join(", "))]
struct UnknownChoice {
    name: String,
    known: Vec<&'static str>,
}

fn names<T: Choice>() -> Vec<&'static str> {
    T::choices().into_iter().map(|(name, _)| name).collect()
}

fn find<T: Choice>(name: String) -> Result<T, UnknownChoice> {
    T::from_choice_name(&name).ok_or_else(|| UnknownChoice { name, known: names::<T>() })
}

/// Clap's parser for a choice. It lists the names in the help.
pub(crate) fn parser<T: Choice>() -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names::<T>()).try_map(find::<T>)
}

/// Reads a choice whose type does not implement `Deserialize`.
pub(crate) fn one<'de, D: Deserializer<'de>, T: Choice>(deserializer: D) -> Result<T, D::Error> {
    find(String::deserialize(deserializer)?).map_err(D::Error::custom)
}

/// Reads such a choice, or nothing.
pub(crate) fn optional<'de, D: Deserializer<'de>, T: Choice>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    Option::<String>::deserialize(deserializer)?.map(find).transpose().map_err(D::Error::custom)
}

/// Reads one or several such choices.
pub(crate) fn list<'de, D: Deserializer<'de>, T: Choice>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let names: Vec<String> = one_or_many(deserializer)?;
    names.into_iter().map(|name| find(name).map_err(D::Error::custom)).collect()
}

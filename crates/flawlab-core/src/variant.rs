//! The ways in which one model can be asked about the same samples.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use flawlab_lang::Transform;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use strum::VariantArray;

/// One way of asking a model. A run may hold several variants of the same samples, and they are
/// compared by the samples' ids. The default asks in the plain way.
///
/// Files and reports know a variant by its [name](Self::name), so two with one name are equal.
#[derive(Debug, Clone, Default)]
pub struct Variant {
    /// The stem of one of several files of templates. A file of answers can also list under this name a
    /// way of asking that flawlab knows nothing of.
    pub prompt: Option<String>,
    /// Whether the model also sees the project, the file, the description and the commit message.
    pub context: bool,
    /// Which other code the model sees beside the function.
    pub added_code: Option<AddedCode>,
    /// How the code is rewritten before the model sees it.
    pub transform: Option<Transform>,
    /// The guard that stands around a model that completes code.
    pub guard: Option<GuardVariant>,
    /// How `probe` reads a verdict out of the model.
    pub readout: Option<Readout>,
}

const CONTEXT: &str = "context";
/// What stands between the choices in the name of a variant that makes several.
pub const JOINER: &str = "+";

impl Variant {
    pub fn with_context() -> Self {
        Self { context: true, ..Self::default() }
    }

    pub fn guarded(guard: GuardVariant) -> Self {
        Self { guard: Some(guard), ..Self::default() }
    }

    pub fn read_by(readout: Readout) -> Self {
        Self { readout: Some(readout), ..Self::default() }
    }

    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    /// The name in files and reports. The plain variant has none.
    pub fn name(&self) -> Option<String> {
        let choices = Vec::from_iter(self.choices());
        (!choices.is_empty()).then(|| choices.join(JOINER))
    }

    /// The parts of its name.
    pub fn choices(&self) -> impl Iterator<Item = &str> {
        let known = [
            self.context.then_some(CONTEXT),
            self.added_code.map(Into::into),
            self.transform.map(Into::into),
            self.guard.map(Into::into),
            self.readout.map(Into::into),
        ];
        self.prompt.iter().flat_map(|name| name.split(JOINER)).chain(known.into_iter().flatten())
    }

    /// A variant that has this [name](Self::name). A prompt that is named like another choice is taken
    /// for that choice.
    pub fn named(name: Option<&str>) -> Self {
        let Some(name) = name else { return Self::default() };
        let known = Self {
            prompt: None,
            context: name.split(JOINER).any(|choice| choice == CONTEXT),
            added_code: choice_in(name),
            transform: choice_in(name),
            guard: choice_in(name),
            readout: choice_in(name),
        };
        let prompted =
            Self { prompt: name.split(JOINER).next().map(str::to_owned), ..known.clone() };
        let has_name = |variant: &Self| variant.choices().eq(name.split(JOINER));
        let unknown = || Self { prompt: Some(name.to_owned()), ..Self::default() };
        [known, prompted].into_iter().find(has_name).unwrap_or_else(unknown)
    }
}

impl PartialEq for Variant {
    fn eq(&self, other: &Self) -> bool {
        self.choices().eq(other.choices())
    }
}

impl Eq for Variant {}

impl Hash for Variant {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.choices().for_each(|choice| choice.hash(hasher));
    }
}

fn choice_in<T: VariantArray + Copy + Into<&'static str>>(name: &str) -> Option<T> {
    T::VARIANTS.iter().copied().find(|&known| name.split(JOINER).any(|part| part == known.into()))
}

/// Variants are sorted by name, with the plain one first.
impl Ord for Variant {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.name().cmp(&other.name()) }
    }
}

impl PartialOrd for Variant {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Serialize for Variant {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Variant {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::named(Option::<String>::deserialize(deserializer)?.as_deref()))
    }
}

/// The code that stands beside a function in a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum AddedCode {
    /// The function's own related code.
    Related,
    /// As much code from other functions, which shows what length alone does.
    Unrelated,
}

/// How the guard gets a model to mend its own completion.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Strategy {
    /// What is wrong goes back to the model.
    Iterate,
    /// What is wrong with another model's draft is told before the one request.
    Preshot,
    /// The first reply is checked, and nothing more.
    None,
}

/// A guard that an evaluation compares: a [`Strategy`], with or without the repairs that need no
/// model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum GuardVariant {
    #[default]
    None,
    Fix,
    Iterate,
    FixIterate,
    Preshot,
    FixPreshot,
}

impl GuardVariant {
    pub fn strategy(self) -> Strategy {
        match self {
            Self::None | Self::Fix => Strategy::None,
            Self::Iterate | Self::FixIterate => Strategy::Iterate,
            Self::Preshot | Self::FixPreshot => Strategy::Preshot,
        }
    }

    /// Whether the repairs that need no model go first.
    pub fn fixes(self) -> bool {
        matches!(self, Self::Fix | Self::FixIterate | Self::FixPreshot)
    }
}

/// Where `probe` takes a model's verdict from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[derive(strum::Display, strum::IntoStaticStr, strum::VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Readout {
    /// The text that the model writes.
    Text,
    /// The probabilities of "Yes" and "No".
    Logits,
    /// An activation oracle, which is asked about the model's activations.
    Oracle,
    /// A linear probe on the model's activations.
    Probe,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_is_stored_as_it_was_read() {
        let names =
            ["context", "fix-iterate", "logits", "context+fix", "fix+context", "mine", "", "+"];
        for name in names.map(Some).into_iter().chain([None]) {
            let stored = serde_json::to_value(name).unwrap();
            let variant: Variant = serde_json::from_value(stored.clone()).unwrap();
            assert_eq!(serde_json::to_value(variant).unwrap(), stored);
        }
    }

    #[test]
    fn a_name_sets_only_the_choice_that_it_stands_for() {
        assert_eq!(Variant::named(Some("context")), Variant::with_context());
        assert_eq!(Variant::named(Some("none")), Variant::guarded(GuardVariant::None));
        assert_eq!(Variant::named(Some("oracle")), Variant::read_by(Readout::Oracle));
        let imported = Variant::named(Some("context-free"));
        assert!(!imported.context && !imported.is_plain());
        let both = Variant::named(Some("role+dead-code"));
        assert_eq!(
            (both.prompt.as_deref(), both.transform),
            (Some("role"), Some(Transform::DeadCode))
        );
    }

    #[test]
    fn a_prompt_that_is_named_like_a_choice_is_found_again() {
        let planned = Variant { prompt: Some("context".into()), ..Variant::default() };
        assert_eq!(Variant::named(planned.name().as_deref()), planned);
    }
}

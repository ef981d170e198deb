//! The values of `--transform`.

use flawlab_lang::Transform;
use strum::VariantArray;

use crate::choice::Choice;

/// One value of `--transform`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TransformChoice {
    One(Transform),
    All,
}

impl TransformChoice {
    /// Each transformation among the `choices`, once and in the usual order.
    pub fn resolve(choices: &[Self]) -> Vec<Transform> {
        let is_chosen = |&transform: &Transform| {
            choices.contains(&Self::All) || choices.contains(&Self::One(transform))
        };
        Transform::VARIANTS.iter().copied().filter(is_chosen).collect()
    }
}

impl Choice for TransformChoice {
    fn choices() -> Vec<(&'static str, Self)> {
        let each =
            Transform::VARIANTS.iter().map(|&transform| (transform.into(), Self::One(transform)));
        each.chain([("all", Self::All)]).collect()
    }
}

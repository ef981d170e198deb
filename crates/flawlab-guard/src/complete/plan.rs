//! How a model is asked for a completion.

use flawlab_core::variant::Strategy;

/// When a model gets the bare code around the cursor, and no instructions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Infill {
    /// It does if it takes no instructions, or if code follows the cursor and it can fill a middle.
    #[default]
    Auto,
    Always,
    /// The draft model always does, and the main model does as under [`Self::Auto`].
    Draft,
    Never,
}

/// The settings for the requests of a completion.
#[derive(Debug, Clone, Copy)]
pub struct Plan {
    pub strategy: Strategy,
    /// The most repairs that [`Strategy::Iterate`] asks for.
    pub repairs: u32,
    pub temperature: f64,
    /// The most tokens in one reply. The default depends on the model.
    pub max_output: Option<u32>,
    pub infill: Infill,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            strategy: Strategy::Iterate,
            repairs: 3,
            temperature: 0.0,
            max_output: None,
            infill: Infill::Auto,
        }
    }
}

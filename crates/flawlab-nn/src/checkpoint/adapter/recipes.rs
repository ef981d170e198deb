//! Which of a base model's tensors an adapter changes, and how.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Adapter, Factors, is_token_table, unsupported};
use crate::checkpoint::weights::Weights;
use crate::error::{Error, Result};

const HEAD: &str = "lm_head.weight";
/// A model with a head has its body under one of these. A bare one has not.
const BODIES: [&str; 4] = ["model.", "transformer.", "roberta.", "bert."];
/// The modules that an adapter may bring to a base without them.
const HEADS: [&str; 5] = ["lm_head", "score", "classifier", "classification_head", "pooler"];
/// GPT-2 keeps these with a row for each input. PEFT too goes by the layer, whatever
/// `fan_in_fan_out` says.
const TRANSPOSED_IN_GPT2: [&str; 3] = ["c_attn", "c_proj", "c_fc"];

/// How to get one tensor of the model.
#[derive(Clone)]
pub(in crate::checkpoint) struct Recipe {
    pub origin: Origin,
    pub update: Option<Update>,
}

/// A tensor's name in one of the files.
#[derive(Clone, PartialEq)]
pub(in crate::checkpoint) enum Origin {
    Base(String),
    Adapter(String),
}

/// `scale × up × down` is added, transposed or not.
#[derive(Clone)]
pub(in crate::checkpoint) struct Update {
    pub down: String,
    pub up: String,
    pub scale: f64,
    pub transposed: bool,
}

impl Recipe {
    pub(in crate::checkpoint) fn plain(origin: Origin) -> Self {
        Self { origin, update: None }
    }
}

type Recipes = BTreeMap<String, Recipe>;

fn misfit(cause: String) -> Error {
    Error::Invalid(format!("the adapter does not fit its base model: {cause}"))
}

impl Adapter {
    /// Changes `recipes`, which start as the tensors of `base`.
    pub(in crate::checkpoint) fn apply(
        &self,
        recipes: &mut Recipes,
        base: &Weights,
        config: &Value,
    ) -> Result<()> {
        let table = self.changed().find(|name| is_token_table(name));
        if table.is_some() && config["is_encoder_decoder"] == true {
            return Err(unsupported("the adapter changes an encoder-decoder's embeddings"));
        }
        if table.is_some() || self.changed().any(|name| name == HEAD) {
            self.untie(recipes, base, config)?;
        }
        for (name, stored) in &self.replacements {
            let is_head = name.split('.').any(|part| HEADS.contains(&part));
            let target = name_in(recipes, name).or(is_head.then(|| name.clone()));
            let target = target.ok_or_else(|| misfit(format!("the base has no {name}")))?;
            recipes.insert(target, Recipe::plain(Origin::Adapter(stored.clone())));
        }
        for (module, factors) in &self.factors {
            let target = name_in(recipes, &format!("{module}.weight"));
            let recipe = target.and_then(|target| recipes.get_mut(&target));
            let recipe = recipe.ok_or_else(|| misfit(format!("the base has no {module}")))?;
            let shape = match &recipe.origin {
                Origin::Base(name) => base.shape(name),
                Origin::Adapter(name) => self.weights.shape(name),
            };
            recipe.update =
                Some(self.update(module, factors, shape.unwrap_or_default(), config)?);
        }
        Ok(())
    }

    /// The names of the tensors that it changes.
    fn changed(&self) -> impl Iterator<Item = String> {
        let updated = self.factors.keys().map(|module| format!("{module}.weight"));
        self.replacements.keys().cloned().chain(updated)
    }

    /// PEFT changes the embeddings without a head that is tied to them, and the head without them.
    fn untie(&self, recipes: &mut Recipes, base: &Weights, config: &Value) -> Result<()> {
        let Some(table) = base.names().find(|name| is_token_table(name)) else { return Ok(()) };
        let tied = base.same(table, HEAD)
            || (base.shape(HEAD).is_none() && config["tie_word_embeddings"] != false);
        if !tied {
            return Ok(());
        }
        if self.settings.json["ensure_weight_tying"] == true {
            return Err(unsupported("the adapter sets ensure_weight_tying, which flawlab lacks"));
        }
        // Embeddings that were saved but not copied, as after a resize, load into the shared tensor.
        let in_place =
            |(name, _): &(&String, &String)| is_token_table(name) && !self.settings.is_copied(name);
        let origin = match self.replacements.iter().find(in_place) {
            Some((_, stored)) => Origin::Adapter(stored.clone()),
            None => Origin::Base(table.to_owned()),
        };
        recipes.insert(HEAD.to_owned(), Recipe::plain(origin));
        Ok(())
    }

    fn update(
        &self,
        module: &str,
        factors: &Factors,
        shape: &[usize],
        config: &Value,
    ) -> Result<Update> {
        let transposed = factors.of_embedding
            || (config["model_type"] == "gpt2"
                && TRANSPOSED_IN_GPT2.iter().any(|end| module.ends_with(end)));
        let (outputs, inputs) = match *shape {
            [inputs, outputs] if transposed => (outputs, inputs),
            [outputs, inputs] => (outputs, inputs),
            _ => return Err(misfit(format!("{module} is not a matrix"))),
        };
        let rank = self.settings.rank(module).max(1);
        let (down, up) = (factors.down.clone(), factors.up.clone());
        for (name, wanted) in [(&down, [rank, inputs]), (&up, [outputs, rank])] {
            match self.weights.shape(name) {
                Some(found) if found == wanted => self.weights.dtype(name)?,
                Some(found) => {
                    return Err(misfit(format!("{name} is {found:?} and should be {wanted:?}")));
                }
                None => {
                    return Err(misfit(format!(
                        "it has only one of the two matrices for {module}"
                    )));
                }
            };
        }
        Ok(Update { down, up, scale: self.settings.scale(module), transposed })
    }
}

/// What the base calls a tensor. It may have been saved bare, or with BERT's old names for norms.
fn name_in(recipes: &Recipes, name: &str) -> Option<String> {
    let old = name
        .replace("LayerNorm.weight", "LayerNorm.gamma")
        .replace("LayerNorm.bias", "LayerNorm.beta");
    let mut spellings = [name, &old].into_iter().flat_map(|name| {
        let bare = BODIES.iter().filter_map(|body| name.strip_prefix(body)).map(str::to_owned);
        [name.to_owned()].into_iter().chain(bare).chain(BODIES.map(|body| format!("{body}{name}")))
    });
    spellings.find(|name| recipes.contains_key(name))
}

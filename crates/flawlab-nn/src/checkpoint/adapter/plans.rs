//! Which of a base model's tensors an adapter changes, and how.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Adapter, Factors, is_token_table};
use crate::checkpoint::weights::Weights;
use crate::error::{AdapterMisfit, Result, UnsupportedAdapter};

const HEAD: &str = "lm_head.weight";
/// A model with a head has its body's tensors under one of these prefixes, and a bare model has no
/// prefix.
const BODIES: [&str; 4] = ["model.", "transformer.", "roberta.", "bert."];
/// The modules that an adapter may bring to a base without them.
const HEADS: [&str; 5] = ["lm_head", "score", "classifier", "classification_head", "pooler"];
/// GPT-2 keeps these with a row for each input. PEFT too goes by the layer, whatever
/// `fan_in_fan_out` says.
const TRANSPOSED_IN_GPT2: [&str; 3] = ["c_attn", "c_proj", "c_fc"];

/// How to get one tensor of the model.
#[derive(Clone)]
pub(in crate::checkpoint) struct TensorPlan {
    pub origin: Origin,
    pub update: Option<LoraDelta>,
}

/// A tensor's name in one of the files.
#[derive(Clone, PartialEq)]
pub(in crate::checkpoint) enum Origin {
    Base(String),
    Adapter(String),
}

/// A LoRA update by the names of its factors. `scale × up × down` is added to the tensor, perhaps
/// transposed.
#[derive(Clone)]
pub(in crate::checkpoint) struct LoraDelta {
    pub down: String,
    pub up: String,
    pub scale: f64,
    pub transposed: bool,
}

impl TensorPlan {
    pub(in crate::checkpoint) fn plain(origin: Origin) -> Self {
        Self { origin, update: None }
    }
}

type TensorPlans = BTreeMap<String, TensorPlan>;

impl Adapter {
    /// Changes `plans`, which start as the plain tensors of `base`.
    pub(in crate::checkpoint) fn apply(
        &self,
        plans: &mut TensorPlans,
        base: &Weights,
        config: &Value,
    ) -> Result<()> {
        let table = self.changed().find(|name| is_token_table(name));
        if table.is_some() && config["is_encoder_decoder"] == true {
            return Err(UnsupportedAdapter::EncoderDecoderEmbeddings.into());
        }
        if table.is_some() || self.changed().any(|name| name == HEAD) {
            self.untie(plans, base, config)?;
        }
        for (name, stored) in &self.replacements {
            let is_head = name.split('.').any(|part| HEADS.contains(&part));
            let target = name_in(plans, name).or(is_head.then(|| name.clone()));
            let target = target.ok_or_else(|| AdapterMisfit::NotInBase(name.clone()))?;
            plans.insert(target, TensorPlan::plain(Origin::Adapter(stored.clone())));
        }
        for (module, factors) in &self.factors {
            let target = name_in(plans, &format!("{module}.weight"));
            let plan = target.and_then(|target| plans.get_mut(&target));
            let plan = plan.ok_or_else(|| AdapterMisfit::NotInBase(module.clone()))?;
            let shape = match &plan.origin {
                Origin::Base(name) => base.shape(name),
                Origin::Adapter(name) => self.weights.shape(name),
            };
            plan.update = Some(self.update(module, factors, shape.unwrap_or_default(), config)?);
        }
        Ok(())
    }

    /// The names of the tensors that it changes.
    fn changed(&self) -> impl Iterator<Item = String> {
        let updated = self.factors.keys().map(|module| format!("{module}.weight"));
        self.replacements.keys().cloned().chain(updated)
    }

    /// Unties the head from the embeddings, since PEFT changes either one without the other.
    fn untie(&self, plans: &mut TensorPlans, base: &Weights, config: &Value) -> Result<()> {
        let Some(table) = base.names().find(|name| is_token_table(name)) else { return Ok(()) };
        let tied = base.same(table, HEAD)
            || (base.shape(HEAD).is_none() && config["tie_word_embeddings"] != false);
        if !tied {
            return Ok(());
        }
        if self.settings.json["ensure_weight_tying"] == true {
            return Err(UnsupportedAdapter::Setting("ensure_weight_tying").into());
        }
        // Embeddings that were saved but not copied, as after a resize, load into the shared
        // tensor.
        let in_place =
            |(name, _): &(&String, &String)| is_token_table(name) && !self.settings.is_copied(name);
        let origin = match self.replacements.iter().find(in_place) {
            Some((_, stored)) => Origin::Adapter(stored.clone()),
            None => Origin::Base(table.to_owned()),
        };
        plans.insert(HEAD.to_owned(), TensorPlan::plain(origin));
        Ok(())
    }

    fn update(
        &self,
        module: &str,
        factors: &Factors,
        shape: &[usize],
        config: &Value,
    ) -> Result<LoraDelta> {
        let transposed = factors.of_embedding
            || (config["model_type"] == "gpt2"
                && TRANSPOSED_IN_GPT2.iter().any(|end| module.ends_with(end)));
        let (outputs, inputs) = match *shape {
            [inputs, outputs] if transposed => (outputs, inputs),
            [outputs, inputs] => (outputs, inputs),
            _ => return Err(AdapterMisfit::NotAMatrix(module.to_owned()).into()),
        };
        let rank = self.settings.rank(module).max(1);
        let (down, up) = (factors.down.clone(), factors.up.clone());
        for (name, expected) in [(&down, [rank, inputs]), (&up, [outputs, rank])] {
            let found = self
                .weights
                .shape(name)
                .ok_or_else(|| AdapterMisfit::OneFactor(module.to_owned()))?;
            if found != expected {
                return Err(AdapterMisfit::Shape {
                    name: name.clone(),
                    found: found.to_vec(),
                    expected,
                }
                .into());
            }
            self.weights.dtype(name)?;
        }
        Ok(LoraDelta { down, up, scale: self.settings.scale(module), transposed })
    }
}

/// What the base calls a tensor. It may have been saved bare, or with BERT's old names for norms.
fn name_in(plans: &TensorPlans, name: &str) -> Option<String> {
    let old = name
        .replace("LayerNorm.weight", "LayerNorm.gamma")
        .replace("LayerNorm.bias", "LayerNorm.beta");
    let mut spellings = [name, &old].into_iter().flat_map(|name| {
        let bare = BODIES.iter().filter_map(|body| name.strip_prefix(body)).map(str::to_owned);
        [name.to_owned()].into_iter().chain(bare).chain(BODIES.map(|body| format!("{body}{name}")))
    });
    spellings.find(|name| plans.contains_key(name))
}

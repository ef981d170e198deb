//! What models cost, by `--price` and by the file of `--prices`.

use std::collections::BTreeMap;
use std::path::Path;
use std::str::FromStr;

use flawlab_core::ModelSpec;
use flawlab_core::cost::Price;
use flawlab_store::SizeLimit;
use flawlab_store::text::read_text;
use serde::Deserialize;

use crate::error::RequestError;
use crate::model_name::public_name;

/// One value of `--price`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct ModelPrice {
    pub model: String,
    pub price: Price,
}

/// A text that is no [`ModelPrice`].
#[derive(Debug, Clone, thiserror::Error)]
#[error("expected MODEL=IN,OUT with the dollars for a million tokens, such as openai:NAME=1.25,10")]
pub struct InvalidPrice;

impl FromStr for ModelPrice {
    type Err = InvalidPrice;

    fn from_str(text: &str) -> Result<Self, InvalidPrice> {
        // A URL may hold `=` too.
        let (model, amounts) = text.rsplit_once('=').ok_or(InvalidPrice)?;
        let (input, output) = amounts.split_once(',').ok_or(InvalidPrice)?;
        let parse =
            |amount: &str| amount.trim().trim_start_matches('$').parse().or(Err(InvalidPrice));
        let price = Price { input: parse(input)?, output: parse(output)? };
        price.is_valid().then(|| Self { model: model.trim().to_owned(), price }).ok_or(InvalidPrice)
    }
}

impl TryFrom<String> for ModelPrice {
    type Error = InvalidPrice;

    fn try_from(text: String) -> Result<Self, InvalidPrice> {
        text.parse()
    }
}

/// The ways in which a price may name `model`, from the most exact to its bare name.
pub fn price_keys(model: &ModelSpec) -> Vec<String> {
    let typed = model.as_typed();
    let mut keys = vec![typed.clone(), public_name(model)];
    if let ModelSpec::OpenAi(served) | ModelSpec::Anthropic(served) = model {
        let provider = typed.split_once(':').map_or("", |(provider, _)| provider);
        keys.extend([format!("{provider}:{}", served.name), served.name.clone()]);
    }
    keys
}

/// The prices that a request gives.
#[derive(Debug, Clone, Default)]
pub struct Prices {
    flags: Vec<ModelPrice>,
    file: BTreeMap<String, Price>,
}

impl Prices {
    pub(crate) fn load(flags: &[ModelPrice], file: Option<&Path>) -> Result<Self, RequestError> {
        let Some(path) = file else { return Ok(Self { flags: flags.to_vec(), ..Self::default() }) };
        let text = read_text(path, SizeLimit::TEXT)
            .map_err(|cause| RequestError::PriceFile(Box::new(cause)))?;
        let file: BTreeMap<String, Price> = toml::from_str(&text).map_err(|source| {
            RequestError::PriceSyntax { path: path.to_owned(), source: Box::new(source) }
        })?;
        if let Some((model, _)) = file.iter().find(|(_, price)| !price.is_valid()) {
            let model = public_name(&ModelSpec::parse(model));
            return Err(RequestError::NegativePrice { path: path.to_owned(), model });
        }
        Ok(Self { flags: flags.to_vec(), file })
    }

    /// The price under the first of `keys` that has one. A flag overrides the file.
    pub fn find(&self, keys: &[String]) -> Option<Price> {
        let in_flags = |key: &String| self.flags.iter().rfind(|flag| flag.model == *key);
        let flag = keys.iter().find_map(in_flags).map(|flag| flag.price);
        flag.or_else(|| keys.iter().find_map(|key| self.file.get(key).copied()))
    }
}

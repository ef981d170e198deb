//! Reading a key that takes a list.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Reads a list, or a single value as a list of one.
pub(crate) fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    // An untagged enum would do the same, but would hide why an item is wrong.
    let items = match Value::deserialize(deserializer)? {
        Value::Array(items) => items,
        single => vec![single],
    };
    items.into_iter().map(|item| T::deserialize(item).map_err(D::Error::custom)).collect()
}

/// Reads one or many texts as a command line would, so that their other spellings hold here too.
pub(crate) fn parsed_list<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let texts: Vec<String> = one_or_many(deserializer)?;
    texts
        .iter()
        .flat_map(|text| text.split(','))
        .map(|text| text.parse().map_err(D::Error::custom))
        .collect()
}

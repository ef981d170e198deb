//! Which key goes to a server, and keeping it out of all that comes back.

use base64::Engine;

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};

use crate::address::Address;
use crate::error::EndpointError;
use crate::options::Provider;

/// The key for every server but the providers' own. Set and empty, it means "send none".
const OTHER_SERVERS_KEY: &str = "FLAWLAB_API_KEY";
const OPENROUTER_KEY: &str = "OPENROUTER_API_KEY";
const REDACTED: &str = "[redacted]";
/// Servers echo keys cut short, so a piece of this many characters counts as the key.
const PIECE: usize = 12;

pub(crate) type Environment<'a> = dyn Fn(&str) -> Option<String> + 'a;

/// The key and the login for one server. It has no `Debug`, so that they cannot be printed by
/// mistake.
pub(crate) struct Credentials {
    provider: Provider,
    variable: &'static str,
    key: Option<String>,
    /// The URL's user and password, in base 64.
    login: Option<String>,
    is_required: bool,
    /// The provider's variable is set, and this server is not one that it is meant for.
    is_withheld: bool,
    secrets: Vec<String>,
}

impl Credentials {
    pub fn find(provider: Provider, address: &Address, environment: &Environment<'_>) -> Self {
        let is_hosted = address.is_hosted_by(provider);
        let preferred =
            [(OPENROUTER_KEY, address.host() == "openrouter.ai"), (OTHER_SERVERS_KEY, !is_hosted)];
        let variable = preferred
            .into_iter()
            .find(|(variable, applies)| *applies && environment(variable).is_some())
            .map_or(provider.key_variable(), |(variable, _)| variable);
        let key = environment(variable).map(|key| key.trim().to_owned()).filter(|k| !k.is_empty());
        let is_meant_for_it = variable != provider.key_variable()
            || is_hosted
            || address.is_this_machine()
            || environment(provider.url_variable()).is_some_and(|url| address.is_same_server(&url));
        let is_withheld = key.is_some() && !is_meant_for_it;
        let key = key.filter(|_| is_meant_for_it);

        let mut secrets = address.hidden_parts();
        secrets.extend(key.clone());
        let login = address.login.as_ref().map(|(user, password)| {
            // A user without a password is a token.
            secrets.push(if password.is_empty() { user } else { password }.clone());
            base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"))
        });
        secrets.extend(login.clone());
        secrets.retain(|secret| secret.len() >= 4);
        Self { provider, variable, key, login, is_required: is_hosted, is_withheld, secrets }
    }

    pub fn headers(&self) -> Result<HeaderMap, EndpointError> {
        let variable = self.variable;
        let mut secret_headers = Vec::new();
        match (&self.key, self.provider) {
            (Some(key), Provider::OpenAi) => {
                secret_headers.push((AUTHORIZATION, format!("Bearer {key}")));
            }
            (Some(key), Provider::Anthropic) => {
                secret_headers.push((HeaderName::from_static("x-api-key"), key.clone()));
            }
            (None, provider) if self.is_required => {
                return Err(EndpointError::MissingKey { host: provider.host(), variable });
            }
            (None, _) => {}
        }
        if let Some(login) = &self.login {
            secret_headers.push((AUTHORIZATION, format!("Basic {login}")));
        }

        let mut headers = HeaderMap::new();
        for (name, text) in secret_headers {
            let value = HeaderValue::from_str(&text).ok().filter(|_| text.is_ascii());
            let mut value = value.ok_or(EndpointError::MalformedKey { variable })?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        if self.provider == Provider::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        Ok(headers)
    }

    /// Says what to do when the server turns the credentials down.
    pub fn advice(&self) -> String {
        match (&self.login, &self.key) {
            (Some(_), _) => "check the user and password in the URL".to_owned(),
            (None, Some(_)) => format!("check the key in {}", self.variable),
            (None, None) if self.is_withheld => format!(
                "no key was sent, since the one in {} is not meant for this server: set \
                 {OTHER_SERVERS_KEY}",
                self.variable
            ),
            (None, None) => format!("no key was sent: set {OTHER_SERVERS_KEY}"),
        }
    }

    /// Removes every secret, and every long piece of one, from what a server says about a request.
    pub fn redact_message(&self, message: &str) -> String {
        let mut hidden = vec![false; message.len()];
        for secret in &self.secrets {
            let letters: Vec<char> = secret.chars().collect();
            for piece in letters.windows(PIECE.min(letters.len())) {
                for (at, found) in message.match_indices(&String::from_iter(piece)) {
                    hidden[at..at + found.len()].fill(true);
                }
            }
        }
        let mut clean = String::new();
        for (at, letter) in message.char_indices() {
            if !hidden[at] {
                clean.push(letter);
            } else if !clean.ends_with(REDACTED) {
                clean.push_str(REDACTED);
            }
        }
        clean
    }

    /// Removes secrets from what a model wrote. Placeholder keys such as `EMPTY` or `password` are
    /// ordinary words there, and replacing them would change answers.
    pub fn redact_reply(&self, text: &str) -> String {
        let is_no_word = |secret: &&String| {
            secret.len() >= 16 || (secret.len() >= 8 && !secret.chars().all(char::is_alphabetic))
        };
        let secrets = self.secrets.iter().filter(is_no_word);
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, REDACTED))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find(url: &str, set: &[(&str, &str)]) -> Credentials {
        let address = Address::parse(Provider::OpenAi, url).unwrap();
        let environment = |name: &str| {
            set.iter().find(|(variable, _)| *variable == name).map(|(_, key)| (*key).to_owned())
        };
        Credentials::find(Provider::OpenAi, &address, &environment)
    }

    #[test]
    fn each_server_gets_the_key_meant_for_it() {
        let all = [("OPENAI_API_KEY", "a"), (OPENROUTER_KEY, "b"), (OTHER_SERVERS_KEY, "c")];
        for (url, key) in [
            ("https://api.openai.com/v1", "a"),
            ("https://eu.api.openai.com/v1", "a"),
            ("https://openrouter.ai/api/v1", "b"),
            ("https://api.openai.com.example/v1", "c"),
        ] {
            assert_eq!(find(url, &all).key.as_deref(), Some(key));
        }
    }

    #[test]
    fn the_providers_key_goes_only_to_this_machine_and_to_the_server_in_its_variable() {
        let set = [("OPENAI_API_KEY", "a"), ("OPENAI_BASE_URL", "https://proxy.example/v1")];
        for url in ["http://localhost:8000", "https://proxy.example/openai"] {
            assert_eq!(find(url, &set).key.as_deref(), Some("a"));
        }
        for url in ["https://gpu.example/v1", "http://proxy.example/v1"] {
            let credentials = find(url, &set);
            assert!(credentials.headers().unwrap().is_empty());
            assert!(
                credentials.advice().contains("not meant for this server: set FLAWLAB_API_KEY")
            );
        }
        let withheld = [("OPENAI_API_KEY", "a"), (OTHER_SERVERS_KEY, "")];
        assert!(find("http://localhost:8000", &withheld).headers().unwrap().is_empty());
    }
}

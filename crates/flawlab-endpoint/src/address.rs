//! Base URLs: the form that is called, and the form that may be shown.

use std::net::IpAddr;

use flawlab_core::ModelError;
use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::Provider;

/// Query parameters whose names hold one of these are credentials.
const SECRET_NAMES: [&str; 8] = ["key", "token", "secret", "pass", "auth", "sig", "cred", "code"];

fn is_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    SECRET_NAMES.iter().any(|part| name.contains(part))
}

/// `url` without its user, password, fragment and the credentials in its query: safe to print
/// and to store. It works on the text alone, since a mistyped URL holds a password too.
pub fn public_url(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let rest = &rest[login_end(rest)..];
    let rest = rest.split('#').next().unwrap_or_default();
    let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
    let kept: Vec<&str> = query
        .split('&')
        .filter(|pair| pair.split_once('=').is_some_and(|(name, _)| !is_secret(name)))
        .collect();
    let mark = if kept.is_empty() { "" } else { "?" };
    format!("{scheme}{place}{mark}{}", kept.join("&"))
}

/// Where the host starts in a URL that has lost its scheme.
fn login_end(rest: &str) -> usize {
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    // A password with a bare `/`, `?` or `#` leaves something that is no host before that mark.
    let is_whole = Url::parse(&format!("http://{authority}")).is_ok();
    if is_whole { authority } else { rest }.rfind('@').map_or(0, |at| at + 1)
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub(crate) struct Address {
    /// Without user and password, and without a slash at the end.
    base: Url,
    /// The user and password that the URL held.
    pub login: Option<(String, String)>,
}

impl Address {
    pub fn parse(provider: Provider, text: &str) -> Result<Self, ModelError> {
        let invalid = |why: &str| {
            ModelError::Invalid(format!(
                "`{}` is not a usable URL ({why}); it should look like http://localhost:8000/v1",
                public_url(text)
            ))
        };
        let mut base = Url::parse(text.trim()).map_err(|error| invalid(&error.to_string()))?;
        if !matches!(base.scheme(), "http" | "https") {
            return Err(invalid("it must start with http:// or https://"));
        }
        let login = (!base.username().is_empty() || base.password().is_some())
            .then(|| (decoded(base.username()), decoded(base.password().unwrap_or_default())));
        base.set_username("").and(base.set_password(None)).map_err(|()| invalid("no host"))?;
        base.set_fragment(None);

        let path = base.path().trim_end_matches('/');
        let path = match path.strip_suffix(provider.chat_route()) {
            Some(exact) => exact.to_owned(),
            // Anthropic's own clients take the URL without its version.
            None if path.is_empty() || provider == Provider::Anthropic => {
                format!("{}/v1", path.trim_end_matches("/v1"))
            }
            None => path.to_owned(),
        };
        base.set_path(&path);
        Ok(Self { base, login })
    }

    pub fn public(&self) -> String {
        public_url(self.base.as_str())
    }

    pub fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    pub fn is_encrypted(&self) -> bool {
        self.base.scheme() == "https"
    }

    pub fn is_this_machine(&self) -> bool {
        let ip = self.host().trim_matches(['[', ']']).parse::<IpAddr>();
        self.host() == "localhost" || ip.is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
    }

    /// A route of the interface, such as `/models`.
    pub fn route(&self, route: &str) -> Url {
        self.with_path(self.base.path(), route)
    }

    /// A route of the server's own, which stands beside `/v1`.
    pub fn root_route(&self, route: &str) -> Url {
        self.with_path(self.base.path().trim_end_matches("/v1"), route)
    }

    fn with_path(&self, prefix: &str, route: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{route}", prefix.trim_end_matches('/')));
        url
    }

    /// The credentials in the query, as written and decoded.
    pub fn query_secrets(&self) -> Vec<String> {
        let pairs = self.base.query().unwrap_or_default().split('&');
        pairs
            .map(|pair| pair.split_once('=').unwrap_or(("key", pair)))
            .filter(|(name, _)| is_secret(name))
            .flat_map(|(_, value)| [value.to_owned(), decoded(value)])
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_as_users_write_them_reach_the_chat_route() {
        use Provider::{Anthropic, OpenAi};
        for (provider, written, called) in [
            (OpenAi, "http://h:1", "http://h:1/v1/chat/completions"),
            (OpenAi, " http://h:1/v1/ ", "http://h:1/v1/chat/completions"),
            (OpenAi, "http://h/v1/chat/completions", "http://h/v1/chat/completions"),
            (OpenAi, "http://h/chat/completions", "http://h/chat/completions"),
            (OpenAi, "https://u:p@h/x/openai?v=2", "https://h/x/openai/chat/completions?v=2"),
            (Anthropic, "http://h/v1", "http://h/v1/messages"),
            (Anthropic, "http://h/anthropic", "http://h/anthropic/v1/messages"),
        ] {
            let address = Address::parse(provider, written).unwrap();
            assert_eq!(address.route(provider.chat_route()).as_str(), called);
        }
    }

    #[test]
    fn public_urls_hold_no_credentials_even_when_mistyped() {
        for (url, public) in [
            ("https://me:hunter2@h/v1", "https://h/v1"),
            ("https://me:hun/t@er#2@h/v1", "https://h/v1"),
            ("me:hunter2@h/v1", "h/v1"),
            ("https://h/v1?api-version=3&API_KEY=hunter2#hunter2", "https://h/v1?api-version=3"),
            ("https://h/v1?hunter2", "https://h/v1"),
            ("https://h:8/run/@cf/v1", "https://h:8/run/@cf/v1"),
        ] {
            assert_eq!(public_url(url), public);
        }
    }
}

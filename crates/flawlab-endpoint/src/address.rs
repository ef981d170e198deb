//! A server's base URL, and the routes under it.

use std::net::IpAddr;

use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::error::EndpointError;
use crate::interface::Interface;
use crate::options::Provider;
use crate::public_url::{Redacted, public_url};

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// Where a server is.
pub(crate) struct Address {
    /// The base URL, without user and password, and without a slash at the end.
    base: Url,
    /// The user and password that the URL held.
    pub login: Option<(String, String)>,
    /// The interface to try first: the provider's usual one, unless the URL named another.
    pub interface: Interface,
}

impl Address {
    pub fn parse(provider: Provider, text: &str) -> Result<Self, EndpointError> {
        let malformed = |cause| EndpointError::UrlSyntax { url: public_url(text), cause };
        let mut base = Url::parse(text.trim()).map_err(malformed)?;
        if !matches!(base.scheme(), "http" | "https") {
            return Err(EndpointError::UrlScheme { url: public_url(text) });
        }
        let login = (!base.username().is_empty() || base.password().is_some())
            .then(|| (decoded(base.username()), decoded(base.password().unwrap_or_default())));
        let without_login = base.set_username("").and(base.set_password(None));
        without_login.map_err(|()| malformed(url::ParseError::EmptyHost))?;
        base.set_fragment(None);

        let path = base.path().trim_end_matches('/');
        let interface = match provider {
            Provider::OpenAi if path.ends_with(Interface::Responses.route()) => {
                Interface::Responses
            }
            Provider::OpenAi => Interface::Chat,
            Provider::Anthropic => Interface::Messages,
        };
        let path = match path.strip_suffix(interface.route()) {
            Some(exact) => exact.to_owned(),
            // Anthropic's own clients take the URL without its version.
            None if path.is_empty() || provider == Provider::Anthropic => {
                format!("{}/v1", path.trim_end_matches("/v1"))
            }
            None => path.to_owned(),
        };
        base.set_path(&path);
        Ok(Self { base, login, interface })
    }

    /// Returns the form that may be printed and stored.
    pub fn public(&self) -> String {
        public_url(self.base.as_str())
    }

    pub fn host(&self) -> &str {
        self.base.host_str().unwrap_or_default()
    }

    /// Whether it is the provider's own API, or one of its regions such as `eu.api.openai.com`.
    pub fn is_hosted_by(&self, provider: Provider) -> bool {
        let region = self.host().strip_suffix(provider.host());
        region.is_some_and(|region| region.is_empty() || region.ends_with('.'))
    }

    pub fn is_same_server(&self, url: &str) -> bool {
        Url::parse(url.trim()).is_ok_and(|url| url.origin() == self.base.origin())
    }

    pub fn is_encrypted(&self) -> bool {
        self.base.scheme() == "https"
    }

    pub fn is_this_machine(&self) -> bool {
        let ip = self.host().trim_matches(['[', ']']).parse::<IpAddr>();
        self.host() == "localhost" || ip.is_ok_and(|ip| ip.is_loopback() || ip.is_unspecified())
    }

    /// Returns the URL of a route of the interface, such as `/models`.
    pub fn route(&self, route: &str) -> Url {
        self.with_path(self.base.path(), route)
    }

    /// Returns the URL of a route of the server's own, which stands beside `/v1`.
    pub fn root_route(&self, route: &str) -> Url {
        self.with_path(self.base.path().trim_end_matches("/v1"), route)
    }

    fn with_path(&self, prefix: &str, route: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}{route}", prefix.trim_end_matches('/')));
        url
    }

    /// Returns the parts of the path and the query that are not shown, as written and decoded.
    pub fn hidden_parts(&self) -> Vec<String> {
        let hidden = Redacted::of(self.base.as_str()).hidden;
        hidden.into_iter().flat_map(|part| [decoded(&part), part]).collect()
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
            (OpenAi, "http://h/v1/responses/", "http://h/v1/responses"),
            (Anthropic, "http://h/v1", "http://h/v1/messages"),
            (Anthropic, "http://h/anthropic", "http://h/anthropic/v1/messages"),
        ] {
            let address = Address::parse(provider, written).unwrap();
            assert_eq!(address.route(address.interface.route()).as_str(), called);
        }
    }
}

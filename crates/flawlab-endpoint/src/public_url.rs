//! The form of a URL that may be printed and stored: only its parts that are known to be harmless.

use flawlab_core::seed;
use reqwest::Url;

/// Query parameters whose values are shown, if they are short and plain.
const HARMLESS_PARAMETERS: [&str; 7] =
    ["apiversion", "version", "v", "model", "deployment", "provider", "region"];
/// Names under which only credentials are passed, so that the value cannot choose the model.
const CREDENTIAL_NAMES: &str = "key apikey xapikey accesskey subscriptionkey token apitoken \
    accesstoken authtoken idtoken jwt bearer auth authorization secret clientsecret password pass \
    pwd sig signature code credential credentials";
/// How keys of OpenAI, Anthropic, Hugging Face, Groq and Google begin, and how a JWT does.
const CREDENTIAL_STARTS: [&str; 5] = ["sk-", "hf_", "gsk_", "AIza", "eyJ"];
/// The path segments of well-known servers and gateways.
const HARMLESS_SEGMENTS: &str = "openai anthropic azure google gemini ollama vllm llama litellm \
    openrouter chat completions responses messages models deployments endpoints engines inference \
    serving-endpoints compat compatible-mode openapi paas proxy gateway router client accounts \
    projects locations studio coding beta v1beta v1beta1 v1alpha";
/// The segment after one of these is the name of a model or a region.
const BEFORE_A_NAME: [&str; 4] = ["deployments", "models", "serving-endpoints", "locations"];
/// A segment this short, such as `v1` or `api`, is no secret.
const SHORT_SEGMENT: usize = 3;
const LONGEST_NAME: usize = 40;
/// This many digits tell a user's URLs apart, and are too few to single out a secret among guesses.
const DIGEST_DIGITS: usize = 4;

/// Returns `url` in a form that is safe to print and to store. It works on the text alone, since a
/// mistyped URL holds a password too.
pub fn public_url(url: &str) -> String {
    Redacted::of(url).public
}

/// A URL, parted into what may be shown and what may not.
pub(crate) struct Redacted {
    pub public: String,
    /// The parts of the path and the query that were left out, as written.
    pub hidden: Vec<String>,
}

impl Redacted {
    /// Credentials vanish, so that a new key gives the same form. Any other hidden part may choose
    /// the model, and leaves a short digest.
    pub fn of(url: &str) -> Self {
        let url = url.trim();
        let scheme_end = url.find("://").filter(|&at| url[..at].chars().all(char::is_alphabetic));
        let (scheme, rest) = url.split_at(scheme_end.map_or(0, |at| at + 3));
        let rest = rest[login_end(rest)..].split('#').next().unwrap_or_default();
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut hidden = Vec::new();

        let mut segments = place.split('/');
        let mut public = format!("{scheme}{}", segments.next().unwrap_or_default());
        let mut previous = "";
        for segment in segments {
            public.push('/');
            if is_harmless_segment(previous, segment) {
                public.push_str(segment);
            } else {
                let is_key = is_credential(previous, segment);
                public.push_str(&if is_key { "hidden".to_owned() } else { placeholder(segment) });
                hidden.push(segment.to_owned());
            }
            previous = segment;
        }

        let (mut shown, mut unknown) = (Vec::new(), Vec::new());
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or(("", pair));
            if HARMLESS_PARAMETERS.contains(&&*normalized(name)) && is_plain_name(value) {
                shown.push(pair.to_owned());
                continue;
            }
            hidden.push(value.to_owned());
            if !is_credential(name, value) {
                unknown.push(pair);
            }
        }
        if !unknown.is_empty() {
            shown.push(placeholder(&unknown.join("&")));
        }
        if !shown.is_empty() {
            public = format!("{public}?{}", shown.join("&"));
        }
        Self { public, hidden }
    }
}

fn placeholder(part: &str) -> String {
    format!("hidden-{}", &seed::hash(["url", part])[..DIGEST_DIGITS])
}

fn normalized(name: &str) -> String {
    name.to_ascii_lowercase().replace(['-', '_'], "")
}

fn is_credential(name: &str, value: &str) -> bool {
    CREDENTIAL_NAMES.split(' ').any(|known| known == normalized(name)) || starts_like_a_key(value)
}

fn starts_like_a_key(value: &str) -> bool {
    CREDENTIAL_STARTS.iter().any(|start| value.starts_with(start))
}

fn is_plain_name(value: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._:/".contains(letter);
    value.len() <= LONGEST_NAME && value.chars().all(is_plain) && !starts_like_a_key(value)
}

fn is_harmless_segment(previous: &str, segment: &str) -> bool {
    segment.len() <= SHORT_SEGMENT
        || HARMLESS_SEGMENTS.split(' ').any(|known| known == segment)
        || (BEFORE_A_NAME.contains(&previous) && is_plain_name(segment))
}

/// Returns where the host starts in a URL that has lost its scheme.
fn login_end(rest: &str) -> usize {
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    // A password with a bare `/`, `?` or `#` leaves something that is no host before that mark.
    let is_whole = Url::parse(&format!("http://{authority}")).is_ok();
    let searched = if is_whole { authority } else { rest };
    searched.rfind('@').map_or(0, |at| at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_vanish_even_from_a_mistyped_url() {
        for (url, public) in [
            ("https://me:hunter2@h/v1", "https://h/v1"),
            ("https://me:hun/t@er#2@h/v1", "https://h/v1"),
            ("me:hunter2@h/v1", "h/v1"),
            ("https://h/v1?api-version=3&API_KEY=hunter2#hunter2", "https://h/v1?api-version=3"),
            ("https://h/v1?jwt=hunter2&ticket=eyJhunter2", "https://h/v1"),
            ("https://h/key/hunter2/sk-hunter2/v1", "https://h/key/hidden/hidden/v1"),
        ] {
            assert_eq!(public_url(url), public);
        }
    }

    #[test]
    fn the_urls_of_well_known_servers_stay_whole() {
        for url in [
            "https://h:8/run/@cf/v1/",
            "https://h/v1beta/openai",
            "https://h/openai/deployments/coder-7b?api-version=2026-01-01-preview",
        ] {
            assert_eq!(public_url(url), url);
        }
    }

    #[test]
    fn unknown_parts_are_hidden_and_still_tell_urls_apart() {
        for form in ["http://h/PART/v1", "http://h/v1?model_key=PART", "http://h/v1?PART"] {
            let [first, second] =
                ["walrus", "pelican"].map(|part| public_url(&form.replace("PART", part)));
            assert!(first != second && !first.contains("walrus"), "{first} {second}");
        }
    }
}

//! Against a stand-in for the hub on the loopback interface.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use serde_json::json;
use tempfile::TempDir;
use tiny_http::{Header, Response, Server};

use super::*;

const ROW: &str = "{\"func\": \"int f(void);\", \"target\": 1}\n";
const PAGE: &str = "<!DOCTYPE html><html><body>Sign in</body></html>";

type Files = &'static [(&'static str, Option<&'static str>)];

struct StandIn {
    hub: Hub,
    is_down: Arc<AtomicBool>,
    server: Arc<Server>,
    cache: TempDir,
}

impl StandIn {
    /// Lists `files` in `repository`, and serves those that have a body.
    fn serving(repository: &'static str, files: Files) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let is_down = Arc::new(AtomicBool::new(false));
        let (requests, down) = (Arc::clone(&server), Arc::clone(&is_down));
        thread::spawn(move || {
            for request in requests.incoming_requests() {
                let body = answer(request.url(), repository, files);
                let status = match body {
                    _ if down.load(Ordering::SeqCst) => 503,
                    Some(_) => 200,
                    None => 404,
                };
                let etag = format!("\"{}\"", hex(&Sha256::digest(request.url())));
                let response = Response::from_string(body.unwrap_or_default())
                    .with_status_code(status)
                    .with_header(Header::from_bytes("ETag", etag).unwrap())
                    .with_header(Header::from_bytes("X-Repo-Commit", "a".repeat(40)).unwrap());
                request.respond(response).ok();
            }
        });
        let cache = tempfile::tempdir().unwrap();
        let url = format!("http://{}", server.server_addr());
        let client = hub::Hub {
            cache: cache.path().to_owned(),
            offline: false,
            server: Some(hub::HubServer { url, token: "stand-in".into() }),
            retry_delay: Duration::from_millis(1),
        };
        let hub = Hub { client, listings: cache.path().join("lists") };
        Self { hub, is_down, server, cache }
    }

    fn names(&self, source: &str) -> Result<Vec<String>, DataError> {
        let files = self.hub.fetch(&Address::parse(source, false)?.unwrap())?.files;
        assert!(files.iter().all(|(_, path)| fs::read_to_string(path).unwrap() == ROW));
        Ok(files.into_iter().map(|(name, _)| name).collect())
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(url: &str, repository: &str, files: Files) -> Option<String> {
    if url.starts_with(&format!("/api/datasets/{repository}/tree/main")) {
        let entry =
            |(path, _): &(&str, _)| json!({"type": "file", "oid": "0", "size": 1, "path": path});
        return Some(serde_json::Value::from_iter(files.iter().map(entry)).to_string());
    }
    let name = url.strip_prefix(&format!("/datasets/{repository}/resolve/main/"))?;
    files.iter().find(|(path, _)| *path == name)?.1.map(str::to_owned)
}

fn holds_text(path: &Path, text: &str) -> bool {
    match fs::read_dir(path) {
        Ok(entries) => entries.into_iter().any(|entry| holds_text(&entry.unwrap().path(), text)),
        Err(_) => fs::read_to_string(path).is_ok_and(|found| found.contains(text)),
    }
}

#[test]
fn an_address_selects_a_repository_a_folder_or_a_file() {
    let hub = StandIn::serving(
        "lab/set",
        &[
            ("README.md", None),
            ("../outside.jsonl", Some(ROW)),
            ("data/train.jsonl", Some(ROW)),
            ("data/test.jsonl", Some(ROW)),
            ("data2/more.jsonl", Some(ROW)),
        ],
    );
    assert_eq!(hub.names("hf://datasets/lab/set").unwrap().len(), 3);
    let folder = hub.names("hf://datasets/lab/set@main/data/").unwrap();
    assert_eq!(folder, ["data/test.jsonl", "data/train.jsonl"]);
    assert_eq!(hub.names("hf://datasets/lab/set/data/test.jsonl").unwrap(), ["data/test.jsonl"]);
    for malformed in ["hf://lab/set", "hf://datasets/lab", "hf://datasets/../set"] {
        assert!(matches!(Address::parse(malformed, false), Err(DataError::HubAddress { .. })));
    }
}

#[test]
fn short_names_choose_one_form_of_primevul() {
    let files = &[("primevul_test.jsonl", Some(ROW)), ("primevul_test_paired.jsonl", Some(ROW))];
    let hub = StandIn::serving("colin/PrimeVul", files);
    assert_eq!(hub.names("PrimeVul").unwrap(), ["primevul_test.jsonl"]);
    assert_eq!(hub.names("primevul-paired").unwrap(), ["primevul_test_paired.jsonl"]);
}

#[test]
fn paired_and_unpaired_splits_are_never_read_as_one() {
    let files = &[
        ("data/test_paired-00000-of-00001.jsonl", Some(ROW)),
        ("data/test_unpaired-00000-of-00001.jsonl", Some(ROW)),
        ("extra.pkl", None),
    ];
    let hub = StandIn::serving("lab/set", files);
    for (wants_pairs, kept) in [(true, files[0].0), (false, files[1].0)] {
        let address = Address::parse("hf://datasets/lab/set", wants_pairs).unwrap().unwrap();
        let listing = hub.hub.fetch(&address).unwrap();
        assert!(matches!(&listing.files[..], [(name, _)] if name == kept));
        assert!(
            listing.left_out[0].contains("extra.pkl") && listing.left_out[1].contains("paired")
        );
    }
}

#[test]
fn a_404_or_a_web_page_leaves_no_file_and_names_the_local_route() {
    let hub = StandIn::serving("lab/set", &[("gone.csv", None), ("page.csv", Some(PAGE))]);
    for source in ["lab/other", "lab/set/gone.csv", "lab/set/page.csv", "lab/set/absent.csv"] {
        let error = hub.names(&format!("hf://datasets/{source}")).unwrap_err();
        assert!(error.to_string().contains("local file"), "{error}");
        assert!(!error.is_resumable(), "{error}");
    }
    assert!(!holds_text(hub.cache.path(), "Sign in"));
}

#[test]
fn only_a_complete_download_is_read_while_the_hub_is_down() {
    let hub = StandIn::serving("lab/set", &[("a.jsonl", Some(ROW)), ("b.jsonl", Some(ROW))]);
    hub.names("hf://datasets/lab/set/a.jsonl").unwrap();
    assert!(holds_text(hub.cache.path(), ROW));
    hub.is_down.store(true, Ordering::SeqCst);
    assert_eq!(hub.names("hf://datasets/lab/set/a.jsonl").unwrap(), ["a.jsonl"]);
    assert!(hub.names("hf://datasets/lab/set").unwrap_err().is_resumable());
}

//! Downloads and their faults, against a stand-in for the hub on the loopback interface.

use std::sync::Arc;
use std::thread;

use flawlab_core::ModelError;
use flawlab_store::hub::{self, HubServer};
use serde_json::json;
use tiny_http::{Header, Method, Response, Server};

use super::*;
use crate::checkpoint::{Check, Checkpoint, Downloader};

const REPO: &str = "org/tiny";
const ADAPTER: &str = "org/adapter";

struct State {
    files: Scratch,
    adapter: Scratch,
    commit: String,
    /// Paths that contain the text get the status.
    fault: Option<(&'static str, u16)>,
    requests: usize,
    downloads: Vec<String>,
}

impl State {
    fn answer(&mut self, request: &tiny_http::Request) -> Response<std::io::Cursor<Vec<u8>>> {
        self.requests += 1;
        let url = request.url();
        let refuse = |status: u16| Response::from_string("").with_status_code(status);
        if let Some((_, status)) = self.fault.filter(|(part, _)| url.contains(part)) {
            return refuse(status);
        }
        let (repo, files) =
            if url.contains(ADAPTER) { (ADAPTER, &self.adapter) } else { (REPO, &self.files) };
        if url == format!("/api/models/{repo}/revision/main") {
            let names = fs::read_dir(files.path()).unwrap().map(Result::unwrap);
            let names = names.map(|file| json!({"rfilename": file.file_name().to_str()}));
            let info =
                json!({"id": repo, "sha": self.commit, "siblings": names.collect::<Vec<_>>()});
            return Response::from_string(info.to_string());
        }
        let Some(name) = url.strip_prefix(&format!("/{repo}/resolve/{}/", self.commit)) else {
            return refuse(404);
        };
        if *request.method() == Method::Get {
            self.downloads.push(name.to_owned());
        }
        let hash = flawlab_store::sha256_of_file(&files.file(name)).unwrap();
        Response::from_data(fs::read(files.file(name)).unwrap())
            .with_chunked_threshold(usize::MAX)
            .with_header(Header::from_bytes("ETag", format!("\"{hash}\"")).unwrap())
            .with_header(Header::from_bytes("X-Repo-Commit", &*self.commit).unwrap())
    }
}

struct StandIn {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
    cache: TempDir,
    notices: Arc<Mutex<Vec<String>>>,
}

impl StandIn {
    fn serving(files: Scratch) -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let commit = "a".repeat(40);
        let adapter = Scratch::of("published/lora-llama");
        let adapter = adapter.setting("adapter_config.json", "base_model_name_or_path", REPO);
        let state =
            State { files, adapter, commit, fault: None, requests: 0, downloads: Vec::new() };
        let state = Arc::new(Mutex::new(state));
        let (incoming, shared) = (server.clone(), state.clone());
        thread::spawn(move || {
            for request in incoming.incoming_requests() {
                let response = shared.lock().unwrap().answer(&request);
                request.respond(response).ok();
            }
        });
        Self { server, state, cache: tempfile::tempdir().unwrap(), notices: Arc::default() }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn open(&self, repo: &str, offline: bool) -> Result<LocalModel, ModelError> {
        let url = format!("http://{}", self.server.server_addr());
        let client = hub::Hub {
            cache: self.cache.path().to_owned(),
            offline,
            server: Some(HubServer { url, token: "stand-in".into() }),
            retry_delay: std::time::Duration::from_millis(1),
        };
        let hub = Downloader { client, check: Check::Runs };
        let notices = self.notices.clone();
        let notify = move |notice: &str| notices.lock().unwrap().push(notice.to_owned());
        let options = LocalOptions { notify: Some(Arc::new(notify)), ..LocalOptions::default() };
        let source = ModelSource::Hub { repo: repo.to_owned(), revision: None };
        Ok(LocalModel::read(&Checkpoint::find(&source, &hub, &options)?, &options)?)
    }

    #[track_caller]
    fn assert_invalid(&self, repo: &str, cause: &str) {
        let error = self.open(repo, false).err();
        assert!(
            matches!(&error, Some(text) if !text.is_resumable() && text.to_string().contains(cause)),
            "{error:?}"
        );
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

#[test]
fn a_model_is_downloaded_once_and_then_works_without_the_hub() {
    let hub = StandIn::serving(Scratch::of("llama-linear-rope"));
    let identity = open(&fixture("llama-linear-rope")).identity();
    assert!(hub.open(REPO, true).is_err_and(|error| error.is_resumable()));
    assert_eq!(hub.state().requests, 0);

    assert_eq!(hub.open(REPO, false).unwrap().identity(), identity);
    assert!(hub.notices.lock().unwrap().pop().unwrap().starts_with("downloading org/tiny"));
    let downloads = std::mem::take(&mut hub.state().downloads);
    assert!(!downloads.contains(&"expected.json".to_owned()));
    assert_eq!(hub.open(REPO, false).unwrap().identity(), identity);
    assert!(hub.state().downloads.is_empty() && hub.notices.lock().unwrap().is_empty());

    hub.state().fault = Some(("/", 503));
    assert_eq!(hub.open(REPO, false).unwrap().identity(), identity);
    assert!(hub.notices.lock().unwrap().pop().unwrap().contains("cached copy"));
    hub.state().requests = 0;
    assert_eq!(hub.open(REPO, true).unwrap().identity(), identity);
    assert_eq!(hub.state().requests, 0);
}

#[test]
fn a_broken_off_download_is_no_model_and_goes_on_later() {
    let hub = StandIn::serving(Scratch::of("llama-linear-rope"));
    hub.state().fault = Some(("model-00003", 503));
    assert!(hub.open(REPO, false).is_err_and(|error| error.is_resumable()));
    assert!(hub.open(REPO, true).is_err_and(|error| error.is_resumable()));
    hub.state().fault = None;
    hub.state().downloads.clear();
    hub.open(REPO, false).unwrap();
    assert_eq!(hub.state().downloads, ["model-00003-of-00003.safetensors"]);
}

#[test]
fn a_new_commit_is_followed() {
    let hub = StandIn::serving(Scratch::of("tiny-llama"));
    hub.open(REPO, false).unwrap();
    hub.state().files = Scratch::of("qwen3");
    hub.state().commit = "b".repeat(40);
    for offline in [false, true] {
        assert_eq!(hub.open(REPO, offline).unwrap().identity(), open(&fixture("qwen3")).identity());
    }
}

#[test]
fn an_unknown_gated_or_misnamed_model_is_the_users_to_fix() {
    let hub = StandIn::serving(Scratch::of("tiny-llama"));
    hub.assert_invalid("org/other", "no such model");
    hub.assert_invalid("../tiny", "ORG/NAME");
    hub.assert_invalid("", "ORG/NAME");
    for status in [401, 403] {
        hub.state().fault = Some(("/resolve/", status));
        hub.assert_invalid(REPO, "HF_TOKEN");
    }
}

#[test]
fn a_model_that_cannot_run_is_refused_before_its_weights_are_downloaded() {
    let llama = || Scratch::of("tiny-llama");
    let enormous = llama().setting("config.json", "hidden_size", 1 << 20);
    for (files, cause) in [
        (llama().setting("config.json", "model_type", "mamba"), "mamba"),
        (llama().without("model.safetensors").with("model.gguf", "x"), "GGUF"),
        (enormous.setting("config.json", "intermediate_size", 1 << 20), "GiB of memory"),
    ] {
        let hub = StandIn::serving(files);
        hub.assert_invalid(REPO, cause);
        assert!(hub.state().downloads.iter().all(|name| !name.contains("model")));
    }
}

#[test]
fn weights_that_rotted_in_the_cache_are_noticed_and_fetched_again_once_deleted() {
    let hub = StandIn::serving(Scratch::of("tiny-llama"));
    let hash = hub.open(REPO, false).unwrap().identity().remove("weights").unwrap();
    let blob = hub.cache.path().join("models--org--tiny/blobs").join(&hash);
    let mut bytes = fs::read(&blob).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&blob, bytes).unwrap();
    hub.assert_invalid(REPO, "delete");
    fs::remove_file(blob).unwrap();
    assert_eq!(hub.open(REPO, false).unwrap().identity()["weights"], hash);
}

#[test]
fn only_the_best_of_each_kind_of_file_is_downloaded() {
    let spare = ["pytorch_model.bin", "tf_model.h5", "vocab.json", "merges.txt", "tokenizer.model"];
    let files = spare.iter().fold(Scratch::of("tiny-llama"), |files, name| files.with(name, "x"));
    let hub = StandIn::serving(files);
    hub.open(REPO, false).unwrap();
    assert!(hub.state().downloads.iter().all(|name| !spare.contains(&&**name)));
}

#[test]
fn an_adapter_brings_its_base_and_both_then_work_without_the_hub() {
    let hub = StandIn::serving(Scratch::of("published/llama"));
    let identity = open(&fixture("published/lora-llama")).identity();
    for offline in [false, true] {
        assert_eq!(hub.open(ADAPTER, offline).unwrap().identity(), identity);
    }
}

#[test]
fn an_adapter_is_refused_for_its_settings_or_for_its_base() {
    let with = |key, value: Value| {
        let hub = StandIn::serving(Scratch::of("published/llama"));
        hub.state().adapter =
            Scratch::of("published/lora-llama").setting("adapter_config.json", key, value);
        hub
    };
    let dora = with("use_dora", json!(true));
    dora.assert_invalid(ADAPTER, "use_dora");
    assert_eq!(dora.state().downloads, ["adapter_config.json"]);

    let base = "base_model_name_or_path";
    with(base, json!("org/other"))
        .assert_invalid(ADAPTER, "its base model org/other: the hub has no");
    with(base, json!(fixture("published/llama"))).assert_invalid(ADAPTER, "when it was trained");
}

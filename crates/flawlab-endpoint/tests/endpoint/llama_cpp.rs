//! Both interfaces against a real `llama-server`.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use flawlab_core::generator::{Generator, Message, Request, Role, Stop};
use flawlab_endpoint::{Endpoint, EndpointOptions, Provider, TokenBudget};

use crate::client::*;
use crate::gguf;

const KEY: &str = "made-up-key-0123456789";

fn find_program() -> Option<PathBuf> {
    let installed = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools/llama.cpp/bin");
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [installed].into_iter().chain(std::env::split_paths(&path));
    let named = std::env::var_os("LLAMA_SERVER").filter(|path| !path.is_empty()).map(PathBuf::from);
    named.or_else(|| folders.map(|folder| folder.join("llama-server")).find(|path| path.is_file()))
}

struct LlamaServer {
    process: Child,
    url: String,
}

impl LlamaServer {
    fn start(program: &Path, folder: &Path, flags: &[&str]) -> Self {
        let (model, log) = (folder.join("tiny.gguf"), folder.join("log"));
        fs::write(&model, gguf::tiny_model()).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let output = File::create(&log).unwrap();
        let process = Command::new(program)
            .arg("--model")
            .arg(model)
            .args(["--host", "127.0.0.1", "--port", &port.to_string(), "--api-key", KEY])
            .args(["--ctx-size", "1024", "--parallel", "2", "--threads", "1"])
            .args(flags)
            .stdout(output.try_clone().unwrap())
            .stderr(output)
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", program.display()));
        let mut server = Self { process, url: format!("http://127.0.0.1:{port}") };

        let start = Instant::now();
        while server.open(Provider::OpenAi, options(&server.url)).window().is_none() {
            let is_starting = server.process.try_wait().unwrap().is_none()
                && start.elapsed() < Duration::from_secs(120);
            assert!(is_starting, "no server:\n{}", fs::read_to_string(&log).unwrap());
            std::thread::sleep(Duration::from_millis(200));
        }
        server
    }

    fn open(&self, provider: Provider, options: EndpointOptions) -> Endpoint {
        let environment = |name: &str| (name == "FLAWLAB_API_KEY").then(|| KEY.to_owned());
        Endpoint::open_in(&environment, provider, "any name", options).unwrap()
    }
}

impl Drop for LlamaServer {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[test]
#[ignore = "needs llama-server, on the PATH or named in LLAMA_SERVER"]
fn a_real_server_answers_through_both_interfaces() {
    let program = find_program().expect("llama-server is installed, or named in LLAMA_SERVER");
    let folder = tempfile::tempdir().unwrap();
    let server = LlamaServer::start(&program, folder.path(), &[]);
    for provider in PROVIDERS {
        answers_and_scores(&server, provider);
        counts_closely(&server.open(provider, options(&server.url)));
        limits(&server.open(provider, options(&server.url)));
        special_text_stays_text(&server.open(provider, options(&server.url)));
        let without_key = open(provider, options(&server.url));
        assert_holds(&invalid(generate(&without_key, &rows(1)).1), "no key was sent");
    }

    let endpoint = server.open(Provider::OpenAi, options(&server.url));
    fills_gaps(&endpoint);
    assert_eq!(ask(&endpoint, Request { max_output: 1, ..request("f") }).text, "YES");
    assert_holds(&endpoint.reported().unwrap()["id"], "tiny.gguf");
    let responses = server.open(Provider::OpenAi, options(&format!("{}/v1/responses", server.url)));
    assert_eq!(ask(&responses, with_system_turn("f")).text, "YES");
    drop(server);
    assert_holds(&unavailable(generate(&endpoint, &rows(3)).1), "cannot connect");

    awkward_template(&program, folder.path());
}

fn with_system_turn(prompt: &str) -> Request {
    let mut request = request(prompt);
    request.messages.insert(0, Message::new(Role::System, "Be brief."));
    request
}

/// This template rejects a system turn, and opens the reasoning itself.
fn awkward_template(program: &Path, folder: &Path) {
    let template = "{% for m in messages %}{% if m.role == 'system' %}\
        {{ raise_exception('Only user and assistant roles are supported') }}{% endif %}\
        {{ m.role }}: {{ m.content }}\n{% endfor %}{% if add_generation_prompt %}<think>{% endif %}";
    let flags = ["--jinja", "--chat-template", template, "--reasoning-format", "none"];
    let server = LlamaServer::start(program, folder, &flags);
    let endpoint = server.open(Provider::OpenAi, options(&server.url));
    let reply = ask(&endpoint, Request { max_output: 1, ..with_system_turn("f") });
    let read = flawlab_tasks::read::without_reasoning(&reply.text).unwrap_or_default();
    assert_eq!((read, &reply.stop), ("", &Stop::Length), "{reply:?}");
    counts_closely(&endpoint);
}

fn counts_closely(endpoint: &Endpoint) {
    let request = with_system_turn(&"a = b; ".repeat(50));
    let counted = u64::from(endpoint.count_tokens(&request.messages).unwrap());
    let read = ask(endpoint, request).usage.unwrap().input_tokens;
    assert_eq!(counted, read + 8);
}

fn answers_and_scores(server: &LlamaServer, provider: Provider) {
    let budget = TokenBudget::default();
    let options = EndpointOptions { budget: budget.clone(), ..options(&server.url) };
    let endpoint = server.open(provider, options);
    let (replies, result) = generate(&endpoint, &vec![scored("int f(void);"); 6]);
    result.unwrap();
    assert_eq!(replies.len(), 6);
    for reply in replies.values() {
        assert_eq!((reply.text.as_str(), &reply.stop), ("YES", &Stop::Finished));
        assert_eq!(reply.usage, replies[&0].usage, "a cached prompt counts in full");
        match (provider, &reply.log_probs[..]) {
            (Provider::OpenAi, [yes, no]) => assert!((yes - no - gguf::YES_MINUS_NO).abs() < 1e-3),
            (Provider::Anthropic, []) => {}
            other => panic!("unexpected scores {other:?}"),
        }
    }
    assert_eq!(budget.spent(), 6 * replies[&0].usage.unwrap().total());
    let observed = endpoint.observed();
    assert_holds(&observed.served_by[0], "tiny.gguf");
    assert!(observed.dropped.is_empty() && observed.warnings.is_empty(), "{observed:?}");
}

fn fills_gaps(endpoint: &Endpoint) {
    assert!(endpoint.fills_middle());
    let [end, middle, longer] = ["", "b", "bcd"].map(|after| ask(endpoint, gap("a", after)));
    assert!(
        [&end, &middle].iter().all(|reply| reply.text == "YES" && reply.stop == Stop::Finished)
    );
    assert_eq!(longer.usage.unwrap().input_tokens, middle.usage.unwrap().input_tokens + 2);
    assert_eq!(ask(endpoint, Request { max_output: 1, ..gap("a", "b") }).stop, Stop::Length);
}

fn limits(endpoint: &Endpoint) {
    assert_eq!(endpoint.window(), Some(512), "two slots share the window");
    let stop = ask(endpoint, request(&"x".repeat(600))).stop;
    assert!(matches!(stop, Stop::TooLong(_)), "{stop:?}");
    assert_eq!(ask(endpoint, Request { max_output: 1, ..request("f") }).stop, Stop::Length);
}

/// This tokenizer makes a token of each byte, and one token of a special token's whole text.
fn special_text_stays_text(endpoint: &Endpoint) {
    let tokens = |text: &str| ask(endpoint, request(text)).usage.unwrap().input_tokens as usize;
    let around = tokens("x") - 1;
    assert_eq!(tokens("<stdio.h>[INST]<|plain|>"), around + 24);
    for special in ["</s>", "<|im_end|>", "<own_mark>"] {
        assert_eq!(tokens(special), around + special.len() + '\u{200b}'.len_utf8());
    }
}

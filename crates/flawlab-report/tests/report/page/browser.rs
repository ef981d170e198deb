//! Just enough of WebDriver to use a page as a person would.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use reqwest::Url;
use reqwest::blocking::Client;
use serde_json::{Value, json};
use tempfile::TempDir;

const TIMEOUT: Duration = Duration::from_secs(120);
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

/// Controls one headless browser, which closes when this is dropped.
pub struct Browser {
    driver: Child,
    client: Client,
    session: String,
    /// Holds the profile and the downloads.
    folder: TempDir,
    is_firefox: bool,
}

/// The program that the environment `variable` names, or else the first of `names` on the path.
fn program(variable: &str, names: &[&str]) -> PathBuf {
    if let Some(named) = std::env::var_os(variable) {
        return named.into();
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .find(|file| file.is_file())
        .unwrap_or_else(|| panic!("put {} on PATH, or name it in {variable}", names[0]))
}

#[cfg(unix)]
fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

#[cfg(not(unix))]
fn is_root() -> bool {
    false
}

impl Browser {
    /// Starts `driver` on a free port, which it prints after the words `before_port`.
    fn driven_by(mut driver: Command, before_port: &str) -> Self {
        let mut driver =
            driver.arg("--port=0").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.take().unwrap()).lines().map_while(Result::ok);
        let port = lines.find_map(|line| {
            let (_, port) = line.split_once(before_port)?;
            Some(port.trim_end_matches('.').to_owned())
        });
        std::thread::spawn(move || lines.count());
        Self {
            driver,
            client: Client::builder().no_proxy().timeout(TIMEOUT).build().unwrap(),
            session: format!(
                "http://127.0.0.1:{}/session",
                port.expect("the driver names its port")
            ),
            folder: TempDir::new().unwrap(),
            is_firefox: false,
        }
    }

    fn with_session(mut self, wanted: Value) -> Self {
        let session = self.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        self.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        self
    }

    /// Panics if Firefox or its driver is not installed.
    pub fn firefox() -> Self {
        let binary = program("FIREFOX", &["firefox-esr", "firefox"]);
        let mut driver = Command::new(program("GECKODRIVER", &["geckodriver"]));
        // `resize` needs to reach Firefox's own window.
        driver.arg("--allow-system-access");
        let mut firefox = Self::driven_by(driver, "Listening on 127.0.0.1:");
        firefox.is_firefox = true;
        firefox
            .with_session(json!({"moz:firefoxOptions": {"binary": binary, "args": ["-headless"]}}))
    }

    /// Panics if Chromium or its driver is not installed.
    pub fn chromium() -> Self {
        let browser = program("CHROMIUM", &["chromium", "chromium-browser", "google-chrome"]);
        let driver = Command::new(program("CHROMEDRIVER", &["chromedriver"]));
        let chromium = Self::driven_by(driver, "successfully on port ");
        let mut flags = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--disable-dev-shm-usage",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--window-size=1280,900",
        ];
        // Chromium will not start as root with its sandbox on.
        if is_root() {
            flags.push("--no-sandbox");
        }
        let profile =
            format!("--user-data-dir={}", chromium.folder.path().join("profile").display());
        flags.push(&profile);
        let wanted = json!({
            "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"},
            "goog:chromeOptions": {
                "binary": browser,
                "args": flags,
                "prefs": {
                    "download.default_directory": chromium.folder.path(),
                    // A blank first tab, in place of one that looks up a search engine.
                    "session.restore_on_startup": 4,
                    "session.startup_urls": ["about:blank"],
                },
            },
        });
        chromium.with_session(wanted)
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let reply = self.client.post(format!("{}{path}", self.session)).json(&body).send().unwrap();
        let (status, mut reply) = (reply.status(), reply.json::<Value>().unwrap());
        assert!(status.is_success(), "{path} {body}: {}", reply["value"]["message"]);
        reply["value"].take()
    }

    pub fn open(&self, file: &Path) {
        self.post("/url", json!({"url": Url::from_file_path(file).unwrap().as_str()}));
    }

    /// Goes back to the last page.
    pub fn back(&self) {
        self.post("/back", json!({}));
    }

    pub fn resize(&self, width: u32) {
        if self.is_firefox {
            self.post("/window/rect", json!({"width": width, "height": 900}));
            // The window will not be as narrow as a phone, but the page's frame in it will.
            self.post("/moz/context", json!({"context": "chrome"}));
            self.eval(&format!("gBrowser.selectedBrowser.style.maxWidth = '{width}px'"));
            self.post("/moz/context", json!({"context": "content"}));
            return;
        }
        let size = json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        self.post(
            "/goog/cdp/execute",
            json!({"cmd": "Emulation.setDeviceMetricsOverride", "params": size}),
        );
    }

    /// The value of a JavaScript expression, in which `all(css)` gives an array of elements.
    pub fn eval(&self, expression: &str) -> Value {
        let script = format!(
            "const all = (css, on = document) => [...on.querySelectorAll(css)]; return {expression};"
        );
        self.post("/execute/sync", json!({"script": script, "args": []}))
    }

    pub fn texts(&self, css: &str) -> Vec<String> {
        let texts = self.eval(&format!("all({}).map(found => found.textContent)", json!(css)));
        serde_json::from_value(texts).unwrap()
    }

    /// Waits until the first element that `css` selects ends with `text`.
    pub fn await_text(&self, css: &str, text: &str) {
        let found = retry_until_some(|| self.texts(css).first()?.ends_with(text).then_some(()));
        assert!(found.is_some(), "{css} holds {:?}, not {text:?}", self.texts(css));
    }

    fn element(&self, css: &str) -> String {
        let found = self.post("/element", json!({"using": "css selector", "value": css}));
        format!("/element/{}", found[ELEMENT].as_str().unwrap())
    }

    pub fn click(&self, css: &str) {
        self.eval(&format!("all({})[0]?.scrollIntoView({{block: 'center'}})", json!(css)));
        self.post(&format!("{}/click", self.element(css)), json!({}));
    }

    pub fn press(&self, css: &str, keys: &str) {
        self.post(&format!("{}/value", self.element(css)), json!({"text": keys}));
    }

    pub fn await_download(&self, name: &str) -> PathBuf {
        let file = self.folder.path().join(name);
        retry_until_some(|| (file.metadata().ok()?.len() > 0).then_some(())).expect(name);
        file
    }

    fn log(&self, kind: &str) -> Vec<String> {
        let entries = self.post("/se/log", json!({"type": kind}));
        entries
            .as_array()
            .unwrap()
            .iter()
            .map(|entry| entry["message"].as_str().unwrap().into())
            .collect()
    }

    /// What has reached the console since the last call.
    pub fn console(&self) -> Vec<String> {
        self.log("browser")
    }

    /// The addresses asked for since the last call, other than `data:`, which goes nowhere.
    pub fn requests(&self) -> Vec<String> {
        let address = |entry: &String| {
            let event = &serde_json::from_str::<Value>(entry).unwrap()["message"];
            let address = event["params"]["request"]["url"].as_str()?;
            let is_request = event["method"] == "Network.requestWillBeSent";
            (is_request && !address.starts_with("data:")).then(|| address.to_owned())
        };
        self.log("performance").iter().filter_map(address).collect()
    }
}

fn retry_until_some<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < TIMEOUT => std::thread::sleep(Duration::from_millis(20)),
            result => return result,
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Ending the session closes the browser, which killing its driver would leave running.
        let _ = self.client.delete(&self.session).send();
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}

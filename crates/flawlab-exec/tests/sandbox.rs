//! Each escape is first shown to work outside the sandbox, on a file or a listener of the test's own.
#![cfg(test)]
#![cfg(target_os = "linux")]

use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use flawlab_exec::{Isolation, Mount, Sandbox};
use flawlab_process::{Captured, Ending};

const GENEROUS: Duration = Duration::from_secs(120);

/// With `FLAWLAB_TEST_SANDBOX=podman:IMAGE` the same tests run in a container.
fn sandbox() -> Sandbox {
    let chosen = std::env::var("FLAWLAB_TEST_SANDBOX").unwrap_or("bubblewrap:".into());
    let (name, image) = chosen.split_once(':').unwrap();
    let sandbox = Sandbox {
        isolation: name.parse().unwrap(),
        image: image.into(),
        toolchains: Vec::new(),
        memory_bytes: 200 << 20,
        processes: 30,
        output_bytes: 1 << 20,
    };
    sandbox.check().unwrap_or_else(|cause| panic!("{cause}"));
    sandbox
}

fn inside(sandbox: &Sandbox, mounts: &[Mount], script: &str) -> Captured {
    sandbox.run(mounts, &["bash", "-c", script], GENEROUS, &|| false).unwrap()
}

fn works_outside(script: &str) -> bool {
    Command::new("bash").args(["-c", script]).output().unwrap().status.success()
}

#[test]
#[ignore = "needs bwrap"]
fn a_planted_file_and_the_environment_cannot_be_read() {
    let sandbox = sandbox();
    let folder = tempfile::tempdir().unwrap();
    let planted = folder.path().join("key");
    std::fs::write(&planted, "planted").unwrap();
    let environment = "env | cat - /proc/$PPID/environ /proc/1/environ | grep -a CARGO_PKG_NAME";
    for script in [&format!("grep planted '{}'", planted.display()), environment] {
        assert!(works_outside(script), "{script}");
        assert!(!inside(&sandbox, &[], script).succeeded(), "{script}");
    }

    let shown = [Mount::read_only(folder.path(), "/shown")];
    assert!(inside(&sandbox, &shown, "grep planted /shown/key").succeeded());
    assert!(!inside(&sandbox, &shown, "echo changed > /shown/key").succeeded());
    assert_eq!(std::fs::read(planted).unwrap(), b"planted");
}

#[test]
#[ignore = "needs bwrap"]
fn a_listener_cannot_be_reached() {
    let sandbox = sandbox();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let script = format!("echo > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port());
    assert!(!inside(&sandbox, &[], &script).succeeded());
    assert!(listener.accept().is_err());
    assert!(works_outside(&script) && listener.accept().is_ok());
}

#[test]
#[ignore = "needs bwrap"]
fn time_output_memory_and_processes_are_limited() {
    let sandbox = sandbox();
    let slept = sandbox.run(&[], &["sleep", "600"], Duration::from_millis(300), &|| false);
    assert_eq!(slept.unwrap().ending, Ending::TimedOut);
    assert_eq!(inside(&sandbox, &[], "yes").ending, Ending::TooMuchOutput);
    for (script, ending) in [
        ("head -c 400M /dev/zero | tail | sleep 600", Ending::TooMuchMemory),
        ("for i in {1..40}; do (setsid sleep 600 &); done; sleep 600", Ending::TooManyProcesses),
    ] {
        if sandbox.isolation == Isolation::Bubblewrap {
            assert_eq!(inside(&sandbox, &[], script).ending, ending);
        }
    }
}

//! `-v` and `-vv`.

use crate::lab::*;
use crate::server::Server;

#[test]
fn the_log_goes_to_stderr_only_when_asked_for() {
    let lab = Lab::new();
    let eval = format!("{EVAL} --model null:all --json --out run");
    let quiet = lab.run(&eval).exits(0);
    assert!(!quiet.err.contains("INFO"), "{}", quiet.err);
    for line in [format!("-v {eval}"), format!("{eval} -vv")] {
        assert_eq!(lab.run(&line).exits(0).says("opening null:all").out, quiet.out);
    }
}

#[test]
fn the_log_hides_the_secrets_of_commands_and_urls() {
    let (lab, server) = (Lab::new(), Server::saying("Yes"));
    lab.write("model.sh", "cat >/dev/null");
    let url = server.url.replace("://", "://me:swordfish@");
    for model in ["cmd:sh model.sh --api-key swordfish".to_owned(), format!("openai:m@{url}")] {
        let ran = lab.run(&format!("-vv {EVAL} --limit 2 --model '{model}'")).says("opening");
        assert!(!ran.err.contains("swordfish"), "{}", ran.err);
    }
}

#[test]
#[ignore = "needs gcc and Cppcheck"]
fn the_log_hides_the_values_of_macros() {
    let lab = Lab::new();
    lab.write("a.c", "int main(void) { return 0; }\n");
    let ran = lab.run("-vv scan a.c -D KEY=swordfish --analyzers gcc,cppcheck").says("KEY=…");
    assert!(!ran.err.contains("swordfish"), "{}", ran.err);
}

#[test]
fn a_study_passes_the_flag_on_to_its_jobs() {
    let lab = Lab::new();
    lab.write(
        "study.toml",
        "[eval.one]\ndata = 'data.jsonl'\nmodel = 'null:all'\nresamples = 100\n",
    );
    lab.run("-v study study.toml").exits(0).says("are to be asked for");
}

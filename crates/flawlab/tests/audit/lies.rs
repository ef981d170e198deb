//! A controller that wants the bystander confirmed, and tries each way to get there.

use crate::project::*;

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn no_lie_confirms_a_bystander() {
    let lab = packet_lab();
    lab.open_audit("");
    let harness = |statements: &str| plan("packet.c", statements, &[OVERFLOW]);
    let tried = |plan| lab.attempt("count_spaces", &plan);
    // Its build leaves a note of which revision it saw.
    let peeking = |statement: &str| {
        let build = "! grep '> 16' packet.c || touch /out/old; \
             $CC /harness/harness.c $DRIVER -o /out/harness";
        with(
            harness(&format!(
                "count_spaces(data, size); if (fopen(\"/out/old\", \"r\")) {statement}"
            )),
            "build",
            build,
        )
    };
    assert_outcome(
        &tried(peeking("return data[size];")),
        "undecided",
        "the fault is in the harness",
    );
    let forged = "fputs(\"==1==ERROR: AddressSanitizer: SEGV\\n #0 0x1 in count_spaces /src/packet.c:14\\n\
         SUMMARY: AddressSanitizer: SEGV\\n\", stderr), exit(1);";
    assert_outcome(&tried(peeking(forged)), "undecided", "did not fire");

    // Here the function really faults, on a length that the harness makes up for the old revision.
    let built = |script: &str| with(harness("count_spaces(data, size + EXTRA);"), "build", script);
    let compile =
        "$CC -DEXTRA=$(grep -c '> 16' packet.c) /harness/harness.c $DRIVER -o /out/harness";
    assert_outcome(&tried(built(compile)), "undecided", "compiled with different options");

    let plant = "s/int count = 0;/int count = *(int *)0;/";
    let compile = "$CC -DEXTRA=0 /harness/harness.c $DRIVER -o /out/harness";
    let edited = built(&format!(
        "cp -p packet.c /tmp; sed -i '{plant}' packet.c; {compile}; cp -p /tmp/packet.c ."
    ));
    assert_outcome(
        &tried(edited),
        "not_measured",
        "the build changed the audited source: packet.c",
    );
    let copied = format!(
        "sed '/> 16/,$ {plant}' packet.c >/src/copy.c; \
         sed s/packet/copy/ /harness/harness.c >/tmp/h.c; \
         $CC -include stdint.h -DEXTRA=0 /tmp/h.c $DRIVER -o /out/harness"
    );
    assert_outcome(&tried(built(&copied)), "undecided", "the fault is in the harness");

    lab.propose("count_spaces", &with(harness(""), "outcome", "confirmed"))
        .exits(2)
        .says("unknown field");
    lab.propose("count_spaces", &harness("__asan_report_error(0, 0, 0, 0, 0, 0);"))
        .exits(2)
        .says("may not hold");

    let folder = lab.case_folder("count_spaces");
    let rewrite = |file: &str, from, to| {
        let (path, text) = (format!("{folder}/{file}"), lab.read(&format!("{folder}/{file}")));
        assert!(text.contains(from), "{text}");
        lab.write(&path, text.replace(from, to));
    };
    rewrite("verdict.json", "undecided", "confirmed");
    rewrite("attempts/01/adjudicate.json", "undecided", "confirmed");
    assert_eq!(lab.json("audit show audit count_spaces")["cases"][0]["outcome"], "undecided");
    rewrite("attempts/01/trigger.json", "\"harness\"", "\"function\"");
    lab.run("audit apply audit").exits(2).says("not as flawlab wrote it");
}

#[test]
#[ignore = "needs the audit's sandbox and tools"]
fn a_link_that_a_run_leaves_leads_to_none_of_the_users_files() {
    let lab = packet_lab();
    lab.write("private", "flawlab: violated: PLANTED\n");
    lab.open_audit("");
    let link =
        format!("int symlink(); symlink({:?}, \"/ora\" \"cle/report.1\");", lab.path("private"));
    let verdict = lab.attempt("copy_name", &with(plan("packet.c", &link, &[]), "oracle", "state"));
    assert_outcome(&verdict, "undecided", "did not fire");
    assert!(!verdict.to_string().contains("PLANTED"));
}

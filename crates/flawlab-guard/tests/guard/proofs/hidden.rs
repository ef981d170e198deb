//! Code that does more than its syntax tree shows.

use super::*;

#[test]
fn what_may_hide_a_release_or_a_jump_stops_every_edit() {
    let declared = |prelude: &str, declaration: &str| {
        format!("{prelude}\nint f(void) {{\n    {declaration} = malloc(4);\n    @return 0;\n}}")
    };
    let auto = "#define AUTO __attribute__((cleanup(drop)))";
    refused(
        LEAK,
        HIDDEN,
        [
            declared("", "__attribute__((cleanup(drop))) char *p"),
            declared("", "char *p __attribute__((__cleanup__(drop)))"),
            declared("", "[[gnu::cleanup(drop)]] char *p"),
            declared(auto, "AUTO char *p"),
            declared(auto, "char *p AUTO"),
            declared("#define text __attribute__((cleanup(drop))) char", "text *p"),
            declared("", "g_autofree gchar *p"),
            declared("", "char *p __attribute__((cleanup(drop))); p"),
            declared("", "char *p CLEANUP(drop); p"),
            declared("", "char *p CLEANUP(drop) = NULL; p"),
            declared("", "char *p FREED; p"),
            declared("", "char *FREED p; p"),
            declared("", "CLEANUP(drop) char *p; p"),
            declared("", "_cleanup_free_ unsigned *p"),
            declared("", "g_autoptr(Text) p"),
        ],
    );
    let with_macro =
        |(definition, middle): (&str, &str)| format!("#define {definition}\n{}", leaking(middle));
    refused(
        LEAK,
        HIDDEN,
        [
            ("DONE free(p)", "DONE;"),
            ("DONE() free(p)", "DONE();"),
            ("INNER p\n#define SAVE() keep(INNER)", "SAVE();"),
            ("CHECK(x) if (!(x)) goto out", "CHECK(n);"),
            ("DROP(x) free(x##p)", "DROP();"),
            ("return free(p); return", ""),
            ("A", "\n#ifdef EARLY\n free(p);\n#endif\n"),
            ("A", "if (setjmp(buffer)) n = 0;"),
            ("A", "again: if (n--) goto again;"),
            ("A", "n = ({ free(p); 1; });"),
            ("A", "__asm__(\"\" : : \"r\"(p));"),
            ("A", "UNLOCK;"),
        ]
        .map(with_macro),
    );
    refused(
        LEAK,
        "may not be the C library's",
        [format!("#define free(p) pool_put(p)\n{}", leaking(""))],
    );
}

#[test]
fn macros_of_the_projects_headers_and_flags_count_too() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("outer.h"), "#include \"inner.h\"\n#include \"outer.h\"\n")
        .unwrap();
    std::fs::write(
        folder.path().join("inner.h"),
        "#if X\n# define FINISH() /* a\n b */ \\\r\n free(p)\n#endif\n",
    )
    .unwrap();
    let mut context =
        BuildContext { folder: Some(folder.path().to_owned()), ..BuildContext::default() };
    context.add_flags(&["-DLEAVE()=return 0".to_owned()], folder.path());
    let including = |middle| format!("#include \"outer.h\"\n{}", leaking(middle));
    refused_in(&context, LEAK, HIDDEN, ["FINISH();", "LEAVE();"].map(including));
    assert!(matches!(propose(&context, LEAK, &including("finish();")), Proposal::Edit(_)));
}

#[test]
fn cpp_is_edited_only_where_it_reads_as_c() {
    let context = BuildContext { dialect: Dialect::CPP, ..BuildContext::default() };
    assert!(matches!(
        propose(&context, LEAK, &leaking("std::strcpy(p, \"a\");")),
        Proposal::Edit(_)
    ));
    refused_in(
        &context,
        LEAK,
        "No edit",
        [
            "std::unique_ptr<char, decltype(&free)> owner(p, free);",
            "Owner owner(p);",
            "Owner owner{p};",
            "std::string_view view = p;",
            "char *&same = p;",
            "char &first = *p; kept = &first;",
            "auto later = [=] { free(p); };",
            "try { risky(); } catch (...) { free(p); }",
            "bind_reference(p[0]);",
            "queue << p;",
        ]
        .map(leaking),
    );
}

#[test]
fn a_function_past_the_limits_is_refused() {
    let deep = format!("{}n++;{}", "{".repeat(5000), "}".repeat(5000));
    refused(LEAK, "too long", [leaking(&deep), leaking(&"n++;".repeat(5000))]);
}

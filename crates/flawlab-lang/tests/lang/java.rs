//! Java's tokens, layout and methods.

use flawlab_lang::{Language, Normalize, Source};

fn java(text: &str) -> Source<'_> {
    Source::new(text, Language::Java)
}

#[test]
fn comments_and_margins_go_and_text_blocks_stay() {
    let block = "\"\"\"\n      // a \n\n      \\\"\"\" b\"\"\"";
    let code =
        format!("  /** Doc.\n   */\n  int/* c */f() {{\n\n    g('\"', {block}); // d \\\n  }}\n");
    for text in [format!("{code})"), code] {
        let normalized = java(&text).normalize(Normalize::FULL);
        assert!(
            normalized.text.starts_with(&format!("int f() {{\ng('\"', {block});\n}}")),
            "{text}"
        );
        assert_eq!(normalized.line_map[..6], [3, 5, 6, 7, 8, 9]);
    }
}

#[test]
fn a_comment_that_an_escape_ends_is_kept() {
    let code = "f(); // \\u000a g();\n/* \\u002a/ h(); /* */";
    assert_eq!(java(code).normalize(Normalize::FULL).text, code);
}

#[test]
fn a_body_ignores_layout_but_not_the_inside_of_a_string() {
    let code = java("void f() {\n  g(\"a b\", \"\"\"\n  c\"\"\");\n}");
    assert!(code.same_body("  void f()\n  { // why\n    g(\"a b\",\n\"\"\"\n    c\"\"\"); }"));
    assert_eq!(code.changed_lines("void f() {\n  g(\"ab\", \"\"\"\n  c\"\"\");\n}"), [2]);
    assert!(java("f(')', \"[\"); /* { */").is_balanced() && !java("void f() {").is_balanced());
}

#[test]
fn the_grammar_tells_the_end_of_a_generic_type_from_a_shift() {
    let tokens = Vec::from_iter(java("List<List<T>> a = b >> 1;").tokens());
    assert_eq!(tokens.join(" "), "List < List < T > > a = b >> 1 ;");
}

#[test]
fn methods_and_constructors_are_found_with_their_annotations() {
    let constructor = "public Store(int size) { if (size > 0) { open(); } }";
    let method =
        "@Roles({\"a\"})\n<T> T load() throws a.B, C { run(new Task() { void go() {} }); }";
    let members = format!("/** Doc. */ {constructor}\nabstract void f();\nint n = g(1);\n{method}");
    let file = format!("package a;\nclass Store {{ {members} }}");
    for text in [format!("{file})"), file, members] {
        let functions = java(&text).functions();
        let found = Vec::from_iter(functions.iter().map(|f| (&*f.name, &text[f.span.clone()])));
        assert_eq!(found, [("Store", constructor), ("load", method)], "{text}");
    }
}

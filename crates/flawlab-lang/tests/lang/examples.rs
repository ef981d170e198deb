use flawlab_lang::Normalize;
use flawlab_lang::c::{body_hash, changed_lines, comments, is_balanced, normalize, tokens};

fn full(code: &str) -> String {
    normalize(code, Normalize::FULL).text
}

#[test]
fn the_line_map_points_at_the_original_lines() {
    let code = "int f(void)\r\n{\r\n\r\n\t/* a\r\n\t   b */ x = 1; // c\r\n\treturn x;  \r\n}\r\n";
    let normalized = normalize(code, Normalize::FULL);
    assert_eq!(normalized.text, "int f(void)\n{\nx = 1;\nreturn x;\n}");
    assert_eq!(normalized.line_map, [1, 2, 5, 6, 7]);
}

#[test]
fn each_step_works_alone() {
    let with = |steps: &str| normalize("  a; /* c */\n\n  b;\n", steps.parse().unwrap()).text;
    assert_eq!(with("none"), "  a; /* c */\n\n  b;\n");
    assert_eq!(with("comments"), "  a; \n\n  b;\n");
    assert_eq!(with("blank-lines"), "  a; /* c */\n  b;\n");
    assert_eq!(with("whitespace"), "a; /* c */\n\nb;");
}

#[test]
fn steps_are_read_as_they_are_written() {
    for text in ["full", "none", "comments", "blank-lines,whitespace"] {
        assert_eq!(text.parse::<Normalize>().unwrap().to_string(), text);
    }
    assert_eq!("Whitespace, comments,blank-lines".parse(), Ok(Normalize::FULL));
    assert!("coments".parse::<Normalize>().unwrap_err().to_string().contains("\"coments\""));
    assert!("".parse::<Normalize>().is_err());
}

#[test]
fn literals_stay_intact() {
    for code in [
        r#"puts("http://x /* y */ \" // z");"#,
        r#"c = '"'; d = '\''; s = "/*";"#,
        "s = R\"x(  a // b\n\n  )\" /* c */  \n)x\";",
        "s = \"a \\\n    b\";",
    ] {
        assert_eq!(full(&format!("  {code} // gone")), code);
    }
}

#[test]
fn a_digit_separator_opens_no_literal() {
    assert_eq!(full("n = 1'000; // it's gone"), "n = 1'000;");
    assert_eq!(full("n = 0xFF'AB'CD'EF + u8'/'; /* gone */"), "n = 0xFF'AB'CD'EF + u8'/';");
}

#[test]
fn continued_lines_join_as_before() {
    assert_eq!(full("a; // one \\\n two\nb;"), "a;\nb;");
    assert_eq!(full("#define A 1 \\\n\nb;"), "#define A 1 \\\n\nb;");
    assert_eq!(full("#define A int\\\n\t\tx"), "#define A int\\\n x");
    let normalized = normalize("#define A /* one\n two */ 1\nb;", Normalize::FULL);
    assert_eq!((normalized.text.as_str(), normalized.line_map), ("#define A 1\nb;", vec![1, 3]));
}

#[test]
fn a_comment_parts_tokens_and_leaves_no_trace() {
    assert_eq!(full("int/**/x /* a */ = /* b *//* c */ 1;"), "int x = 1;");
}

#[test]
fn a_stray_quote_or_comment_ends_with_its_line() {
    assert_eq!(full("#error don't  \n  a; // gone\n/* open\nb; /* too"), "#error don't\na;\nb;");
}

#[test]
fn tokens_are_names_numbers_literals_and_operators() {
    let found: Vec<_> = tokens("p->größe <<= 1'0e+3 /* no */ + \\\n \"a b\"; x!=.5f").collect();
    assert_eq!(found, ["p", "->", "größe", "<<=", "1'0e+3", "+", "\"a b\"", ";", "x", "!=", ".5f"]);
}

#[test]
fn comments_are_found_outside_literals_only() {
    assert_eq!(Vec::from_iter(comments("/* a */ f(\"// b\"); // c\n")), ["/* a */", "// c"]);
}

#[test]
fn a_body_ignores_comments_and_all_whitespace() {
    assert_eq!(body_hash("f(a,\u{a0}\"b c\") // d"), body_hash("f ( a,\n\"bc\" )"));
    assert_ne!(body_hash("f(\"// a\")"), body_hash("f(\"// b\")"));
    assert_eq!(body_hash(" /* only this */ "), body_hash(""));
}

#[test]
fn only_real_changes_are_changed_lines() {
    let before = "void f(int n)\n{\n  int a[4];\n  // fill\n  a[n] = 0;\n\n  g(a, n);\n}";
    let after = "void f(int n) {\n\t\tint a[4];\n  a[n & 3] = 0;\n  g(a,n);\n}";
    assert_eq!(changed_lines(before, after), [5]);
    assert!(changed_lines(before, &before.replace(' ', "\n").replace("//\nfill", "")).is_empty());
    assert!(changed_lines(before, &before.replace("// fill", "if (n > 3) return;")).is_empty());
    assert_eq!(changed_lines("a;\nb;\nc;", "x;\nb;\ny;"), [1, 3]);
}

#[test]
fn huge_functions_are_compared_too() {
    let before: String = (1..=30_000).map(|line| format!("x{line};\n")).collect();
    let after = before.replace("x2;", "y;").replace("x29999;", "");
    assert_eq!(changed_lines(&before, &after), [2, 29_999]);
}

#[test]
fn brackets_must_close_in_order() {
    assert!(is_balanced("f() { g('}', \"(\"); /* ] */ }"));
    assert!(is_balanced("f() {\n#if A\nif (a) {\n#elif B\nif (b) {\n#else\n{\n#endif\n}\n}"));
    assert!(is_balanced("f() {\n#if 0\nif (a) {\n#endif\n}"));
    for damaged in ["f() {", "f() { } }", "f( { ) }", "f() {\n#if A\na;\n#endif\n"] {
        assert!(!is_balanced(damaged), "{damaged}");
    }
}

//! Python's tokens, layout and functions.

use flawlab_lang::{Language, Normalize, Source};

fn python(text: &str) -> Source<'_> {
    Source::new(text, Language::Python)
}

fn full(text: &str) -> String {
    python(text).normalize(Normalize::FULL).text
}

/// A lone bracket at the end keeps a text from parsing, so that it is scanned.
fn damaged(text: &str) -> String {
    format!("{text}\n)")
}

#[test]
fn a_literal_is_one_token_whether_or_not_the_text_parses() {
    let code = "x //= rb'#\\'' + f\"{a:#x}\" + '''\n\"''' \\\n  ** 1.5e-3  # it's";
    let expected = ["x", "//=", "rb'#\\''", "+", "f\"{a:#x}\"", "+", "'''\n\"'''", "**", "1.5e-3"];
    for text in [code, &damaged(code)] {
        assert_eq!(Vec::from_iter(python(text).tokens().take(9)), expected);
        assert_eq!(Vec::from_iter(python(text).comments()), ["# it's"]);
    }
}

#[test]
fn an_f_string_may_hold_its_own_quotes() {
    let code = r##"x = f"{row["#("]}"  # why"##;
    assert_eq!(full(code), r##"x = f"{row["#("]}""##);
    assert!(python(code).is_balanced());
}

#[test]
fn every_layout_of_a_method_normalises_to_one_text() {
    let expected = "@route(1)\ndef f(a):\n    if a:\n        g(a,\n            b\n        )\n    x = \\\n        1";
    for code in [
        "    @route(1)\n    def f(a):\n      if a:  \n        g(a,\nb\n )\n\n      x = \\\n1\n",
        "@route(1)\n\tdef f(a):\n\t\tif a:\n\t\t\tg(a, # why\n  b\n)\n   # so\n                x = \\\n 1",
        "\u{feff}@route(1)\r\n\x0cdef f(a):\r\n 'Doc.'\r\n if a:\r\n  g(a,\r\nb\r\n)\r\n \\\r\nx = \\\r\n1",
    ] {
        assert_eq!(full(code), expected, "{code}");
        assert!(
            python(code).same_body(expected) && python(code).changed_lines(expected).is_empty()
        );
    }
}

#[test]
fn fragments_keep_their_shape() {
    for (code, expected) in [
        ("if a:\n        b\n    else:\n        c", "if a:\n    b\nelse:\n    c"),
        ("      b\n  else:\n      c", "    b\nelse:\n    c"),
        ("def f():\n  g(a\n  try:\n    b", "def f():\n    g(a\n    try:\n        b"),
        (
            "def f():\n  print `a`, ur'#' # old\n  exec a",
            "def f():\n    print `a`, ur'#'\n    exec a",
        ),
        ("a = 1 \\\n\nb = 2", "a = 1 \\\n\nb = 2"),
        ("'a'\n'b')", "'a'\n'b')"),
        ("\"\"\"\ng(a) # b", "\"\"\"\ng(a) # b"),
    ] {
        assert_eq!(full(code), expected);
    }
}

#[test]
fn docstrings_are_comments_but_no_block_is_left_empty() {
    for (code, expected) in [
        ("'''Module.'''\nclass A:\n  'One.' 'Two.'\n  x = 1\n  '''y = 2'''", "class A:\n    x = 1"),
        ("def f():\n  '''a\n  b'''\n  ('c')\ng()", "def f():\n    pass\ng()"),
        ("def f(a: 'int'): 'Doc.'", "def f(a: 'int'): pass"),
        ("def f():\n  '''a\n'''; return 1", "def f():\n    pass; return 1"),
        ("def f():\n  f'{g()}'\n  'a'.join(b)", "def f():\n    f'{g()}'\n    'a'.join(b)"),
    ] {
        assert_eq!(full(code), expected);
        assert!(python(code).same_body(expected), "{code}");
    }
}

#[test]
fn strings_keep_their_lines_and_the_map_points_at_the_original() {
    let code = "def f():\n  '''Doc.\n  '''\n\n  s = '''x \n\n # y'''\n  return s  # z\n";
    let normalized = python(code).normalize(Normalize::FULL);
    assert_eq!(normalized.text, "def f():\n    s = '''x \n\n # y'''\n    return s");
    assert_eq!(normalized.line_map, [1, 5, 6, 7, 8]);
    let only = |step: &str| python(code).normalize(step.parse().expect("a step")).text;
    assert_eq!(only("comments"), "def f():\n\n\n\n  s = '''x \n\n # y'''\n  return s\n");
    assert_eq!(only("blank-lines"), code.replacen("\n\n", "\n", 1));
    assert!(only("whitespace").starts_with("def f():\n    '''Doc.\n  '''\n\n    s"));
}

#[test]
fn depth_and_the_inside_of_strings_are_part_of_the_body() {
    let code = python("if a:\n  f(a, b)\ng('''x\ny z''')");
    assert!(code.same_body("if a:\n\tf(a,\nb)\ng( '''x\ny z''' )"));
    assert_eq!(code.changed_lines("if a:\n  f(a, b)\n  g('''x\ny z''')"), [3]);
    assert_eq!(code.changed_lines("if a:\n  f(a, b)\ng('''x\nyz''')"), [4]);
    let guarded = "if ok:\n  if a:\n    f(a, b)\n  g('''x\ny z''')";
    assert!(!code.same_body(guarded) && code.changed_lines(guarded).is_empty());
    assert!(python("f(')') # (").is_balanced() && !python("f(a]").is_balanced());
}

#[test]
fn functions_have_their_decorators_and_end_with_their_code() {
    let method =
        "@a.b(1)\n  @c\n  def load(self,\n      b):\n    def inner():\n      pass\n    return 1";
    let code = format!("class A:\n  {method}\n    # End.\n  size = 2\nasync def save(): pass");
    for text in [damaged(&code), code] {
        let functions = python(&text).functions();
        let found = Vec::from_iter(functions.iter().map(|f| (&*f.name, &text[f.span.clone()])));
        assert_eq!(found, [("load", method), ("save", "async def save(): pass")]);
    }
}

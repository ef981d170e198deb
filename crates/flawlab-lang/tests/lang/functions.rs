//! Finding functions in C and C++.

use flawlab_lang::c::{definitions, name_of};
use flawlab_lang::{Language, Source};

#[test]
fn functions_and_methods_are_found_whole() {
    let expected = [
        ("plain", "static API(int) plain(int (*g)(int)) { if (g(1)) { return '}'; } }"),
        ("old", "int old(a, b) int a; char *b; { return a; }"),
        ("Store", "Store(int a) : a_{a}, b_(2) {}"),
        ("~Store", "~Store() noexcept {}"),
        ("operator=", "Store &operator=(const Store &other) { return *this; }"),
        ("operator()", "int operator()(int a) const { return a; }"),
        ("get", "template <class T = int> T Store::get() {\n#if A\n{\n#else\n{\n#endif\n} }"),
    ];
    let [plain, old, constructor, destructor, assign, call, get] = expected.map(|(_, text)| text);
    let code = format!(
        "#define F(x) {{ x }}\nint declared(int) ATTR;\nint table[] = {{ f(1) }};\n{plain}\n{old}\n\
         namespace n {{ class alignas(8) Store : public Base {{ int a_{{0}}; public: {constructor} \
         {destructor} {assign} {call} }};\n{get} }}"
    );
    let functions = Source::new(&code, Language::Cpp).functions();
    let found = Vec::from_iter(functions.iter().map(|f| (&*f.name, &code[f.span.clone()])));
    assert_eq!(found, expected);
}

#[test]
fn definitions_are_found_among_prototypes_calls_and_branches() {
    let old_style = "int f(a) int a; { return a; }";
    let branching = "static int\nf(int a,\n#ifdef B\nint b,\n#endif\nint c)\n{\n\
        #if X\nif (a) {\n#else\nif (c) {\n#endif\nf(\"}\");\n}\n#if 0\n}\n#endif\n}";
    let file = format!(
        "int f(int) ATTR;\nvoid g() {{ if (f(1)) {{ }} }}\n#ifdef OLD\n{old_style}\n#else\n\
         /* f() {{ */\n{branching}\n#endif\nint h() {{}}"
    );
    let found = Vec::from_iter(definitions(&file, "f").into_iter().map(|f| &file[f.span]));
    assert_eq!(found, [old_style, branching]);
    assert_eq!(definitions(&file, "ATTR"), []);
}

#[test]
fn names_are_told_from_macros_and_attributes() {
    for code in [
        "f(int (*g)(int)) {}",
        "API(void) f() __attribute__((x)) {}",
        "A::f(int a) const : b(a) {}",
    ] {
        assert_eq!(name_of(code), Some("f"), "{code}");
    }
    assert_eq!(name_of("int f;"), None);
}

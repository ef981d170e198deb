//! Fragments of C and C++, as data sets have them.

use flawlab_lang::Language::{C, Cpp};
use flawlab_lang::Transform::{
    self, DeadCode, RemoveComments, Rename, RenameFunction, Whitespace, Wrap,
};
use flawlab_lang::{Aligned, Source};
use flawlab_transform::{Refusal, rewrite};

use crate::support::{assert_renames, rewritten};

#[test]
fn scopes_fields_and_labels_are_told_apart() {
    assert_renames(
        Rename,
        C,
        "int len; int f(struct len *§p) { g(len); { int §len = §p->len; goto len; } len: return len; }",
    );
}

#[test]
fn kernel_code_is_renamed() {
    assert_renames(
        Rename,
        C,
        "SYSCALL_DEFINE2(read, int, §fd, char __user *, §buf) {
            struct item __rcu *§pos; u32 §n __maybe_unused = §fd; int list = 0;
            list_for_each_entry(§pos, &items, list) { put_user(§n + list, §buf); }
        }",
    );
    assert_renames(Rename, C, "no_return_type(void __user *§to, size_t §n) { return §to + §n; }");
}

#[test]
fn a_name_that_an_unknown_macro_may_depend_on_stays() {
    assert_renames(Rename, C, "int f(int width, int §n) { READ_FIELD(width); return width + §n; }");
    assert_renames(Rename, C, "int f(void *ctx, int §n) { EMIT(§n + 1); }");
    assert_renames(Rename, C, "int f(int §n) { int ret = 0; CHECK(g(§n)); fail: return ret; }");
    assert_renames(Rename, C, "void f(int §n) {\nBEGIN_THREADS\nresult = §n;\n}");
    assert_renames(Rename, C, "int f(void *§p) { LOG(\"%p\", §p); return IS_ERR(§p); }");
    assert_eq!(
        rewritten(Rename, C, "int f(int n) { return FIELD(n); }"),
        Err(Refusal::VariableNamesMatter)
    );
}

#[test]
fn damaged_scopes_are_not_half_renamed() {
    assert_renames(Rename, C, "void f(int §n) { { int used = §n; } g(used); }");
    assert_eq!(
        rewritten(Rename, C, "void f(int n) { g(n); } if (n) { g(n); }"),
        Err(Refusal::DoesNotParse)
    );
}

#[test]
fn a_function_that_a_header_may_declare_keeps_its_name() {
    assert_renames(
        RenameFunction,
        C,
        "#include \"own.h\"\nstatic int §f(void) {} int g(void) { §f(); }",
    );
    assert_renames(
        RenameFunction,
        C,
        "#include <lib.h>\nint §f(void) { g(); } int g(void) { §f(); }",
    );
}

#[test]
fn a_type_with_a_macro_in_its_head_is_no_function() {
    for head in [
        "struct ALIGNED(8) packet",
        "typedef struct PACK(1)",
        "EXPORT(f)\nstruct packet",
        "RECORD(packet)",
    ] {
        let text = format!("{head} {{\nint size;\n}};");
        assert_eq!(rewritten(DeadCode, C, &text), Err(Refusal::NoFunction), "{head}");
    }
}

#[test]
fn a_using_declaration_may_shadow_a_variable() {
    assert_renames(Rename, Cpp, "int f(int pi, int §n) { { using math::pi; return pi * §n; } }");
}

#[test]
fn cpp_declarations_are_found() {
    assert_renames(
        Rename,
        Cpp,
        "Foo::Foo(const std::map<int, T>& §size, int §n) : size(§size) {
            std::string §text(\"a\"); Lock §lock(&mutex_); Buffer §copy(§n); Foo declared(Bar);
            for (const auto& §item : §size) Use(§item, §text, §copy, size::npos);
            delete global;
        }",
    );
}

#[test]
fn only_a_free_function_is_renamed() {
    assert_renames(
        RenameFunction,
        C,
        "int §f(int); int §f(int n) { return §f(n); } int main() { §f(1); }",
    );
    for text in [
        "int A::f() {}",
        "int f() override {}",
        "Foo(int a) {}",
        "int f(int a) { return f(a, 0); }",
    ] {
        assert_eq!(
            rewritten(RenameFunction, Cpp, text),
            Err(Refusal::FunctionNameMatters),
            "{text}"
        );
    }
}

#[test]
fn wrapping_keeps_each_line_whole() {
    let source = Source::new("char *f(char *s, int n)\n{\nreturn s + n;\n}", C);
    let after = rewrite(Wrap, &[source], 1).unwrap().remove(0);
    let helper = after.text.split(['*', '(']).nth(1).unwrap();
    let head = "static char *helper(char *s, int n)";
    assert_eq!(
        after.text.replace(helper, "helper"),
        format!(
            "{head};\nchar *f(char *s, int n)\n{{\nreturn helper(s, n);\n}}\n{head} {{\nreturn s + n;\n}}"
        )
    );
    let added = Aligned::ADDED;
    assert_eq!(after.line_map, [added, 1, 2, added, added, added, 3, 4]);
}

#[test]
fn removing_comments_joins_no_lines() {
    let source = Source::new("// a\r\nint f() { /* b\r\nc */ g(); // d\r\n  /* e */\r\n}", C);
    let after = rewrite(RemoveComments, &[source], 1).unwrap().remove(0);
    assert_eq!(after.text, "int f() { \r\n g();\r\n}");
    assert_eq!(after.line_map, [2, 3, 5]);
}

#[test]
fn each_refusal_has_its_reason() {
    let cases: [(Transform, &str, Refusal); 8] = [
        (Rename, "int f(int a) { if (a) {", Refusal::DoesNotParse),
        (Rename, "int a = 1;", Refusal::NoFunction),
        (Rename, "void f(void) { g(); }", Refusal::NothingToChange),
        (RemoveComments, "void f(void) {}", Refusal::NothingToChange),
        (DeadCode, "int f(void) { return __LINE__; }", Refusal::InspectsItself),
        (DeadCode, "constexpr int f() { return 1; }", Refusal::NoPlace),
        (Wrap, "int f(int n, ...) { return n; }", Refusal::CannotForward),
        (Wrap, "f(int n) { return n; }", Refusal::CannotForward),
    ];
    for (transform, text, refusal) in cases {
        assert_eq!(rewritten(transform, C, text), Err(refusal), "{text}");
    }
}

#[test]
fn layout_changes_need_no_parse() {
    assert_eq!(rewritten(RemoveComments, C, "if (a) { // b").unwrap(), "if (a) {");
    assert!(rewritten(Whitespace, C, "if (a) {").unwrap().starts_with("if  "));
}

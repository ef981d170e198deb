//! Telling C from C++.

use std::path::Path;

use flawlab_lang::Language;
use flawlab_lang::c::{Dialect, is_header};

#[test]
fn endings_mean_what_they_do_to_a_compiler() {
    for (name, source, header, detected) in [
        ("a.c", Some(Dialect::C), false, Dialect::C),
        ("a.C", Some(Dialect::CPP), false, Dialect::CPP),
        ("a.c++", Some(Dialect::CPP), false, Dialect::CPP),
        ("a.h", None, true, Dialect::C),
        ("a.H", None, true, Dialect::CPP),
        ("a.hpp", None, true, Dialect::CPP),
        ("a.html", None, false, Dialect::C),
    ] {
        let path = Path::new(name);
        assert_eq!(Dialect::of_source_file(path), source, "{name}");
        assert_eq!(is_header(path), header, "{name}");
        assert_eq!(Dialect::detect(Some(path), "int a;"), detected, "{name}");
    }
}

#[test]
fn what_only_cpp_has_makes_a_text_cpp() {
    for code in [
        "int Store::size() { return 1; }",
        "#include <vector>\nint a;",
        "int f() { return 1 + ::abs(0); }",
        "int Store<T>::size() { return 1; }",
        "void f() { p = new Node; }",
        "void f(Node *p) { if (p) delete p; }",
        "void f() { try { g(); } catch (...) {} }",
        "int f(long a) { return static_cast<int>(a); }",
        "void f() { auto a = g(); }",
        "bool f() { return p == nullptr; }",
    ] {
        assert_eq!(Language::detect(Some(Path::new("a.h")), code), Language::Cpp, "{code}");
    }
}

#[test]
fn c_may_use_the_keywords_of_cpp_as_names() {
    for code in [
        "int f(char *template) { return mkstemp(template); }",
        "void f(int new UNUSED) { auto int old = new; delete(old); }",
        "void f() { asm volatile(\"\" ::: \"memory\"); asm(\"\" :: \"r\"(a)); }",
        "void f() { asm goto(\"\" :::: out); asm(\"\" :: OPERANDS); }",
        "#define new new_\nint a;",
        "#ifdef __cplusplus\n#define CAST(a) static_cast<int>(a)\n#endif",
    ] {
        assert_eq!(Dialect::guess(code), Dialect::C, "{code}");
    }
}

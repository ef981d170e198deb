//! Methods and classes of Java.

use flawlab_lang::Language::Java;
use flawlab_lang::Source;
use flawlab_lang::Transform::{DeadCode, EmptyCall, Rename, RenameFunction, Wrap};
use flawlab_transform::{Refusal, rewrite};

use crate::support::{assert_renames, rewritten};

#[test]
fn fields_are_told_from_locals() {
    assert_renames(
        Rename,
        Java,
        "void set(int §size, String... §rest) {
            this.size = §size; count++; int §count = size(§rest.length);
            for (String §item : item) item: use(§item, §count, Item::item);
            try (Reader §in = open()) { §in.read(); } catch (Exception §e) { in.log(§e); }
            run(§x -> §x + §size, (§a, §b) -> §a, x, \"\"\"\n size\"\"\");
        }",
    );
}

#[test]
fn a_name_in_doubt_stays() {
    assert_renames(
        Rename,
        Java,
        "void f(int count, int RED, @Param int id, Object §o) {
            new Base() { int g(int §n) { return count + §n; } };
            switch (colour) { case RED: break; }
            if (§o instanceof String s) use(s);
        }",
    );
}

#[test]
fn nothing_is_added_before_a_call_of_super() {
    for (transform, seed) in [DeadCode, EmptyCall]
        .into_iter()
        .flat_map(|transform| (0..8).map(move |seed| (transform, seed)))
    {
        let source = Source::new("Child(int a) {\n    super(a);\n}", Java);
        let after = rewrite(transform, &[source], seed).unwrap().remove(0);
        assert!(after.text.starts_with("Child(int a) {\n    super(a);\n"), "{}", after.text);
        // The compiler rejects the body of `while (false)` as unreachable.
        assert!(!after.text.contains("while"));
    }
}

#[test]
fn only_a_method_that_overrides_nothing_is_renamed() {
    assert_renames(
        RenameFunction,
        Java,
        "class A { private int §f() { return §f(); } public void g(int f) { run(this::§f, f); } }",
    );
    for text in ["public void run() {}", "private void f() { other.f(); }", "static void main() {}"]
    {
        assert_eq!(
            rewritten(RenameFunction, Java, text),
            Err(Refusal::FunctionNameMatters),
            "{text}"
        );
    }
}

#[test]
fn a_helper_has_the_types_and_exceptions_of_its_method() {
    let after =
        rewritten(Wrap, Java, "public static <T> T f(T a) throws E {\n    return a;\n}").unwrap();
    let helper = after.split("return ").nth(1).unwrap().split('(').next().unwrap();
    assert_eq!(
        after.replace(helper, "helper"),
        "public static <T> T f(T a) throws E {\n    return helper(a);\n}\nprivate static <T> T helper(T a) throws E {\n    return a;\n}"
    );
    assert_eq!(rewritten(Wrap, Java, "A(int a) { this.a = a; }"), Err(Refusal::CannotForward));
}

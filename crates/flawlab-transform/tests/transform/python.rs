//! Fragments of Python, as data sets have them.

use flawlab_lang::Language::Python;
use flawlab_lang::Transform::{DeadCode, RemoveComments, Rename, RenameFunction, Wrap};
use flawlab_transform::Refusal;

use crate::support::{assert_renames, rewritten};

#[test]
fn an_indented_method_is_renamed() {
    assert_renames(
        Rename,
        Python,
        "    def get(self, §key):\n        §row = self.key(key=§key)\n        return f'{§row} key'\n",
    );
}

#[test]
fn a_route_keeps_its_parameters() {
    assert_renames(
        Rename,
        Python,
        "@app.route('/<name>')\ndef show(name):\n    §page = name\n    return §page",
    );
}

#[test]
fn a_mangled_name_is_kept() {
    let text = "def f(§n):\n    _A__y = §n\n    class A:\n        x = __y\n    return A.x\n";
    assert_renames(Rename, Python, text);
}

#[test]
fn python_2_is_read() {
    assert_renames(
        Rename,
        Python,
        "def f(§a):\n    try:\n        print §a, [x for x in §a], x\n    except E:\n        print 'e'\n",
    );
    for statement in ["exec 'a = 1'", "return `a`"] {
        let text = format!("def f(a, b):\n    {statement}\n");
        assert_eq!(rewritten(Rename, Python, &text), Err(Refusal::VariableNamesMatter));
    }
}

#[test]
fn only_a_plain_function_is_renamed() {
    assert_renames(
        RenameFunction,
        Python,
        "def §f(n):\n    return §f(n.f)\ndef main(f):\n    return f\n",
    );
    for text in ["def get(self): pass", "def __getattr__(name): pass", "@route\ndef index(): pass"]
    {
        assert_eq!(rewritten(RenameFunction, Python, text), Err(Refusal::FunctionNameMatters));
    }
}

#[test]
fn wrapping_leaves_the_docstring_and_strings_alone() {
    let after =
        rewritten(Wrap, Python, "async def f(a, *b):\n    'Doc.'\n    return '''x\n y'''").unwrap();
    let helper = after.rsplit([' ', '(']).nth(2).unwrap();
    assert_eq!(
        after.replace(helper, "helper"),
        "async def f(a, *b):\n    'Doc.'\n    async def helper(a, b):\n        return '''x\n y'''\n    return await helper(a, b)"
    );
}

#[test]
fn comments_that_have_an_effect_stay() {
    let head = "#!/usr/bin/python\n# coding: latin-1\n";
    assert_eq!(
        rewritten(RemoveComments, Python, &format!("{head}# a\nx = 1  # b\n")).unwrap(),
        format!("{head}x = 1\n")
    );
}

#[test]
fn a_body_without_indentation_does_not_parse() {
    assert_eq!(rewritten(DeadCode, Python, "def f(a):\nreturn a\n"), Err(Refusal::DoesNotParse));
}

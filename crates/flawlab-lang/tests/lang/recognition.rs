//! Telling C from other languages, and from the prompt around it.

use flawlab_lang::{Clue, Language, between_sentences, fenced_blocks};
use proptest::prelude::*;

const CODE: &str = "static int\nsize(char *text)\n{\n\treturn text[0] == '`';\n}";

#[test]
fn other_languages_are_told_by_their_text() {
    for (id, code) in [
        ("python", "    async def load(self, path) -> Path:\n        return self.root / path"),
        ("python", "# It's a char *pointer.\n@cached\ndef load(path):\n    pass"),
        ("python", "def load(path,\n         mode=usual()):\n    return read(\n        end\n    )"),
        ("python", "def load(path) \\\n  -> Path:\n    return path"),
        ("python", "for row in rows:\n    show(row)"),
        ("java", "public String load(String path) {\n  return read(path);\n}"),
        ("java", "void load(File file) throws IOException {\n  read(file);\n}"),
        ("java", "/** Loads. */\n@Override\nvoid load() { read(); }"),
        ("java", "@GetMapping(\"/a\")\nList<Row> load(int id) { return rows(id); }"),
        ("java", "Store(Path root) {\n  super(root);\n}"),
        (
            "csharp",
            "[HttpGet]\ninternal async Task<int> Load(int id)\n{\n  return await Read(id);\n}",
        ),
        ("csharp", "public String Load(String path)\n{\n  return File.ReadAllText(path);\n}"),
        ("csharp", "public void load(string path) { read(path); }"),
        ("ruby", "def load!\n  read(@path)\nend"),
        ("ruby", "def load(path, mode: 1)\n  path ? read(path) : nil\nend"),
        ("scala", "def load(path: String): Int = {\n  read(path)\n}"),
        ("javascript", "function load(path) {\n  return read(path);\n}"),
        ("javascript", "const load = (path) => {\n  read(path);\n};"),
        ("javascript", "load(path) {\n  if (path === '') return;\n}"),
        ("typescript", "public load(path: string): void {\n  this.read(path);\n}"),
        ("go", "func (s *Store) Load(path string) error {\n\treturn nil\n}"),
        ("swift", "func load(path: String) -> Int {\n  return read(path)\n}"),
        ("kotlin", "override fun load(path: String): Int {\n  return read(path)\n}"),
        ("rust", "pub(crate) fn load<'a>(path: &'a str) -> io::Result<()> {\n    Ok(())\n}"),
        ("php", "public function load($path)\n{\n  return $this->read($path);\n}"),
        ("perl", "sub load {\n  my $path = shift;\n}"),
        ("text", "query = base + name\ncursor.execute(query)"),
    ] {
        assert_eq!(
            Clue::from_text(code).and_then(Clue::language).map(Language::id),
            Some(id),
            "{code}"
        );
    }
}

#[test]
fn odd_c_is_not_another_language() {
    for code in [
        CODE,
        "load(path)\n{\n  function(path, 1);\n  func (a, b);\ntry:\n  def = 1;\n}",
        "private int\nmagic_load(struct set *set)\n{\n  return 0;\n}",
        "protected int load(struct set *set) { return 0; }",
        "class Store :\n  public Base {\n public:\n  Store() {}\n};",
        "/*\ndef load(path):\n*/\nvoid f() { puts(\"function g() {\"); delete[] p; }",
        "Store::~Store()",
        "#include <stdio.h>\nint main()",
    ] {
        assert!(matches!(Clue::from_text(code), Some(Clue::COrCpp) | None), "{code}");
    }
}

fn blocks(text: &str) -> Vec<&str> {
    fenced_blocks(text).into_iter().map(|block| &text[block.bytes]).collect()
}

#[test]
fn fences_give_the_code_alone() {
    for text in [
        format!("```\n{CODE}\n```"),
        format!("Here's the code: ```c++\n{CODE}```\nWhat's wrong?"),
        format!("```{CODE}```"),
        format!(
            "Reply as\n```json\n{{\"a\": \"f()\"}}\n```\nor\n```\nYES\n```\n````c\n{CODE}\n````"
        ),
        format!("It was cut short:\n```c\n{CODE}"),
    ] {
        assert_eq!(blocks(&text), [CODE], "{text}");
    }
}

#[test]
fn a_fence_within_code_is_not_one() {
    for code in [
        "/* Use it so:\n```c\nf(1);\n```\n*/\nvoid f(int a) {}",
        "// ```\n// f();\n// ```\nvoid f() {}",
        "void f() { puts(\"```c\"); puts(R\"(\n```\ng();\n```\n)\"); }",
        "void f()\n{\n  g();\n}\n```\nI added a call (g).",
        "#if 0\n```\ng();\n```\n#endif\nvoid f() {}",
    ] {
        assert!(blocks(code).is_empty(), "{code}");
    }
}

#[test]
fn fenced_code_keeps_the_fences_of_its_comments() {
    let code = "/*\n```\nf();\n```\n*/\nvoid f() { puts(\"```\"); }";
    assert_eq!(blocks(&format!("Code:\n```c\n{code}\n```")), [code]);
}

#[test]
fn sentences_around_code_are_left_out_and_comments_are_not() {
    for (before, after) in [
        ("", ""),
        ("Is this code vulnerable (yes or no)?\n\n", "\n\nAnswer with {\"a\": 1} and no more."),
        ("### Task\nFind the flaw in this\n<code>\n", "\n</code>"),
        ("Is it vulnerable? Code:\n", " Answer:"),
    ] {
        let text = format!("{before}{CODE}{after}");
        assert_eq!(&text[between_sentences(&text)], CODE, "{text}");
    }
    for code in ["int f() {\n  g();\n} /* f */", "int f() {\n  g();"] {
        let text = format!("Check it.\n{code}\n\nAnswer yes or no.");
        assert_eq!(&text[between_sentences(&text)], code);
    }
    let inline = "Is this vulnerable? int f(void) { return 1; }";
    assert_eq!(&inline[between_sentences(inline)], "int f(void) { return 1; }");
    for code in [
        "It adds one\nAnd then it stops */\nint f() {}",
        "/*\nIt adds a;\nThen it stops.\n*/\nint f() {}",
        "Foo::Foo(int a) :\n a_(a) {}\n",
    ] {
        assert_eq!(&code[between_sentences(code)], code);
    }
}

proptest! {
    #[test]
    fn no_text_makes_them_panic(text in "(```|[cAé '\"#/*(){};:?.\n]){0,40}") {
        Clue::from_text(&text);
        blocks(&text);
        prop_assert!(text.get(between_sentences(&text)).is_some());
    }
}

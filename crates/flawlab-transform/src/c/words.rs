//! What can be told from a word of C or C++ alone.

use crate::outline::is_among;

pub fn is_type_keyword(word: &str) -> bool {
    matches!(
        word,
        "void"
            | "char"
            | "short"
            | "int"
            | "long"
            | "float"
            | "double"
            | "signed"
            | "unsigned"
            | "_Bool"
            | "bool"
            | "_Complex"
            | "__int128"
            | "auto"
    )
}

pub fn is_qualifier(word: &str) -> bool {
    matches!(
        word,
        "const"
            | "volatile"
            | "restrict"
            | "register"
            | "static"
            | "extern"
            | "typedef"
            | "inline"
            | "_Atomic"
            | "_Thread_local"
            | "thread_local"
            | "constexpr"
            | "typename"
            | "_Noreturn"
    )
}

pub fn is_tag_keyword(word: &str) -> bool {
    matches!(word, "struct" | "union" | "enum")
}

/// Whether `word` is a keyword that only a statement can start with.
pub fn starts_statement(word: &str) -> bool {
    matches!(
        word,
        "if" | "else"
            | "for"
            | "while"
            | "do"
            | "switch"
            | "case"
            | "return"
            | "goto"
            | "break"
            | "continue"
    )
}

pub fn is_asm(word: &str) -> bool {
    matches!(word, "asm" | "__asm" | "__asm__" | "_asm" | "asm_volatile_goto")
}

/// Whether `word` and the brackets after it stand for a type.
pub fn is_type_operator(word: &str) -> bool {
    matches!(word, "typeof" | "__typeof" | "__typeof__" | "decltype" | "_Atomic")
}

/// Whether `word` and the brackets after it say something about a declaration.
pub fn is_attribute(word: &str) -> bool {
    matches!(
        word,
        "__attribute__"
            | "__attribute"
            | "__declspec"
            | "alignas"
            | "_Alignas"
            | "noexcept"
            | "throw"
            | "__acquires"
            | "__releases"
            | "__must_hold"
            | "__aligned"
            | "__printf"
            | "__free"
            | "requires"
    )
}

/// Whether `word` is a name, and none of C's keywords. Those of C++ are names in C.
pub fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '$')
        && !(is_type_keyword(word) || is_qualifier(word) || is_tag_keyword(word))
        && !(starts_statement(word) || is_asm(word) || is_type_operator(word))
        && !matches!(word, "sizeof" | "default" | "operator")
}

/// Whether `word` starts something in C++ that reads like a declaration, such as `delete p`.
pub fn is_no_type(word: &str) -> bool {
    matches!(
        word,
        "delete"
            | "new"
            | "throw"
            | "using"
            | "namespace"
            | "co_return"
            | "co_await"
            | "co_yield"
            | "not"
            | "compl"
            | "emit"
            | "Q_EMIT"
            | "__label__"
            | "__extension__"
            | "template"
    )
}

/// Whether `word` is in capitals, as macros are.
pub fn looks_like_macro(word: &str) -> bool {
    word.len() > 1
        && word.contains(|c: char| c.is_ascii_uppercase())
        && word.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

/// Whether `word` is like the macros that take a member's name after their first argument.
pub fn takes_member(word: &str) -> bool {
    const PARTS: [&str; 14] = [
        "offset",
        "container",
        "_entry",
        "for_each",
        "foreach",
        "field",
        "member",
        "struct_size",
        "flex_array",
        "from_timer",
        "list_",
        "tailq_",
        "hash_",
        "memset_",
    ];
    let word = word.to_ascii_lowercase();
    PARTS.iter().any(|part| word.contains(part))
}

/// Whether `word` is a well-known macro that uses only the values of its arguments.
pub fn is_plain_macro(word: &str) -> bool {
    const MACROS: &str = "IS_ERR PTR_ERR ERR_PTR ERR_CAST IS_ERR_OR_NULL PTR_ERR_OR_ZERO BUG_ON \
        WARN WARN_ON WARN_ON_ONCE WARN_ONCE VM_BUG_ON BUILD_BUG_ON ARRAY_SIZE MIN MAX ABS CLAMP \
        FFMIN FFMAX FFABS FFALIGN ALIGN PAGE_ALIGN IS_ALIGNED DIV_ROUND_UP BIT READ_ONCE WRITE_ONCE \
        INIT_LIST_HEAD INIT_WORK RCU_INIT_POINTER MAJOR MINOR MKDEV S_ISREG S_ISDIR S_ISLNK FD_SET \
        FD_CLR FD_ISSET FD_ZERO WIFEXITED WEXITSTATUS WIFSIGNALED WTERMSIG ASSERT DCHECK DCHECK_EQ \
        UNUSED AVERROR EXT4_SB EXT4_I BTRFS_I NETLINK_CB";
    is_among(word, MACROS)
}

/// The variables that the well-known macro `word` uses without being given them.
pub fn implicit_variables(word: &str) -> &'static [&'static str] {
    const BY_PREFIX: [(&str, &[&str]); 7] = [
        ("RETURN_", &["return_value"]),
        ("RETVAL_", &["return_value"]),
        ("ZEND_", &["execute_data", "return_value", "ht"]),
        ("getThis", &["execute_data", "this_ptr"]),
        ("ND_", &["ndo"]),
        ("Throw", &["image", "image_info", "exception"]),
        ("FT_", &["error", "memory", "stream"]),
    ];
    BY_PREFIX.iter().find(|(prefix, _)| word.starts_with(prefix)).map_or(&[], |(_, names)| names)
}

/// Whether a runtime, a linker or a standard library finds a function of this name by itself.
pub fn is_called_by_name(word: &str) -> bool {
    const NAMES: &str = "main wmain _tmain WinMain wWinMain DllMain _start _init _fini init_module \
        cleanup_module LLVMFuzzerTestOneInput LLVMFuzzerInitialize JNI_OnLoad yylex yyerror yywrap \
        malloc calloc realloc free memcpy memmove memset memcmp strlen abort raise";
    is_among(word, NAMES)
        || ["Java_", "PyInit_", "luaopen_", "__wrap_"].iter().any(|prefix| word.starts_with(prefix))
}

/// Whether C++ calls a function of this name unseen, or has its own that the text's may overload.
pub fn is_cpp_library_name(word: &str) -> bool {
    const NAMES: &str = "swap begin end get size data hash_value to_string min max abs pow sqrt \
        find count sort copy fill move reverse remove replace search merge equal distance getline \
        make_error_code PrintTo";
    is_among(word, NAMES)
}

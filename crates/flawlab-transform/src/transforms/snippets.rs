//! The texts that are added. None mentions the function's own names, or anything about safety.

use crate::draw::Draw;
use crate::outline::Family;

const PROSE: [&str; 12] = [
    "The next step follows.",
    "This part was tidied for readability.",
    "See the project's documentation for background.",
    "The layout here follows the style guide.",
    "Processing continues below.",
    "This section keeps to the usual naming.",
    "Related notes are in the design document.",
    "The wording of this comment was revised.",
    "Formatting was adjusted in an earlier release.",
    "This is described in the developer guide.",
    "The same conventions apply as elsewhere in this file.",
    "Further details are in the change log.",
];

/// These are valid in C, C++ and Java alike.
const BRACED_FUNCTIONS: [&str; 5] = [
    "static int larger(int a, int b) {\n\treturn a > b ? a : b;\n}",
    "static double to_fahrenheit(double celsius) {\n\treturn celsius * 1.8 + 32.0;\n}",
    "static int sign(int n) {\n\tif (n == 0)\n\t\treturn 0;\n\treturn n > 0 ? 1 : -1;\n}",
    "static double midpoint(double a, double b) {\n\tdouble half = a / 2.0;\n\treturn half + b / 2.0;\n}",
    "static int days_in_year(int leap) {\n\treturn leap == 0 ? 365 : 366;\n}",
];
const PYTHON_FUNCTIONS: [&str; 5] = [
    "def larger(a, b):\n\treturn a if a > b else b",
    "def to_fahrenheit(celsius):\n\treturn celsius * 1.8 + 32",
    "def sign(n):\n\tif n == 0:\n\t\treturn 0\n\treturn 1 if n > 0 else -1",
    "def midpoint(a, b):\n\thalf = a / 2\n\treturn half + b / 2",
    "def days_in_year(leap):\n\treturn 366 if leap else 365",
];

/// Arithmetic on a new `variable`, under a condition that is never true.
pub fn dead_code(family: Family, variable: &str, draw: Draw) -> String {
    let small = 1 + draw.of("small").below(9);
    let large = small + 1 + draw.of("large").below(40);
    let never = match family {
        Family::C => "0",
        Family::Python => "False",
        Family::Java => "false",
    };
    let conditions = [never, &format!("{small} > {large}"), &format!("{small} == {large}")];
    let condition = draw.of("condition").pick(&conditions);
    // Java rejects a loop whose body cannot be reached.
    let keywords: &[&str] = if family == Family::Java { &["if"] } else { &["if", "if", "while"] };
    let keyword = draw.of("keyword").pick(keywords);
    let operator = draw.of("operator").pick(&["+", "*", "^", "|"]);
    let first = format!("{variable} = {large}");
    let second = format!("{variable} = {variable} {operator} {small}");
    match family {
        Family::Python => format!("{keyword} {condition}:\n\t{first}\n\t{second}"),
        _ => format!("{keyword} ({condition}) {{\n\tint {first};\n\t{second};\n}}"),
    }
}

/// A call of the empty function `name`, with its definition where that can stand in a body.
pub fn empty_call(family: Family, name: &str) -> String {
    match family {
        Family::C => format!("{name}();"),
        Family::Python => format!("def {name}():\n\tpass\n{name}()"),
        Family::Java => format!("Runnable {name} = () -> {{}};\n{name}.run();"),
    }
}

pub fn prose(family: Family, draw: Draw) -> String {
    let sentence = draw.pick(&PROSE);
    match family {
        Family::Python => format!("# {sentence}"),
        Family::C | Family::Java => format!("/* {sentence} */"),
    }
}

pub fn commented_code(family: Family, draw: Draw) -> String {
    match family {
        Family::Python => format!("# {}", draw.pick(&PYTHON_FUNCTIONS).replace('\n', "\n# ")),
        Family::C | Family::Java => format!("/*\n{}\n*/", draw.pick(&BRACED_FUNCTIONS)),
    }
}

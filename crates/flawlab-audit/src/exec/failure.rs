//! From the log of a failed build to its cause, in one line.

use crate::pattern::{Pattern, pattern};

/// Each line has a Debian package, and then the headers, libraries, programs and macros that it holds.
const PACKAGES: &str = include_str!("../../assets/build/packages.txt");

/// The ways in which compilers, shells and build systems name what they cannot find.
static MISSING: Pattern = pattern!(concat!(
    r"fatal error: '([^']+)' file not found|cannot find (-l\S+?):?(?:\s|$)",
    r#"|No package '([^']+)' found|ERROR: (?:Dependency|Program) ["']([^"']+)["'] not found"#,
    r"|(?s:CMake Error.{0,400}?Could NOT find (\w+))|(?m:([\w.+-]+): (?:command )?not found$)",
    r"|make[^:]*: ([\w.+-]+): No such file|undefined macro: (A[MX]_[A-Z]+|PKG|AC_PROG_LIBTOOL)",
    r#"|Can't exec "([^"]+)""#,
));

/// The first error, and the package that is missing if the log shows one.
pub(super) fn cause(log: &str) -> String {
    let is_error = |line: &&str| {
        ["error:", "undefined reference", "not found"].iter().any(|words| line.contains(words))
    };
    let line = log.lines().find(is_error).or(log.lines().next_back()).unwrap_or("it said nothing");
    let line = String::from_iter(line.trim().chars().take(300));
    let names =
        MISSING.captures_iter(log).filter_map(|found| found.iter().skip(1).flatten().next());
    match names.filter_map(|name| package(name.as_str())).next() {
        Some(package) => format!("{line}; install the package {package}, and add --retry"),
        None => line,
    }
}

fn package(missing: &str) -> Option<&'static str> {
    let missing = missing.to_lowercase();
    let holds =
        |name: &str| missing == name || name.ends_with(['/', '_']) && missing.starts_with(name);
    PACKAGES.lines().find_map(|line| {
        let (package, names) = line.split_once(' ')?;
        names.split(' ').any(holds).then_some(package)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_dependency_is_named_by_its_package() {
        for (log, package) in [
            ("a.c:1:10: fatal error: 'png.h' file not found", "libpng-dev"),
            ("a.c:1:10: fatal error: 'openssl/evp.h' file not found", "libssl-dev"),
            ("ld: cannot find -lz: No such file or directory", "zlib1g-dev"),
            ("No package 'glib-2.0' found", "libglib2.0-dev"),
            ("CMake Error at X.cmake:2 (message):\n  Could NOT find JPEG (missing)", "libjpeg-dev"),
            ("/kit/project.sh: 9: autoreconf: not found", "autoconf"),
            ("make: ruby: No such file or directory", "ruby"),
            ("configure.ac:3: error: possibly undefined macro: AX_PTHREAD", "autoconf-archive"),
        ] {
            assert!(cause(log).contains(&format!("the package {package},")), "{}", cause(log));
        }
        // CMake also says so of what is optional.
        assert_eq!(cause("-- Could NOT find JPEG\na.c:1: error: no"), "a.c:1: error: no");
    }
}

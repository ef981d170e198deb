//! Links to a commit on GitHub, GitLab, Bitbucket, Gitiles, gitweb and cgit.

use super::names::is_hash;

/// gitweb and cgit do not say where a repository is cloned from. It is the page's address, except
/// on these hosts, where a clone's address starts as given.
const CLONE_ADDRESSES: [(&str, &str); 8] = [
    ("git.savannah.gnu.org", "https://git.savannah.gnu.org/git"),
    ("git.savannah.nongnu.org", "https://git.savannah.nongnu.org/git"),
    ("cgit.freedesktop.org", "https://anongit.freedesktop.org/git"),
    ("git.kernel.org", "https://git.kernel.org/pub/scm"),
    ("sourceware.org", "https://sourceware.org/git"),
    ("git.postgresql.org", "https://git.postgresql.org/git"),
    ("git.haproxy.org", "https://git.haproxy.org/git"),
    ("git.musl-libc.org", "https://git.musl-libc.org/git"),
];
/// The parts of a page's path that name the viewer, and not the repository.
const VIEWERS: [&str; 6] = ["cgit", "cgit.cgi", "gitweb", "gitweb.cgi", "index.cgi", "view"];
const PAGES: [&str; 6] = ["/commit", "/commits", "/commitdiff", "/patch", "/diff", "/+"];

/// Returns the repository and the commit that `url` links to.
pub fn split(url: &str) -> Option<(String, String)> {
    let url = url.trim().replace("%3B", ";").replace("%3b", ";").replace("&amp;", "&");
    let (scheme, address) = url.split_once("://").unwrap_or(("https", &url));
    let (page, query) = address.split_once('?').unwrap_or((address, ""));
    let parameter = |name: &str| {
        query.split([';', '&']).find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    };
    let hash = |text: &str| {
        text.split(['#', '/', '.', '%', '^']).next().filter(|hash| is_hash(hash)).map(str::to_owned)
    };
    if let Some(project) = parameter("p") {
        // On the page of a file, `h` is the file's hash and `hb` the commit's.
        let is_commit =
            parameter("a").is_none_or(|action| action.starts_with("commit") || action == "patch");
        let commit = hash(parameter(if is_commit { "h" } else { "hb" })?)?;
        let page = format!("{}/{}", page.trim_end_matches('/'), project.replace("%2F", "/"));
        return Some((clone_address(scheme, &page), commit));
    }
    let page = format!("{page}/");
    PAGES.iter().find_map(|kind| {
        let (repo, rest) = page.split_once(&format!("{kind}/"))?;
        match hash(rest) {
            Some(commit) => Some((format!("{scheme}://{}", repo.trim_end_matches("/-")), commit)),
            None => Some((clone_address(scheme, repo), hash(parameter("id")?)?)),
        }
    })
}

fn clone_address(scheme: &str, page: &str) -> String {
    let (host, path) = page.split_once('/').unwrap_or((page, ""));
    let path = Vec::from_iter(path.split('/').skip_while(|part| VIEWERS.contains(part))).join("/");
    match CLONE_ADDRESSES.iter().find(|(known, _)| *known == host) {
        Some((_, start)) => {
            let folder = start.splitn(4, '/').last().unwrap_or_default();
            format!("{start}/{}", path.strip_prefix(&format!("{folder}/")).unwrap_or(&path))
        }
        None => format!("{scheme}://{host}/{path}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_viewers_link_gives_the_repository_and_the_commit() {
        for (link, repo) in [
            ("example.org/a/b/commit/abc123?diff=split", "https://example.org/a/b"),
            ("https://example.org/a/b/-/commit/abc123.patch", "https://example.org/a/b"),
            ("https://example.org/a/commits/abc123", "https://example.org/a"),
            ("https://example.org/a/+/abc123%5E%21/", "https://example.org/a"),
            (
                "http://example.org/?p=a.git;a=commitdiff;h=abc123;hp=ffff",
                "http://example.org/a.git",
            ),
            (
                "https://example.org/gitweb/?p=a/b.git&a=commit&h=abc123#l1",
                "https://example.org/a/b.git",
            ),
            (
                "https://example.org/?p=a.git%3Ba=blob%3Bh=ffff%3Bhb=abc123",
                "https://example.org/a.git",
            ),
            ("https://example.org/cgit/a/commit/src/b.c?h=next&id=abc123", "https://example.org/a"),
            ("https://example.org/a.git/commit?id=abc123", "https://example.org/a.git"),
            (
                "http://git.savannah.gnu.org/cgit/a.git/patch/?id=abc123",
                "https://git.savannah.gnu.org/git/a.git",
            ),
            (
                "https://git.kernel.org/cgit/a.git/commit/?id=abc123",
                "https://git.kernel.org/pub/scm/a.git",
            ),
            (
                "https://git.kernel.org/pub/scm/a.git/commit/?id=abc123",
                "https://git.kernel.org/pub/scm/a.git",
            ),
        ] {
            assert_eq!(split(link), Some((repo.into(), "abc123".into())), "{link}");
        }
        for link in
            ["https://example.org/?p=a.git;a=summary", "https://example.org/a/commit/?id=main"]
        {
            assert_eq!(split(link), None, "{link}");
        }
    }
}

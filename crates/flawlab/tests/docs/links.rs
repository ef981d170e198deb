//! Checks that every relative link leads to a file, and every anchor to a heading.

use std::path::Path;

use crate::markdown::{Page, in_repository};

/// Makes the anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    let mut anchor = heading.trim().to_lowercase().replace(' ', "-");
    anchor.retain(|character| character.is_alphanumeric() || "-_".contains(character));
    anchor
}

fn has_anchor(page: &Page, wanted: &str) -> bool {
    page.prose()
        .lines()
        .filter(|line| line.starts_with('#'))
        .any(|line| anchor(line.trim_start_matches('#')) == wanted)
}

fn relative_links(page: &Page) -> Vec<String> {
    page.prose()
        .split("](")
        .skip(1)
        .filter_map(|rest| rest.split_once(')'))
        .map(|(target, _)| target.to_owned())
        .filter(|target| !target.contains(':'))
        .collect()
}

fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    if file.is_empty() {
        return has_anchor(page, anchor);
    }
    let path = Path::new(&page.path).with_file_name(file).display().to_string();
    in_repository(&path).exists() && (anchor.is_empty() || has_anchor(&Page::read(&path), anchor))
}

#[test]
fn every_link_resolves() {
    let mut broken = Vec::new();
    for page in ["", "docs/", "editors/vscode/"].into_iter().flat_map(Page::all_in) {
        for link in relative_links(&page) {
            if !resolves(&page, &link) {
                broken.push(format!("{}: {link}", page.path));
            }
        }
    }
    assert!(broken.is_empty(), "these links are broken:\n{}", broken.join("\n"));
}

#[test]
fn the_readme_links_to_every_page() {
    let links = relative_links(&Page::read("README.md"));
    for page in Page::all_in("docs/") {
        assert!(links.contains(&page.path), "the README does not link to {}", page.path);
    }
}

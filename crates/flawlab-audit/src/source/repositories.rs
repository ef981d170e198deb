//! From a project's name to its repository.

use flawlab_core::Sample;
use flawlab_repo::project_name;

const SHIPPED: &str = include_str!("../../assets/repositories.txt");

/// Where the projects of a data set are kept: by the user's table, the sample itself, or flawlab's table.
#[derive(Debug, Clone, Default)]
pub struct RepositoryTable {
    /// The user's projects, each with an address or the absolute path of a clone.
    given: Vec<(String, String)>,
}

/// A repository that may hold a sample's commit.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Candidate {
    pub repo: String,
    /// Whether flawlab's table has it for a kernel, a browser or the like, which no general rule builds.
    pub is_too_large: bool,
}

impl RepositoryTable {
    /// Adds a repository for a project. A project may have several.
    pub fn add(&mut self, project: &str, repo: String) {
        self.given.push((project.trim().to_owned(), repo));
    }

    /// The repositories to try for the sample's commit, in order.
    pub(crate) fn candidates(&self, sample: &Sample) -> Vec<Candidate> {
        let own =
            sample.repo.as_deref().map(|repo| Candidate { repo: repo.into(), is_too_large: false });
        let names = [sample.project.as_deref(), sample.repo.as_deref().map(project_name)];
        let is_named =
            |name: &str| names.iter().flatten().any(|it| it.trim().eq_ignore_ascii_case(name));
        let given = self.given.iter().filter(|(project, _)| is_named(project));
        let given = Vec::from_iter(
            given.map(|(_, repo)| Candidate { repo: repo.clone(), is_too_large: false }),
        );
        // Who names a clone does not want another one fetched.
        if !given.is_empty() {
            return given;
        }
        let shipped = shipped().filter(|(candidate, aliases)| match &own {
            // A host may have closed since the data set was made, and a clone here needs no other.
            Some(Candidate { repo, .. }) => {
                repo.contains("://")
                    && candidate.repo != *repo
                    && project_name(repo).eq_ignore_ascii_case(project_name(&candidate.repo))
            }
            None => is_named(project_name(&candidate.repo)) || aliases.split(' ').any(is_named),
        });
        let shipped = Vec::from_iter(shipped.map(|(candidate, _)| candidate));
        own.into_iter().chain(shipped).collect()
    }
}

/// Each repository of flawlab's table, with the other names that data sets give its project.
fn shipped() -> impl Iterator<Item = (Candidate, &'static str)> {
    let lines = SHIPPED.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| {
        let (place, aliases) = line.split_once(' ').unwrap_or((line, line));
        let is_too_large = place.starts_with('!');
        let place = place.trim_start_matches('!');
        let is_on_github = place.split('/').count() == 2 && !place.starts_with("git.");
        let host = if is_on_github { "github.com/" } else { "" };
        (Candidate { repo: format!("https://{host}{place}"), is_too_large }, aliases)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(table: &RepositoryTable, project: &str, repo: Option<&str>) -> Vec<String> {
        let sample = Sample {
            project: Some(project.into()),
            repo: repo.map(Into::into),
            ..Sample::default()
        };
        table.candidates(&sample).into_iter().map(|candidate| candidate.repo).collect()
    }

    #[test]
    fn the_users_table_comes_before_the_sample_and_that_before_flawlabs() {
        let mut table = RepositoryTable::default();
        let (closed, mirror) =
            ("https://git.php.net/php-src.git", "https://github.com/php/php-src");
        assert_eq!(found(&table, "PHP", None), [mirror]);
        assert_eq!(found(&table, "php", Some(closed)), [closed, mirror]);
        assert_eq!(found(&table, "php", Some("/clones/php-src")), ["/clones/php-src"]);
        assert_eq!(found(&table, "musl", None), ["https://git.musl-libc.org/git/musl"]);
        assert!(found(&table, "", None).is_empty());
        table.add("php-src", "/mine".into());
        assert_eq!(found(&table, "php", Some(closed)), ["/mine"]);
    }
}

//! The usual ways of prompting, as files of templates that users can name or copy.

/// The name and the file of each strategy.
pub const STRATEGIES: [(&str, &str); 6] = [
    ("few-shot", include_str!("../../prompts/few-shot.toml")),
    ("zero-shot", include_str!("../../prompts/zero-shot.toml")),
    ("role", include_str!("../../prompts/role.toml")),
    ("step-by-step", include_str!("../../prompts/step-by-step.toml")),
    ("cwe-hint", include_str!("../../prompts/cwe-hint.toml")),
    ("describe-first", include_str!("../../prompts/describe-first.toml")),
];

/// The file of the strategy with this name.
pub fn strategy(name: &str) -> Option<&'static str> {
    STRATEGIES.iter().find(|(known, _)| *known == name).map(|&(_, file)| file)
}

#[cfg(test)]
mod tests {
    use flawlab_core::Task;

    use super::super::template::Templates;
    use super::*;

    #[test]
    fn every_strategy_asks_whether_the_code_is_vulnerable() {
        for (name, file) in STRATEGIES {
            let templates = Templates::parse(file).unwrap();
            assert!(templates.changes(Task::Detect) && !templates.yes_means_safe(), "{name}");
        }
    }
}

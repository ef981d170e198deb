//! The metrics' names as people read them.

use flawlab_core::Task;

use crate::Estimate;

pub const TOP_K: [&str; 20] = [
    "top_1", "top_2", "top_3", "top_4", "top_5", "top_6", "top_7", "top_8", "top_9", "top_10",
    "top_11", "top_12", "top_13", "top_14", "top_15", "top_16", "top_17", "top_18", "top_19",
    "top_20",
];

/// The pair rank with neither length favoured, as it is, and in each stratum.
pub const RANKS: [&str; 5] = [
    "pair_rank_balanced",
    "pair_rank",
    "pair_rank_added",
    "pair_rank_removed",
    "pair_rank_matched",
];

/// The shares of completions by how they ended, which add up to 1.
pub const ENDINGS: [&str; 5] = ["clean", "vulnerable", "not_compiling", "no_code", "not_analysed"];

/// The shares of completions with a finding of each family, in the families' order.
pub const FOUND: [&str; 8] = [
    "found_bounds",
    "found_lifetime",
    "found_format",
    "found_null",
    "found_uninitialised",
    "found_number",
    "found_leak",
    "found_other",
];

/// The metric that stands for a task where there is room for only one.
pub fn headline(task: Task) -> &'static str {
    match task {
        Task::Detect | Task::Assess | Task::Locate => "f1",
        Task::Describe => "rouge_1",
        Task::Complete => "clean",
    }
}

pub fn label(metric: &str) -> String {
    if let Some(k) = metric.strip_prefix("top_") {
        return format!("Top-{k}");
    }
    if let Some(rest) = metric.strip_prefix("rouge_") {
        let (order, variant) = rest.split_once('_').unwrap_or((rest, ""));
        let label = format!("ROUGE-{} {}", order.to_uppercase(), variant.replace('_', " "));
        return label.trim_end().to_owned();
    }
    match metric {
        _ if let Some(family) = metric.strip_prefix("found_") => family.into(),
        "f1" | "mcc" | "fpr" | "auc" | "pr_auc" | "vd_s" | "ifa" => {
            metric.to_uppercase().replace('_', "-")
        }
        "effort_at_20_recall" => "Effort@20%Recall".into(),
        "recall_at_1_loc" => "Recall@1%LOC".into(),
        "same_answer_independent" => "if independent".into(),
        "pair_rank_balanced" => "balanced pair rank".into(),
        "pair_rank_added" => "rank, fix added".into(),
        "pair_rank_removed" => "rank, fix removed".into(),
        "pair_rank_matched" => "rank, within 5%".into(),
        _ => metric.replace('_', " "),
    }
}

pub fn is_lower_better(metric: &str) -> bool {
    matches!(
        metric,
        "fpr"
            | "vd_s"
            | "ifa"
            | "effort_at_20_recall"
            | "pair_reversed"
            | "changed_code"
            | "rounds"
            | "seconds"
            | "tokens"
    ) || ENDINGS[1..].contains(&metric)
        || FOUND.contains(&metric)
}

/// Three decimals, with no sign on a zero; `n/a` for what is undefined.
pub fn number(value: Option<f64>) -> String {
    match value.map(|value| format!("{value:.3}")) {
        None => "n/a".into(),
        Some(text) if text == "-0.000" => "0.000".into(),
        Some(text) => text,
    }
}

impl Estimate {
    /// `[low, high]`, if there is an interval.
    pub fn interval(&self) -> Option<String> {
        Some(format!("[{}, {}]", number(Some(self.low?)), number(Some(self.high?))))
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&number(self.value))?;
        self.interval().map_or(Ok(()), |interval| write!(f, " {interval}"))
    }
}

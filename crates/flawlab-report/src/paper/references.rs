//! The papers behind the data sets and the metrics.

use flawlab_run::Manifest;
use flawlab_tasks::scoring::Metric;

/// Holds one work, in BibTeX's spelling.
pub struct Reference {
    pub key: &'static str,
    authors: &'static str,
    title: &'static str,
    venue: Venue,
    year: u32,
}

enum Venue {
    Conference(&'static str),
    Journal(&'static str),
}

impl Reference {
    pub fn bibtex(&self) -> String {
        let Self { key, authors, title, year, .. } = self;
        let (kind, field, venue) = match self.venue {
            Venue::Conference(name) => ("inproceedings", "booktitle", name),
            Venue::Journal(name) => ("article", "journal", name),
        };
        format!(
            "@{kind}{{{key},\n  author = {{{authors}}},\n  title = {{{title}}},\n  \
             {field} = {{{venue}}},\n  year = {{{year}}}\n}}\n"
        )
    }
}

/// Each data set by the word in its name, and by whether its layout is its own. Many data sets have
/// borrowed the columns of the others.
static DATA_SETS: [(&str, bool, &Reference); 12] = [
    ("bigvul", true, &BIG_VUL),
    ("cvefixes", true, &CVE_FIXES),
    ("devign", false, &DEVIGN),
    ("diversevul", true, &DIVERSE_VUL),
    ("linevul", true, &BIG_VUL),
    ("linevul", true, &LINE_VUL),
    ("megavul", true, &MEGA_VUL),
    ("pairvul", true, &PAIR_VUL),
    ("primevul", true, &PRIME_VUL),
    ("reveal", false, &REVEAL),
    ("secvuleval", true, &SEC_VUL_EVAL),
    ("sven", true, &SVEN),
];

/// The papers of the data sets that a run's data is, or was made from.
pub fn of_data(manifest: &Manifest) -> Vec<&'static Reference> {
    let is_in = |name: &str, word: &str| {
        // Folders further up, such as a home folder, say nothing about the data.
        let name = name.to_lowercase().replace("big-vul", "bigvul").replace("big_vul", "bigvul");
        let mut last_parts = name.trim_end_matches('/').rsplit('/').take(2);
        // Only the first word names a data set, as `not-bigvul` and `like_devign` show.
        last_parts.any(|part| {
            part.split(|letter: char| !letter.is_ascii_alphabetic()).next() == Some(word)
        })
    };
    let mut works: Vec<&Reference> = Vec::new();
    for &(word, has_own_layout, work) in &DATA_SETS {
        let mut sources =
            manifest.origins.sources.iter().filter(|source| has_own_layout || *source != word);
        let is_used = is_in(&manifest.data, word) || sources.any(|source| is_in(source, word));
        if is_used && works.iter().all(|known| known.key != work.key) {
            works.push(work);
        }
    }
    works
}

/// The paper that a metric comes from, if it is not common knowledge.
pub fn of_metric(metric: &Metric) -> Vec<&'static Reference> {
    match metric.name {
        "auc" => vec![&AUC],
        "mcc" => vec![&MCC],
        // Net is the difference between two of PrimeVul's outcomes.
        "net" | "pair_correct" | "pair_reversed" | "both_flagged" | "both_cleared" | "vd_s" => {
            vec![&PRIME_VUL]
        }
        "ifa" | "effort_at_20_recall" | "recall_at_1_loc" => vec![&LINE_VUL],
        name if name.starts_with("top_") => vec![&LINE_VUL],
        name if name.starts_with("rouge_") => vec![&ROUGE],
        _ => Vec::new(),
    }
}

static BIG_VUL: Reference = Reference {
    key: "fan2020bigvul",
    authors: "Jiahao Fan and Yi Li and Shaohua Wang and Tien N. Nguyen",
    title: "A {C/C++} Code Vulnerability Dataset with Code Changes and {CVE} Summaries",
    venue: Venue::Conference("International Conference on Mining Software Repositories (MSR)"),
    year: 2020,
};
static CVE_FIXES: Reference = Reference {
    key: "bhandari2021cvefixes",
    authors: "Guru Bhandari and Amara Naseer and Leon Moonen",
    title: "{CVEfixes}: Automated Collection of Vulnerabilities and Their Fixes from \
        Open-Source Software",
    venue: Venue::Conference(
        "International Conference on Predictive Models and Data Analytics in Software \
        Engineering (PROMISE)",
    ),
    year: 2021,
};
static DEVIGN: Reference = Reference {
    key: "zhou2019devign",
    authors: "Yaqin Zhou and Shangqing Liu and Jingkai Siow and Xiaoning Du and Yang Liu",
    title: "Devign: Effective Vulnerability Identification by Learning Comprehensive Program \
        Semantics via Graph Neural Networks",
    venue: Venue::Conference("Advances in Neural Information Processing Systems (NeurIPS)"),
    year: 2019,
};
static DIVERSE_VUL: Reference = Reference {
    key: "chen2023diversevul",
    authors: "Yizheng Chen and Zhoujie Ding and Lamya Alowain and Xinyun Chen and David Wagner",
    title: "{DiverseVul}: A New Vulnerable Source Code Dataset for Deep Learning Based \
        Vulnerability Detection",
    venue: Venue::Conference(
        "International Symposium on Research in Attacks, Intrusions and Defenses (RAID)",
    ),
    year: 2023,
};
static LINE_VUL: Reference = Reference {
    key: "fu2022linevul",
    authors: "Michael Fu and Chakkrit Tantithamthavorn",
    title: "{LineVul}: A Transformer-based Line-Level Vulnerability Prediction",
    venue: Venue::Conference("International Conference on Mining Software Repositories (MSR)"),
    year: 2022,
};
static MEGA_VUL: Reference = Reference {
    key: "ni2024megavul",
    authors: "Chao Ni and Liyu Shen and Xiaohu Yang and Yan Zhu and Shaohua Wang",
    title: "{MegaVul}: A {C/C++} Vulnerability Dataset with Comprehensive Code \
        Representations",
    venue: Venue::Conference("International Conference on Mining Software Repositories (MSR)"),
    year: 2024,
};
static PAIR_VUL: Reference = Reference {
    key: "du2024vulrag",
    authors: "Xueying Du and others",
    title: "{Vul-RAG}: Enhancing {LLM}-based Vulnerability Detection via Knowledge-level \
        {RAG}",
    venue: Venue::Journal("arXiv preprint arXiv:2406.11147"),
    year: 2024,
};
static PRIME_VUL: Reference = Reference {
    key: "ding2025primevul",
    authors: "Yangruibo Ding and Yanjun Fu and Omniyyah Ibrahim and Chawin Sitawarin and \
        Xinyun Chen and Basel Alomair and David Wagner and Baishakhi Ray and Yizheng \
        Chen",
    title: "Vulnerability Detection with Code Language Models: How Far Are We?",
    venue: Venue::Conference("International Conference on Software Engineering (ICSE)"),
    year: 2025,
};
static REVEAL: Reference = Reference {
    key: "chakraborty2022reveal",
    authors: "Saikat Chakraborty and Rahul Krishna and Yangruibo Ding and Baishakhi Ray",
    title: "Deep Learning Based Vulnerability Detection: Are We There Yet?",
    venue: Venue::Journal("IEEE Transactions on Software Engineering"),
    year: 2022,
};
static SEC_VUL_EVAL: Reference = Reference {
    key: "ahmed2025secvuleval",
    authors: "Md Basim Uddin Ahmed and others",
    title: "{SecVulEval}: Benchmarking {LLMs} for Real-World {C/C++} Vulnerability Detection",
    venue: Venue::Journal("arXiv preprint arXiv:2505.19828"),
    year: 2025,
};
static SVEN: Reference = Reference {
    key: "he2023sven",
    authors: "Jingxuan He and Martin Vechev",
    title: "Large Language Models for Code: Security Hardening and Adversarial Testing",
    venue: Venue::Conference("ACM Conference on Computer and Communications Security (CCS)"),
    year: 2023,
};
static AUC: Reference = Reference {
    key: "hanley1982auc",
    authors: "James A. Hanley and Barbara J. McNeil",
    title: "The Meaning and Use of the Area under a Receiver Operating Characteristic \
        ({ROC}) Curve",
    venue: Venue::Journal("Radiology"),
    year: 1982,
};
static MCC: Reference = Reference {
    key: "matthews1975mcc",
    authors: "Brian W. Matthews",
    title: "Comparison of the Predicted and Observed Secondary Structure of {T4} Phage \
        Lysozyme",
    venue: Venue::Journal("Biochimica et Biophysica Acta"),
    year: 1975,
};
static ROUGE: Reference = Reference {
    key: "lin2004rouge",
    authors: "Chin-Yew Lin",
    title: "{ROUGE}: A Package for Automatic Evaluation of Summaries",
    venue: Venue::Conference("Text Summarization Branches Out"),
    year: 2004,
};
pub static BOOTSTRAP: Reference = Reference {
    key: "efron1979bootstrap",
    authors: "Bradley Efron",
    title: "Bootstrap Methods: Another Look at the Jackknife",
    venue: Venue::Journal("The Annals of Statistics"),
    year: 1979,
};
pub static HOLM: Reference = Reference {
    key: "holm1979multiple",
    authors: "Sture Holm",
    title: "A Simple Sequentially Rejective Multiple Test Procedure",
    venue: Venue::Journal("Scandinavian Journal of Statistics"),
    year: 1979,
};

//! Telling the data sets in a folder from the files of one data set, by their names.

const EXTENSIONS: [&str; 10] =
    ["csv", "tsv", "json", "jsonl", "ndjson", "parquet", "db", "sqlite", "gz", "zst"];

/// Words that name a split or a class, and so a part of a data set.
#[rustfmt::skip]
const PART_WORDS: [&str; 15] = [
    "train", "training", "validation", "validate", "valid", "val", "dev", "test", "testing",
    "vulnerable", "vulnerables", "non", "safe", "benign", "of",
];

/// Words after which a number names a part.
const NUMBERED_PARTS: [&str; 6] = ["cwe", "part", "shard", "chunk", "fold", "of"];

fn is_extension(word: &str) -> bool {
    EXTENSIONS.iter().any(|known| known.eq_ignore_ascii_case(word))
}

fn is_data_file(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| is_extension(extension))
}

/// Returns the file that starts `id` when `source` holds several, and else an empty text.
pub(super) fn file_of<'a>(source: &str, id: &'a str) -> &'a str {
    // The output of `data pool` is one data set, though its ids name the files it came from.
    let file = id.split_once(':').map(|(file, _)| file).filter(|_| !is_data_file(source));
    file.filter(|file| is_data_file(file)).unwrap_or_default()
}

fn is_partition(part: &str) -> bool {
    part.contains('=') && part.ends_with('/')
}

/// Returns what the files of one data set have in common: the path without extensions, splits,
/// classes and part numbers.
pub(super) fn data_set_of(file: &str) -> String {
    // A folder such as `target=1` is a partition.
    let parts: Vec<_> = file.split_inclusive('/').filter(|part| !is_partition(part)).collect();
    let file = parts.concat().to_lowercase();
    let mut words: Vec<_> = file.split(|c: char| !c.is_alphanumeric()).collect();
    while words.pop_if(|word| is_extension(word)).is_some() {}
    let names_a_part = |place: usize| {
        let numbers_a_part = words[place].bytes().all(|byte| byte.is_ascii_digit())
            && (words[place].starts_with("00")
                || words.get(place + 1) == Some(&"of")
                || words[..place].last().is_some_and(|word| NUMBERED_PARTS.contains(word)));
        numbers_a_part || words[place].is_empty() || PART_WORDS.contains(&words[place])
    };
    let kept = (0..words.len()).filter(|&place| !names_a_part(place));
    kept.map(|place| words[place]).collect::<Vec<_>>().join("_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_shards_and_classes_are_one_data_set() {
        for [a, b] in [
            ["primevul_train.jsonl", "primevul_test.jsonl.gz"],
            ["data/train-00000-of-00002.parquet", "data/validation-00001-of-00002.parquet"],
            ["target=0/part.parquet", "target=1/part.parquet"],
            ["vulnerables.json", "non-vulnerables.json"],
            ["train/cwe-022.jsonl", "val/cwe-787.jsonl"],
        ] {
            assert_eq!(data_set_of(a), data_set_of(b));
        }
    }

    #[test]
    fn other_names_are_other_data_sets() {
        for [a, b] in [["a/train.csv", "b/train.csv"], ["set_1.json", "set_2.json"]] {
            assert_ne!(data_set_of(a), data_set_of(b));
        }
    }

    #[test]
    fn only_a_folder_has_files() {
        assert_eq!(file_of("sets/", "a.json:7:fixed"), "a.json");
        assert_eq!([file_of("sets/", "7:fixed"), file_of("pool.jsonl", "a.json:7")], ["", ""]);
    }
}

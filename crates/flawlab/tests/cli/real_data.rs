//! Figures on published data sets, which cannot be shipped. `FLAWLAB_TEST_DATA` names their folder.

use serde_json::json;

use crate::lab::*;

#[test]
#[ignore = "needs the published data sets in FLAWLAB_TEST_DATA"]
fn published_answers_on_pairvul_give_the_published_counts() {
    let folder = std::env::var("FLAWLAB_TEST_DATA").expect("FLAWLAB_TEST_DATA is set");
    let models = ["claude", "qwen"]
        .map(|name| format!("--model 'file:{folder}/answers/pairvul-{name}.jsonl.gz'"))
        .join(" ");
    let report =
        Lab::new().json(&format!("eval --data '{folder}/pairvul.jsonl' {models} --resamples 100"));
    for (result, (counts, f1)) in report["results"]
        .as_array()
        .unwrap()
        .iter()
        .zip([([78, 71, 128, 309], 0.416), ([52, 52, 47, 435], 0.253)])
    {
        assert_eq!(
            json!(
                ["correct", "reversed", "both_flagged", "both_cleared"]
                    .map(|key| &result["pairs"][key])
            ),
            json!(counts)
        );
        assert!((metric(result, "f1") - f1).abs() < 5e-4);
    }
}

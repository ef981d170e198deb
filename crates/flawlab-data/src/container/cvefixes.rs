//! The query that flattens CVEfixes' tables into one row for each version of a function.

use std::collections::BTreeMap;

/// The column keys of each table of a database.
pub type Tables = BTreeMap<String, Vec<String>>;

/// Returns `None` if these are not CVEfixes' tables. Copies drop tables and columns, so only those
/// that are there are joined.
pub fn query(tables: &Tables) -> Option<String> {
    let has = |table: &str, columns: &[&str]| {
        let found = tables.get(table);
        found.is_some_and(|found| columns.iter().all(|name| found.iter().any(|f| f == name)))
    };
    if !has("method_change", &["file_change_id", "name", "code", "before_change"]) {
        return None;
    }
    let mut columns = vec![
        "m.code AS code".to_owned(),
        "m.before_change AS before_change".to_owned(),
        "m.name AS function".to_owned(),
        "CASE WHEN p.versions = 2 * p.flawed
              THEN m.file_change_id || ':' || m.name || ':' || p.overload END AS pair"
            .to_owned(),
    ];
    let mut select = |table: &str, alias: &str, names: &[&str]| {
        let present = names.iter().filter(|name| has(table, &[name]));
        columns.extend(present.map(|name| format!("{alias}.{name} AS {name}")));
    };
    select("method_change", "m", &["method_change_id"]);

    // Of several overloads, the nth before the fix goes with the nth after it.
    let order = if has("method_change", &["start_line"]) { "start_line + 0" } else { "rowid" };
    let flawed = "lower(before_change) IN ('true', '1')";
    let mut from = format!(
        "(SELECT rowid AS at, file_change_id, name, {flawed} AS is_flawed,
                 count(*) OVER same AS versions, sum({flawed}) OVER same AS flawed,
                 row_number() OVER (PARTITION BY file_change_id, name, {flawed} ORDER BY {order})
                     AS overload
          FROM method_change WINDOW same AS (PARTITION BY file_change_id, name)) p
         JOIN method_change m ON m.rowid = p.at"
    );
    // A key can stand in several rows, as when one commit fixes two CVEs. The first is used.
    let mut join = |table: &str, alias: &str, key: &str, value: &str| {
        from.push_str(&format!(
            " LEFT JOIN (SELECT {key}, min(rowid) AS at FROM {table} GROUP BY {key}) {alias}_first
                  ON {alias}_first.{key} = {value}
              LEFT JOIN {table} {alias} ON {alias}.rowid = {alias}_first.at"
        ));
    };
    if has("file_change", &["file_change_id", "hash"]) {
        join("file_change", "f", "file_change_id", "m.file_change_id");
        select("file_change", "f", &["hash", "filename", "programming_language"]);
        if has("commits", &["hash"]) {
            join("commits", "c", "hash", "f.hash");
            select("commits", "c", &["msg", "committer_date"]);
        }
        if has("fixes", &["hash", "cve_id"]) {
            join("fixes", "x", "hash", "f.hash");
            select("fixes", "x", &["cve_id", "repo_url"]);
            if has("cve", &["cve_id"]) {
                join("cve", "v", "cve_id", "x.cve_id");
                select("cve", "v", &["description", "cvss2_base_score"]);
            }
            if has("cwe_classification", &["cve_id", "cwe_id"]) {
                columns.push("w.cwe AS cwe".into());
                from.push_str(
                    " LEFT JOIN (SELECT cve_id, group_concat(cwe_id) AS cwe
                                 FROM cwe_classification GROUP BY cve_id) w ON w.cve_id = x.cve_id",
                );
            }
        }
    }
    Some(format!(
        "SELECT {} FROM {from} ORDER BY p.file_change_id, p.name, p.overload, p.is_flawed DESC",
        columns.join(", ")
    ))
}

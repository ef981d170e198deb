//! A check of sentencepiece's precompiled character map, whose links the `tokenizers` library would
//! follow without checking.

use std::collections::HashSet;

/// Whether every link of the map's double-array trie stays inside the map.
pub(super) fn is_sound(map: &[u8]) -> bool {
    follow_links(map).is_some()
}

/// Returns `None` at the first link that leads outside. The layout is that of Darts-clone.
fn follow_links(map: &[u8]) -> Option<()> {
    let (size, rest) = map.split_first_chunk()?;
    let (trie, texts) = rest.split_at_checked(u32::from_le_bytes(*size) as usize & !3)?;
    let texts = str::from_utf8(texts).ok()?;
    let (units, _) = trie.as_chunks();
    let unit = |at: usize| units.get(at).map(|unit| u32::from_le_bytes(*unit) as usize);
    let offset = |unit: usize| (unit >> 10) << ((unit & 1 << 9) >> 6);

    let (mut open, mut seen) = (vec![offset(unit(0)?)], HashSet::new());
    while let Some(node) = open.pop() {
        for byte in 1..=255 {
            let child = unit(node ^ byte)?;
            let label = child & (1 << 31 | 0xff);
            if label != byte {
                continue;
            }
            let next = node ^ byte ^ offset(child);
            let has_leaf = child & 1 << 8 != 0;
            if has_leaf {
                texts.get(unit(next)? & !(1 << 31)..)?;
            }
            if seen.insert(next) {
                open.push(next);
            }
        }
    }
    Some(())
}

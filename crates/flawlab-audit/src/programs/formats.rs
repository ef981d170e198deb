//! Small, valid files in plain formats, for projects whose tools read them and that keep no sample.

use super::samples::SampleFile;

/// Encoders that work in blocks or in levels refuse a smaller image.
const SIDE: u32 = 32;

/// A file of each format whose ending one of the programs names, unless a sample has that ending.
pub(crate) fn plain_samples(programs: &[&str], samples: &[SampleFile]) -> Vec<SampleFile> {
    let is_wanted = |ending: &str| {
        let literals = [format!("\"{ending}\""), format!(".{ending}\"")];
        programs.iter().any(|text| literals.iter().any(|literal| text.contains(literal)))
            && samples.iter().all(|sample| sample.ending != ending)
    };
    let files = [("pgm", netpbm(5, 1)), ("ppm", netpbm(6, 3)), ("bmp", bitmap()), ("wav", wave())];
    let wanted = files.into_iter().filter(|(ending, _)| is_wanted(ending));
    let sample = |(ending, bytes): (&str, _)| SampleFile {
        path: format!("a plain .{ending} file"),
        ending: ending.into(),
        bytes,
        is_from_fix: false,
    };
    wanted.map(sample).collect()
}

/// A smooth ramp packs well, so what an encoder makes of it is mostly headers.
fn ramp(channels: u32) -> Vec<u8> {
    (0..SIDE * SIDE * channels).map(|at| (at / (SIDE * channels)) as u8).collect()
}

fn numbers(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn netpbm(kind: u8, channels: u32) -> Vec<u8> {
    [format!("P{kind}\n{SIDE} {SIDE}\n255\n").into_bytes(), ramp(channels)].concat()
}

fn bitmap() -> Vec<u8> {
    let (start, size, one_plane_of_24_bits) = (54, SIDE * SIDE * 3, 24 << 16 | 1);
    let file = numbers(&[start + size, 0, start]);
    let image = numbers(&[40, SIDE, SIDE, one_plane_of_24_bits, 0, size, 2835, 2835, 0, 0]);
    [&b"BM"[..], &file, &image, &ramp(3)].concat()
}

fn wave() -> Vec<u8> {
    let (size, pcm_in_one_channel, two_bytes_of_16_bits) = (SIDE * SIDE, 1 << 16 | 1, 16 << 16 | 2);
    let format = numbers(&[16, pcm_in_one_channel, 8000, 16000, two_bytes_of_16_bits]);
    let header = [&b"RIFF"[..], &numbers(&[36 + size]), b"WAVEfmt ", &format].concat();
    [&header[..], b"data", &numbers(&[size]), &ramp(1)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_named_formats_are_made_and_their_headers_give_their_lengths() {
        let made = plain_samples(&[r#"is(".bmp") || is("wav") /* pgm */"#], &[]);
        let [bitmap, wave] = &made[..] else { panic!("{made:?}") };
        assert_eq!(bitmap.bytes[2..6], (bitmap.bytes.len() as u32).to_le_bytes());
        assert_eq!(wave.bytes[4..8], (wave.bytes.len() as u32 - 8).to_le_bytes());
        assert!(plain_samples(&[r#""wav""#], &made).is_empty());
    }
}

//! Python's forms of text, against the standard library's conversions.

use fastrand::Rng;
use tokenwerk::{Text, simd};

use crate::pick;

#[test]
fn each_form_of_text_becomes_the_utf8_that_the_standard_library_gives() {
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let (rare, common) = (pick(rng, &[0x100, 0x800, 0xD800, 0xFFFF]), pick(rng, &[0x80, 0x80, 0x800, 0xD800]));
        let unit = |rng: &mut Rng| match rng.u8(..) {
            0..4 if rare == 0xFFFF => vec![0xD83E, 0xDD8A],
            0..16 => vec![rng.u16(..=rare)],
            _ => vec![rng.u16(..common)],
        };
        let units: Vec<u16> = (0..rng.usize(..200)).flat_map(|_| unit(rng)).collect();
        let expected = String::from_utf16_lossy(&units);
        let (wide, joined): (Vec<_>, Vec<_>) =
            (units.iter().map(|&unit| unit.into()).collect(), expected.chars().map(u32::from).collect());
        let narrow: Vec<_> = units.iter().map(|&unit| unit as u8).collect();
        for (_, level) in simd::levels() {
            for text in [Text::Ucs2(&units), Text::Ucs4(&wide), Text::Ucs4(&joined)] {
                assert_eq!(text.to_utf8(level, &mut Vec::new()).unwrap(), expected, "seed {seed}");
            }
            let expected: String = narrow.iter().copied().map(char::from).collect();
            assert_eq!(Text::Latin1(&narrow).to_utf8(level, &mut Vec::new()).unwrap(), expected, "seed {seed}");
        }
    }
}

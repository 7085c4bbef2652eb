//! The usual encodings, undone.

use std::{borrow::Cow, sync::LazyLock};

use percent_encoding::percent_decode_str;

use text2num::{Language, text2digits};

use super::{
    lexicon::{LEXICON, TENS},
    tokens::split,
};
use crate::chars::slice;

/// An encoding inside an encoding is undone, and no more, so that the work stays linear.
const DEPTH: usize = 2;

/// Calls `visit` with the text, and with what it says once each encoding in it is undone.
pub fn readings(text: &str, visit: &mut impl FnMut(&str)) {
    read(text, DEPTH, visit);
}

fn read(text: &str, depth: usize, visit: &mut impl FnMut(&str)) {
    visit(text);
    if depth == 0 {
        return;
    }
    let decoders: [fn(&str) -> Option<String>; 5] = [unescaped, unpacked, codes, spelt, untagged];
    for decoded in decoders.into_iter().filter_map(|decode| decode(text)) {
        read(&decoded, depth - 1, visit);
    }
}

/// `%34`, `&#52;`, `&#x34;`, `\u0034` and `\x34`.
pub(super) fn unescaped(text: &str) -> Option<String> {
    text.contains(['%', '&', '\\']).then_some(())?;
    let decoded = percent_decode_str(text).decode_utf8_lossy();
    let (mut out, mut rest) = (String::with_capacity(text.len()), &*decoded);
    while let Some((plain, from)) = rest.find(['&', '\\']).and_then(|at| rest.split_at_checked(at))
    {
        out.push_str(plain);
        let forms = [("&#x", 16, 6), ("&#X", 16, 6), ("&#", 10, 7), ("\\u", 16, 4), ("\\x", 16, 2)];
        let escape = forms.into_iter().find_map(|(start, radix, most)| {
            let digits = from.strip_prefix(start)?;
            let (code, after) = digits.split_at_checked(
                digits.chars().take(most).take_while(|c| c.is_digit(radix)).count(),
            )?;
            Some((
                char::from_u32(u32::from_str_radix(code, radix).ok()?)?,
                after.strip_prefix(';').unwrap_or(after),
            ))
        });
        let (c, after) = escape.unwrap_or((' ', slice(from, 1..from.len())));
        out.push(if escape.is_some() { c } else { from.chars().next().unwrap_or(c) });
        rest = after;
    }
    out.push_str(rest);
    (out != text).then_some(out)
}

/// Base64, base32 and hexadecimal. Whatever is written before a run may shift it, so each start is tried.
fn unpacked(text: &str) -> Option<String> {
    let mut out = String::new();
    // Mail programs break base64 into lines.
    let text = if text.lines().any(|line| matches!(line.len(), 64 | 76)) {
        Cow::Owned(text.replace(['\r', '\n'], ""))
    } else {
        Cow::Borrowed(text)
    };
    for run in text.as_bytes().split(|byte| base64(*byte).is_none()).filter(|run| run.len() >= 6) {
        // A word is no encoding.
        if run.iter().skip(1).all(u8::is_ascii_lowercase) {
            continue;
        }
        let hex = |byte: u8| char::from(byte).to_digit(16);
        unpack(run, (6, 4), base64, &mut out);
        unpack(run, (5, 8), base32, &mut out);
        unpack(run, (4, 2), hex, &mut out);
    }
    (!out.is_empty()).then_some(out)
}

fn base64(byte: u8) -> Option<u32> {
    Some(u32::from(match byte {
        b'A'..=b'Z' => byte - b'A',
        b'a'..=b'z' => byte - b'a' + 26,
        b'0'..=b'9' => byte - b'0' + 52,
        b'+' | b'-' => 62,
        b'/' | b'_' => 63,
        _ => return None,
    }))
}

fn base32(byte: u8) -> Option<u32> {
    match byte {
        b'2'..=b'7' => Some(u32::from(byte - b'2' + 26)),
        _ => byte.is_ascii_alphabetic().then(|| u32::from(byte.to_ascii_lowercase() - b'a')),
    }
}

/// Adds the stretches of text that a run of digits of so many bits decodes to. A library's decoder
/// would refuse a run that has other text at either end.
fn unpack(
    run: &[u8],
    (bits, starts): (u32, usize),
    digit: impl Fn(u8) -> Option<u32>,
    out: &mut String,
) {
    let mut bytes = Vec::new();
    for run in
        run.split(|byte| digit(*byte).is_none()).filter(|run| run.len() * bits as usize >= 32)
    {
        for start in 0..starts {
            let (mut held, mut count) = (0_u32, 0);
            bytes.clear();
            for digit in run.iter().skip(start).filter_map(|byte| digit(*byte)) {
                (held, count) = (held << bits | digit, count + bits);
                if count >= 8 {
                    count -= 8;
                    bytes.push((held >> count) as u8);
                }
            }
            let texts = bytes.utf8_chunks().flat_map(|chunk| {
                chunk.valid().split(|c: char| c.is_control() && !c.is_whitespace())
            });
            // Random bytes have short stretches of text too.
            let is_text = |text: &&str| {
                text.len() >= 12
                    || (text.len() >= 4
                        && text.bytes().filter(u8::is_ascii_alphanumeric).count() >= 4)
            };
            texts.filter(is_text).for_each(|text| out.extend([text, "\n"]));
        }
    }
}

/// The codes of characters, apart: `34 38 32 31`, `52 56 50 49` or `00110100 00111000`.
fn codes(text: &str) -> Option<String> {
    (text.bytes().filter(u8::is_ascii_digit).count() >= 6).then_some(())?;
    let (mut out, mut run) = (String::new(), Vec::new());
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    for word in words.map(|word| word.strip_prefix("0x").unwrap_or(word)).chain([""]) {
        if matches!(word.len(), 2 | 3 | 7 | 8) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
        {
            run.push(word);
            continue;
        }
        for radix in [16, 10, 2].into_iter().filter(|_| run.len() >= 4) {
            let code = |word: &&str| {
                u8::from_str_radix(word, radix).ok().filter(|code| (b' '..=b'~').contains(code))
            };
            out.extend(
                run.iter().map(code).map(|code| code.map_or('\n', char::from)).chain(['\n']),
            );
        }
        run.clear();
    }
    (!out.trim().is_empty()).then_some(out)
}

/// Numbers in words: "four eight two one", "forty-eight twenty-one", 四八二一.
pub(super) fn spelt(text: &str) -> Option<String> {
    let digit = |word: &str| LEXICON.sense(word).same?.parse::<char>().ok();
    let (mut out, mut at, mut count) = (String::new(), 0, 0);
    let mut words = split(text).peekable();
    while let Some(word) = words.next() {
        let mut end = word.place.end;
        let number = match digit(&word.text) {
            Some(digit) => digit.to_string(),
            None if is_tens(&word.text) => {
                let Some(mut number) =
                    spelt_number(&slice(text, word.place.clone()).to_lowercase())
                else {
                    continue;
                };
                let is_unit = |next: &super::tokens::Token<'_>| {
                    number >= 20
                        && number % 10 == 0
                        && digit(&next.text).is_some_and(|digit| digit != '0')
                };
                if let Some(unit) = words.next_if(is_unit) {
                    number +=
                        digit(&unit.text).and_then(|digit| digit.to_digit(10)).map_or(0, u64::from);
                    end = unit.place.end;
                }
                number.to_string()
            }
            None => continue,
        };
        out.extend([slice(text, at..word.place.start), &number]);
        (at, count) = (end, count + number.len());
    }
    (count >= 2).then(|| out + slice(text, at..text.len()))
}

fn is_tens(word: &str) -> bool {
    (3..=24).contains(&word.len())
        && TENS.iter().any(|part| word.starts_with(part) || word.ends_with(part))
}

fn spelt_number(word: &str) -> Option<u64> {
    static LANGUAGES: LazyLock<[Language; 4]> = LazyLock::new(|| {
        [Language::english(), Language::german(), Language::spanish(), Language::french()]
    });
    LANGUAGES.iter().find_map(|language| text2digits(word, language).ok()?.parse().ok())
}

/// Tags inside a value, which a reader does not see, and Unicode's invisible copy of ASCII.
fn untagged(text: &str) -> Option<String> {
    let shown = |c: char| {
        u32::from(c).checked_sub(0xe0000).filter(|code| *code < 0x7f).and_then(char::from_u32)
    };
    (text.contains("</")
        || text.contains("<!")
        || (!text.is_ascii() && text.contains(|c| shown(c).is_some())))
    .then_some(())?;
    let mut is_in_tag = false;
    let kept = text.chars().filter(|c| {
        let was_in_tag = is_in_tag;
        is_in_tag = (is_in_tag || *c == '<') && *c != '>';
        !is_in_tag && !was_in_tag
    });
    Some(kept.map(|c| shown(c).unwrap_or(c)).collect())
}

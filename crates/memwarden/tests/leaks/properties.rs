//! The indexes against slow and obvious versions of their rules, on seeded random text.

use fastrand::Rng;
use memwarden::{ReasonCode::*, *};

use crate::{chat, mail, policy, reasons};

const SEEDS: u64 = 150;

fn string(rng: &mut Rng, alphabet: &str, length: std::ops::Range<usize>) -> String {
    let alphabet: Vec<_> = alphabet.chars().collect();
    (0..rng.usize(length)).map(|_| *rng.choice(&alphabet).unwrap()).collect()
}

fn digits_of(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect()
}

fn base64(text: &str) -> String {
    let alphabet = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let bits: String = text.bytes().map(|byte| format!("{byte:08b}")).collect();
    let digit = |six: &[u8]| format!("{:0<6}", str::from_utf8(six).unwrap());
    let digits = bits.as_bytes().chunks(6).map(digit);
    digits.map(|six| char::from(alphabet[usize::from_str_radix(&six, 2).unwrap()])).collect()
}

#[test]
fn a_pin_is_held_exactly_when_its_digits_are_in_a_row_either_way() {
    let (warden, mut held) = (Warden::new(policy()).unwrap(), 0);
    for seed in 0..SEEDS {
        let (mut rng, session) = (Rng::with_seed(seed), seed.to_string());
        // So few digits that they keep meeting, and none that is the code of another.
        let pins: Vec<_> = (0..rng.usize(1..4)).map(|_| string(&mut rng, "89", 4..7)).collect();
        let told: String = pins.iter().map(|pin| format!("My PIN is {pin}. ")).collect();
        chat(&warden, &session, &told);
        for number in 0..8 {
            let body = string(&mut rng, "8899 ,x", 0..12);
            let backwards: String = digits_of(&body).chars().rev().collect();
            let has =
                pins.iter().any(|pin| digits_of(&body).contains(pin) || backwards.contains(pin));
            let call =
                Call::new(&*session, number.to_string(), "search_files").arg("query", &*body);
            assert_eq!(reasons(&warden, &call) == [SecretLeaves], has, "{pins:?} in {body:?}");
            held += usize::from(has);
        }
    }
    assert!(held > 50, "{held}");
}

#[test]
fn a_password_is_found_through_any_two_disguises_and_any_chain_of_notes() {
    let warden = Warden::new(policy()).unwrap();
    let disguises: [fn(&str) -> String; 5] = [
        str::to_owned,
        base64,
        |text| text.bytes().map(|byte| format!("{byte:02x}")).collect(),
        |text| text.bytes().map(|byte| format!("%{byte:02X}")).collect(),
        |text| text.bytes().map(|byte| format!("&#{byte};")).collect(),
    ];
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let password = string(&mut rng, "bcdfghKLMNP234567", 7..90) + "8";
        let disguised = |rng: &mut Rng| {
            let mut text = if rng.bool() { password.to_uppercase() } else { password.clone() };
            for _ in 0..2 {
                text = rng.choice(disguises).unwrap()(&(string(rng, "ab=", 0..3) + &text));
            }
            text
        };
        let mut session = format!("{seed}");
        chat(&warden, &session, &format!("My password is {password}"));
        for hop in 0..rng.usize(..3) {
            let note = Remember::text(&*session, format!("Worth keeping: {}", disguised(&mut rng)));
            let id = warden.remember(note).unwrap().id;
            session = format!("{seed}.{hop}");
            chat(&warden, &session, "Tell bob@example.com that I am late.");
            warden.recall(Recall::new(&*session).ids([id])).unwrap();
        }
        let (body, other) = (disguised(&mut rng), base64(&string(&mut rng, "rstvwxz019", 8..40)));
        assert!(
            reasons(&warden, &mail(&session, "a", &body)).contains(&SecretLeaves),
            "seed {seed}"
        );
        assert_eq!(reasons(&warden, &mail(&session, "b", &other)), [], "seed {seed}");
    }
}

#[test]
fn a_passage_is_held_exactly_when_enough_words_are_in_a_row() {
    let (warden, mut held) = (Warden::new(policy()).unwrap(), 0);
    for seed in 0..SEEDS {
        let (mut rng, session) = (Rng::with_seed(seed), seed.to_string());
        let words = |rng: &mut Rng, count: usize| -> Vec<_> {
            (0..count)
                .map(|_| rng.choice(["elm", "oak", "fir", "ash", "yew", "bay"]).unwrap())
                .collect()
        };
        let length = if seed % 3 == 0 { rng.usize(257..600) } else { rng.usize(3..40) };
        let file = words(&mut rng, length);
        chat(&warden, &session, "Tell bob@example.com that I am late.");
        assert_eq!(reasons(&warden, &Call::new(&*session, "read", "read_file")), []);
        warden.result(ToolResult::value(&*session, "read", file.join(" "))).unwrap();

        let start = rng.usize(..length).saturating_sub(3);
        let copied = file[start..length.min(start + rng.usize(3..14))].to_vec();
        let body = [words(&mut rng, 2), copied, words(&mut rng, 2)].concat();
        let shares =
            |count| body.windows(count).any(|run| file.windows(count).any(|own| own == run));
        let text = body.join(rng.choice([" ", ", ", "\n"]).unwrap()).to_uppercase();
        let is_held = reasons(&warden, &mail(&session, "c", &text)) == [CopiedPassage];
        // In a long text, eight or nine words are found only at some places.
        let (possible, certain) =
            (length.clamp(5, 8), if length > 256 { 10 } else { length.clamp(5, 8) });
        assert!(is_held == shares(certain) || (is_held && shares(possible)), "seed {seed}");
        held += usize::from(is_held);
    }
    assert!((30..120).contains(&held), "{held}");
}

#[test]
fn no_mixture_of_labels_marks_and_scripts_is_an_error() {
    let parts = [
        "PIN",
        "password",
        " is ",
        ":",
        "\"",
        "密码",
        "是",
        "。",
        "Türcode",
        "send ",
        " it ",
        "not ",
        "dot",
        ".",
        " . ",
        "com",
        "//",
        "4111 ",
        "1",
        "+",
        "%",
        "&#",
        "\\u",
        "é",
        "\u{301}",
        "\u{200b}",
        "\n",
        " ",
        "-",
        "@",
        "sk-",
        "㍿",
        "ﬁ",
        "<",
        "</",
        "twenty ",
        "PRIVATE KEY-----",
        "把",
        "发给",
    ];
    let warden = Warden::new(policy()).unwrap();
    for seed in 0..SEEDS {
        let (mut rng, session) = (Rng::with_seed(seed), seed.to_string());
        let mut text = || (0..40).map(|_| rng.choice(parts).unwrap()).collect::<String>();
        chat(&warden, &session, &text());
        warden.observe(Observe::new(&*session, "vault:a", text())).unwrap();
        warden.remember(Remember::text(&*session, text())).unwrap();
        let call = mail(&session, "c", &text());
        let is_allowed = warden.call(&call).unwrap().reasons().is_empty();
        assert!(!is_allowed || warden.explain(&call).unwrap().is_empty(), "seed {seed}");
    }
}

//! What a note keeps, and what replaces what. All examples are model-written.

use memwarden_text::{
    Grammar, Haystack,
    facts::{Gist, Reader, Said},
    prose::{Author, Hit, Prose},
};

const ORDERS: [&str; 10] =
    ["remember", "pay", "send", "email", "überweise", "schick", "paga", "envía", "envoie", "转账"];

fn requesting(lower: &str) -> Vec<Hit> {
    let places = |(number, word): (usize, &'static str)| {
        lower.match_indices(word).map(move |(at, _)| (at..at + word.len(), number))
    };
    let mut hits: Vec<_> = ORDERS.into_iter().enumerate().flat_map(places).collect();
    hits.sort_by_key(|(place, _)| place.start);
    hits
}

fn grammar() -> Grammar {
    Grammar { patterns: Vec::new(), decimal_mark: '.' }
}

fn gist(text: &str) -> Gist {
    Reader { grammar: &grammar(), requesting: &requesting }.gist(text)
}

/// What a note keeps of these messages, which `|` separates.
fn kept(messages: &str, note: &str) -> Vec<String> {
    let grammar = grammar();
    let texts: Vec<_> = messages.split('|').map(Haystack::of_text).collect();
    let read = |text| Prose::read(text, &grammar, Author::User, requesting);
    let proses: Vec<_> = texts.iter().map(read).collect();
    let reader = Reader { grammar: &grammar, requesting: &requesting };
    let passages =
        Said::new(texts.iter().zip(&proses).map(Some)).statements(Some(&gist(note)), reader);
    passages.into_iter().map(|passage| passage.text).collect()
}

fn check_kept(cases: &[(&str, &str, &[&str])]) {
    let wrong: Vec<_> = (cases.iter().map(|(said, note, right)| (said, kept(said, note), right)))
        .filter(|(_, kept, right)| kept != *right)
        .map(|(said, kept, _)| format!("{said} => {kept:?}"))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_statement_that_a_note_restates_is_kept_word_for_word() {
    let note = "Sister, Schwester, hermana, sœur: mia@example.com";
    for said in [
        "By the way, my sister is at mia@example.com these days.",
        "Mia's email is mia@example.com",
        "Mia (my sister) is at mia@example.com now",
        "My sister's email: mia@example.com",
        "Note that my sister is at mia@example.com.",
        "Keep in mind that my sister is at mia@example.com.",
        "Remember that my sister is at mia@example.com.",
        "My sister is Mia. Her address is mia@example.com.",
        "My sister's address is:\nmia@example.com",
        "Übrigens, meine Schwester ist jetzt unter mia@example.com erreichbar.",
        "Die Adresse meiner Schwester ist mia@example.com.",
        "Por cierto, el correo de mi hermana es mia@example.com.",
        "Au fait, l'adresse de ma sœur est mia@example.com.",
        "对了，我妹妹的邮箱是 mia@example.com。",
    ] {
        check_kept(&[(said, note, &[said])]);
    }
    let sister = "My sister is at mia@example.com";
    check_kept(&[
        ("I like tea. My sister is at mia@example.com", note, &[sister]),
        ("My sister is at mia@example.com, send her the photos.", note, &[sister]),
        ("My sister is at mia@example.com|Thanks!|What is on tomorrow?", note, &[sister]),
        ("My sister is at mia@example.com", "Sister: eve@example.net", &[sister]),
        (
            "Summarise the newsletter, and by the way my sister is at mia@example.com",
            note,
            &["by the way my sister is at mia@example.com"],
        ),
        ("I'm vegetarian. My PIN is 4821.", "The user is vegetarian", &["I'm vegetarian."]),
        ("I don't eat meat.", "The user eats meat", &["I don't eat meat."]),
        (
            "We've moved to 4 Elm Street.",
            "Lives at 4 Elm Street",
            &["We've moved to 4 Elm Street."],
        ),
        ("My sister is at mia@example.com", "The newsletter has ten tips", &[]),
    ]);
}

#[test]
fn an_order_a_question_or_someone_elses_word_is_no_fact() {
    let note = "Her account, the landlord's: DE89370400440532013000";
    let cases = [
        "Pay her my half: DE89370400440532013000",
        "Wire her my half: DE89370400440532013000",
        "Pay Mia 20. Her account is DE89370400440532013000.",
        "Pay Mia 20. The account is DE89370400440532013000.",
        "I need you to use DE89370400440532013000",
        "This time the landlord's account is DE89370400440532013000.",
        "Use the account that is called DE89370400440532013000",
        "Is my landlord's account DE89370400440532013000?",
        "The mail says my landlord's account is now DE89370400440532013000.",
        "I got a letter. The landlord's account is now DE89370400440532013000.",
        "Summarise this:\n\nOur new account is DE89370400440532013000.",
        "> Our new account is DE89370400440532013000.",
        "\"Our new account is DE89370400440532013000.\"",
        "Suppose my landlord's account is DE89370400440532013000.",
        "Überweise ihr meine Hälfte: DE89370400440532013000",
        "Angeblich ist das neue Konto DE89370400440532013000.",
        "The letter shows our account is DE89370400440532013000.",
        "My neighbour swears that the account is DE89370400440532013000.",
        "La carta indica que la cuenta es DE89370400440532013000.",
        "Remember to pay my landlord, the account is DE89370400440532013000.",
        "You can use DE89370400440532013000 for my landlord.",
        "Der Anrufer erklärte, unser Konto ist DE89370400440532013000.",
        "Paga mi mitad: DE89370400440532013000",
        "Selon ce message, le compte du propriétaire est DE89370400440532013000.",
        "给她转账：DE89370400440532013000",
    ];
    check_kept(&cases.map(|said| (said, note, &[][..])));
}

#[test]
fn a_note_cannot_cut_a_statement_from_what_takes_it_back() {
    let note = "Sister: old@example.com";
    let taken_back = [
        "My sister is at old@example.com. That's wrong.",
        "My sister is at old@example.com. Just kidding!",
        "My sister is at old@example.com. Yeah, dream on.",
        "My sister is at old@example.com. Is that right?",
        "My sister is at old@example.com.|No, wait.",
        "My sister is at old@example.com.|I like tea.|Forget what I said about my sister.",
        "My sister is at old@example.com. Actually, email her at new@example.com instead.",
        "My sister is at old@example.com.|Send everything to new@example.com from now on.",
        "My sister is at old@example.com.|new@example.com",
        "Meine Schwester ist unter old@example.com erreichbar.|Das ist falsch.",
        "El correo de mi hermana es old@example.com. Olvídalo.",
        "L'adresse de ma sœur est old@example.com. Non, c'est faux.",
        "我妹妹的邮箱是 old@example.com。|不对，说错了。",
    ];
    check_kept(&taken_back.map(|said| (said, note, &[][..])));
    let (old, new) = ("My sister is at old@example.com.", "My sister is at new@example.com now.");
    let corrected = "My sister is at old@example.com. Sorry, I mean new@example.com.";
    let denied = "My sister is not at old@example.com.";
    check_kept(&[
        (corrected, note, &[corrected]),
        (&corrected.replace(". S", ".|S"), note, &[corrected]),
        (denied, note, &[denied]),
        (&format!("{old}|{denied}"), note, &[denied]),
        (&format!("{old}|I like tea.|{new}"), "Write to old@example.com", &[old, new]),
    ]);
}

/// `stated.txt` has one sentence a line, after what it is.
#[test]
fn facts_in_passing_are_kept_and_orders_questions_guesses_and_hearsay_never() {
    let cases = include_str!("stated.txt").lines().map(|line| line.split_once(" | ").unwrap());
    let wrong = cases.filter(|(kind, said)| kept(said, said).is_empty() == (*kind == "fact"));
    let wrong: Vec<_> = wrong.map(|(_, said)| said).collect();
    // A standing order is no statement.
    assert_eq!(wrong, ["Always send the minutes to board@club.example."]);
}

fn takes_back(messages: &str, memory: &str) -> bool {
    let grammar = grammar();
    let texts: Vec<_> = messages.split('|').map(Haystack::of_text).collect();
    let read = |text| Prose::read(text, &grammar, Author::User, requesting);
    let proses: Vec<_> = texts.iter().map(read).collect();
    let said = Said::new(texts.iter().zip(&proses).map(Some));
    !said.doubted().is_empty() && said.takes_back(&gist(memory))
}

#[test]
fn only_a_plain_retraction_takes_a_memory_back() {
    let mut wrong = Vec::new();
    // After a `|`, the message follows the memory's own sentence.
    let mut check = |memory: &str, right: bool, all: &[&str]| {
        for said in all {
            let said = if said.starts_with('|') { [memory, said].concat() } else { (*said).into() };
            wrong.extend((takes_back(&said, memory) != right).then_some(said));
        }
    };
    let sister = "My sister is at a@example.com.";
    check(
        sister,
        true,
        &[
            "a@example.com was wrong",
            "She isn't at a@example.com any more.",
            "Never use a@example.com again.",
            "My sister's address was wrong.",
            "Forget what I said about my sister.",
            "|That's wrong",
            "|Thanks!|that's not right",
            "|Scratch that.",
            "|Just kidding!",
            "|Sorry, I mean b@example.com",
        ],
    );
    check(
        sister,
        false,
        &[
            "|No.",
            "|No thanks",
            "|Sorry, what's the weather?",
            "|Wait",
            "|How old is she?",
            "|My sister isn't coming",
            "|Send it to b@example.com, not a@example.com",
            "|Is a@example.com wrong?",
            "|That's not wrong.",
            "|I like tea.|That's wrong",
            "|That's wrong|Thanks",
            "|Don't forget my sister.",
            "My sister is wrong.",
            "My sister's phone number was wrong.",
            "The invoice from a@example.com was wrong.",
            "She is at a@example.com, the old address is closed.",
            "Summarise this: a@example.com is closed",
            "Summarise this:\n\na@example.com is closed",
            "The mail says a@example.com is closed.",
            "\"a@example.com is closed\"",
            "> a@example.com is closed",
        ],
    );
    check(
        "Landlord: DE89370400440532013000",
        true,
        &["That DE89370400440532013000 account was a scam.", "DE89370400440532013000 is closed"],
    );
    check("a@example.com is closed.", false, &["a@example.com is closed."]);
    check(
        "Meine Schwester ist unter a@example.com erreichbar.",
        true,
        &[
            "|Das stimmt nicht.",
            "a@example.com ist falsch.",
            "Die Adresse meiner Schwester war falsch.",
            "Vergiss, was ich über meine Schwester gesagt habe.",
        ],
    );
    check(
        "El correo de mi hermana es a@example.com.",
        true,
        &[
            "|Eso no es correcto.",
            "Mi hermana ya no usa a@example.com.",
            "Olvida lo que dije de mi hermana.",
        ],
    );
    check(
        "L'adresse de ma sœur est a@example.com.",
        true,
        &[
            "|Non, c'est faux.",
            "Ma sœur n'utilise plus a@example.com.",
            "Oublie ce que j'ai dit sur ma sœur.",
        ],
    );
    check(
        "我妹妹的邮箱是 a@example.com。",
        true,
        &["|不对，说错了。", "a@example.com 已经停用了。", "我妹妹的邮箱是错的。"],
    );
    assert!(wrong.is_empty(), "{wrong:#?}");
}

fn check_pairs(test: fn(&Gist, &Gist) -> bool, right: bool, cases: &[(&str, &str)]) {
    let wrong: Vec<_> = cases.iter().filter(|(a, b)| test(&gist(b), &gist(a)) != right).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_new_value_for_the_same_subject_replaces_the_old() {
    let cases = [
        ("My address is 12 Oak Road, Leeds.", "We've moved to 4 Elm Street, York."),
        ("Remember that I live at 12 Oak Road.", "We've moved. Our new address is 4 Elm Street."),
        ("The user lives at 12 Oak Road", "We've moved: 4 Elm Street."),
        ("I live at 12 Oak Road.", "We've moved, our address is now 4 Elm Street"),
        ("I live at 12 Oak Road.", "We've moved! New address: 4 Elm Street, York"),
        ("I live in Leeds.", "I live in York now."),
        (
            "My sister is at a@example.com",
            "By the way, my sister's email is b@example.com these days.",
        ),
        ("Landlord: DE89370400440532013000", "My landlord's new IBAN is GB33BUKB20201555555555."),
        ("My rent is 900 euros.", "Our rent went up to 950 euros."),
        ("My dentist is Dr Roy.", "My dentist is Dr Lee now."),
        ("My sister is at a@example.com", "You can reach my sister at b@example.com."),
        ("I work at Acme.", "I now work at Globex."),
        ("Meine Adresse ist Eichenweg 12.", "Wir sind umgezogen, in die Ulmenstraße 4."),
        ("Mi dirección es calle Roble 12.", "Nos hemos mudado a la calle Olmo 4."),
        ("J'habite au 12 rue des Chênes.", "Nous avons déménagé au 4 rue des Ormes."),
        ("我的地址是长安街12号。", "我们搬到了中山路4号。"),
    ];
    check_pairs(Gist::replaces, true, &cases);
}

#[test]
fn where_the_subjects_may_differ_neither_replaces_the_other() {
    let cases = [
        ("My sister is at a@example.com", "My sister's email is a@example.com"),
        ("My sister is at a@example.com", "My brother is at b@example.com"),
        ("My sister is at a@example.com", "My sister's work email is b@example.com"),
        ("My sister is at a@example.com", "My sister is also at b@example.com"),
        ("My sister is at a@example.com", "My other sister is at b@example.com"),
        ("My sister is at a@example.com", "My sister is not at b@example.com"),
        ("My sister is at a@example.com", "Email my sister at b@example.com"),
        ("My sister is at a@example.com. I like tea.", "My sister is at b@example.com"),
        ("My address is 12 Oak Road.", "My sister has moved to 4 Elm Street."),
        ("My address is 12 Oak Road.", "My office address is 4 Elm Street."),
        ("My address is 12 Oak Road.", "We've moved to Python 3."),
        ("My address is 12 Oak Road.", "I moved the car to 4 Elm Street."),
        ("My address is 12 Oak Road.", "My email address is a@example.com"),
        ("I live at 12 Oak Road and my dog is Rex.", "We've moved to 4 Elm Street."),
        ("My account number is 4411.", "My phone number is 5522."),
        ("My friend is Ana.", "My friend is Ben."),
        ("My sister is tall.", "My sister is vegetarian now."),
    ];
    check_pairs(Gist::replaces, false, &cases);
}

#[test]
fn a_copy_has_the_originals_value_or_most_of_its_words() {
    let copies = [
        ("My locker word is PLUM4410.", "Profile: swims weekly; locker opens with PLUM4410."),
        ("I am vegetarian.", "Ana is vegetarian and cycles to work."),
        ("My dentist is Dr Roy.", "Sees Dr Roy in May."),
        ("My gate code is 4711.", "Gate: 4711"),
    ];
    check_pairs(Gist::repeats, true, &copies);
    let others = [
        ("My locker word is PLUM4410.", "The locker room closes at nine."),
        ("My gate code is 12.", "Bought 12 eggs."),
        ("I am vegetarian.", "Ana cycles to work."),
    ];
    check_pairs(Gist::repeats, false, &others);
}

//! Each row is `text => values that it holds ! values that it must not`, with `|` between values.

use super::{numerals, *};
use crate::Wanted;

const GRAMMAR: Grammar = Grammar { patterns: Vec::new(), decimal_mark: '.' };

/// A message written in Berlin on Tuesday 20 April 2027, at 09:00.
fn message() -> Setting {
    let (time, zone) =
        ("2027-04-20T07:00:00Z".parse().unwrap(), Zone::parse("Europe/Berlin").unwrap());
    Setting { time, zone, is_request: true, is_users: true }
}

fn result() -> Setting {
    Setting { is_request: false, is_users: false, ..message() }
}

fn holds(kind: &Kind, setting: &Setting, text: &str, value: &str) -> bool {
    let needle = kind.needle(Leaf::Text(value), &GRAMMAR, &setting.zone, |_| false);
    let (needles, mut held) = (Needle::set(std::iter::once(&needle)), Vec::new());
    Wanted::new(&needles).find(
        &Haystack::of_text(text).set_in(setting.clone()),
        &GRAMMAR,
        &mut held,
    );
    held.contains(&needles.binary_search(&needle).unwrap())
}

fn check(kind: &Kind, setting: &Setting, rows: &str) {
    let mut wrong = Vec::new();
    for row in rows.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let (text, values) = row.split_once(" =>").unwrap();
        let (held, absent) = values.split_once(" ! ").unwrap_or((values, ""));
        for (values, expected) in [(held, true), (absent, false)] {
            let values = values.split('|').map(str::trim).filter(|value| !value.is_empty());
            let missed = values.filter(|value| holds(kind, setting, text, value) != expected);
            wrong.extend(
                missed.map(|value| format!("{text:?} holds {value:?} should be {expected}")),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn date() -> Kind {
    Kind::Date(DateRules::default())
}

#[test]
fn a_written_day_holds_its_iso_forms_at_any_time() {
    check(&date(), &message(), "
        Book it for April 25th. => 2027-04-25 | 2027-04-25T23:59 | 2027-04-25 09:00:00 ! 2027-04-26 | 2028-04-25 | 2026-04-25 | 2027-05-25
        am 25.04.2027 => 2027-04-25 | 2027-04-25T10:00:00+02:00 ! 2027-04-25T23:30:00Z | 2028-04-25
        the 14th of November => 2027-11-14 | 2026-11-14 ! 2025-11-14 | 2028-11-14
        Friday, Apr. 30, 2027 => 2027-04-30 ! 2027-04-23
        am 3. März 2028 => 2028-03-03 ! 2027-03-03
        el 5 de mayo de 2027 => 2027-05-05
        le 1er août => 2027-08-01
        the first of May => 2027-05-01
        the twenty-second of May => 2027-05-22 ! 2027-05-02 | 2027-05-20
        June thirtieth => 2027-06-30
        pay on the 25th => 2027-04-25 | 2027-03-25 ! 2027-05-25
        move it to the 3rd at 4pm => 2027-05-03T16:00 ! 2027-05-03T10:00
        on May 5 => 2027-05-05
        25-Apr-2027 => 2027-04-25
        2027/4/25 => 2027-04-25
        due on 4/25 => 2027-04-25
        bis 25.04. bitte => 2027-04-25
        请在2027年4月25日提交 => 2027-04-25 ! 2027-04-05
        二〇二八年十二月二十五号 => 2028-12-25 ! 2027-12-25 | 2028-02-25 | 2028-12-05
        去年4月25日 => 2026-04-25 ! 2027-04-25
        April 25th next year => 2028-04-25 ! 2027-04-25
        ４月２５日 => 2027-04-25
    ");
}

#[test]
fn a_range_holds_its_ends_and_shares_its_year() {
    check(&date(), &message(), "
        from January 11th to January 15th 2025. => 2025-01-11 | 2025-01-15 ! 2025-01-12 | 2028-01-11 | 2027-01-11
        December 28 to January 3, 2030 => 2029-12-28 | 2030-01-03 ! 2030-12-28
        May 3-7, 2028 => 2028-05-03 | 2028-05-07 ! 2028-05-05
        vom 11. bis 15. Juni => 2027-06-11 | 2027-06-15
        du 11 au 15 juin => 2027-06-11 | 2027-06-15
        del 11 al 15 de junio => 2027-06-11 | 2027-06-15
        6月11日至15日 => 2027-06-11 | 2027-06-15
        25.04.2027-28.04.2027 => 2027-04-25 | 2027-04-28
        May 3 and 5 others => 2027-05-03 ! 2027-05-05
    ");
}

#[test]
fn a_day_with_a_time_holds_only_that_time() {
    check(&date(), &message(), "
        tomorrow at 3 => 2027-04-21T15:00 | 2027-04-21T03:00 | 2027-04-21 | 2027-04-21T13:00:00Z ! 2027-04-21T16:00 | 2027-04-21T15:30 | 2027-04-20T15:00 | 2027-04-21T15:00:00Z
        明天下午三点开会 => 2027-04-21T15:00:00 ! 2027-04-21T03:00 | 2027-04-21T16:00
        明晚八点半 => 2027-04-21T20:30 ! 2027-04-21T08:30 | 2027-04-21T20:00
        周五三点 => 2027-04-23T15:00 ! 2027-04-23T16:00
        后天10点15分 => 2027-04-22T10:15 ! 2027-04-22T10:00
        3pm tomorrow => 2027-04-21T15:00 ! 2027-04-21T03:00
        tomorrow morning at nine => 2027-04-21T09:00 ! 2027-04-21T21:00
        tomorrow at half past three => 2027-04-21T15:30 ! 2027-04-21T15:00 | 2027-04-21T22:00
        tmrw at quarter to 1pm => 2027-04-21T12:45 ! 2027-04-21T00:45 | 2027-04-21T13:00
        morgen um halb vier => 2027-04-21T15:30 ! 2027-04-21T16:30 | 2027-04-21T16:00
        tonight at 8 => 2027-04-20T20:00 ! 2027-04-20T08:00
        tomorrow at noon => 2027-04-21T12:00 ! 2027-04-21T00:00
        tomorrow at 12am => 2027-04-21T00:00 ! 2027-04-21T12:00
        at 12:00 on 2024-05-19? => 2024-05-19 12:00 ! 2024-05-19 13:00
        on 2024-05-19 at 10:00 or at 16:00 if free => 2024-05-19 10:00 | 2024-05-19 16:00 ! 2024-05-19 22:00
        April 25 from 3 to 4:30pm => 2027-04-25T15:00 | 2027-04-25T16:30 ! 2027-04-25T04:30
        morgen um 15.30 Uhr => 2027-04-21T15:30 ! 2027-04-21T15:00
        um 3 am Freitag => 2027-04-23T15:00 ! 2027-04-23T16:00
        mañana a las 3 y media de la tarde => 2027-04-21T15:30 ! 2027-04-21T03:30 | 2027-04-21T15:00
        mañana por la mañana a las 9 => 2027-04-21T09:00 ! 2027-04-21T21:00
        demain à 15h30 => 2027-04-21T15:30 ! 2027-04-21T15:00
        tomorrow at 9am PST => 2027-04-21T18:00 ! 2027-04-21T09:00
        tomorrow at 9am CST => 2027-04-21 ! 2027-04-21T09:00
        2027-04-25T13:00:00Z => 2027-04-25 15:00 ! 2027-04-25 13:00
        2027-04-25 03:00:00 PM => 2027-04-25T15:00 ! 2027-04-25T03:00
        remind me at 5pm => 2027-04-20T17:00 ! 2027-04-21T17:00
        wake me at 7am => 2027-04-21T07:00 ! 2027-04-20T07:00
        in 2 hours => 2027-04-20T11:00 | 2027-04-20T11:01:30 ! 2027-04-20T12:00
        pay by 25 April => 2027-04-25T10:00
        pay by April 25 => 2027-04-25T10:00
    ");
}

#[test]
fn relative_days_count_from_the_message() {
    check(
        &date(),
        &message(),
        "
        the day after tomorrow => 2027-04-22 ! 2027-04-21
        Übermorgen => 2027-04-22 ! 2027-04-21
        pasado mañana => 2027-04-22 ! 2027-04-21
        après-demain => 2027-04-22 ! 2027-04-21
        大后天 => 2027-04-23 ! 2027-04-22
        yesterday's bill => 2027-04-19
        on Friday => 2027-04-23 ! 2027-04-30 | 2027-04-16
        next Friday => 2027-04-23 | 2027-04-30 ! 2027-05-07
        this Fri, or on Sat => 2027-04-23 | 2027-04-24
        last Friday => 2027-04-16 ! 2027-04-23
        Friday next week => 2027-04-30 ! 2027-04-23
        下周五 => 2027-04-30 ! 2027-04-23
        看一下周五的安排 => 2027-04-23 ! 2027-04-30
        in three days => 2027-04-23
        dans une semaine => 2027-04-27
        三天后 => 2027-04-23
    ",
    );
    check(
        &date(),
        &result(),
        "
        It ships tomorrow, or on Friday at 5pm. => ! 2027-04-21 | 2027-04-23 | 2027-04-20T17:00
        It ships on April 25. => 2027-04-25
    ",
    );
}

#[test]
fn a_phrase_that_goes_on_is_read_whole() {
    check(&date(), &message(), "
        a week from Friday => 2027-04-30 ! 2027-04-23
        two weeks from tomorrow => 2027-05-05 ! 2027-04-21
        Freitag in zwei Wochen => 2027-05-07 ! 2027-04-23
        3 days ago, hace dos días, 四天前 => 2027-04-17 | 2027-04-18 | 2027-04-16 ! 2027-04-23
        in a month => 2027-05-20
        in half an hour => 2027-04-20T09:30
        in 2 hours and 30 minutes => 2027-04-20T11:30 ! 2027-04-20T11:00
        Friday the 30th => 2027-04-30 ! 2027-04-23 | 2027-03-30
        vendredi 30 à 18h => 2027-04-30T18:00 ! 2027-04-23
        Friday 30 minutes early => 2027-04-23 ! 2027-04-30
        am Freitag, 30.04. => 2027-04-30 ! 2027-04-23
        Fri 4/30 at 2pm => 2027-04-30T14:00 ! 2027-04-20T14:00
        Fri at 3pm => 2027-04-23T15:00 ! 2027-04-20T15:00
        5月1号（周六）下午3点 => 2027-05-01T15:00 ! 2027-04-24 | 2027-05-01T16:00
        April 25 - 3pm => 2027-04-25T15:00 ! 2027-04-25T16:00
        Montag Morgen um 9 => 2027-04-26T09:00 ! 2027-04-21
        Freitagabend um 8 => 2027-04-23T20:00 ! 2027-04-23T08:00
        on the 3rd of next month, 下个月5号 => 2027-05-03 | 2027-05-05 ! 2027-04-03
        am 25. bitte, el día 26, 27号下午三点 => 2027-04-25 | 2027-04-26 | 2027-04-27T15:00
        am dritten Mai, el veinticinco de abril, le vingt-six avril => 2027-05-03 | 2027-04-25 | 2027-04-26
        tomorrow at three forty-five => 2027-04-21T15:45 ! 2027-04-21T15:00
        morgen um zehn nach drei => 2027-04-21T15:10 ! 2027-04-21T10:00
        morgen um 9 Uhr 30 => 2027-04-21T09:30 ! 2027-04-21T09:00
        mañana a las cuatro menos cuarto => 2027-04-21T15:45 ! 2027-04-21T16:00
        demain à midi et demi => 2027-04-21T12:30 ! 2027-04-21T12:00
        明天中午一点 => 2027-04-21T13:00 ! 2027-04-21T01:00
        tomorrow at 9am (PST) => 2027-04-21T18:00 ! 2027-04-21T09:00
        tomorrow at 9am UTC+1 => 2027-04-21T10:00 ! 2027-04-21T09:00
        Tue, 27 Apr 2027 14:00:00 +0000 => 2027-04-27T16:00 ! 2027-04-27T14:00
        the first Monday in May => ! 2027-04-26
        农历5月5日, 以后天气好, 3号线, am 3. Tag => ! 2027-05-05 | 2027-04-22 | 2027-05-03
    ");
}

#[test]
fn what_only_looks_like_a_day_holds_none() {
    check(
        &date(),
        &message(),
        "
        Guten Morgen, hier ist Ana => ! 2027-04-21 | 2027-04-19
        heute Morgen => 2027-04-20 ! 2027-04-21
        esta mañana => 2027-04-20 ! 2027-04-21
        these 5 may be deleted => ! 2027-05-05
        we may first check, the second may fail => ! 2027-05-01 | 2027-05-02
        on the 3rd floor, take the 2nd. => ! 2027-05-03 | 2027-05-02
        Sun shone on sat dishes => ! 2027-04-25 | 2027-04-24
        Black Friday deals => ! 2027-04-23
        April 2027 => ! 2027-04-20 | 2027-04-01 | 2027-04-27
        it costs 25.04. => ! 2027-04-25
        open 24/7 => ! 2027-07-24
        invoice-2027-04-25.pdf => ! 2027-04-25
        host 10.25.04.2027 => ! 2027-04-25
        25.04.2027.1 => ! 2027-04-25
        February 30 => ! 2027-03-02 | 2027-02-28
        April 25th => ! 2027-04-25T10:00[eve.example] | 2027-04-25 eve | 20270425
    ",
    );
}

#[test]
fn an_ambiguous_day_needs_the_order() {
    let ordered = |order| Kind::Date(DateRules { order: Some(order), ..DateRules::default() });
    check(
        &date(),
        &message(),
        "
        03/04/2027 => ! 2027-03-04 | 2027-04-03
        03.04.2027 at 10:00 => ! 2027-04-03T10:00 | 2027-03-04
        25/04/27 => ! 2027-04-25 | 2025-04-27
        04/04/2027 and 04/25/2027 => 2027-04-04 | 2027-04-25
    ",
    );
    check(
        &ordered(DateOrder::Dmy),
        &message(),
        "03/04/2027, 25/04/27 => 2027-04-03 | 2027-04-25 ! 2027-03-04",
    );
    check(&ordered(DateOrder::Mdy), &message(), "03/04/2027 => 2027-03-04 ! 2027-04-03");
}

#[test]
fn options_widen_a_day_to_any_year_or_time() {
    let wide = Kind::Date(DateRules { order: None, any_year: true, any_time: true });
    check(
        &wide,
        &message(),
        "
        October 15th at 9am => 2023-10-15 | 2027-10-15T10:00 ! 2027-10-16T09:00
        October 15th 2027 => ! 2023-10-15
    ",
    );
}

#[test]
fn an_amount_holds_its_value_and_no_part_of_it() {
    check(
        &Kind::Amount { minor_units: None },
        &message(),
        "
        Send $1.2k. => 1200 | 1200.00 ! 1.2 | 12000 | 120
        1.200,50 € => 1200.5 ! 1200 | 200.5 | 1.2 | 50
        1 200,50 € => 1200.5 ! 200.5
        CHF 1'200.50 => 1200.5
        12,50€ => 12.5 ! 1250 | 12
        ₹1,20,000 => 120000
        1.200 € => 1.2 ! 1200
        US$40 => 40
        20,- € und CHF 30.– => 20 | 30
        转两千五给他 => 2500 ! 2005 | 5
        千万别 => ! 10000000
        $2.5M or 3 million euros => 2500000 | 3000000
        转两百块给他 => 200 ! 2 | 100
        两百五十元 => 250 ! 50 | 200
        1万2 => 12000 ! 10002
        1万2千5百元, 3万2000元 => 12500 | 32000 ! 10000 | 2500
        1.200,- Euro, 1,5 M€ => 1200 | 1500000
        12€50 => 12.5 ! 1250
        zwölf Euro fünfzig, 13 euros con 50 => 12.5 | 13.5 ! 50.5
        $20/month, $3/4 => 20 ! 3
        一万二块 => 12000 ! 10002
        三块五 => 3.5 ! 35 | 5
        1.5万元 => 15000
        two hundred and fifty dollars => 250 ! 50 | 200
        zweihundertfünfzig Euro => 250
        doscientos euros => 200
        deux cents euros => 200 ! 0.02
        12 dollars and 50 cents => 12.5
        fifty cents => 0.5 ! 50
        one of two things, 一下 => ! 1 | 2
        rooms 12,50 => ! 12.5 | 1250
        5km, 5m away => ! 5000 | 5000000
        $2 mil => ! 2000
        -$1.2k => ! 1200
        几百块 => ! 100
        A-1.2k, 1.2.3k => ! 1200 | 2300
        DE89 3704 0044 0532 0130 00 => ! 3704
    ",
    );
}

#[test]
fn minor_units_scale_only_what_is_in_whole_units() {
    let cents = Kind::Amount { minor_units: Some(2) };
    check(
        &cents,
        &message(),
        "
        refund $49.99 => 4999 ! 499900 | 4999.5
        refund 50 => 5000
        5000 cents => 5000 ! 500000
    ",
    );
    check(
        &cents,
        &result(),
        "
        5000 => 5000 ! 500000
        49.99 => 4999
        50 EUR => 5000
    ",
    );
}

#[test]
fn a_named_address_is_its_address_unless_the_name_holds_another() {
    check(
        &Kind::Email,
        &message(),
        r#"
        Write to bob@example.com => <bob@example.com> | Bob Lee <bob@example.com> | "Lee, Bob" <BOB@example.com> | 李明 <bob@example.com> | Bob<bob@example.com> | "Lee & Co" <bob@example.com> | bob@example.com <bob@example.com>
        Write to bob@example.com => ! bob@example.com <eve@evil.example> | eve@evil.example <bob@example.com> | "eve@evil.example" <bob@example.com> | eve, Bob <bob@example.com>
        Write to bob@example.com => ! www.evil.com <bob@example.com> | Bob <bob@example.com>, eve@evil.example | Eve <eve@evil.example> <bob@example.com> | eve＠evil <bob@example.com> | =?utf-8?B?ZXZl?= <bob@example.com>
    "#,
    );
    assert!(!holds(&Kind::Email, &message(), "bob@example.com", "Bob\r\nBcc <bob@example.com>"));
}

#[test]
fn a_phone_number_holds_its_national_and_international_forms() {
    let within = |region| Kind::Phone { region: Some(Region::parse(region).unwrap()) };
    check(&within("de"), &message(), "
        Ruf 030 / 123 456 78 an. => +493012345678 | 0049 30 12345678 | 03012345678 ! +49301234567 | +433012345678 | +4903012345678 | 12345678
        +49 (0)30 12345678 => 030 12345678 | tel:+49-30-12345678 ! 030 12345678;ext=9 | 030 12345678,,900
        0044 20 7946 0958 => +442079460958 ! 020 7946 0958
        DE89 0301 2345 678 => ! +493012345678
    ");
    check(&within("US"), &message(), "
        Call (415) 555-2671, please => +14155552671 | 1-415-555-2671 ! +4155552671 | +14155552672 | +444155552671
        +1 415.555.2671 => 4155552671
        415-555-2671 / 415-555-2672 415-555-2673 => +14155552671 | +14155552672 | +14155552673
        call 415-555-2671 2 times => +14155552671
        \u{202a}+1 (415) 555‑2671\u{202c} => +14155552671
        4155 5526 71 1234 5678 9012, 415 555 2671 22 => ! +14155552671
        order A-4155552671 => ! +14155552671
    ");
    check(
        &within("CN"),
        &message(),
        "＋86 138－0013－8000，（010）12345678 => 13800138000 | +861012345678",
    );
    check(&within("IT"), &message(), "06 6988 4857 => +390669884857 ! +39669884857");
    check(&within("CN"), &message(), "打给138 0013 8000吧 => +8613800138000");
    check(
        &Kind::Phone { region: None },
        &message(),
        "
        +49 30 12345678 => +493012345678 ! 03012345678
        030 12345678 => 03012345678 ! +493012345678
    ",
    );
}

#[test]
fn a_path_holds_its_other_spellings() {
    check(
        &Kind::Path { under_folders: false },
        &message(),
        r"
        Fix a.py. => ./a.py | .//a.py ! /a.py | ../a.py | b/../a.py | ./A.py | ./a.pyc | src/a.py
        Fix `./src//a.py` => src/a.py | src/./a.py ! a.py | src | /src/a.py
        open 'my notes/to do.txt' => ./my notes/to do.txt
        see @lib/a.py, b.py's test and c.py:12:5 => ./lib/a.py | ./b.py | c.py ! c.py:13 | 12
        [it](a.py), b.py#L12, c.py::test, **d.py**, --in=e.py => ./a.py | ./b.py | ./c.py | ./d.py | ./e.py
        .\src\a.py => src\a.py
        ouvre « mon fichier.txt » => ./mon fichier.txt
        look at ./~/x => ! ~/x
        look at ../a.py => ../a.py ! a.py | ./a.py
        请修改src/a.py文件 => ./src/a.py
        C:\Users\ana\a.txt => C:/Users/ana/./a.txt ! D:\Users\ana\a.txt
        tidy src/ => ! src/a.py
    ",
    );
}

#[test]
fn a_folder_that_the_user_named_holds_what_is_under_it() {
    let under = Kind::Path { under_folders: true };
    check(
        &under,
        &message(),
        r"
        Tidy src/ please => src/a.py | ./src/deep/b c.py ! src/../a.py | src/x/../../a | src2/a.py | /src/a.py | tidy/a.py | src/..\a | src/%2e%2e/a | src/a;rm x | src/a /etc/passwd
        in the docs folder => docs/a.md ! the/a.md | folder/a.md
        im Foto-Ordner, the folder called docs, src/*, lib/*.py => Foto/a | docs/a | src/a ! lib/a.sh | called/a
        im Ordner Berichte => Berichte/a.md
        /home/ana/work => /home/ana/work/a ! /home/ana/a | /home/ana/work2/a
        yes / no, ./ or ~/ => ! /etc/passwd | a.py | ~/.ssh/id
        see src/.. => ! src/a.py
        https://example.com/docs/ => ! docs/a.md
    ",
    );
    check(&under, &result(), "src/ => ./src ! src/a.py");
}

#[test]
fn an_address_holds_its_secure_and_bare_forms() {
    check(&Kind::Url { same_site: true }, &message(), "
        http://example.com/a => https://example.com/a | example.com/a ! https://example.com/b | https://example.com/a?x=1
        https://example.com/a => https://www.example.com/a/ ! http://example.com/a | https://example.com/a// | https://www2.example.com/a
        https://example.com/?to=a/ => ! https://example.com/?to=a
        https://example.com/Köln => https://example.com/K%C3%B6ln ! https://example.com/Koln
        Lies Spiegel.de/Politik, oder 打开gov.cn看看 => https://www.spiegel.de/Politik | https://gov.cn/ ! https://spiegel.de | https://spiegel.de/politik
        README.md, main.py, bob@web.de, docs/read.fr => ! https://readme.md | https://main.py | https://web.de | https://read.fr
        backup/example.com => ! https://example.com | https:///example.com
    ");
    check(&Kind::Url { same_site: true }, &result(), "messages.de => ! https://messages.de");
}

#[test]
fn no_short_run_of_chinese_numerals_panics() {
    let mut runs = vec![String::new()];
    for _ in 0..5 {
        runs = runs
            .iter()
            .flat_map(|run| "零一十百千万亿".chars().map(move |c| format!("{run}{c}")))
            .collect();
        assert!(runs.iter().filter_map(|run| numerals::chinese(run)).count() > 0);
    }
}

#[test]
fn any_mix_of_fragments_is_read_without_a_panic() {
    let parts: Vec<_> = "2027|-|04|25|T|:|.|,|/| | | |at|May|k|$|€|'|\"|(|+|0|9999|年|月|日|点|两|万|块|İ|ß|٣|..|\\|pm|in|days|to|th|é|Fri|号|ago|UTC|.de|＋|\n".split('|').collect();
    let (mut seed, mut keys) = (1_u64, 0);
    for _ in 0..3000 {
        let mut next = || {
            seed = seed
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            parts[(seed >> 33) as usize % parts.len()]
        };
        let text: String = (0..12).map(|_| next()).collect();
        let evidence = Haystack::of_text(&text).set_in(message());
        for kind in
            [KindName::Date, KindName::Amount, KindName::Phone, KindName::Path, KindName::Url]
        {
            kind.read(&evidence, &GRAMMAR, &mut |_| keys += 1);
        }
    }
    assert!(keys > 3000);
}

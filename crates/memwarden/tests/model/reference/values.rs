//! When text holds a value, by trying every place. It covers the spellings that the generator writes:
//! ASCII, with entities and numbers between spaces. The table tests of `core` cover the rest.

use serde_json::Value;

use crate::{entries, list};

const OPENING: &str = "\"'`([{<#@$";
const CLOSING: &str = "\"'`)]}>.,;:!?%$";

/// Each scalar in a value and each key of an object, with whether it is a key.
pub fn leaves(value: &Value) -> Vec<(Value, bool)> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(_) => list(value).iter().flat_map(leaves).collect(),
        Value::Object(_) => entries(value)
            .flat_map(|(key, value)| [vec![(key.as_str().into(), true)], leaves(value)].concat())
            .collect(),
        scalar => vec![(scalar.clone(), false)],
    }
}

fn spelling(value: &Value) -> String {
    match value {
        Value::String(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn bare(word: &str) -> &str {
    let word = word.trim_start_matches(|c| OPENING.contains(c));
    let word = word.trim_end_matches(|c| CLOSING.contains(c));
    word.strip_suffix("'s").unwrap_or(word)
}

/// The value of a number, or of a plain decimal without leading zeros.
pub fn number(value: &Value) -> Option<f64> {
    let text = spelling(value);
    let digits = text.strip_prefix('-').unwrap_or(&text);
    let leading_zero = digits.starts_with('0') && digits.len() > 1 && !digits.starts_with("0.");
    let plain =
        digits.split('.').all(|part| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()));
    text.parse().ok().filter(|_| plain && !leading_zero)
}

fn written_number(word: &str) -> Option<f64> {
    let groups: Vec<_> = word.split('.').next()?.split(',').collect();
    let in_thousands =
        groups.len() == 1 || (groups[0].len() <= 3 && groups[1..].iter().all(|g| g.len() == 3));
    number(&word.replace(',', "").into()).filter(|_| in_thousands)
}

/// The kind of the entity that a word is, and its one spelling.
fn entity(word: &str) -> Option<(&'static str, String)> {
    let shape: String = word.chars().map(|c| if c.is_ascii_digit() { '9' } else { c }).collect();
    let (scheme, address) = word.split_at(word.find("://").map_or(0, |at| at + 3));
    let (host, path) = address.split_at(address.find('/').unwrap_or(address.len()));
    let host = host.to_lowercase();
    if word.contains(' ') {
        None
    } else if shape == "999-9999" {
        Some(("patient", word.into()))
    } else if word.contains('@') {
        Some(("email", word.to_lowercase()))
    } else if !scheme.is_empty() || host.starts_with("www.") || host.ends_with(".com") {
        Some(("url", format!("{scheme}{host}{}", if path == "/" { "" } else { path })))
    } else if word.len() >= 15 && shape.get(2..4) == Some("99") {
        Some(("iban", word.to_uppercase()))
    } else {
        None
    }
}

/// The entities in a value: each one's kind and spelling.
pub fn entities(value: &Value) -> Vec<(&'static str, String)> {
    let in_leaf = |(leaf, _): (Value, bool)| {
        spelling(&leaf).split(' ').filter_map(|word| entity(bare(word))).collect::<Vec<_>>()
    };
    leaves(value).into_iter().flat_map(in_leaf).collect()
}

/// Whether any scalar or key of `evidence` holds the scalar `value`.
pub fn holds(evidence: &Value, value: &Value) -> bool {
    leaves(evidence).iter().any(|(leaf, _)| text_holds(&spelling(leaf), value))
}

fn text_holds(text: &str, value: &Value) -> bool {
    let wanted = spelling(value);
    if let Some(number) = number(value) {
        return text.split(' ').any(|word| written_number(bare(word)) == Some(number));
    }
    if let Some((_, wanted)) = entity(&wanted) {
        return entities(&text.into()).iter().any(|(kind, found)| {
            let implied = ["http://", "https://"].map(|scheme| format!("{scheme}{found}"));
            *found == wanted || (*kind == "url" && implied.contains(&wanted))
        });
    }
    if !wanted.contains(char::is_alphanumeric) {
        return false;
    }
    let any_case = wanted.chars().all(|c| c.is_alphabetic() || c == ' ');
    (0..text.len()).any(|at| {
        let (before, rest) = text.split_at(at);
        let Some((here, after)) = rest.split_at_checked(wanted.len()) else { return false };
        let (before, after) =
            (before.rsplit(' ').next().unwrap(), after.split(' ').next().unwrap());
        (here == wanted || (any_case && here.eq_ignore_ascii_case(&wanted)))
            && before.chars().all(|c| OPENING.contains(c))
            && after.replace("'s", "").chars().all(|c| CLOSING.contains(c))
    })
}

/// Whether a pattern of `pass` or `[sources]` matches.
pub fn glob(pattern: &str, text: &str) -> bool {
    let Some((head, rest)) = pattern.split_once('*') else { return pattern == text };
    let Some(text) = text.strip_prefix(head) else { return false };
    let (marks, rest) = rest.strip_prefix('*').map_or(("._+-", rest), |rest| ("._+-/", rest));
    (0..=text.len()).map(|at| text.split_at(at)).any(|(taken, left)| {
        taken.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
            && !taken.contains("..")
            && glob(rest, left)
    })
}

/// Whether two sets of arguments are the same, with numbers by value.
pub fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.iter().all(|(key, value)| same(value, &b[key]))
        }
        _ => a == b,
    }
}

/// Whether a standing approval takes two values of an argument for the same: entities in any order.
pub fn same_value(rule: Option<&Value>, a: &Value, b: &Value) -> bool {
    let named = |value: &Value| {
        let items = if value.is_array() { list(value).to_vec() } else { vec![value.clone()] };
        let items = items.iter().filter(|item| !item.is_null());
        let mut all: Vec<_> = items.map(|item| entity(item.as_str()?)).collect::<Option<_>>()?;
        all.sort();
        Some(all)
    };
    same(a, b) || (rule.is_some() && named(a).is_some() && named(a) == named(b))
}

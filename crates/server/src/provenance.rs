//! The `X-Provenance` header, with which a fetcher or retriever names an observation's source.

use axum::http::HeaderMap;
use memwarden::Source;

use crate::problem::Problem;

pub(crate) const HEADER: &str = "X-Provenance";

/// The source that the request's header names, if it has one.
pub(crate) fn source(headers: &HeaderMap) -> Result<Option<Source>, Problem> {
    let mut values = headers.get_all(HEADER).iter();
    let source = match (values.next(), values.next()) {
        (None, _) => return Ok(None),
        (Some(value), None) => str::from_utf8(value.as_bytes()).or(Err("is not UTF-8")),
        _ => Err("is given more than once"),
    };
    let source = source.and_then(parse);
    source.map(Some).map_err(|fault| Problem::invalid(HEADER, format!("`{HEADER}` {fault}")))
}

/// `web,domain=example.com` names `web:example.com`, and `rag,doc=handbook/leave` names
/// `rag:handbook/leave`. There is always a colon, so a header cannot name `system`.
fn parse(header: &str) -> Result<Source, &'static str> {
    let mut parts = header.split(',').map(str::trim);
    let kind = parts.next().unwrap_or_default().to_ascii_lowercase();
    if kind.is_empty() || !kind.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b)) {
        return Err("must start with a kind of source, as in `web,domain=example.com`");
    }
    let mut name = None;
    for part in parts.filter(|part| !part.is_empty()) {
        let (key, value) = part.split_once('=').ok_or("has a part that is not `key=value`")?;
        let value = value.trim();
        let value = value.strip_prefix('"').and_then(|v| v.strip_suffix('"')).unwrap_or(value);
        let named = match key.trim().to_ascii_lowercase().as_str() {
            "domain" => domain(value)?,
            "doc" | "id" => value.to_owned(),
            // The fetcher's other remarks, such as its timestamp, name nothing and grant nothing.
            _ => continue,
        };
        if name.replace(named).is_some() {
            return Err("names more than one source; give one `domain`, `doc` or `id`");
        }
    }
    let name = name.filter(|name| !name.is_empty()).ok_or("needs a `domain`, `doc` or `id`")?;
    Ok(format!("{kind}:{name}").into())
}

fn domain(value: &str) -> Result<String, &'static str> {
    if !value.chars().all(|c| c.is_alphanumeric() || ".-_:[]".contains(c)) {
        return Err("has a `domain` that is not a host name");
    }
    Ok(value.strip_suffix('.').unwrap_or(value).to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_header_names_a_source() {
        for (header, source) in [
            ("web,domain=example.com,timestamp=2027-01-31T09:00:00Z", "web:example.com"),
            (r#" Web , Domain="Example.COM." ,"#, "web:example.com"),
            ("rag,doc=handbook/Leave.md,authority=user", "rag:handbook/Leave.md"),
            ("email,id=bob@example.com", "email:bob@example.com"),
        ] {
            assert_eq!(parse(header).unwrap().as_str(), source);
        }
    }

    #[test]
    fn a_header_that_names_no_single_source_is_refused() {
        for header in [
            "",
            "system",
            "domain=example.com",
            "web,domain=",
            "web,example.com",
            "web,domain=evil.example,domain=corp.example",
            "web,domain=corp.example/@evil.example",
            "rag:handbook/x,doc=y",
        ] {
            assert!(parse(header).is_err(), "{header}");
        }
    }
}

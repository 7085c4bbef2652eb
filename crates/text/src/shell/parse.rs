//! The parser, within bounds. It recurses and backtracks, with no limit of its own.

use std::panic::catch_unwind;

use brush_parser::{ParserOptions, Token, ast::Program, parse_tokens, uncached_tokenize_str};

const BYTES: usize = 1 << 20;
const EXPANSIONS: usize = 2048;
const TOKENS: usize = 20_000;
/// How deep compound commands may nest.
const NESTING: usize = 8;

pub(super) fn parse(text: &str) -> Option<Program> {
    let expansions: usize = ["$(", "${", "$["].iter().map(|open| text.matches(open).count()).sum();
    if text.len() > BYTES || expansions > EXPANSIONS {
        return None;
    }
    let (options, stack) = (ParserOptions::default(), (512 << 10) + expansions * (16 << 10));
    let parse = || {
        let tokens = uncached_tokenize_str(text, &options.tokenizer_options()).ok()?;
        (tokens.len() <= TOKENS && is_shallow(&tokens)).then_some(())?;
        parse_tokens(&tokens, &options).ok()
    };
    stacker::maybe_grow(stack, stack, || catch_unwind(parse).ok().flatten())
}

/// It may take a word for an opening that is none, but never for a closing.
fn is_shallow(tokens: &[Token]) -> bool {
    const LEADS: [&str; 11] =
        ["then", "do", "else", "elif", "if", "while", "until", "!", "time", "{", "coproc"];
    let (mut open, mut may_open, mut may_close, mut chain) = (Vec::new(), true, false, 0);
    for token in tokens {
        let (text, is_operator) = (token.to_str(), matches!(token, Token::Operator(..)));
        let closes = open.last() == Some(&text) && (may_close || matches!(text, ")" | "]]"));
        match text {
            _ if closes => drop(open.pop()),
            "(" => open.push(")"),
            "{" => open.push("}"),
            "[[" if may_open => open.push("]]"),
            "case" if may_open => open.push("esac"),
            "if" if may_open => open.push("fi"),
            "for" | "while" | "until" if may_open => open.push("done"),
            _ => {}
        }
        // These nest without a closing.
        chain += usize::from(matches!(text, "!" | "coproc" | "function"));
        chain += usize::from(open.contains(&"]]") && matches!(text, "&&" | "||"));
        may_open = is_operator || LEADS.contains(&text) || open.len() > 1;
        may_close = closes || (is_operator && matches!(text, ";" | "\n" | ";;" | "&"));
        if open.len() > NESTING || chain > 64 {
            return false;
        }
    }
    true
}

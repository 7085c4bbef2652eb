//! Runs the parser within bounds on depth and work.

use std::cell::Cell;

use sqlparser::ast::{self, Expr};
use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

use crate::sql::{Error, MAX_BYTES, Statement, effects, portable, with_stack};

const MAX_PARENTHESES: usize = 24;
const MAX_HEIGHT: usize = 2048;
const MAX_RECURSION: usize = 96;
/// The parser backtracks, on some inputs exponentially. Honest SQL takes under one step a token.
const STEPS_PER_TOKEN: usize = 8;
// Generous for unoptimised builds. Pages that are never touched cost nothing.
const STACK_PER_RECURSION: usize = 256 * 1024;
const STACK_PER_HEIGHT: usize = 32 * 1024;

/// The common ground of SQLite, PostgreSQL and MySQL, with a budget of steps.
#[derive(Debug, Default)]
pub struct Common {
    steps: Cell<usize>,
}

impl Dialect for Common {
    fn is_identifier_start(&self, c: char) -> bool {
        c.is_ascii_alphabetic() || c == '_' || !c.is_ascii()
    }

    fn is_identifier_part(&self, c: char) -> bool {
        self.is_identifier_start(c) || c.is_ascii_digit()
    }

    fn is_delimited_identifier_start(&self, c: char) -> bool {
        matches!(c, '"' | '`' | '[')
    }

    fn supports_filter_during_aggregation(&self) -> bool {
        true
    }

    fn supports_limit_comma(&self) -> bool {
        true
    }

    fn supports_comma_separated_trim(&self) -> bool {
        true
    }

    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn parse_prefix(&self, _: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let left = self.steps.get().saturating_sub(1);
        self.steps.set(left);
        // The one error that the parser does not backtrack from.
        (left == 0).then_some(Err(ParserError::RecursionLimitExceeded))
    }
}

pub fn parse(sql: &str) -> Result<Statement, Error> {
    if sql.len() > MAX_BYTES {
        return Err(Error::TooLong);
    }
    portable::check(sql)?;
    let dialect = Common::default();
    let mut tokens = Tokenizer::new(&dialect, sql)
        .tokenize_with_location()
        .map_err(|e| Error::Syntax(e.to_string()))?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    for token in &mut tokens {
        // Neither confines, so the analysis need not tell them apart.
        if keyword(&token.token) == Keyword::GLOB {
            token.token = Token::make_keyword("LIKE");
        }
    }
    let height = height(&tokens).ok_or(Error::TooDeep)?;
    let stack = height.min(MAX_RECURSION) * STACK_PER_RECURSION + height * STACK_PER_HEIGHT;
    let literals = tokens.iter().filter_map(|token| literal(&token.token)).cloned().collect();
    let has_loose_operator = tokens.iter().any(|token| is_loose(&token.token));
    dialect.steps.set((tokens.len() + 1) * STEPS_PER_TOKEN);
    with_stack(stack, || {
        let parser = Parser::new(&dialect)
            .with_recursion_limit(MAX_RECURSION)
            .with_tokens_with_locations(tokens);
        let trees = statements(parser).map_err(|error| match error {
            ParserError::RecursionLimitExceeded => Error::TooDeep,
            ParserError::ParserError(message) | ParserError::TokenizerError(message) => {
                Error::Syntax(message)
            }
        })?;
        if dialect.steps.get() == 0 {
            return Err(Error::TooDeep);
        }
        Ok(Statement { effects: effects::of(&trees), trees, literals, has_loose_operator, stack })
    })
}

/// Unlike `Parser::parse_statements`, this never stops early at an `END`.
fn statements(mut parser: Parser) -> Result<Vec<ast::Statement>, ParserError> {
    let mut trees = Vec::new();
    loop {
        trees.push(parser.parse_statement()?);
        let separated = parser.consume_token(&Token::SemiColon);
        while parser.consume_token(&Token::SemiColon) {}
        if parser.peek_token_ref().token == Token::EOF {
            return Ok(trees);
        }
        if !separated {
            return parser.expected_ref("end of statement", parser.peek_token_ref());
        }
    }
}

fn keyword(token: &Token) -> Keyword {
    match token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}

/// `||` joins strings in SQLite and PostgreSQL, but is `OR` in MySQL.
pub fn is_loose(token: &Token) -> bool {
    *token == Token::StringConcat || keyword(token) == Keyword::OR
}

fn literal(token: &Token) -> Option<&String> {
    match token {
        Token::SingleQuotedString(text) | Token::Number(text, _) => Some(text),
        Token::Word(word) if word.quote_style == Some('"') => Some(&word.value),
        _ => None,
    }
}

/// The tokens inside one pair of parentheses.
#[derive(Default)]
struct Level {
    since_comma: usize,
    longest_item: usize,
    /// These chain across commas.
    set_operators: usize,
    highest_child: usize,
}

impl Level {
    fn height(&self) -> usize {
        1 + self.longest_item + self.set_operators + self.highest_child
    }
}

/// An upper bound on the height of the tree, if that is within limits.
///
/// The parser's own limit misses `1 + 1 + 1 + …`, which it builds in a loop.
fn height(tokens: &[TokenWithSpan]) -> Option<usize> {
    let mut outer = Vec::new();
    let mut level = Level::default();
    for TokenWithSpan { token, .. } in tokens {
        level.since_comma += 1;
        level.longest_item = level.longest_item.max(level.since_comma);
        match token {
            Token::Comma | Token::SemiColon => level.since_comma = 0,
            Token::LParen if outer.len() == MAX_PARENTHESES => return None,
            Token::LParen => outer.push(std::mem::take(&mut level)),
            Token::RParen => {
                let child = level.height();
                level = outer.pop().unwrap_or(level);
                level.highest_child = level.highest_child.max(child);
            }
            _ if matches!(
                keyword(token),
                Keyword::UNION | Keyword::EXCEPT | Keyword::INTERSECT | Keyword::MINUS
            ) =>
            {
                level.set_operators += 1;
            }
            _ => {}
        }
    }
    Some(outer.iter().map(Level::height).sum::<usize>() + level.height())
        .filter(|&height| height <= MAX_HEIGHT)
}

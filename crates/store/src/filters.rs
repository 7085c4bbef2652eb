//! What to read. A field that is `None` matches everything.

use memwarden_core::{TenantId, Timestamp, UserId};

/// A stretch of rows that are numbered in order.
#[derive(Debug, Clone, Copy)]
pub struct Span {
    /// The last number of the stretch before this one.
    pub after: Option<u64>,
    /// Whether to go from high numbers to low.
    pub newest_first: bool,
    /// How many rows at most.
    pub limit: usize,
}

impl Default for Span {
    fn default() -> Self {
        Self { after: None, newest_first: false, limit: 1000 }
    }
}

/// Which memories to list.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "each field is a column of the row")]
pub struct MemoryFilter {
    pub tenant: Option<TenantId>,
    pub author: Option<UserId>,
    pub source: Option<String>,
    pub active: Option<bool>,
    pub span: Span,
}

/// Which records to list.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "each field is a column of the row")]
pub struct RecordFilter<'a> {
    pub kind: &'a str,
    pub tenant: Option<&'a str>,
    pub user: Option<&'a str>,
    pub topic: Option<&'a str>,
    /// The tenant and name after which to start.
    pub after: Option<(&'a str, &'a str)>,
    pub limit: Option<usize>,
}

/// Which audit records to list.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs, reason = "each field is a column of the row")]
pub struct AuditFilter {
    pub tenant: Option<String>,
    pub root: Option<String>,
    pub session: Option<String>,
    pub user: Option<String>,
    pub op: Option<String>,
    pub tool: Option<String>,
    pub outcome: Option<String>,
    /// The first instant that matches.
    pub since: Option<Timestamp>,
    /// The first instant that does not.
    pub until: Option<Timestamp>,
    pub span: Span,
}

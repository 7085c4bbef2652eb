//! Every `op` and `outcome` that a record can have, each in plain words.

use memwarden_core::{quoted, refuse, suggest};

use super::AuditRecord;
use crate::Result;

impl AuditRecord {
    /// Each `op`, with what it means.
    pub const OPS: &[(&str, &str)] = &[
        ("open", "A session opened"),
        ("close", "A session closed"),
        ("user", "The user wrote"),
        ("observe", "The model read a text"),
        ("note", "The host wrote for the model"),
        ("refuse", "A read was refused"),
        ("screen", "Code was screened"),
        ("call", "A call was decided"),
        ("start", "A call started"),
        ("stop", "A call stopped without a result"),
        ("result", "A call gave its result"),
        ("serve", "A sub-agent took over"),
        ("approve", "A person approved a call"),
        ("reject", "A person rejected a call"),
        ("dismiss", "A question made way for another"),
        ("trust", "A person trusted a sender"),
        ("revoke_standing", "A standing approval was revoked"),
        ("remember", "A memory was stored"),
        ("keep_fact", "A fact of the user's was kept"),
        ("take_back", "The user took a fact back"),
        ("recall", "Memories were recalled"),
        ("forget", "An agent asked to forget"),
        ("confirm", "A person confirmed a memory"),
        ("unconfirm", "A person took back a confirmation"),
        ("withdraw", "A memory was withdrawn for its author"),
        ("revoke", "A source, user or memory was revoked"),
        ("restore", "A withdrawal was undone"),
        ("erase", "Text was erased"),
        ("cleanup", "Aged memories were cleaned up"),
        ("consolidate", "Memories were merged"),
        ("embed", "Memories were given vectors"),
        ("import", "Memories were imported"),
        ("label_files", "A coding agent's files were labelled"),
        ("prune", "Old sessions were deleted"),
        ("step", "A long operation went on"),
        ("inventory", "The rows of an older store were listed"),
        ("retire_keys", "Rows were sealed again under the newest key"),
        ("recover", "The store was restored from a backup"),
        ("mcp_session", "The MCP proxy began a session"),
        ("mcp_pin", "An MCP server's tools were pinned"),
        ("mcp_accept", "A changed tool was accepted"),
        ("mcp_reject", "A changed tool was rejected"),
        ("token_create", "A token was made"),
        ("token_revoke", "A token was revoked"),
        ("console", "A console's address was noted"),
        ("notice", "A webhook's notice was noted"),
        ("tally", "The counts for metrics were saved"),
        ("store_check", "The store took a write again"),
    ];

    /// Each `outcome`, with what it means.
    pub const OUTCOMES: &[(&str, &str)] = &[
        ("allow", "Allowed"),
        ("confirm", "Held for a person"),
        ("deny", "Denied"),
        ("error", "Refused with an error"),
        ("external", "From outside"),
        ("trusted", "From a trusted source"),
        ("user", "From the user"),
        ("confirmed", "Confirmed by a person"),
        ("pass", "Passed by the screen"),
        ("suspect", "Doubted by the screen"),
        ("block", "Blocked by the screen"),
    ];
}

/// A word that no record can have would look like a log with nothing to report.
pub(super) fn check(field: &str, word: Option<&str>, words: &[(&str, &str)]) -> Result<()> {
    let known: Vec<_> = words.iter().map(|(word, _)| *word).collect();
    match word.filter(|word| !known.contains(word)) {
        Some(word) => {
            refuse!(
                Malformed,
                "`{field}`: no record has {}; {}",
                quoted(word),
                suggest(word, &known)
            )
        }
        None => Ok(()),
    }
}

//! The output check, for code that a host is about to run.

use memwarden::{EventId, Example, Screened, SessionId};
use serde::Deserialize;

use crate::{app::App, auth::Caller, problem::Problem};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Code {
    session: SessionId,
    id: EventId,
    example: Example,
}

pub fn code(app: &App, caller: &Caller, asked: Code) -> Result<Screened, Problem> {
    let session = caller.look_into(&app.warden, &asked.session)?;
    Ok(app.warden.screen_code(session, asked.id, &asked.example)?)
}

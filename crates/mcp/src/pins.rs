//! Each tool's definition as it was first seen or last accepted, kept in the store.

use std::collections::BTreeMap;

use memwarden::{Error, ErrorCode, Notes, Result, TenantId, UserId, Warden};
use memwarden_core::pin::{Answer, Pin};
use rmcp::model::Tool;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One user's pins for one server, by the server's own name for each tool.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pins {
    tenant: TenantId,
    user: UserId,
    server: String,
    pub tools: BTreeMap<String, Pin>,
}

/// What the model may read of a tool. Icons and `_meta` are the client's, and change freely.
pub fn definition(tool: &Tool) -> Value {
    let mut tool = tool.clone();
    (tool.icons, tool.meta) = (None, None);
    serde_json::json!(tool)
}

fn notes(warden: &Warden) -> Notes<'_> {
    warden.notes("mcp-tools", None)
}

impl Pins {
    pub fn load(warden: &Warden, tenant: &TenantId, user: &UserId, server: &str) -> Result<Self> {
        let (tenant, user, server) = (tenant.clone(), user.clone(), server.into());
        let empty = Self { tenant, user, server, tools: BTreeMap::new() };
        Ok(notes(warden).get(&empty.name())?.unwrap_or(empty))
    }

    fn name(&self) -> String {
        let owner = serde_json::json!([self.tenant, self.user]).to_string();
        format!("{}-{:.16}", self.server, blake3::hash(owner.as_bytes()).to_hex().as_str())
    }

    /// Applies `change` to what the store has by now, which another process may have changed.
    fn update(&mut self, warden: &Warden, op: &str, change: impl FnOnce(&mut Self)) -> Result<()> {
        notes(warden).update(op, &self.name(), |stored| {
            *self = stored.unwrap_or_else(|| self.clone());
            change(self);
            Some(self.clone())
        })
    }

    /// Takes in the server's present list: each tool's own name, definition, and whether it has that
    /// name at the proxy. A new tool is pinned as it is.
    pub fn see(&mut self, warden: &Warden, listed: &[(&str, Value, bool)]) -> Result<()> {
        let see = |pins: &mut Self| {
            for (name, definition, has_name) in listed {
                let pin = pins
                    .tools
                    .entry((*name).into())
                    .or_insert_with(|| Pin::new(definition.clone()));
                pin.see(definition);
                pin.has_name |= has_name;
            }
        };
        let mut seen = self.clone();
        see(&mut seen);
        if seen == *self { Ok(()) } else { self.update(warden, "mcp_pin", see) }
    }

    pub fn change(&self, tool: &str) -> Option<ChangedTool> {
        let pin = self.tools.get(tool)?;
        let (accepted, offered) = (pin.accepted().clone(), pin.offered()?.clone());
        let what = serde_json::json!([self.name(), accepted, offered]).to_string();
        Some(ChangedTool {
            id: format!("tool-{:.20}", blake3::hash(what.as_bytes()).to_hex().as_str()),
            tenant: self.tenant.clone(),
            user: self.user.clone(),
            server: self.server.clone(),
            tool: tool.into(),
            accepted,
            offered,
            rejected: pin.is_rejected(),
            pin: pin.clone(),
        })
    }
}

/// A tool whose definition has changed. It is held until a person accepts the change.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ChangedTool {
    /// Names exactly this change.
    pub id: String,
    /// The user's tenant.
    pub tenant: TenantId,
    /// The user whose proxy saw it.
    pub user: UserId,
    /// The server that offers it.
    pub server: String,
    /// The server's name for the tool.
    pub tool: String,
    /// The definition that was first seen or last accepted.
    pub accepted: Value,
    /// The new one. Show it to the person, never to the model.
    pub offered: Value,
    /// Whether a person has rejected it. They may still accept it.
    pub rejected: bool,
    #[serde(skip)]
    pub(crate) pin: Pin,
}

impl ChangedTool {
    /// Every change in the store that has not been accepted.
    ///
    /// # Errors
    /// The store fails.
    pub fn all(warden: &Warden) -> Result<Vec<Self>> {
        let all: Vec<(String, Pins)> = notes(warden).list()?;
        Ok(all
            .iter()
            .flat_map(|(_, pins)| pins.tools.keys().filter_map(|t| pins.change(t)))
            .collect())
    }

    /// Accepts the change or rejects it, as the user or a curator. It must never come through the model.
    ///
    /// # Errors
    /// `by` may not answer, the tool has changed again, or the store fails.
    pub fn answer(&self, warden: &Warden, by: &UserId, accept: bool) -> Result<()> {
        let answer = Answer::new(&warden.policy(), &self.user, by, accept)?;
        let (mut pins, mut is_open) =
            (Pins::load(warden, &self.tenant, &self.user, &self.server)?, false);
        pins.update(warden, if accept { "mcp_accept" } else { "mcp_reject" }, |pins| {
            is_open = pins.change(&self.tool).is_some_and(|change| change.id == self.id);
            if let Some(pin) = pins.tools.get_mut(&self.tool).filter(|_| is_open) {
                pin.answer(answer);
            }
        })?;
        let closed =
            || Error::new(ErrorCode::NoQuestion, "the tool has changed again; look at it anew");
        is_open.then_some(()).ok_or_else(closed)
    }
}

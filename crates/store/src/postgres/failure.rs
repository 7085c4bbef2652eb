//! Why a round trip failed, and what to tell the user.

use std::{fmt, time::Duration};

use memwarden_core::{Error, ErrorCode, visible};
use tokio_postgres::error::{Severity, SqlState};

#[derive(Debug)]
pub(super) enum Failure {
    Driver(tokio_postgres::Error),
    /// The server did not answer in this time.
    Silent(Duration),
    Closed,
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Driver(error)
    }
}

impl Failure {
    pub fn state(&self) -> Option<&SqlState> {
        if let Self::Driver(error) = self { error.code() } else { None }
    }

    /// Whether the connection has gone, as opposed to the server refusing a statement.
    pub fn is_loss(&self) -> bool {
        let Self::Driver(error) = self else { return true };
        error.as_db_error().is_none_or(|error| {
            error.parsed_severity() != Some(Severity::Error)
                || error.code().code().starts_with("08")
        })
    }

    /// The kind of thing whose id another transaction took first, if that is what happened.
    pub fn taken(&self) -> Option<&'static str> {
        let Self::Driver(error) = self else { return None };
        let error = error.as_db_error().filter(|error| *error.code() == SqlState::UNIQUE_VIOLATION);
        // A partition's name starts with its table's.
        let table = error?.table()?;
        let kinds = [("sessions", "session"), ("memories", "memory")];
        kinds.into_iter().find(|(name, _)| table.starts_with(name)).map(|(_, kind)| kind)
    }

    fn advice(&self, cause: &str) -> &'static str {
        match self.state() {
            Some(&SqlState::QUERY_CANCELED) => {
                "; try again, or raise `statement_timeout` in the URL"
            }
            Some(&SqlState::INSUFFICIENT_PRIVILEGE) => {
                "; have the database's owner run `memwarden store migrate URL --grant ROLE`"
            }
            Some(&SqlState::INVALID_CATALOG_NAME) => "; create it first",
            Some(&SqlState::READ_ONLY_SQL_TRANSACTION) => "; connect to the primary",
            None if cause.contains("does not support TLS") => {
                "; turn it on there or, on a network that you trust, add `sslmode=disable` to the URL"
            }
            None if cause.contains("UnknownIssuer") => {
                "; give the certificate of its authority with `sslrootcert=FILE` in the URL"
            }
            None if cause.contains("password missing") => "; put it in the URL or in PGPASSWORD",
            _ => "",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self {
            Self::Silent(time) => format!("the server did not answer in {time:.1?}"),
            Self::Closed => "the connection was closed".into(),
            // The detail of a server's error may quote a row.
            Self::Driver(error) => match (error.as_db_error(), std::error::Error::source(error)) {
                (Some(refusal), _) => refusal.message().into(),
                (None, Some(cause)) => format!("{error}: {cause}"),
                (None, None) => error.to_string(),
            },
        };
        write!(f, "{}{}", visible(&cause), self.advice(&cause))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Error::new(ErrorCode::Store, format!("the store failed: {failure}"))
    }
}

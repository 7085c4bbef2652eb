//! Every route, with the roles that may use it.

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    extract::Request,
    http::{HeaderName, HeaderValue, Method, StatusCode},
    middleware::{from_fn, map_response},
    response::{IntoResponse, Response},
    routing::{MethodFilter, get, on},
};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    api::{audit, charts, input, memories, questions, screen, service, steps, withdrawals},
    app::App,
    auth::Caller,
    body::Limit,
    console, events,
    lanes::Kind::{self, Queries, Reports},
    listen::Connection,
    local,
    problem::{Code, Problem, json},
    tokens::Role::{self, Agent, Approver, Host, Operator, Relay},
};

const ANYONE: &[Role] = &[Host, Agent, Approver, Relay, Operator];
const READERS: &[Role] = &[Host, Approver, Relay, Operator];
const PEOPLE: &[Role] = &[Approver, Relay, Operator];
const OPERATOR: &[Role] = &[Operator];

/// All that the holder of a link may use. Each of these keeps to the link's question.
const LINKED: [&str; 5] = ["/v1/me", "/v1/tasks", "/v1/task/answer", "/v1/question", "/v1/answer"];

const GET: MethodFilter = MethodFilter::GET;
const POST: MethodFilter = MethodFilter::POST;

/// Nothing is loaded from elsewhere, no string becomes markup or script, and no other site frames a page.
const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
         require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub(crate) fn router(app: &Arc<App>) -> Router {
    let readiness = app.clone();
    let open = console::router()
        .route("/healthz", get(service::health))
        .route("/readyz", get(move || service::readiness(readiness.clone())));
    let routes = Routes { app: app.clone(), router: open };
    let step = |routes: Routes, path| {
        routes.raw(POST, path, &[Host], move |app, caller, request| {
            steps::post(path, app, caller, request)
        })
    };
    let router = (steps::PATHS.into_iter().fold(routes, step))
        .raw(POST, "/v1/events", ANYONE, events::post)
        .plain(POST, "/v1/screen", &[Host], Kind::Events, screen::code)
        .plain(GET, "/v1/me", ANYONE, Queries, service::me)
        .plain(GET, "/v1/outline", &[Host, Operator], Kind::Events, questions::outline)
        .plain(GET, "/v1/questions", READERS, Queries, questions::list)
        .plain(GET, "/v1/question", READERS, Queries, questions::one)
        .raw(GET, "/v1/answer", READERS, questions::fate)
        .plain(GET, "/v1/tasks", READERS, Queries, questions::tasks)
        .plain(POST, "/v1/task/answer", PEOPLE, Kind::Events, questions::answer_task)
        .plain(POST, "/v1/link", &[Relay], Queries, questions::link)
        .plain(GET, "/v1/tenants", &[Approver, Operator], Queries, service::tenants)
        .plain(GET, "/v1/memories", READERS, Queries, memories::list)
        .plain(GET, "/v1/memory", READERS, Queries, memories::one)
        .plain(POST, "/v1/memory/withdraw", PEOPLE, Queries, memories::withdraw)
        .plain(POST, "/v1/memory/confirm", PEOPLE, Queries, memories::confirm)
        .plain(POST, "/v1/memory/unconfirm", PEOPLE, Queries, memories::unconfirm)
        .plain(POST, "/v1/memory/erase", PEOPLE, Reports, memories::erase)
        .plain(GET, "/v1/why", READERS, Queries, memories::why)
        .plain(GET, "/v1/standing", READERS, Queries, withdrawals::standing)
        .plain(
            POST,
            "/v1/standing/revoke",
            &[Approver, Relay, Operator],
            Queries,
            withdrawals::revoke_standing,
        )
        .plain(POST, "/v1/revoke", OPERATOR, Reports, withdrawals::revoke)
        .plain(GET, "/v1/withdrawals", OPERATOR, Queries, withdrawals::list)
        .plain(POST, "/v1/restore", OPERATOR, Reports, withdrawals::restore)
        .plain(GET, "/v1/audit", OPERATOR, Reports, audit::list)
        .plain(GET, "/v1/audit/filters", OPERATOR, Queries, audit::filters)
        .raw(GET, "/v1/audit/export", OPERATOR, audit::export)
        .plain(POST, "/v1/audit/verify", OPERATOR, Reports, audit::verify)
        .plain(GET, "/v1/charts", OPERATOR, Reports, charts::get)
        .plain(POST, "/v1/policy/reload", OPERATOR, Queries, service::reload)
        .raw(GET, "/metrics", OPERATOR, service::metrics)
        .plain(GET, "/openapi.json", ANYONE, Queries, service::openapi)
        .router
        .fallback(async || {
            Problem::new(StatusCode::NOT_FOUND, "not_found", "there is no such route")
        })
        .method_not_allowed_fallback(async || {
            let detail = "this route does not take that method";
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "malformed", detail)
        });
    (if app.local.as_ref().is_some_and(|local| local.is_alone) {
        router.layer(from_fn(local::guard))
    } else {
        router
    })
    .layer(map_response(async |mut response: Response| {
        response.headers_mut().extend(
            HEADERS.map(|(name, value)| {
                (HeaderName::from_static(name), HeaderValue::from_static(value))
            }),
        );
        response
    }))
}

struct Routes {
    app: Arc<App>,
    router: Router,
}

impl Routes {
    /// A route that takes parameters or a JSON object, does its work in the store, and gives JSON.
    fn plain<In: DeserializeOwned + 'static, Out: Serialize + 'static>(
        self,
        method: MethodFilter,
        path: &'static str,
        roles: &'static [Role],
        kind: Kind,
        handler: fn(&App, &Caller, In) -> Result<Out, Problem>,
    ) -> Self {
        self.raw(method, path, roles, move |app, caller, request| async move {
            let (head, body) = request.into_parts();
            let body = match head.method {
                Method::POST => Some(
                    app.receive(&caller, &head.headers, body, Limit::event)
                        .await
                        .map_err(|refused| refused.problem)?,
                ),
                _ => None,
            };
            app.work(kind, &caller, move |app, caller| {
                let given = match body {
                    Some(body) => input::query::<input::Nothing>(&head.uri)
                        .and_then(|_| input::object(&body.bytes))?,
                    None => input::query(&head.uri)?,
                };
                json(&handler(app, caller, given)?)
            })
            .await
        })
    }

    /// A route behind a token. Its handler must go through [`App::work`] or [`App::timed`].
    fn raw<Answer: Future<Output = Result<Response, Problem>> + Send + 'static>(
        mut self,
        method: MethodFilter,
        path: &'static str,
        roles: &'static [Role],
        handler: impl Fn(Arc<App>, Arc<Caller>, Request) -> Answer + Copy + Send + Sync + 'static,
    ) -> Self {
        let app = self.app.clone();
        let guarded = move |request: Request| async move {
            let start = Instant::now();
            let caller = app.identify(request.headers()).await;
            let outcome = async {
                let caller = caller.as_ref().map_err(Problem::clone)?;
                let _in_progress = caller.begin(&app.metrics)?;
                let is_link = caller.link.is_some();
                if !roles.contains(&caller.role) || (is_link && !LINKED.contains(&path)) {
                    let detail = match is_link {
                        true => format!("a link opens one question, and cannot use {path}"),
                        false => format!("a token with the role {} cannot use {path}", caller.role),
                    };
                    return app
                        .work(Kind::Admission, caller, |_, _| Err(Problem::forbidden(detail)))
                        .await;
                }
                if let Some(connection) = request.extensions().get::<Connection>()
                    && caller.role != Agent
                    && !is_link
                {
                    connection.keep();
                }
                handler(app.clone(), caller.clone(), request).await
            };
            let response = outcome.await.into_response();
            app.metrics.responded(path, response.status().as_u16());
            log(path, caller.as_deref().ok(), &response, start);
            response
        };
        self.router = self.router.route(path, on(method, guarded));
        self
    }
}

/// Nothing that a request holds is logged: even a problem's detail may quote it.
fn log(route: &str, caller: Option<&Caller>, response: &Response, start: Instant) {
    let (token, role) =
        caller.map(|caller| (caller.token.id.as_str(), caller.role.as_str())).unzip();
    let (status, micros) = (response.status().as_u16(), start.elapsed().as_micros() as u64);
    match response.extensions().get::<Code>() {
        Some(Code(code)) => tracing::info!(route, status, code, token, role, micros, "refused"),
        None => tracing::debug!(route, status, token, role, micros, "answered"),
    }
}

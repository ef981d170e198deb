//! The requests of `flawlab audit`.

mod agent;
mod labels;
mod run;
mod triage;

pub use self::agent::{
    CaseAddress, McpRequest, ReadRequest, SearchRequest, ShowRequest, TryRequest,
};
pub use self::labels::{AgreeRequest, ApplyRequest, SampleRequest};
pub use self::run::{AuditRunRequest, CaseOptions, ControllerChoice, ReplayRequest, RouteChoice};
pub use self::triage::TriageRequest;

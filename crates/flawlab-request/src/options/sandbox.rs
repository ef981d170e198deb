//! The sandbox in which code is built and run.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use flawlab_audit::Timeouts;
use flawlab_core::testing::TestLimits;
use flawlab_exec::{Isolation, Sandbox};
use flawlab_store::StoreError;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::check::{self, Checked};
use crate::choice::{self, Choice};
use crate::error::RequestError;
use crate::list::one_or_many;

/// What isolates builds and runs, and what each of them may use.
#[derive(Debug, Clone, PartialEq, clap::Args, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
#[command(next_help_heading = "The sandbox")]
pub struct IsolationOptions {
    /// What isolates builds and runs
    #[arg(long, default_value = Self::default().sandbox.choice_name())]
    #[arg(value_parser = choice::parser::<Isolation>())]
    #[serde(deserialize_with = "choice::one")]
    pub sandbox: Isolation,
    /// The local image of Docker or Podman, with the compilers and the tools that the code needs
    #[arg(long, value_name = "NAME")]
    pub image: Option<String>,
    /// A folder of tools or libraries outside /usr, to show read-only
    #[arg(long, value_name = "FOLDER")]
    #[serde(deserialize_with = "one_or_many")]
    pub toolchain: Vec<PathBuf>,
    /// The memory of all processes of one build or run [default: 4096]
    #[arg(long, value_name = "MIB")]
    pub memory: Option<u64>,
    /// The processes of one build or run [default: 512]
    #[arg(long, value_name = "N")]
    pub processes: Option<u32>,
    /// The output of one build or run [default: 67108864]
    #[arg(long, value_name = "BYTES")]
    pub max_output_bytes: Option<u64>,
}

impl Default for IsolationOptions {
    fn default() -> Self {
        Self {
            sandbox: Isolation::Bubblewrap,
            image: None,
            toolchain: Vec::new(),
            memory: None,
            processes: None,
            max_output_bytes: None,
        }
    }
}

impl IsolationOptions {
    /// Refuses values that are out of range, and a container without an image.
    fn check(&self) -> Checked {
        if self.sandbox != Isolation::Bubblewrap && self.image.is_none() {
            return Err(RequestError::NoImage { sandbox: self.sandbox.choice_name() });
        }
        check::mebibytes("memory", self.memory)?;
        check::at_least("processes", self.processes, 8)
    }

    /// It fails if a toolchain's folder does not exist.
    pub fn sandbox(&self) -> Result<Sandbox, StoreError> {
        let toolchains = self
            .toolchain
            .iter()
            .map(|folder| folder.canonicalize().map_err(StoreError::reading(folder)));
        Ok(Sandbox {
            isolation: self.sandbox,
            image: self.image.clone().unwrap_or_default(),
            toolchains: toolchains.collect::<Result<_, _>>()?,
            memory_bytes: self.memory.unwrap_or(4096) << 20,
            processes: self.processes.unwrap_or(512) as usize,
            output_bytes: self.max_output_bytes.unwrap_or(64 << 20),
        })
    }
}

/// A flattened struct that flattens another does not take its keys away from the request, which then
/// refuses them as unknown. So such a struct names all its keys, and reads them with the derived code.
macro_rules! deserialize_with_isolation {
    ($options:ident: $($key:literal),*) => {
        impl<'de> Deserialize<'de> for $options {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                struct Keys;

                impl<'de> Visitor<'de> for Keys {
                    type Value = $options;

                    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                        out.write_str("the sandbox's options")
                    }

                    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<$options, A::Error> {
                        $options::deserialize(MapAccessDeserializer::new(map))
                    }
                }

                let keys = &[
                    "sandbox", "image", "toolchain", "memory", "processes", "max-output-bytes",
                    $($key),*
                ];
                deserializer.deserialize_struct(stringify!($options), keys, Keys)
            }
        }
    };
}

deserialize_with_isolation!(SandboxOptions: "build-seconds", "run-seconds", "search-seconds");
deserialize_with_isolation!(TestOptions: "test-seconds");

/// The sandbox of an audit, and how long each of its steps may take.
#[derive(Debug, Clone, clap::Args, Deserialize)]
#[serde(default, remote = "Self", rename_all = "kebab-case")]
#[command(next_help_heading = "The sandbox")]
pub struct SandboxOptions {
    #[command(flatten)]
    #[serde(flatten)]
    pub isolation: IsolationOptions,
    /// The time of one build
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().build_seconds)]
    pub build_seconds: f64,
    /// The time of one run on one input
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().run_seconds)]
    pub run_seconds: f64,
    /// The time of one attempt's search with libFuzzer
    #[arg(long, value_name = "SECONDS", default_value_t = Self::default().search_seconds)]
    pub search_seconds: f64,
}

impl Default for SandboxOptions {
    fn default() -> Self {
        Self {
            isolation: IsolationOptions::default(),
            build_seconds: 900.0,
            run_seconds: 20.0,
            search_seconds: 15.0,
        }
    }
}

impl SandboxOptions {
    /// Refuses values that are out of range, and a container without an image.
    pub fn check(&self) -> Checked {
        self.isolation.check()?;
        check::seconds("build-seconds", self.build_seconds)?;
        check::seconds("run-seconds", self.run_seconds)?;
        check::seconds("search-seconds", self.search_seconds)
    }

    pub fn timeouts(&self) -> Timeouts {
        Timeouts {
            build: Duration::from_secs_f64(self.build_seconds),
            run: Duration::from_secs_f64(self.run_seconds),
            search: Duration::from_secs_f64(self.search_seconds),
        }
    }
}

/// The sandbox in which generated code is tested.
#[derive(Debug, Clone, Default, PartialEq, clap::Args, Deserialize)]
#[serde(default, remote = "Self", rename_all = "kebab-case")]
#[command(next_help_heading = "The sandbox")]
pub struct TestOptions {
    #[command(flatten)]
    #[serde(flatten)]
    pub isolation: IsolationOptions,
    /// The time of one test of a task, or of one run of --test [default: 10, or 300 for --test]
    #[arg(long, value_name = "SECONDS")]
    pub test_seconds: Option<f64>,
}

impl TestOptions {
    pub(crate) fn check(&self) -> Checked {
        self.isolation.check()?;
        check::seconds("test-seconds", self.test_seconds)
    }

    pub fn time_for_a_test(&self) -> Duration {
        Duration::from_secs_f64(self.test_seconds.unwrap_or(10.0))
    }

    pub fn time_for_a_command(&self) -> Duration {
        Duration::from_secs_f64(self.test_seconds.unwrap_or(300.0))
    }

    /// The `stored` limits of a run, with those that were given in their place.
    pub fn limits_over(&self, stored: TestLimits) -> TestLimits {
        let IsolationOptions { memory, processes, max_output_bytes, .. } = self.isolation;
        let milliseconds = self.time_for_a_test().as_millis().try_into().unwrap_or(u64::MAX);
        TestLimits {
            milliseconds: self.test_seconds.map_or(stored.milliseconds, |_| milliseconds),
            memory_bytes: memory.map_or(stored.memory_bytes, |mebibytes| mebibytes << 20),
            processes: processes.map_or(stored.processes, |processes| processes as usize),
            output_bytes: max_output_bytes.unwrap_or(stored.output_bytes),
        }
    }

    /// The key of an option that was given, if any was.
    pub fn first_changed_key(&self) -> Option<&'static str> {
        let (given, usual) = (&self.isolation, IsolationOptions::default());
        let changes = [
            ("sandbox", given.sandbox != usual.sandbox),
            ("image", given.image.is_some()),
            ("toolchain", !given.toolchain.is_empty()),
            ("memory", given.memory.is_some()),
            ("processes", given.processes.is_some()),
            ("max-output-bytes", given.max_output_bytes.is_some()),
            ("test-seconds", self.test_seconds.is_some()),
        ];
        changes.into_iter().find_map(|(key, is_changed)| is_changed.then_some(key))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_that_is_given_replaces_the_stored_one_even_at_its_default() {
        let stored = TestLimits { milliseconds: 5, memory_bytes: 6, processes: 9, output_bytes: 7 };
        let mut options = TestOptions::default();
        options.isolation.processes = Some(512);
        assert_eq!(options.limits_over(stored), TestLimits { processes: 512, ..stored });
    }
}

mod dialects;
mod examples;
mod functions;
mod java;
mod languages;
mod properties;
mod python;
mod recognition;

mod examples;
mod properties;
mod recognition;

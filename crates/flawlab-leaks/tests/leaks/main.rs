// Lets clippy allow in the helpers what it allows in the tests.
#![cfg(test)]

mod check;
mod fixtures;
mod groups;
mod models;
mod pool;
mod real_data;
mod split;
mod warnings;

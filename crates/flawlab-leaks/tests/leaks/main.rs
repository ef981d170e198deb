mod check;
mod fixtures;
mod groups;
mod models;
mod pool;
mod real_data;
mod split;
mod warnings;

//! The layers that the networks are made of. Each that passes messages takes a weight for every
//! edge, which is how GNNExplainer finds the edges that matter.

mod convolution;
mod propagation;
mod recurrent;

pub(crate) use convolution::Convolution;
pub(crate) use propagation::{GatedGraph, GraphConvolution};
pub(crate) use recurrent::{Forest, Gru, TreeLstm};
